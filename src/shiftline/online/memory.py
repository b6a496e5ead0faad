"""What every built-in algorithm learns first: the usual level and spread.

An algorithm's settings and state are one array of floats, its memory, which begins with the
slots below. Saved detectors hold that array, so moving a slot makes a new format version.
"""

import math

import numpy as np

from shiftline.core.checks import one_of, whole
from shiftline.core.errors import InputError
from shiftline.core.inline import inlined
from shiftline.core.types import Floats

LEARNING, ADAPTIVE, RISES, FALLS, COUNT, ORIGIN, SEEN, MEAN, SQUARES, OWN = range(10)
DIRECTIONS = ("both", "up", "down")
MOST_MEMORY = 100_000_000
MOST_COUNT = 2**53
# After a constant stretch, any other value counts as this many standard deviations.
SURPRISE = 1000.0
COARSE = 0.5  # A signal that moves in a smaller share of its rows is a coarse one.


def new_memory(size: int, learning: int, adaptive: bool, direction: str, least: int = 1) -> Floats:
    if size > MOST_MEMORY:
        raise InputError(f"these settings need {8e-9 * size:.1f} GB; shorten the window")
    if not isinstance(adaptive, bool | np.bool_):
        raise InputError(f"adaptive_estimation must be True or False, not {adaptive!r}")
    memory = np.zeros(size)
    memory[LEARNING] = whole("learning_period_size", learning, least, MOST_COUNT)
    memory[ADAPTIVE] = adaptive
    memory[RISES] = one_of("direction", direction, DIRECTIONS) != "down"
    memory[FALLS] = direction != "up"
    return memory


@inlined
def arrive(s: Floats, x: float) -> float:
    """Count a sample, and measure it from the first one so that no offset costs precision."""
    if s[COUNT] == 0:
        s[ORIGIN] = x
    s[COUNT] += 1
    return float(x - s[ORIGIN])


@inlined
def watching(s: Floats) -> bool:
    return bool(s[COUNT] > s[LEARNING])


@inlined
def learn(s: Floats, x: float) -> None:
    """Welford's update, unless the estimates are frozen."""
    if s[ADAPTIVE] or not watching(s):
        s[SEEN] += 1
        deviation = x - s[MEAN]
        s[MEAN] += deviation * (1 / s[SEEN])
        s[SQUARES] += deviation * (x - s[MEAN])


@inlined
def in_spreads(deviation: float, squares: float, freedom: float) -> float:
    """`deviation` in units of `sqrt(squares / freedom)`."""
    if squares > 0:
        return deviation * math.sqrt(freedom / squares)
    return math.copysign(SURPRISE, deviation) if deviation else 0.0


@inlined
def standardised(s: Floats, deviation: float) -> float:
    return in_spreads(deviation, s[SQUARES], s[SEEN] - 1)


@inlined
def directed(s: Floats, up: float, down: float) -> float:
    """The larger evidence among the directions that are watched."""
    return float(max(0.0, up * s[RISES], down * s[FALLS]))
