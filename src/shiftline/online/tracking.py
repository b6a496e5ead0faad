"""A CUSUM for real sensors: it follows cycles and wander, and measures its own noise.

Each sample is forecast from the last one and two fading averages, with weights fitted by least
squares. On independent noise the weights come out near 0 and this is Page's CUSUM. A threshold
found on Gaussian noise carries over to other signals, because the errors are measured in a
spread that grows with each way in which they can be worse than Gaussian.
"""

import math
from typing import Any

from shiftline.core.errors import InputError
from shiftline.core.inline import inlined
from shiftline.core.kernel import kernel
from shiftline.core.types import Floats
from shiftline.online.algorithm import Kernels
from shiftline.online.cusum import DELTA, DOWN, UP, ForecastCusum, climb
from shiftline.online.driver import Progress, drive_step
from shiftline.online.memory import COARSE, COUNT, FALLS, ORIGIN, RISES, arrive, watching
from shiftline.online.regression import (
    NEGLIGIBLE,
    ROUNDING,
    ROW,
    ROWS,
    STRIDE,
    fit_span,
    forecast_error,
    residual_squares,
    rotate,
)

_GAINS = (1.0, 0.15, 0.05)  # The newest sample's share in each predictor.
_WIDTH = len(_GAINS) + 1
_SAMPLE = ROW + STRIDE * len(_GAINS)
_FIT, _AFTER_FIT = fit_span(_WIDTH)
_PREVIOUS, _MOVES, _SMOOTH, _SMOOTH_SQUARES, _ABOVE, _BELOW = range(_AFTER_FIT, _AFTER_FIT + 6)
_UP_SPREAD, _DOWN_SPREAD, _COARSENESS, _SETTLING = range(_BELOW + 1, _BELOW + 5)
_JUMPS, _JUMP_SQUARES, _CALM, _SIZE = range(_SETTLING + 1, _SETTLING + 5)

_FIRST_ERRORS = 12  # Rows after which the fit's errors mean something.
# Rows gain weight up to this one, so that the start, when the averages lag, is soon outweighed.
_FULL_WEIGHT = 500.0
# A mature fit takes only 12 rows in 53: a prime, so that it meets every phase of a usual cycle.
_MATURE, _FITTED, _ROUND = 1500, 12, 53
_CLIP = 3.0  # spreads
_RECENT, _SMOOTHING = 0.005, 0.07  # The newest error's share in the fading squares and mean.
_BEYOND_CHANCE = 25.0  # for a sum
# A fit is stale if its noise has so many times the square of the moves, for so many of them.
_FAR_SMALLER, _LONG_CALM = 5.0, 200.0


@inlined
def _weight(count: float) -> float:
    """A row's weight in the fit, which costs more than all else in a step."""
    if count < _MATURE:
        return min(count, _FULL_WEIGHT)
    return _FULL_WEIGHT * (int(count) % _ROUND < _FITTED)


@inlined
def _measure(s: Floats, weight: float) -> None:
    """Renew the spread of each sum that is at 0. A step must not widen its own yardstick."""
    squares = residual_squares(s, _WIDTH)
    variance = squares / max(s[_FIT + ROWS] - _WIDTH * weight, 1.0)
    # Errors that lean one way for a while add up faster than independent ones.
    summed = s[_SMOOTH_SQUARES] * (2 / _SMOOTHING - 1)
    memory = max(summed / squares, 1.0) if squares > 0 else 1.0
    up = math.sqrt(memory * max(variance, s[_ABOVE]))
    down = math.sqrt(memory * max(variance, s[_BELOW]))
    # A rounded or counted signal has all its variance in the few rows where it moves.
    s[_COARSENESS] = math.sqrt(max(COARSE * s[_FIT + ROWS] / max(s[_MOVES], 1.0), 1.0))
    s[_UP_SPREAD] = s[_UP_SPREAD] if s[UP] else up
    s[_DOWN_SPREAD] = s[_DOWN_SPREAD] if s[DOWN] else down


@inlined
def _evidence(s: Floats, error: float, spread: float, coarseness: float) -> float:
    """What `error` adds to its sum. After a constant stretch, any error is the largest."""
    if spread > 0:
        return float((error - s[DELTA] * spread) / (spread * coarseness))
    return float((math.copysign(_CLIP, error) if error else 0.0) - s[DELTA])


@inlined
def _learn(s: Floats, error: float, weight: float, moved: bool) -> None:
    if s[COUNT] > _FIRST_ERRORS:
        s[_ABOVE] += _RECENT * (2 * max(error, 0.0) ** 2 - s[_ABOVE])
        s[_BELOW] += _RECENT * (2 * min(error, 0.0) ** 2 - s[_BELOW])
        s[_SMOOTH] += _SMOOTHING * (error - s[_SMOOTH])
    if weight:
        s[_SMOOTH_SQUARES] += weight * s[_SMOOTH] ** 2
        s[_MOVES] += weight * moved
        rotate(s, _FIT, ROW, _WIDTH, weight)
    for j in range(_WIDTH - 1):
        s[ROW + STRIDE * j] += _GAINS[j] * (s[_SAMPLE] - s[ROW + STRIDE * j])


