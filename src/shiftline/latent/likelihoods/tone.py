"""A steady tone in one frame, with its phase summed out."""

import math

from shiftline.core.kernel import kernel
from shiftline.core.types import Floats

_RIDGE = 1e-9


@kernel
def bessel(z: float) -> tuple[float, float]:
    """log I0(z), and I1(z) / (z I0(z))."""
    term = zero = one = 1.0
    if z < 14:
        for k in range(1, 8 + int(1.5 * z)):
            term *= z * z / (4 * k * k)
            zero += term
            one += term / (k + 1)
        return math.log(zero), one / (2 * zero)
    for k in range(1, 10):
        term *= (2 * k - 1) * (2 * k - 1) / (8 * k * z)
        zero += term
        one -= term * (2 * k + 1) / (2 * k - 1)
    return z + math.log(zero / math.sqrt(2 * math.pi * z)), one / (zero * z)


@kernel
def solve_wave(xc: float, xs: float, cc: float, cs: float, mass: float) -> tuple[float, float]:
    """The least-squares weights of a cosine and a sine.

    The arguments are sums over a frame: residual by cosine and by sine, cosine by cosine and
    by sine, and the weights.
    """
    cc, ss = cc + _RIDGE * (1 + mass), mass - cc + _RIDGE * (1 + mass)
    scale = 1 / (cc * ss - cs * cs)
    return (ss * xc - cs * xs) * scale, (cc * xs - cs * xc) * scale


@kernel
def energies(a: float, b: float, xc: float, xs: float, square: float) -> tuple[float, float]:
    """The energy of the best wave, and of one with its phase whose amplitude is `√square`.

    A frame holds no whole number of cycles, so a strong tone's energy depends on its phase.
    """
    explained = max(a * xc + b * xs, 0.0)
    return explained, square * explained / (a * a + b * b + 1e-300)


@kernel
def fill_wave(angle: float, cosines: Floats, sines: Floats) -> None:
    """cos and sin of `angle * t`, doubling the stretch that is known."""
    cosines[0], sines[0] = 1.0, 0.0
    done, c, s = 1, math.cos(angle), math.sin(angle)
    while done < len(cosines):
        for t in range(min(done, len(cosines) - done)):
            cosines[done + t] = cosines[t] * c - sines[t] * s
            sines[done + t] = sines[t] * c + cosines[t] * s
        done, c, s = 2 * done, c * c - s * s, 2 * c * s


@kernel
def filter_response(lags: Floats, cosines: Floats, sines: Floats) -> tuple[float, float]:
    """What the lags multiply a tone by, as real and imaginary parts."""
    real, imaginary = 1.0, 0.0
    for j in range(len(lags)):
        real -= lags[j] * cosines[j + 1]
        imaginary += lags[j] * sines[j + 1]
    return real, imaginary
