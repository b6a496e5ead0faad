"""What each part of `detect` earns, and whether another engine would do better, as a table.

python benchmarks/detect_parts.py
"""

import time
from contextlib import nullcontext
from functools import cache
from unittest.mock import patch

import numpy as np
from detect_accuracy import generator, labelled, scores
from detect_families import CHANGED, QUIET
from harness import print_header, print_row

from shiftline import InputError, detect
from shiftline.auto.examination import _Examination
from shiftline.auto.seasons import Seasons
from shiftline.auto.wobble import Steadied
from shiftline.core.columns import bridged
from shiftline.offline import Kernel, SeededBinseg
from shiftline.subspace import SST, PeakDetector

LENGTH, EACH = 1000, 10


def without(test):
    record = _Examination._record
    if test == "shape":  # A shape that is found also mutes the weaker tests.
        return patch("shiftline.offline.shape_search.ShapeSearch.splits", lambda *_: [])
    return patch.object(
        _Examination, "_record", lambda self, found: found.test == test or record(self, found)
    )


def no_seasons(y, t):
    return Seasons((), np.zeros(len(y)), 0, 0.0)


PARTS = {
    "`detect`": nullcontext(),
    **{
        f"without {test}": without(test) for test in ("level", "spread", "rhythm", "pulse", "shape")
    },
    "without seasons": patch("shiftline.auto.level.find_seasons", no_seasons),
    "without wobble": patch("shiftline.auto.examination.steadied", lambda y, *_: Steadied(y)),
}
ENGINES = {
    "subspace peaks": PeakDetector(SST(method="weighted")),
    "the kernel cost": SeededBinseg(Kernel()),
}


def by_engine(engine, x):
    try:
        return [
            engine.detect(column).change_points for column in bridged(x.reshape(len(x), -1).T).T
        ]
    except InputError:  # Too short for its window.
        return []


def joined(points, others, n):
    """`points`, and those of each list in `others` that lie over 2% of the series from the rest."""
    points = list(points)
    for other in (point for column in others for point in column):
        points += [other] * all(abs(other - point) > n / 50 for point in points)
    return sorted(points)


def main():
    r = generator("parts")
    tssb, tcpd = list(labelled("tssb")), list(labelled("tcpd"))
    makers = [make for make in CHANGED.values() for _ in range(EACH)]
    places = r.integers(0.3 * LENGTH, 0.7 * LENGTH, len(makers))
    groups = [
        [x for x, _ in tssb],
        [x for x, _ in tcpd],
        [make(r, LENGTH, at) for make, at in zip(makers, places, strict=True)],
        [make(r, LENGTH).astype(float) for make in QUIET.values() for _ in range(EACH // 2)],
    ]

    def run(find):
        find(groups[0][0])  # Compiles.
        start, found = time.process_time(), [[find(x) for x in groups[0]]]
        seconds = time.process_time() - start
        return found + [[find(x) for x in group] for group in groups[1:]], seconds

    @cache
    def part(name):
        with PARTS[name]:
            return run(lambda x: detect(x).change_points)

    def report(name, found, seconds):
        hits = [
            any(abs(point - at) <= LENGTH / 20 for point in points)
            for points, at in zip(found[2], places, strict=True)
        ]
        both = " / ".join(scores(tssb, found[0])), " / ".join(scores(tcpd, found[1], 5))
        alarms = np.mean([len(points) > 0 for points in found[3]])
        print_row(name, *both, f"{np.mean(hits):.0%}", f"{alarms:.0%}", f"{seconds:.1f}")

    print_header("Method", "TSSB", "TCPD", "found", "false alarms", "CPU seconds")
    for name in PARTS:
        report(name, *part(name))
    for name, engine in ENGINES.items():
        extra, extra_seconds = run(lambda x, engine=engine: by_engine(engine, x))
        for title, base in (f"plus {name}", "`detect`"), (f"{name} for shape", "without shape"):
            found, seconds = part(base)
            merged = [
                [joined(points, others, len(x)) for points, others, x in zip(*lists, strict=True)]
                for lists in zip(found, extra, groups, strict=True)
            ]
            report(title, merged, seconds + extra_seconds)


if __name__ == "__main__":
    main()
