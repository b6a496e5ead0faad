"""Print the table of what each method sees, for docs/choosing.md: `python tools/sight.py`."""

import numpy as np
from scipy.signal import lfilter

from shiftline.auto import AutoDetector
from shiftline.offline import Autoregressive, Kernel, Pelt, ShapeSplitter
from shiftline.online import FOCuS, OnlineResetDetector
from shiftline.subspace import MSST, PeakDetector

LENGTH, CHANGE, MARGIN, SERIES = 2000, 1000, 100, 10
DETECTORS = {
    "`detect`": AutoDetector(),
    "`Pelt()`": Pelt(),
    '`Pelt("linear")`': Pelt("linear"),
    '`Pelt("variance")`': Pelt("variance"),
    "`Pelt(Autoregressive(2))`": Pelt(Autoregressive(2)),
    '`Pelt("kernel")`': Pelt(Kernel()),
    "`ShapeSplitter()`": ShapeSplitter(),
    "Peaks of weighted `MSST`": PeakDetector(MSST(method="weighted")),
    "`FOCuS(100)`, threshold 13": OnlineResetDetector(FOCuS(100), threshold=13),
}


def draw(seed):
    """Series with one change at `CHANGE`, and series with none, by name."""
    rng = np.random.default_rng(seed)
    t = np.arange(LENGTH)
    after = t >= CHANGE
    noise, other = rng.normal(size=(2, LENGTH))
    changing = {
        "level": noise + 1.5 * after,
        "slope": noise + 0.01 * (t - CHANGE) * after,
        "spread": noise * (1 + 1.5 * after),
        "rhythm": np.sin(np.cumsum(0.3 + 0.2 * after)) + 0.2 * noise,
        "shape": (t % 25 / 25 - 0.5) * (1 - 2 * after) + 0.05 * noise,
        "correlation": np.c_[noise, np.where(after, 0.9 * noise + 0.19**0.5 * other, other)],
    }
    steady = {
        "white noise": noise,
        "memory": lfilter([1], [1, -0.9], noise),
        "season": noise + 2 * np.sin(2 * np.pi * t / 100),
        "trend": noise + 0.003 * t,
        "heavy tails": rng.standard_t(3, LENGTH),
    }
    return changing, steady


def is_the_change(points):
    return len(points) == 1 and abs(points[0] - CHANGE) <= MARGIN


def print_table(title, draws, counts):
    print(f"| {title} | {' | '.join(draws[0])} |\n|{'---|' * (1 + len(draws[0]))}")
    for name, detector in DETECTORS.items():
        # FOCuS takes one column.
        cells = [
            ""
            if isinstance(detector, OnlineResetDetector) and draws[0][kind].ndim > 1
            else sum(counts(detector.detect(one[kind]).change_points) for one in draws)
            for kind in draws[0]
        ]
        print(f"| {name} | {' | '.join(map(str, cells))} |")
    print()


if __name__ == "__main__":
    changing, steady = zip(*map(draw, range(SERIES)), strict=True)
    print_table("Finds it, and nothing else", changing, is_the_change)
    print_table("Reports a change in", steady, bool)
