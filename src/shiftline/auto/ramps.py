"""Steps that take a while: the courses that one may take, and where its neighbours' end."""

import numpy as np

from shiftline.auto.proposals import clipped_moments
from shiftline.core.kernel import vector_kernel
from shiftline.core.types import Floats

_STEEP = 2.5  # In deviations of the moves.
_UNDERSHOOT, _OVERSHOOT = 0.3, 1.0  # As shares of the rise.
_CALM = 9
_AHEAD, _BACK = np.int64(1), np.int64(-1)  # Each plain literal would compile `_run` anew.


@vector_kernel
def straight_ramp(blur: int) -> Floats:
    """How far a step has risen, from `blur` samples before it to as many after."""
    ramp = np.empty(2 * blur)
    for i in range(2 * blur):
        ramp[i] = (i + 0.5) / (2 * blur)
    return ramp


@vector_kernel
def steepness(y: Floats) -> Floats:
    """Each move of `y` beyond its usual drift. From 1 up it is steep."""
    moves = np.empty(len(y) - 1)
    for i in range(len(moves)):
        moves[i] = y[i + 1] - y[i]
    drift, scale = clipped_moments(moves)
    for i in range(len(moves)):
        moves[i] = (moves[i] - drift) / (_STEEP * scale)
    return moves


@vector_kernel
def _run(steep: Floats, at: int, way: np.int64) -> int:
    """How many steep moves there are in a row from `at`, going this `way`. One may be a turn."""
    count = 0
    while 0 <= at + way * (count + 1) < len(steep):
        here, ahead = steep[at + way * count], steep[at + way * (count + 1)]
        if abs(here) < 1 and (abs(ahead) < 1.5 or not count):
            break
        count += 1
    return count


@vector_kernel
def settling(steep: Floats) -> tuple[int, int]:
    """How many samples at each end of a stretch still belong to the ramp of a break there."""
    first, last = 0 * len(steep), len(steep) - 1  # No literal 0, as above.
    return 3 * _run(steep, first, _AHEAD) // 2, 3 * _run(steep, last, _BACK) // 2


@vector_kernel
def own_ramp(y: Floats, steep: Floats, cut: int, most: int) -> Floats:
    """Like `straight_ramp`, but the course that `y` itself takes, if that is steep for a while.

    In little noise, no straight ramp fits a lag or an overshoot well enough. The samples on this
    one are fitted exactly, so each must be paid for. It is empty if its blur would pass `most`.
    """
    first, last = cut - _run(steep, cut - 1, _BACK), cut - 1 + _run(steep, cut - 1, _AHEAD)
    blur, rise = max(cut - first, last + 1 - cut), y[last] - y[first]
    if abs(steep[cut - 1]) < 2 or last - first < 2 or blur > most or rise == 0:
        return np.empty(0)
    # Loud noise is steep too, but it does not settle, or it swings far beyond both levels.
    if _restless(steep, first - 1, _BACK) or _restless(steep, last, _AHEAD):
        return np.empty(0)
    ramp = np.empty(2 * blur)
    for i in range(2 * blur):
        ramp[i] = (y[min(max(cut - blur + i, first), last)] - y[first]) / rise
        if not -_UNDERSHOOT <= ramp[i] <= 1 + _OVERSHOOT:
            return np.empty(0)
    return ramp


@vector_kernel
def _restless(steep: Floats, at: int, way: np.int64) -> bool:
    """Whether a third or more of the next few moves from `at`, going this `way`, are steep."""
    count = 0
    for i in range(_CALM):
        if 0 <= at + way * i < len(steep) and abs(steep[at + way * i]) > 1:
            count += 1
    return 3 * count >= _CALM
