"""A CUSUM of what an autoregression fails to forecast."""

from typing import Any

import numpy as np

from shiftline.core.checks import whole
from shiftline.core.errors import InputError
from shiftline.core.inline import inlined
from shiftline.core.kernel import kernel
from shiftline.core.types import Floats
from shiftline.online.algorithm import Counts, Kernels
from shiftline.online.cusum import AFTER_SUMS, ForecastCusum, accumulate
from shiftline.online.driver import Progress, drive_step
from shiftline.online.memory import ADAPTIVE, COUNT, arrive, in_spreads, watching
from shiftline.online.regression import (
    LINES,
    NEGLIGIBLE,
    ROUNDING,
    ROW,
    ROWS,
    STRIDE,
    TOTAL,
    fit_span,
    residual_squares,
    rotate,
)

ORDER, WINDOW, SLOT = range(AFTER_SUMS, NEGLIGIBLE)
LEAVING = ROW + 1  # The row that is leaving the window.
_WINDOW_ROUNDING = 1e-12  # Taking rows out adds rounding error.
_WEAR = 8.0


@inlined
def _places(width: int) -> tuple[int, int, int]:
    """Where the fit, the lap's fit and the ring of past samples start."""
    fit, lap = fit_span(width)
    return fit, lap, 2 * lap - fit


@inlined
def _push(s: Floats, row: int, width: int, x: float) -> None:
    for i in range(width - 1):
        s[row + STRIDE * i] = s[row + STRIDE * (i + 1)]
    s[row + STRIDE * (width - 1)] = x


@inlined
def _slide(s: Floats, x: float, width: int) -> None:
    """Take the oldest row out of the fit.

    Rounding builds up with all that has passed through. Once that is large beside what remains,
    a second fit runs for one lap of the window, and takes over.
    """
    fit, lap, ring = _places(width)
    slot = np.uint64(ring + int(s[SLOT]))  # Unsigned, or Numba tests for an index from the end.
    _push(s, LEAVING, width, s[slot])
    s[slot] = x
    s[SLOT] = s[SLOT] + 1 if s[SLOT] + 1 < s[WINDOW] else 0.0
    worn = s[fit + TOTAL] > _WEAR * s[fit + LINES + 1]
    if s[lap + ROWS] or (worn and s[COUNT] >= width):
        rotate(s, lap, ROW, width, 1.0)
    if s[lap + ROWS] == s[WINDOW]:
        for i in range(lap - fit):
            s[fit + i], s[lap + i] = s[lap + i], 0.0
    elif s[fit + ROWS] > s[WINDOW]:
        rotate(s, fit, LEAVING, width, -1.0)


@inlined
def _step_of_width(s: Floats, x: float, width: int) -> float:
    x = arrive(s, x)
    _push(s, ROW, width, x)
    fit, _ = fit_span(width)
    rows, squares = s[fit + ROWS], residual_squares(s, width)
    learning = s[ADAPTIVE] != 0 or not watching(s)
    error = rotate(s, fit, ROW, width, 1.0 * learning) if s[COUNT] >= width else 0.0
    if learning and s[WINDOW]:
        _slide(s, x, width)
    return accumulate(s, in_spreads(error, squares, rows)) if watching(s) else 0.0


@inlined
def _step(s: Floats, x: float) -> float:
    return _step_of_width(s, x, int(s[ORDER]) + 1)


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


class AutoregressiveCUSUM(ForecastCusum):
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
        memory[ORDER], memory[WINDOW] = order, rows
        memory[NEGLIGIBLE] = _WINDOW_ROUNDING if rows else ROUNDING
        super().__init__(memory)

    @property
    def kernels(self) -> Kernels:  # type: ignore[override]
        """Internal: those for its order."""
        return _UNROLLED.get(self.autoreg_order, _ANY_ORDER)

    def _counts(self) -> Counts:
        last = max(self.fresh[WINDOW] - 1, 0)
        return super()._counts() | self._fixed(ORDER, WINDOW) | {SLOT: (0, last)}
