"""A CUSUM of what an autoregression fails to forecast.

The least-squares fit is a triangular factor of the rows (lags, sample), kept up to date by
Givens rotations without square roots. Rotating a row in leaves its forecast error behind, and
the factor's last entry is the residual sum of squares, so no coefficients are ever solved for.
"""

from typing import Any

import numpy as np

from shiftline.core.checks import whole
from shiftline.core.errors import InputError
from shiftline.core.inline import inlined
from shiftline.core.kernel import kernel
from shiftline.core.types import Floats
from shiftline.online.algorithm import Counts, Kernels
from shiftline.online.cusum import AFTER_SUMS, TwoSidedCusum, accumulate
from shiftline.online.driver import Progress, drive_step
from shiftline.online.memory import ADAPTIVE, COUNT, arrive, in_spreads, watching

# Three rows are interleaved: the newest, the one leaving the window, and what is left of a row
# being rotated. Side by side, they would be moved as short vectors, which stalls the processor.
_ORDER, _WINDOW, _SLOT, _NEGLIGIBLE, _ROW, _LEAVING, _LEFT = range(AFTER_SUMS, AFTER_SUMS + 7)
_STRIDE = 3
# A fit is its row count, its total sum of squares, and a line for each column: the column's
# mean, and then its row of the factor.
_ROWS, _TOTAL, _LINES = range(3)
# Below this share of the total, a sum of squares is rounding error. Taking rows out adds more.
_ROUNDING, _WINDOW_ROUNDING = 1e-20, 1e-12
_WEAR = 8.0


@inlined
def _places(width: int) -> tuple[int, int, int]:
    """Where the fit, the lap's fit and the ring of past samples start."""
    fit, size = _ROW + _STRIDE * width, _LINES + width * (width + 1)
    return fit, fit + size, fit + 2 * size


@inlined
def _push(s: Floats, row: int, width: int, x: float) -> None:
    for i in range(width - 1):
        s[row + _STRIDE * i] = s[row + _STRIDE * (i + 1)]
    s[row + _STRIDE * (width - 1)] = x


@inlined
def _rotate(s: Floats, fit: int, row: int, width: int, weight: float) -> float:
    """Add a row to a fit, or with a weight of -1 take it out. Returns its error beforehand."""
    share = weight / (s[fit + _ROWS] + weight)
    gain = s[fit + _ROWS] * share
    s[fit + _ROWS] += weight
    news = 0.0
    for j in range(width):
        mean = fit + _LINES + j * (width + 1)
        news = s[_LEFT + _STRIDE * j] = s[row + _STRIDE * j] - s[mean]
        s[mean] += share * news
    s[fit + _TOTAL] += max(gain, 0.0) * news * news
    floor = s[_NEGLIGIBLE] * s[fit + _TOTAL]
    for k in range(width):
        line = fit + _LINES + k * (width + 1) + 1  # A sum of squares at k, and slopes after it.
        news, squares = s[_LEFT + _STRIDE * k], s[line + k]
        grown = squares + gain * news * news
        pull = 0.0
        if grown > floor:
            pull, gain = gain * news * (1 / grown), gain * squares * (1 / grown)
            s[line + k] = grown
        elif gain < 0 and squares > floor:  # Only the leaving row had varied in this way.
            gain = s[line + k] = 0.0
        for j in range(width):
            if j > k:
                s[_LEFT + _STRIDE * j] -= news * s[line + j]
                s[line + j] += pull * s[_LEFT + _STRIDE * j]
    return news


@inlined
def _slide(s: Floats, x: float, width: int) -> None:
    """Take the oldest row out of the fit.

    Rounding builds up with all that has passed through. Once that is large beside what remains,
    a second fit runs for one lap of the window, and takes over.
    """
    fit, lap, ring = _places(width)
    slot = np.uint64(ring + int(s[_SLOT]))  # Unsigned, or Numba tests for an index from the end.
    _push(s, _LEAVING, width, s[slot])
    s[slot] = x
    s[_SLOT] = s[_SLOT] + 1 if s[_SLOT] + 1 < s[_WINDOW] else 0.0
    worn = s[fit + _TOTAL] > _WEAR * s[fit + _LINES + 1]
    if s[lap + _ROWS] or (worn and s[COUNT] >= width):
        _rotate(s, lap, _ROW, width, 1.0)
    if s[lap + _ROWS] == s[_WINDOW]:
        for i in range(lap - fit):
            s[fit + i], s[lap + i] = s[lap + i], 0.0
    elif s[fit + _ROWS] > s[_WINDOW]:
        _rotate(s, fit, _LEAVING, width, -1.0)


