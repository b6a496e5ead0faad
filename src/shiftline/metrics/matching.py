"""Which detection answers which change."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple

from shiftline.core.checks import whole
from shiftline.core.errors import InputError

Margin = tuple[int, int]


class Matches(NamedTuple):
    delays: list[int | None]  # For each change: negative if found early, None if missed.
    false: int

    @property
    def missed(self) -> int:
        return self.delays.count(None)

    @property
    def found(self) -> int:
        return len(self.delays) - self.missed


def checked_margin(error_margin: Any) -> Margin:
    if (
        isinstance(error_margin, str)
        or not hasattr(error_margin, "__len__")
        or len(error_margin) != 2
    ):
        raise InputError(f"error_margin must be a pair (left, right), not {error_margin!r}")
    left, right = error_margin
    return whole("the left error_margin", left, 0), whole("the right error_margin", right, 0)


def match(changes: Sequence[int], found: Sequence[int], margin: Margin) -> Matches:
    """Each change, in order, takes the earliest free detection in its margin.

    Further detections inside a margin are neither true nor false. Both lists ascend.
    """
    delays: list[int | None] = []
    free = inside = counted = 0
    for change in changes:
        first, last = change - margin[0], change + margin[1]
        low, high = bisect_left(found, first), bisect_right(found, last)
        inside += high - max(low, counted)
        counted = high
        free = max(free, low)
        delays.append(found[free] - change if free < high else None)
        free += free < high
    return Matches(delays, len(found) - inside)


def quiet_time(
    changes: Sequence[int], found: Sequence[int], margin: Margin, length: int
) -> tuple[int, int]:
    """The samples in which an alarm could only be false, and the alarms in them.

    A change's first alarm is no false alarm however late it comes, so the wait for it is left
    out along with the margin.
    """
    samples = alarms = start = 0
    for change in changes:
        stop = max(change - margin[0], start)
        samples += stop - start
        alarms += bisect_left(found, stop) - bisect_left(found, start)
        answer = bisect_left(found, change - margin[0])
        answered = found[answer] if answer < len(found) else length
        start = min(max(start, answered + 1, change + margin[1] + 1), length)
    return samples + length - start, alarms + len(found) - bisect_left(found, start)
