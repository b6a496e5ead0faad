"""A logarithm and an exponential that, unlike libm's, let a kernel's loop fill vector lanes."""

import math

import numpy as np

from shiftline.core.kernel import vector_kernel

_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
_LOG_TERMS = tuple(2 / k for k in range(17, 0, -2))
_EXP_TERMS = tuple(1 / math.factorial(k) for k in range(11, -1, -1))


@vector_kernel
def vector_log(x: float) -> float:
    """For a finite x of at least 1, to 14 digits."""
    bits = np.float64(x).view(np.int64)
    power = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (power << 52)).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for term in _LOG_TERMS:
        series = series * (ratio * ratio) + term
    return float(np.int32(power) * math.log(2) + ratio * series)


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
