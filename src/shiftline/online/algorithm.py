"""What the built-in algorithms share."""

import copy
import inspect
from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np

from shiftline.core.checks import whole
from shiftline.core.chunks import chunks, gathered, is_long
from shiftline.core.containers import per_row
from shiftline.core.errors import InputError
from shiftline.core.kernel import brief_kernel
from shiftline.core.types import Floats
from shiftline.online.driver import LARGEST, NO_ALARMS, START, Progress, Rule
from shiftline.online.memory import (
    COUNT,
    LEARNING,
    MEAN,
    MOST_COUNT,
    ORIGIN,
    SEEN,
    SQUARES,
    new_memory,
)
from shiftline.online.samples import (
    as_rows,
    as_sample,
    channels_of,
    check_channels,
    check_magnitude,
)

_PIECE = 65_536  # Ctrl-C is heard between pieces.
_ROW_WORK = 2**23
Counts = dict[int, tuple[float, float]]


class Algorithm:
    """Describes itself by its constructor's arguments, which it keeps as attributes."""

    @property
    def name(self) -> str:
        """The name of its class."""
        return type(self).__name__

    @property
    def configuration(self) -> dict[str, Any]:
        """The arguments that build an equal algorithm."""
        return {key: getattr(self, key) for key in inspect.signature(type(self)).parameters}

    def reset(self) -> None:
        """Forget every sample."""
        raise NotImplementedError

    def is_sound(self) -> bool:
        """Internal: whether attributes that came from a file agree with each other."""
        return True

    def recreate(self) -> Self:
        """A copy that has seen nothing."""
        twin = copy.deepcopy(self)
        twin.reset()
        return twin

    def __repr__(self) -> str:
        parameters = inspect.signature(type(self)).parameters
        shown = (f"{k}={v!r}" for k, v in self.configuration.items() if v != parameters[k].default)
        return f"{self.name}({', '.join(shown)})"


class Kernels:
    """An algorithm's `step(memory, x)`, compiled alone, and the `scan` that loops over it."""

    def __init__(
        self, step: Callable[[Floats, float], float], scan: Callable[[Any], Progress]
    ) -> None:
        self.scan = scan
        self._source = step

    @cached_property
    def step(self) -> Any:
        # Calling one signature directly spares Numba's choice of it: half the cost of a call.
        compiled: Any = brief_kernel(self._source)
        self._compiled = compiled  # It owns the machine code.
        return compiled.compile("float64(float64[::1], float64)")


