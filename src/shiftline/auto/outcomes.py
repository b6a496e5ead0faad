"""What one search found, and what the other searches give reason to doubt in it."""

import math
from bisect import bisect
from typing import NamedTuple

from shiftline.auto.breaks import BreakSearch
from shiftline.auto.level import Levels
from shiftline.auto.passing import lasting_and_passing
from shiftline.auto.placing import Break
from shiftline.auto.smoothing import moments
from shiftline.core.types import Floats
from shiftline.core.vectors import dot
from shiftline.offline.shape_search import ShapeSearch

_LOUDER = 1.2  # A variance this many times that of the whole stretch is loud.


class Outcome(NamedTuple):
    """What one search found. `log_p` is the evidence for any lasting break, reported or not."""

    test: str
    share: float
    log_p: float
    lasting: list[Break]
    passing: list[tuple[int, int]]


def sorted_out(test: str, share: float, search: BreakSearch, found: list[Break]) -> Outcome:
    """The outcome of a `search`, with the breaks that only bound an event set apart."""
    lasting, passing = lasting_and_passing(found, search.props, search.y)
    log_p = min((item.log_p for item in lasting), default=0.0) if found else search.log_p
    return Outcome(test, share, log_p, lasting, [] if test == "rhythm" else passing)


def despite_spread(
    outcome: Outcome, levels: Levels, spreads: list[Break], noise: Floats, alpha: float
) -> Outcome:
    """Keep the level breaks that also stand out of the loud stretch that they lie in.

    The level search assumes one spread, so a quiet stretch makes it too sure in a loud one.
    """
    edges, cuts = levels.edges.tolist(), [0, *(item.index for item in spreads), len(noise)]

    def stands(item: Break) -> bool:
        at, k = edges.index(item.index), bisect(cuts, item.index)
        first, last = edges[at - 1], edges[at + 1]
        start, stop = max(first, cuts[k - 1]), min(last, cuts[k])
        loud = moments(noise[start:stop])[1] > _LOUDER * moments(noise[first:last])[1]
        if not loud or min(item.index - start, stop - item.index) < levels.search.shortest:
            return True
        if any(other.reach[0] <= item.index <= other.reach[1] for other in spreads):
            return True
        verdict = levels.search.judge(start, item.index, stop)
        return verdict.log_p <= math.log(alpha)

    kept = list(filter(stands, outcome.lasting))
    if len(kept) == len(outcome.lasting):
        return outcome
    return outcome._replace(lasting=kept, log_p=min((b.log_p for b in kept), default=0.0))


def halved(outcome: Outcome, alpha: float) -> Outcome:
    """With half the evidence, and only the breaks that this leaves significant at `alpha`."""
    kept = [
        item._replace(verdict=item.verdict._replace(log_p=item.log_p / 2))
        for item in outcome.lasting
        if item.log_p / 2 <= math.log(alpha)
    ]
    return outcome._replace(log_p=outcome.log_p / 2, lasting=kept)


def without_seams(level: Outcome, shapes: Outcome, cycle: int, n: int) -> Outcome:
    """Where one waveform meets another, the odd cycle is no step up and back down.

    Nor is a step that cannot be placed: one set of lags had two waveforms to follow, and failed.
    """
    if not (shapes.lasting and cycle):
        return level
    kept = [item for item in level.lasting if item.high - item.low < n / 4]
    for split in shapes.lasting:
        beside = [item for item in kept if abs(item.index - split.index) <= 2 * cycle]
        if len(beside) > 1:
            kept = [item for item in kept if item not in beside]
    return level._replace(lasting=kept)


def only_slips(noise: Floats) -> bool:
    """Whether fixed seasons leave white `noise` of one shape throughout.

    A period that slips against the sampling makes near windows alike, though nothing changes.
    """
    white = abs(dot(noise[1:], noise[:-1])) < 0.3 * dot(noise, noise)
    return white and ShapeSearch(noise[:, None]).best(0, len(noise)).z < 3.5
