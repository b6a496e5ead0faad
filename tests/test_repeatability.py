"""A process that loads kernels from the cache gives the digits of the one that compiled them."""

import subprocess
import sys

import numpy as np
import pandas as pd

import shiftline
from shiftline import latent, subspace


def digits():
    x = np.random.default_rng(0).normal(size=960) + np.repeat([0, 3, 0, 3], 240)
    series = shiftline.timeseries(pd.DataFrame({"t": range(960), "x": x}), time="t")
    return repr(
        [
            shiftline.detect(x).p_values,
            subspace.ESST(100).transform(x)[::50].tolist(),
            latent.recover(series, "x", chains=2, draws=100, warmup=100).deltas(),
        ]
    )


def test_a_later_process_repeats_every_digit():
    expected = digits()
    later = subprocess.run([sys.executable, __file__], capture_output=True, text=True, check=True)
    assert later.stdout.strip() == expected


if __name__ == "__main__":
    print(digits())