@inlined
def _forget_if_stale(s: Floats, jump: float, learnt: float) -> None:
    """Learn afresh once the signal has long moved far less than the noise in the fit.

    Moves are judged, not errors, which a spoilt fit inflates. `learnt` is the move as the fit
    took it: a wild one can spoil the weights, or a coarse signal's spread, and hardly show.
    """
    s[_JUMPS] += 1
    s[_JUMP_SQUARES] += learnt * learnt
    noise = max(s[_UP_SPREAD] * s[_DOWN_SPREAD], s[_JUMP_SQUARES] / (2 * s[_JUMPS]))
    s[_CALM] = max(s[_CALM] + 1 - _FAR_SMALLER * jump * jump / noise, 0.0) if noise else 0.0
    # A young fit has little to lose, and its first rows were not clipped.
    if s[_CALM] > min(_FIRST_ERRORS + s[_JUMPS] / 4, _LONG_CALM):
        s[COUNT] = s[UP] = s[DOWN] = 0.0
        for slot in range(ROW, _SIZE):
            s[slot] = 0.0


@inlined
def _recentre(s: Floats, error: float) -> None:
    """Move the origin so that the last sample met its forecast. All else that was learnt stays."""
    forecast = (s[_PREVIOUS] - s[ORIGIN]) - error
    s[ORIGIN], s[_SETTLING] = s[_PREVIOUS] - forecast, 2.0
    s[UP] = s[DOWN] = s[_SMOOTH] = 0.0


@inlined
def _settle(s: Floats, error: float) -> None:
    """Move the origin to the mean of the errors since it was re-centred on one noisy sample."""
    s[ORIGIN] += error / s[_SETTLING]
    s[_SETTLING] = s[_SETTLING] + 1 if s[_SETTLING] < _FULL_WEIGHT else 0.0


@inlined
def _step(s: Floats, sample: float) -> float:
    jump, s[_PREVIOUS] = sample - s[_PREVIOUS] if s[COUNT] else 0.0, sample
    s[_SAMPLE] = x = arrive(s, sample)
    weight, value = _weight(s[COUNT]), 0.0
    error = kept = forecast_error(s, _WIDTH)
    if s[COUNT] > _FIRST_ERRORS:
        if weight:
            _measure(s, weight)
        up, down, coarseness = s[_UP_SPREAD], s[_DOWN_SPREAD], s[_COARSENESS]
        most, least = _CLIP * coarseness * up, -_CLIP * coarseness * down
        if not least <= error <= most and (up > 0 or watching(s)):
            # The forecast too gets the clipped sample: a glitch passes, and a step stays an error.
            kept = min(max(error, least), most)
            s[_SAMPLE] = (x - error) + kept
        if watching(s):
            rise = _evidence(s, kept if up else error, up, coarseness)
            value = climb(s, rise, _evidence(s, -(kept if down else error), down, coarseness))
    unwatched = max(s[UP] * (1 - s[RISES]), s[DOWN] * (1 - s[FALLS]))
    if unwatched > _BEYOND_CHANCE:
        _recentre(s, error)
    if unwatched > _BEYOND_CHANCE or (unwatched > _CLIP and kept != error):
        return value  # A step is not noise, and no alarm will wipe this one from the fit.
    if s[_SETTLING]:
        _settle(s, kept)
    learnt = s[_SAMPLE] - s[ROW]
    _learn(s, kept, weight, jump != 0)
    if weight and jump:  # Repeats show no calm: a coarse signal is full of them.
        _forget_if_stale(s, jump, learnt)
    return value


@kernel
def _scan(job: Any) -> Progress:
    return drive_step(_step, job)


class TrackingCUSUM(ForecastCusum):
    """Finds steps in a signal that cycles, wanders, is rounded or has glitches.

    One sample adds at most 3 to the statistic, so a step of any size takes a few samples to
    raise an alarm, and a lone wild sample raises none. If the signal has long moved far less
    than the noise that was learnt, as after a wild stretch, it learns afresh.

    Args:
        learning_period_size: Samples to learn from before the statistic leaves 0. It takes 12
            even if this is less.
        delta: Slack, in spreads of the forecast error, below 3.
        direction: Watch for steps "up", "down" or "both". After a clear step the other way, it
            goes on watching from the new level.
    """

    kernels = Kernels(_step, _scan)

    def __init__(
        self, learning_period_size: int, delta: float = 0.5, *, direction: str = "both"
    ) -> None:
        memory = self._sums_memory(_SIZE, learning_period_size, delta, True, direction)
        if delta >= _CLIP:
            raise InputError(f"delta must be below {_CLIP:g}, not {delta!r}; try 0.5")
        memory[NEGLIGIBLE] = ROUNDING
        super().__init__(memory)
