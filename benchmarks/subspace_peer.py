"""Time changepoynt on the cells given as JSON, by the named clock. Runs in its environment."""

import json
import sys
import time

from changepoynt.algorithms import esst, messt, msst, sst
from subspace_signals import SIGNALS

CLASSES = {"SST": sst.SST, "ESST": esst.ESST, "MSST": msst.MSST, "MESST": messt.MESST}
CLOCK = getattr(time, sys.argv[2])


def seconds_per_position(detector, signal, positions):
    x = signal[: detector.covered_regions()[0] + positions * detector.scoring_step]
    start = CLOCK()
    detector.transform(x)
    return (CLOCK() - start) / positions


def best_setting(name, method, channels, window, step, signal):
    x = SIGNALS[signal](4 * window + 2000 * step, channels, window)
    x = x if name.startswith("M") else x[:, 0]
    times = []
    for fast in [False] if method == "fbrsvd" else [False, True]:
        detector = CLASSES[name](window, method=method, scoring_step=step, use_fast_hankel=fast)
        seconds_per_position(detector, x, 1)
        times.append((seconds_per_position(detector, x, 2), fast, detector))
    least = min(times)[0]
    # Enough positions that its set-up does not count against it.
    return min(
        seconds_per_position(detector, x, int(min(max(0.2 / rough, 10), 2000)))
        for rough, _, detector in times
        if rough < 2 * least
    )


print(json.dumps([best_setting(*cell) for cell in json.loads(sys.argv[1])]))
