"""Detectors that turn an algorithm's statistic into a trace."""

import copy
import math
import threading
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from shiftline.core.checks import finite, whole
from shiftline.core.errors import InputError
from shiftline.core.files import FilePath, load_archive, save_archive
from shiftline.core.types import Floats
from shiftline.online.calibration import (
    Calibration,
    calibrate_threshold,
    checked_run_length,
    usual_run_length,
)
from shiftline.online.driver import (
    ALARM,
    FORCED,
    LARGEST,
    NO_ALARMS,
    RESET,
    SKIPPED,
    START,
    Rule,
    after,
    judge,
    rule_of,
)
from shiftline.online.noise import is_model
from shiftline.online.running import (
    Marks,
    Recorder,
    fresh_copy,
    largest,
    name_of,
    run,
    statistic_of,
)
from shiftline.online.samples import as_rows, as_sample, channels_of
from shiftline.online.saving import Arrays, pack_algorithm, unpack_algorithm
from shiftline.online.trace import OnlineDetectionTrace, marked, processed

_KIND, _VERSION = "online detector", 1
_calibrating = threading.RLock()


class Alarm(NamedTuple):
    """`sample` counts from the stream's start. `forced` means that the run grew too long."""

    sample: int
    statistic: float
    forced: bool


@dataclass(frozen=True)
class BisegmentCut:
    """How many samples to skip at each end of a series."""

    left_trim: int = 0
    right_trim: int = 0

    def __post_init__(self) -> None:
        whole("left_trim", self.left_trim, 0)
        whole("right_trim", self.right_trim, 0)


class _Tracer:
    """Each `detect` runs its own copy of the algorithm, so threads can share a detector."""

    def __init__(self, algorithm: Any, collect_states: bool, data_transformer: Any) -> None:
        self._prototype = fresh_copy(algorithm)
        self.algorithm = fresh_copy(algorithm)
        self._name = name_of(algorithm)
        self.collect_states, self.data_transformer = collect_states, data_transformer

    def clone(self) -> Self:
        """A detector with the same settings that has seen nothing."""
        twin = copy.copy(self)
        twin.reset()
        return twin

    def reset(self) -> None:
        """Forget the stream."""
        self.algorithm = fresh_copy(self._prototype)

    def _rows(self, data: Any, may_be_empty: bool = False) -> Floats:
        given = as_rows(data, may_be_empty)
        if self.data_transformer is None or not len(given):
            return given
        transform = getattr(self.data_transformer, "transform", self.data_transformer)
        rows = as_rows(transform(given.copy()))
        if len(rows) != len(given):
            raise InputError(
                f"data_transformer made {len(rows)} rows of {len(given)}; "
                "return one for each, with NaN for those to drop"
            )
        return rows

    def _trace(
        self, rows: Floats, rule: Rule, trim: tuple[int, int] = (0, 0)
    ) -> OnlineDetectionTrace:
        algorithm = fresh_copy(self._prototype)
        recorder = Recorder(algorithm) if self.collect_states else None
        values, marks, _ = run(recorder or algorithm, rows[trim[0] : len(rows) - trim[1]], rule)
        if any(trim):
            values = np.pad(values, trim, constant_values=math.nan)
            marks = np.pad(marks, trim, constant_values=SKIPPED)
        was_reset = np.count_nonzero(marks & RESET)  # If not, this is the pass without resets.
        peak = partial(_peak, self._prototype, rows.copy()) if was_reset else None
        learning = getattr(algorithm, "learning_period_size", 0)
        records = _by_sample(recorder, marks) if recorder else ((), ())
        return OnlineDetectionTrace.of(values, marks, rule[0], repr(self), learning, peak, records)


def _peak(algorithm: Any, rows: Floats) -> float:
    return largest(run(fresh_copy(algorithm), as_rows(rows))[0])


def _by_sample(recorder: Recorder, marks: Marks) -> tuple[Floats, list[Any]]:
    seen, states = processed(marks), iter(recorder.states)
    seconds = np.full(len(marks), math.nan)
    seconds[seen] = recorder.seconds
    return seconds, [next(states) if was_seen else None for was_seen in seen]


class NoResetOnlineDetector(_Tracer):
    """Records the statistic and raises no alarm, so that one pass serves every threshold.

    Args:
        algorithm: Anything with `process(x)` and `reset()`. It is copied.
        collect_states: Also record each sample's state and time, which is slow.
        data_transformer: A function from the samples to as many others, applied first.
        bisegment_cut: Samples to skip at both ends. Indices stay those of the whole series.
    """

    resets = False

    def __init__(
        self,
        algorithm: Any,
        *,
        collect_states: bool = False,
        data_transformer: Any = None,
        bisegment_cut: BisegmentCut | None = None,
    ) -> None:
        super().__init__(algorithm, collect_states, data_transformer)
        self.bisegment_cut = bisegment_cut or BisegmentCut()

    def detect(self, data: Any) -> OnlineDetectionTrace:
        """Trace a `LabeledData`, an array or a data frame from a fresh start."""
        rows = self._rows(data)
        trim = self.bisegment_cut.left_trim, self.bisegment_cut.right_trim
        if sum(trim) >= len(rows):
            raise InputError(f"trimming {sum(trim)} of {len(rows)} samples leaves none; trim less")
        return self._trace(rows, NO_ALARMS, trim).on(data)

    def __repr__(self) -> str:
        return f"NoResetOnlineDetector({self._name})"


