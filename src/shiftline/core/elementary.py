"""A logarithm and an exponential that, unlike libm's, let a kernel's loop fill vector lanes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from shiftline.core.inline import inlined
from shiftline.core.kernel import vector_kernel
from shiftline.core.simd import unpack

_LOG_TERMS = tuple(2 / k for k in range(13, 0, -2))
_EXP_TERMS = tuple(1 / math.factorial(k) for k in range(11, -1, -1))


def _log(x: Any) -> Any:
    """For a finite x of at least 1e-300, to 14 digits, from the series for 2 atanh."""
    mantissa, power = unpack(x)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = (ratio * ratio) * (2 / 17) + 2 / 15
    for term in _LOG_TERMS:
        series = series * (ratio * ratio) + term
    return power * math.log(2) + ratio * series


vector_log: Callable[[float], float] = vector_kernel(_log)
lanes_log = inlined(_log)


@vector_kernel
def vector_exp(x: float) -> float:
    """With x clipped to ±600, to 13 digits."""
    x = min(max(x, -600.0), 600.0)
    power = np.floor(x / math.log(2) + 0.5)
    rest = x - power * math.log(2)
    series = 0.0
    for term in _EXP_TERMS:
        series = series * rest + term
    return float(series * np.int64((np.int64(np.int32(power)) + 1023) << 52).view(np.float64))