class CompiledAlgorithm(Algorithm):
    """An algorithm that is one compiled step over one array of memory."""

    learning_period_size: int
    multivariate: ClassVar[bool] = False
    takes_partial_rows = True
    kernels: Kernels

    def __init__(self, fresh: Floats) -> None:
        self.fresh, self.memory = fresh, fresh.copy()
        self.reset()

    def reset(self) -> None:
        """Forget every sample. Learning starts again."""
        self.memory[...] = self.fresh  # In place, since a stream holds it too.
        self.channels = 0 if self.multivariate else 1
        self.latest = 0.0

    def recreate(self) -> Self:
        if not type(self).__module__.startswith("shiftline."):  # A subclass may hold more state.
            return super().recreate()
        twin = object.__new__(type(self))
        for name, value in vars(self).items():  # A replaced `__dict__` slows every later access.
            setattr(twin, name, value)
        twin.memory = np.empty_like(self.fresh)
        twin.reset()
        return twin

    def process(self, x: Any) -> float:
        """Take one sample `x` and return the statistic. A missing sample repeats the last one."""
        if (type(x) is not float and type(x := as_sample(x)) is not float) or self.channels != 1:
            out, mark = np.empty(1), np.zeros(1, np.uint8)
            rows = np.array([x])
            rows.flags.writeable = False
            self.scan(rows, out, mark, NO_ALARMS, START)
            self.latest = self.latest if mark[0] else out.item()
        elif abs(x) < LARGEST:
            self.latest = self.kernels.step(self.memory, x)
        return self.latest

    def transform(self, data: Any) -> Any:
        """`process` for every sample of `data` at once, with NaN where one is missing."""
        if is_long(data):
            return gathered(map(self.transform, chunks(data)), (len(data),), on_disk=True)
        rows = as_rows(data, may_be_empty=True)
        if not self.memory.item(COUNT):  # Later in a stream, such values are missing ones.
            check_magnitude(rows)
        out = np.empty(len(rows))
        self.scan(rows, out, np.zeros(len(rows), np.uint8), NO_ALARMS, START)
        if len(known := out[~np.isnan(out)]):
            self.latest = float(known[-1])
        return per_row(out, data, "statistic")

    def scan(
        self, rows: Floats, out: Floats, marks: Any, rule: Rule, progress: Progress
    ) -> Progress:
        """Internal: `drive`, compiled around this algorithm."""
        if not len(rows):
            return progress
        if (channels := channels_of(rows)) != self.channels:
            self._admit(channels)
            self.expect(channels)
        size = _PIECE if channels == 1 else max(_ROW_WORK // self._row_work(channels), 1)
        if len(rows) <= size:
            return self._scan((self.memory, self.fresh, rows, out, marks, rule, progress))
        for start in range(0, len(rows), size):
            piece = slice(start, start + size)
            progress = self.scan(rows[piece], out[piece], marks[piece], rule, progress)
        return progress

    def scan_afresh(self, rows: Floats, rule: Rule) -> tuple[Floats, Any]:
        """Internal: the statistics and marks of one short channel. It keeps no state."""
        out, marks = np.empty(len(rows)), np.zeros(len(rows), np.uint8)
        self._scan((self.fresh.copy(), self.fresh, rows, out, marks, rule, START))
        return out, marks

    def expect(self, channels: int) -> None:
        """Internal: get ready for samples of so many `channels`."""
        if channels != 1 and not self.multivariate:
            raise InputError(
                f"{self.name} watches one channel, not {channels}; pick one, wrap it in "
                "PerChannel, or use CrosierCusum"
            )
        if not self.channels:
            self.fresh = self._memory_for(channels)
            self.memory, self.channels = self.fresh.copy(), channels
        check_channels(channels, self.channels)

    def restore(self, channels: int, memory: Floats, latest: float) -> None:
        """Internal: take a saved state, once it is sure that no kernel would overrun it."""
        if whole("channels", channels, 0, memory.size):
            self.expect(channels)
        fits = (memory.shape, memory.dtype) == (self.memory.shape, self.memory.dtype)
        for slot, (least, most) in self._counts().items() if fits else ():
            cells = memory[..., slot]
            fits = fits and bool(
                ((cells >= least) & (cells <= most) & (cells.round() == cells)).all()
            )
        if not fits:
            raise InputError(f"the saved state does not fit its {self.name}; start afresh")
        self.memory, self.latest = np.ascontiguousarray(memory), float(latest)

    def _new_memory(
        self, size: int, learning: int, adaptive: bool, direction: str, least: int = 1
    ) -> Floats:
        """`new_memory`, keeping the settings that every algorithm has."""
        self.learning_period_size, self.direction = learning, direction
        self.adaptive_estimation = adaptive
        return new_memory(size, learning, adaptive, direction, least)

    def _counts(self) -> Counts:
        """The slots that steer a kernel, each with its least and greatest whole value."""
        return self._fixed(*range(COUNT)) | {COUNT: (0, MOST_COUNT)}

    def _fixed(self, *slots: int) -> Counts:
        return {slot: (self.fresh.item(slot),) * 2 for slot in slots}

    @property
    def state(self) -> SimpleNamespace:
        """What the algorithm knows now, in the data's units."""
        s = self.memory
        return SimpleNamespace(
            is_in_learning_period=bool(s[COUNT] <= s[LEARNING]),
            samples_count=int(s[COUNT]),
            **self._details(s),
        )

    def _details(self, s: Floats) -> dict[str, Any]:
        return {"mean": float(s[ORIGIN] + s[MEAN]), "variance": float(s[SQUARES] / max(s[SEEN], 1))}

    def _memory_for(self, channels: int) -> Floats:
        return self.fresh

    def _admit(self, channels: int) -> None:
        """Refuse to start on so many `channels`, if it cannot do well on them."""

    def _row_work(self, channels: int) -> int:
        """About how many steps one row costs."""
        return channels

    def _scan(self, job: Any) -> Progress:
        return self.kernels.scan(job)
