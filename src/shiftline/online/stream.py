"""How far one stream has come, and the alarms of its next samples."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

from shiftline.core.chunks import is_long
from shiftline.core.types import Floats
from shiftline.online.driver import (
    ALARM,
    FORCED,
    MISSING,
    RESET,
    SIGNAL,
    SKIPPED,
    START,
    Progress,
    Rule,
    after,
)
from shiftline.online.running import Marks, is_compiled, run, run_in_chunks, statistic_of
from shiftline.online.trace import marked

_UNSEEN = MISSING | SKIPPED


class Alarm(NamedTuple):
    """An alarm on a stream.

    Attributes:
        sample: Which sample raised it, from 0 at the stream's start: `index` in `watch`'s output.
        statistic: The algorithm's statistic there.
        forced: Whether the run grew longer than `max_runlength`.
    """

    sample: int
    statistic: float
    forced: bool


class Stream:
    """An `algorithm` after `position` samples, under a `rule` that is None until it is settled.

    Before sample `plain_until`, nothing but the `threshold` can end the run. There the owner may
    take a sample itself: put `step(state, x)` in `keeper.latest`, count it in `position`, and
    `signal` an excess.
    """

    __slots__ = (
        "_progress",
        "_since",
        "algorithm",
        "keeper",
        "plain_until",
        "position",
        "rule",
        "state",
        "step",
        "threshold",
    )
    step: Callable[[Any, float], float]
    state: Any
    keeper: Any
    threshold: float

    def __init__(
        self,
        algorithm: Any,
        position: int = 0,
        progress: Progress = START,
        rule: Rule | None = None,
    ) -> None:
        self.algorithm, self.position, self.rule = algorithm, position, rule
        self._go_on(progress)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy leaves the compiled step behind."""
        return Stream, (self.algorithm, self.position, self.progress, self.rule)

    @property
    def progress(self) -> Progress:
        return self._progress[0] + self.position - self._since, self._progress[1]

    def feed(self, rows: Any) -> list[Alarm]:
        assert self.rule is not None
        job, alarms = (self.algorithm, rows, self.rule, self.progress), []
        for values, marks, progress in run_in_chunks(*job) if is_long(rows) else [run(*job)]:
            start, self.position = self.position, self.position + len(values)
            self._go_on(progress)
            self._keep_latest(values, marks)
            alarms += [
                Alarm(start + i, values.item(i), bool(marks.item(i) & FORCED))
                for i in marked(marks, ALARM)
            ]
        return alarms

    def signal(self, statistic: float) -> Alarm:
        """End the run at its latest sample, whose `statistic` exceeded the threshold."""
        assert self.rule is not None
        self.algorithm.reset()
        self._go_on(after(SIGNAL, self.rule))
        self.allow_steps()
        return Alarm(self.position - 1, statistic, False)

    def allow_steps(self) -> None:
        """Set `plain_until`, unless samples are to be skipped or have several channels."""
        algorithm, (length, to_skip) = self.algorithm, self.progress
        if self.rule is None or to_skip:
            return
        if not is_compiled(algorithm):
            self.step, self.state, self.keeper = statistic_of, algorithm, SimpleNamespace()
        elif algorithm.channels == 1:
            self.step, self.state, self.keeper = algorithm.kernels.step, algorithm.memory, algorithm
        else:
            return
        self.threshold, _, longest, _ = self.rule
        self.plain_until = self.position + longest - length

    def _keep_latest(self, values: Floats, marks: Marks) -> None:
        """A compiled scan goes around `process`, which repeats this for a missing sample."""
        last = len(marks) - 1
        if marks.item(last) & _UNSEEN:
            last -= int((marks[::-1] & _UNSEEN == 0).argmax())
        if not (mark := marks.item(last)) & _UNSEEN and is_compiled(self.algorithm):
            self.algorithm.latest = 0.0 if mark & RESET else values.item(last)

    def _go_on(self, progress: Progress) -> None:
        self._progress, self._since, self.plain_until = progress, self.position, 0