@inlined
def _step_of_width(s: Floats, x: float, width: int) -> float:
    x = arrive(s, x)
    _push(s, _ROW, width, x)
    fit, lap, _ = _places(width)
    rows, squares = s[fit + _ROWS], max(s[lap - 1], s[_NEGLIGIBLE] * s[fit + _TOTAL])
    learning = s[ADAPTIVE] != 0 or not watching(s)
    error = _rotate(s, fit, _ROW, width, 1.0 * learning) if s[COUNT] >= width else 0.0
    if learning and s[_WINDOW]:
        _slide(s, x, width)
    return accumulate(s, in_spreads(error, squares, rows)) if watching(s) else 0.0


@inlined
def _step(s: Floats, x: float) -> float:
    return _step_of_width(s, x, int(s[_ORDER]) + 1)


# With a constant width the compiler unrolls every loop.
@inlined
def _step_1(s: Floats, x: float) -> float:
    return _step_of_width(s, x, 2)


@inlined
def _step_2(s: Floats, x: float) -> float:
    return _step_of_width(s, x, 3)


@inlined
def _step_3(s: Floats, x: float) -> float:
    return _step_of_width(s, x, 4)


@kernel
def _scan(job: Any) -> Progress:
    return drive_step(_step, job)


@kernel
def _scan_1(job: Any) -> Progress:
    return drive_step(_step_1, job)


@kernel
def _scan_2(job: Any) -> Progress:
    return drive_step(_step_2, job)


@kernel
def _scan_3(job: Any) -> Progress:
    return drive_step(_step_3, job)


_ANY_ORDER = Kernels(_step, _scan)
_UNROLLED = {
    1: Kernels(_step_1, _scan_1),
    2: Kernels(_step_2, _scan_2),
    3: Kernels(_step_3, _scan_3),
}


class AutoregressiveCUSUM(TwoSidedCusum):
    """Accumulates forecast errors, so that autocorrelation is not taken for a change.

    Args:
        learning_period_size: Samples to learn from before the statistic leaves 0.
        delta: Slack, in standard deviations of the forecast error.
        autoreg_order: Past samples in a forecast, at most the learning period less 2.
        autoreg_window: Fit only so many recent samples. By default all of them.
        adaptive_estimation: Keep refining the fit after the learning period.
        direction: Watch for samples above the forecast ("up"), below it ("down") or "both".
    """

    def __init__(
        self,
        learning_period_size: int,
        delta: float,
        autoreg_order: int = 1,
        autoreg_window: int | None = None,
        adaptive_estimation: bool = True,
        *,
        direction: str = "both",
    ) -> None:
        order = self.autoreg_order = whole("autoreg_order", autoreg_order)
        self.autoreg_window = autoreg_window
        rows = 0
        if autoreg_window is not None:
            rows = whole("autoreg_window", autoreg_window, order + 1) - order
        if order > whole("learning_period_size", learning_period_size) - 2:
            raise InputError(
                f"autoreg_order {order} needs a learning_period_size of at least {order + 2}; "
                "lower the order or learn for longer"
            )
        size = _places(order + 1)[-1] + rows
        memory = self._sums_memory(
            size, learning_period_size, delta, adaptive_estimation, direction
        )
        memory[_ORDER], memory[_WINDOW] = order, rows
        memory[_NEGLIGIBLE] = _WINDOW_ROUNDING if rows else _ROUNDING
        super().__init__(memory)

    @property
    def kernels(self) -> Kernels:  # type: ignore[override]
        """Internal: those for its order."""
        return _UNROLLED.get(self.autoreg_order, _ANY_ORDER)

    def _counts(self) -> Counts:
        last = max(self.fresh[_WINDOW] - 1, 0)
        return super()._counts() | self._fixed(_ORDER, _WINDOW) | {_SLOT: (0, last)}

    def _details(self, s: Floats) -> dict[str, Any]:
        return {"statistics": super()._details(s)["statistics"]}
