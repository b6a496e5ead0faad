"""A least-squares fit that takes one row at a time: some predictors, and then the sample.

The fit is a triangular factor of the rows, kept up to date by Givens rotations without square
roots. Rotating a row in leaves its forecast error behind, and the factor's last entry is the
residual sum of squares, so no coefficients are ever solved for.
"""

from shiftline.core.inline import inlined
from shiftline.core.types import Floats
from shiftline.online.cusum import AFTER_SUMS

NEGLIGIBLE = AFTER_SUMS + 3  # The three slots before it are the caller's.
# Three rows are interleaved: the newest, a spare for the caller, and what is left of a row being
# rotated. Side by side, they would be moved as short vectors, which stalls the processor.
ROW, _LEFT = NEGLIGIBLE + 1, NEGLIGIBLE + 3
STRIDE = 3
# A fit is its rows' total weight, its total sum of squares, and a line for each column: the
# column's mean, and then its row of the factor.
ROWS, TOTAL, LINES = range(3)
# Below this share of the total, a sum of squares is rounding error.
ROUNDING = 1e-20


@inlined
def fit_span(width: int) -> tuple[int, int]:
    """Where a fit of so many columns starts and stops."""
    fit = ROW + STRIDE * width
    return fit, fit + LINES + width * (width + 1)


@inlined
def residual_squares(s: Floats, width: int) -> float:
    fit, stop = fit_span(width)
    return float(max(s[stop - 1], s[NEGLIGIBLE] * s[fit + TOTAL]))


@inlined
def forecast_error(s: Floats, width: int) -> float:
    """The newest row's error, for a caller that must judge it before the fit takes it."""
    lines = fit_span(width)[0] + LINES
    for j in range(width):
        left = s[ROW + STRIDE * j] - s[lines + j * (width + 1)]
        for k in range(j):
            left -= s[_LEFT + STRIDE * k] * s[lines + k * (width + 1) + 1 + j]
        s[_LEFT + STRIDE * j] = left
    return float(left)


@inlined
def rotate(s: Floats, fit: int, row: int, width: int, weight: float) -> float:
    """Add a row to a fit, or with a weight of -1 take it out. Returns its error beforehand."""
    share = weight / (s[fit + ROWS] + weight)
    gain = s[fit + ROWS] * share
    s[fit + ROWS] += weight
    news = 0.0
    for j in range(width):
        mean = fit + LINES + j * (width + 1)
        news = s[_LEFT + STRIDE * j] = s[row + STRIDE * j] - s[mean]
        s[mean] += share * news
    s[fit + TOTAL] += max(gain, 0.0) * news * news
    floor = s[NEGLIGIBLE] * s[fit + TOTAL]
    for k in range(width):
        line = fit + LINES + k * (width + 1) + 1  # A sum of squares at k, and slopes after it.
        news, squares = s[_LEFT + STRIDE * k], s[line + k]
        grown = squares + gain * news * news
        pull = 0.0
        if grown > floor:
            pull, gain = gain * news * (1 / grown), gain * squares * (1 / grown)
            s[line + k] = grown
        elif gain < 0 and squares > floor:  # Only the leaving row had varied in this way.
            gain = s[line + k] = 0.0
        for j in range(width):
            if j > k:
                s[_LEFT + STRIDE * j] -= news * s[line + j]
                s[line + j] += pull * s[_LEFT + STRIDE * j]
    return news
