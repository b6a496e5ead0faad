from typing import NamedTuple

import numpy as np
from numba import njit

from shiftline.core import callbacks
from shiftline.core.callbacks import call, method, packed


class Scaled(NamedTuple):
    values: np.ndarray
    gain: float


class Nested(NamedTuple):
    row: int
    table: np.ndarray
    inner: Scaled


def add_scaled(record, out):
    out[0] += record[0].gain * record[0].values[1]


def add_nested(record, out):
    data = record[0]
    out[0] += data.table[data.row, 1] + data.inner.gain
    data.table[0, 0] = -1


def test_one_kernel_calls_the_methods_of_records_of_any_type(monkeypatch):
    monkeypatch.setattr(callbacks, "cached", lambda decorator, function: decorator()(function))
    run = njit(lambda address, words, out: call(address, words, out))
    scaled, out = Scaled(np.array([1.0, 2.0]), 10.0), np.zeros(1)
    nested = Nested(2, np.arange(6).reshape(3, 2), scaled)
    # Plain tuples are packed, since a class of this file would spoil the cache for other programs.
    cases = (
        (add_scaled, scaled, (*scaled,), 20),
        (add_nested, nested, (*nested[:2], (*scaled,)), 35),
    )
    for function, record, plain, total in cases:
        compiled = method(function, record, out)
        run(compiled.address, packed(plain), out)
        assert out[0] == total
    assert nested.table[0, 0] == -1
    assert len(run.signatures) == 1
