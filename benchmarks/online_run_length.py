"""Does a calibrated run length hold on fresh data? Each cell is achieved / wanted.

The argument is the number of recordings per cell (default 20).
"""

import sys
import warnings

import numpy as np
from harness import print_header, print_row
from scipy.signal import lfilter

from shiftline import online

WANTED = 500
NOISES = {
    "Gaussian": lambda rng, n: rng.normal(size=n),
    "AR(1) 0.7": lambda rng, n: lfilter([1], [1, -0.7], rng.normal(size=n + 99))[99:],
    "ARMA(1,1)": lambda rng, n: lfilter([1, 0.5], [1, -0.5], rng.normal(size=n + 99))[99:],
    "Student t(4)": lambda rng, n: rng.standard_t(4, n),
    "Exponential": lambda rng, n: rng.exponential(size=n),
}
ALGORITHMS = {
    "Shewhart": online.ShewhartControlChart(30, 10),
    "EWMA": online.EWMA(30),
    "Page": online.PageTwoSidedCusum(30, 0.5),
    "Variance": online.VarianceTwoSidedCUSUM(30, 0.5),
    "Autoregressive": online.AutoregressiveCUSUM(30, 0.5),
    "FOCuS": online.FOCuS(30),
    "Tracking": online.TrackingCUSUM(30),
}
SLOW = {
    "Page, frozen after 200": online.PageTwoSidedCusum(200, 0.5, adaptive_estimation=False),
    "Page, frozen after 30": online.PageTwoSidedCusum(30, 0.5, adaptive_estimation=False),
    "Bayesian": online.UnivariateGaussianConjugateBOCPD(30, 1000, window=64),
    "Bayesian, `drop`": online.UnivariateGaussianConjugateBOCPD(window=64, cpf_type="drop"),
}


def achieved(algorithm, source, fresh, seed):
    detector = online.OnlineResetDetector(algorithm, run_length=WANTED, noise=source, seed=seed)
    return len(fresh) / len(detector.detect(fresh).change_points), detector.calibration


def table(title, algorithms, cell):
    print_header(title, *NOISES)
    for row, (name, algorithm) in enumerate(algorithms.items()):
        cells = []
        for column, noise in enumerate(NOISES.values()):
            rng = np.random.default_rng([row, column])
            cells.append(cell(algorithm, noise, noise(rng, 3000 * WANTED), rng))
        print_row(name, *cells)
    print()


def from_model(algorithm, noise, fresh, rng):
    with warnings.catch_warnings(record=True, action="always") as doubts:
        length, calibration = achieved(algorithm, noise, fresh, 0)
    relearns = f" (relearns at {calibration.relearn_after})" if calibration.relearn_after else ""
    return f"{length / WANTED:.2f}{relearns}" + " (warned)" * bool(doubts)


def from_recordings(algorithm, noise, fresh, rng):
    runs = [achieved(algorithm, noise(rng, 20 * WANTED), fresh, seed) for seed in range(COUNT)]
    ratios = np.array([length / WANTED for length, _ in runs])
    return f"{np.sum(abs(ratios - 1) <= 0.25)}/{COUNT} ({ratios.min():.2f}-{ratios.max():.2f})"


def from_short_recordings(algorithm, noise, fresh, rng):
    runs = [achieved(algorithm, noise(rng, 2 * WANTED), fresh, seed) for seed in range(COUNT)]
    return f"{sum(c.interval[0] <= length <= c.interval[1] for length, c in runs)}/{COUNT}"


if __name__ == "__main__":
    COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    warnings.simplefilter("ignore", UserWarning)
    table("From the model", ALGORITHMS | SLOW, from_model)
    table("From 20 run lengths: within 25%, and range", ALGORITHMS, from_recordings)
    table(
        "From 2 run lengths: inside the interval",
        {"Page": ALGORITHMS["Page"]},
        from_short_recordings,
    )
