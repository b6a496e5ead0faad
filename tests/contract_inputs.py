"""The awkward forms that a signal comes in, and the checks that every call must pass."""

import copy
import multiprocessing
import random
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pandas as pd
import polars as pl
import pytest
from contract_subjects import NOISE
from numpy.testing import assert_equal

from shiftline import InputError


def _read_only(x):
    return np.frombuffer(x.tobytes()).reshape(x.shape)


def _unaligned(x):
    return np.ndarray(x.shape, float, bytearray(b"\0" + x.tobytes()), offset=1)


def _all_of_int16(x):
    """Differences between these overflow in their own type."""
    return ((x - x.min()) * (65535 // np.ptp(x)) - 32768).astype(np.int16)


# The same numbers, held differently.
FORMS = {
    "int16": lambda x: x.astype(np.int16),
    "uint16": lambda x: x.astype(np.uint16),
    "float32": lambda x: x.astype(np.float32),
    "big-endian": lambda x: x.astype(">f8"),
    "read-only": _read_only,
    "strided": lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
    "backward strides": lambda x: np.flip(np.flip(x).copy()),
    "column-major": lambda x: np.array(x, order="F"),
    "unaligned": _unaligned,
    "list": lambda x: x.tolist(),
    "pandas": lambda x: pd.Series(x) if x.ndim == 1 else pd.DataFrame(x),
    "polars": lambda x: pl.Series(x) if x.ndim == 1 else pl.DataFrame(x, orient="row"),
}
# The same signal in other units.
UNITS = {
    "all of int16": _all_of_int16,
    "offset 1e9": lambda x: x / NOISE + 1e9,
    "offset -1e9": lambda x: x / NOISE - 1e9,
    "scale 1e-9": lambda x: x / NOISE * 1e-9,
    "magnitude 1e300": lambda x: x * 1e297,
    "magnitude 1e-300": lambda x: x * 1e-303,
}


def replaced(x, places, value):
    """A copy of `x` with `value` at those `places` of its last axis."""
    x = x.copy()
    x[..., places] = value
    return x


def _random_state():
    return random.getstate(), np.random.get_state()  # noqa: NPY002


@contextmanager
def leaving_alone(data):
    """Whatever the call does, `data`, the global random state and NumPy's settings stay."""
    before = copy.deepcopy(data), _random_state(), np.geterr()
    try:
        yield data
    finally:
        assert_equal(np.asarray(data), np.asarray(before[0]))
        assert_equal((_random_state(), np.geterr()), before[1:])


@contextmanager
def refusal(cause):
    """One `InputError` on one line that names `cause`, a pattern, and after a ";" a remedy."""
    with pytest.raises(InputError, match=cause) as caught:
        yield
    assert "\n" not in str(caught.value)
    assert str(caught.value).partition("; ")[2], f"no remedy in: {caught.value}"


def in_threads(call, inputs):
    """`call` on all `inputs`, started at the same moment."""
    start = threading.Barrier(len(inputs))

    def run(data):
        start.wait()
        return call(data)

    with ThreadPoolExecutor(len(inputs)) as pool:
        return list(pool.map(run, inputs))


def in_forked_child(call):
    """What `call()` returns in a fork of this process. A crash or a deadlock fails."""
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("needs fork")
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(call()))
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child.start()  # Python warns that other tests' libraries have threads.
    sender.close()
    try:
        assert receiver.poll(120), "the child hangs"
        return receiver.recv()
    finally:
        child.kill()
        child.join()
