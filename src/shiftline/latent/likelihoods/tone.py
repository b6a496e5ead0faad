"""A steady tone in one frame with its phase summed out, and when one counts as present."""

import math

import numpy as np

from shiftline.core.elementary import vector_log
from shiftline.core.kernel import kernel, vector_kernel
from shiftline.core.types import Floats
from shiftline.latent.design import Gate

# The prior scales of differences between states, in logarithms.
FREQ_SCALE, AMP_SCALE = 0.3, 0.5
_RIDGE = 1e-9
# The Bessel functions' series, highest power first: in z² below _FAR, and in 1 / z from there on.
_FAR = 14.0
_K = np.arange(1.0, 24)
_NEAR_ZERO = np.append(np.cumprod(1 / (4 * _K * _K))[::-1], 1)
_NEAR_ONE = np.append(np.cumprod(1 / (4 * _K * (_K + 1)))[::-1], 1) / 2
_FAR_ZERO = np.append(np.cumprod((2 * _K - 1) ** 2 / (8 * _K))[8::-1], 1)
_FAR_ONE = np.append(np.cumprod(((2 * _K - 1) ** 2 - 4) / (8 * _K))[8::-1], 1)


@vector_kernel
def bessel(z: float) -> tuple[float, float]:
    """log I0(z), and I1(z) / (z I0(z)). Both series are summed, so that loops fill vector lanes."""
    square, inverse = min(z, _FAR) ** 2, 1 / max(z, _FAR)
    near_zero = near_one = far_zero = far_one = 0.0
    for k in range(len(_NEAR_ZERO)):
        near_zero, near_one = near_zero * square + _NEAR_ZERO[k], near_one * square + _NEAR_ONE[k]
    for k in range(len(_FAR_ZERO)):
        far_zero, far_one = far_zero * inverse + _FAR_ZERO[k], far_one * inverse + _FAR_ONE[k]
    near, share = z < _FAR, 1 / (near_zero if z < _FAR else far_zero)
    log = vector_log(near_zero if near else 2 * math.pi * z * share * share)
    return (log if near else z - log / 2), (near_one if near else far_one * inverse) * share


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
def filter_response(lags: Floats, angle: float) -> tuple[float, float]:
    """What the lags multiply a tone of `angle` radians a tick by, as real and imaginary parts."""
    real, imaginary = 1.0, 0.0
    for j in range(len(lags)):
        real -= lags[j] * math.cos(angle * (j + 1))
        imaginary += lags[j] * math.sin(angle * (j + 1))
    return real, imaginary


def tone_power(amplitude: Floats, angle: Floats, lags: Floats) -> Floats:
    """The mean square of a tone after the filter. `lags` has one axis more, at the end."""
    turns = np.exp(-1j * angle[..., None] * np.arange(1, lags.shape[-1] + 1))
    return np.asarray((amplitude * np.abs(1 - (lags * turns).sum(axis=-1))) ** 2 / 2)


def tone_gate(tones: list[Floats]) -> Gate:
    """Passes if a tone stands above the noise in 97% of draws, in any state.

    Each of `tones` is its log height over the noise, with a row for each draw.
    """
    lows = (np.quantile(heights.max(axis=1), 0.03) for heights in tones)
    value = float(max(lows, default=-math.inf))
    return Gate("wave_present", ("freq", "amp"), value, value > 0)