class OnlineResetDetector(_Tracer):
    """Raises an alarm when the statistic exceeds a threshold, and then starts afresh.

    `detect` takes a whole series. `feed` and `update` take a stream, with the same alarms.

    Args:
        algorithm: Anything with `process(x)` and `reset()`. It is copied.
        threshold: What the statistic must exceed. By default it comes from `run_length`.
        run_length: The mean number of samples between false alarms. By default 1000, or ten
            learning periods if that is more.
        noise: What `run_length` is calibrated on: quiet data, or a noise model, as in
            `calibrate_threshold`. By default independent Gaussian noise.
        skip_period: Samples to drop after each alarm.
        max_runlength: Force an alarm once a run has more samples than this.
        relearn_after: Start afresh, with no alarm, after a run of so many samples. It goes with
            a `threshold`. For a `run_length` it is set where no threshold alone can hold that.
        collect_states: Make `detect` record each sample's state and time, which is slow.
        data_transformer: A function from the samples to as many others, applied first. On a
            stream it sees each chunk alone.
        seed: Fixes the calibration's simulation.

    Attributes:
        algorithm: The copy that runs on the stream.
        position: How many samples the stream has had.
    """

    resets = True
    _stream_rule: Rule | None

    def __init__(
        self,
        algorithm: Any,
        *,
        threshold: float | None = None,
        run_length: float | None = None,
        noise: Any = None,
        skip_period: int = 0,
        max_runlength: int | None = None,
        relearn_after: int | None = None,
        collect_states: bool = False,
        data_transformer: Any = None,
        seed: int = 0,
    ) -> None:
        super().__init__(algorithm, collect_states, data_transformer)
        self.skip_period = whole("skip_period", skip_period, 0)
        self.max_runlength = (
            None if max_runlength is None else whole("max_runlength", max_runlength)
        )
        self.seed = whole("seed", seed, 0)
        self._threshold = _checked(threshold)
        if self._threshold is not None and not (run_length is None and noise is None):
            raise InputError("give a threshold, or run_length and noise to derive one, not both")
        self._relearn_after = relearn_after
        if relearn_after is not None:
            learning = getattr(algorithm, "learning_period_size", 0)
            self._relearn_after = whole("relearn_after", relearn_after, learning + 1)
            if self._threshold is None or max_runlength is not None:
                raise InputError("relearn_after needs a threshold, and no max_runlength")
        self.run_length = (
            usual_run_length(algorithm, skip_period)
            if run_length is None
            else checked_run_length(run_length, algorithm, skip_period)
        )
        # Gaussian noise is simulated once the number of channels is known.
        self._calibrations: dict[int, Calibration] = {}
        self._channels = 1
        if noise is not None:
            found = self._calibrate(noise if is_model(noise) else self._rows(noise))
            self._threshold, self._relearn_after = found.threshold, found.relearn_after
        self.reset()

    @property
    def calibration(self) -> Calibration | None:
        """How the threshold was derived, or None if it was given."""
        if self._threshold is None:
            self._rule(self._channels)
        return self._calibrations.get(self._channels if self._threshold is None else 1)

    @property
    def threshold(self) -> float:
        return (self._stream_rule or self._rule(self._channels))[0]

    @property
    def relearn_after(self) -> int | None:
        """The samples after which a run starts afresh with no alarm, or None if it never does."""
        _, _, longest, mark = self._stream_rule or self._rule(self._channels)
        return None if mark == FORCED else longest + 1

    def prepare(self, channels: int = 1) -> float:
        """Settle the stream's threshold for so many `channels` ahead of its first sample."""
        self._stream_rule = self._stream_rule or self._rule(whole("channels", channels))
        return self._stream_rule[0]

    def with_threshold(self, threshold: float) -> Self:
        """A clone with another threshold."""
        twin = self.clone()
        twin._threshold, twin._calibrations = _checked(threshold), {}
        if self._calibrations or twin._threshold is None:  # It goes with its own threshold only.
            found = {c.threshold: c.relearn_after for c in self._calibrations.values()}
            twin._relearn_after = found.get(threshold)
        return twin

    def reset(self) -> None:
        """Forget the stream. Its next sample is number 0."""
        super().reset()
        self.position, self._progress = 0, START
        self._stream_rule = None

    def detect(self, data: Any) -> OnlineDetectionTrace:
        """Trace a `LabeledData`, an array or a data frame from a fresh start.

        The stream is left as it is.
        """
        rows = self._rows(data)
        return self._trace(rows, self._rule(channels_of(rows))).on(data)

    def feed(self, chunk: Any) -> list[Alarm]:
        """Take the stream's next samples, `(n,)` or `(n, d)`, and return their alarms."""
        rows = self._rows(chunk, may_be_empty=True)
        if not len(rows):
            return []
        rule = self._stream_rule = self._stream_rule or self._rule(channels_of(rows))
        values, marks, self._progress = run(self.algorithm, rows, rule, self._progress)
        start, self.position = self.position, self.position + len(rows)
        return [
            Alarm(start + i, values.item(i), bool(marks.item(i) & FORCED))
            for i in marked(marks, ALARM)
        ]

    def update(self, x: Any) -> Alarm | None:
        """Take the stream's next sample, and return its alarm if it raises one."""
        if not isinstance(x, float):
            x = as_sample(x)
        rule, (since_reset, to_skip) = self._stream_rule, self._progress
        plain = isinstance(x, float) and -LARGEST < x < LARGEST and self.data_transformer is None
        if rule is None or to_skip or not plain:
            return next(iter(self.feed([x])), None)
        # The usual case makes no arrays, which would cost ten times the step itself.
        value = statistic_of(self.algorithm, x)
        self.position += 1
        if mark := judge(value, since_reset + 1, rule):
            self.algorithm.reset()
            self._progress = after(mark, rule)
            return Alarm(self.position - 1, value, bool(mark & FORCED)) if mark & ALARM else None
        self._progress = since_reset + 1, 0
        return None

    def save(self, path: FilePath) -> None:
        """Write the settings and the stream's state, atomically and without pickling."""
        save_archive(path, _KIND, _VERSION, *self.pack())

    @classmethod
    def load(cls, path: FilePath, algorithm: Any = None, data_transformer: Any = None) -> Self:
        """Resume a saved detector.

        A file holds no code. So unless the `algorithm` is a built-in one, pass one like it to
        take the saved state, and pass the `data_transformer` again if there was one.
        """
        return cls.unpack(*load_archive(path, _KIND, _VERSION), algorithm, data_transformer)

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        """What `save` writes, as JSON and arrays, for a file that holds more than a detector."""
        arrays: Arrays = {}
        threshold = self._stream_rule[0] if self._stream_rule else self._threshold
        settings = {
            "algorithm": pack_algorithm(self.algorithm, self._prototype, arrays),
            "arguments": {
                "threshold": threshold,
                "run_length": self.run_length if threshold is None else None,
                "skip_period": self.skip_period,
                "max_runlength": self.max_runlength,
                "relearn_after": None if threshold is None else self.relearn_after,
                "collect_states": bool(self.collect_states),
                "seed": self.seed,
            },
            "transformed": self.data_transformer is not None,
            "stream": [self.position, *self._progress],
        }
        return settings, arrays

    @classmethod
    def unpack(
        cls,
        settings: dict[str, Any],
        arrays: Arrays,
        algorithm: Any = None,
        data_transformer: Any = None,
    ) -> Self:
        """The detector that `pack` described. See `load` for the other arguments."""
        if settings["transformed"] != (data_transformer is not None):
            had = "a" if settings["transformed"] else "no"
            raise InputError(f"the saved detector had {had} data_transformer; load it the same way")
        running = unpack_algorithm(settings["algorithm"], arrays, algorithm)
        detector = cls(running, data_transformer=data_transformer, **settings["arguments"])
        detector.position, since_reset, to_skip = settings["stream"]
        detector.algorithm, detector._progress = running, (since_reset, to_skip)
        return detector

    def _rule(self, channels: int) -> Rule:
        threshold, relearn_after = self._threshold, self._relearn_after
        if threshold is None:
            with _calibrating:
                found = self._calibrations.get(channels) or self._calibrate(None, channels)
                self._channels = channels
            threshold, relearn_after = found.threshold, found.relearn_after
        return rule_of(threshold, self.skip_period, self.max_runlength, relearn_after)

    def _calibrate(self, noise: Any, channels: int = 1) -> Calibration:
        self._calibrations[channels] = calibrate_threshold(
            self._prototype,
            self.run_length,
            noise,
            channels=channels,
            skip_period=self.skip_period,
            max_runlength=self.max_runlength,
            may_relearn=True,
            seed=self.seed,
        )
        return self._calibrations[channels]

    def __repr__(self) -> str:
        if self._threshold is None:
            return f"OnlineResetDetector({self._name}, run_length={self.run_length:g})"
        return f"OnlineResetDetector({self._name}, threshold={self._threshold:g})"


def _checked(threshold: Any) -> float | None:
    """NaN means no threshold, as None does. Infinity is one that is never exceeded."""
    if isinstance(threshold, float) and not math.isfinite(threshold):
        return None if math.isnan(threshold) else float(threshold)
    return None if threshold is None else finite("threshold", threshold)
