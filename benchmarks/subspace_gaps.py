"""What missing values do to the subspace peaks: python benchmarks/subspace_gaps.py [SEEDS]

Each series is judged against the same detector's answer on the whole series.
"""

import sys
from collections import Counter

import numpy as np
from harness import print_header, print_row

from shiftline import InputError
from shiftline.core.columns import bridged
from shiftline.subspace import ESST, SST, PeakDetector

LENGTH = 1500
SHARES = (0.01, 0.05, 0.2)
SCORERS = [
    SST(method="weighted", scoring_step=5),
    SST(40, scoring_step=5),
    ESST(48, scoring_step=5),
]


def signals(rng):
    """Steady ones, and ones that change half-way."""
    time, noise = np.arange(LENGTH), rng.normal(size=LENGTH)
    speed, period, late = rng.uniform(0.15, 1.2), rng.integers(15, 60), time >= LENGTH // 2
    shapes = [
        np.sin(speed * time) + 0.4 * np.sin(2.3 * speed * time),
        time % period / period,
        1.0 * (time % period == 0),
        np.sin(np.cumsum(np.where(late, 1.5, 1) * speed)),
        1.0 * late,
    ]
    return [noise, noise.cumsum(), *(x + size * noise for x in shapes for size in (0, 0.05))]


def faults(detector, signal, expected):
    try:
        found = np.array(detector.detect(signal).change_points)
    except InputError:
        return ["refused"]
    near = abs(found[:, None] - expected) < detector.scorer.window_length
    return ["extra"] * (not near.any(1).all()) + ["lost"] * (not near.any(0).all())


def main(seeds=12):
    counts, total = Counter(), 0
    for seed in range(100, 100 + int(seeds)):
        rng = np.random.default_rng(seed)
        for whole in signals(rng):
            detector = PeakDetector(SCORERS[seed % len(SCORERS)].resolve(whole))
            expected, total = np.array(detector.detect(whole).change_points), total + 1
            for share in SHARES:
                patchy = np.where(rng.random(LENGTH) < share, np.nan, whole)
                counts.update((share, fault) for fault in faults(detector, patchy, expected))
                counts[share, "line"] += "extra" in faults(detector, bridged([patchy]), expected)
    print_header("missing", "series", "with an extra change", "with one lost", "refused",
                 "with an extra change after straight lines")  # fmt: skip
    for share in SHARES:
        kinds = ("extra", "lost", "refused", "line")
        print_row(f"{share:.0%}", total, *(counts[share, kind] for kind in kinds))


if __name__ == "__main__":
    main(*sys.argv[1:])
