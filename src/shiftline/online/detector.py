"""The detector that raises alarms, on a whole series or on a stream."""

import math
import threading
from typing import Any, NamedTuple, Self

from shiftline.core.checks import finite, whole
from shiftline.core.chunks import is_long
from shiftline.core.errors import InputError
from shiftline.core.files import FilePath, load_archive, save_archive, unpacking
from shiftline.data.signals import opened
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
    NEVER,
    START,
    Rule,
    after,
    judge,
    rule_of,
)
from shiftline.online.noise import is_model
from shiftline.online.running import as_statistic, run, run_in_chunks
from shiftline.online.samples import as_sample, channels_of
from shiftline.online.saving import Arrays, pack_algorithm, unpack_algorithm
from shiftline.online.trace import OnlineDetectionTrace, marked
from shiftline.online.tracing import Tracer

_KIND, _VERSION = "online detector", 1
# A file must hold each, or the stream would go on with a default in its place.
_SAVED = (
    "threshold",
    "run_length",
    "skip_period",
    "max_runlength",
    "relearn_after",
    "collect_states",
    "seed",
)
_calibrating = threading.RLock()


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


class OnlineResetDetector(Tracer):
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
        self.skip_period = whole("skip_period", skip_period, 0, NEVER)
        self.max_runlength = (
            None if max_runlength is None else whole("max_runlength", max_runlength, 1, NEVER)
        )
        self.seed = whole("seed", seed, 0)
        self._threshold = _checked(threshold)
        if self._threshold is not None and not (run_length is None and noise is None):
            raise InputError("give a threshold, or run_length and noise to derive one, not both")
        self._relearn_after = relearn_after
        if relearn_after is not None:
            learning = getattr(algorithm, "learning_period_size", 0)
            self._relearn_after = whole("relearn_after", relearn_after, learning + 1, NEVER)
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
        """What the statistic must exceed, whether given or derived."""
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
        """A clone with another `threshold`."""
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
        """Trace `data` from a fresh start: an array, a data frame, a `LabeledData` or a file.

        The stream is left as it is. A long memory-mapped array or file is read in chunks, and
        the trace's arrays are then memory-mapped too.
        """
        rows = self._rows(data := opened(data))
        return self._trace(rows, self._rule(channels_of(rows))).on(data)

    def feed(self, chunk: Any) -> list[Alarm]:
        """Take the stream's next `chunk`, `(n,)` or `(n, d)` or a file, and return its alarms."""
        rows = self._rows(chunk, may_be_empty=True)
        if not len(rows):
            return []
        rule = self._stream_rule = self._stream_rule or self._rule(channels_of(rows))
        job = self.algorithm, rows, rule, self._progress
        alarms = []
        for values, marks, self._progress in run_in_chunks(*job) if is_long(rows) else [run(*job)]:
            start, self.position = self.position, self.position + len(values)
            alarms += [
                Alarm(start + i, values.item(i), bool(marks.item(i) & FORCED))
                for i in marked(marks, ALARM)
            ]
        return alarms

    def update(self, x: Any) -> Alarm | None:
        """Take the stream's next sample `x`, and return its alarm if it raises one."""
        plain = (isinstance(x, float) or isinstance(x := as_sample(x), float)) and abs(x) < LARGEST
        rule, (since_reset, to_skip) = self._stream_rule, self._progress
        if rule is None or to_skip or not plain or self.data_transformer is not None:
            return next(iter(self.feed([x])), None)
        # The usual case makes no arrays, which would cost ten times the step itself.
        if type(value := self.algorithm.process(x)) is not float:
            value = as_statistic(value, self.algorithm)
        self.position += 1
        is_quiet = value <= rule[0] and since_reset < rule[2]  # It spares a call.
        if not is_quiet and (mark := judge(value, since_reset + 1, rule)):
            self.algorithm.reset()
            self._progress = after(mark, rule)
            return Alarm(self.position - 1, value, bool(mark & FORCED)) if mark & ALARM else None
        self._progress = since_reset + 1, 0
        return None

    def save(self, path: FilePath) -> None:
        """Write the settings and the stream's state to `path`, atomically and without pickling."""
        save_archive(path, _KIND, _VERSION, *self.pack())

    @classmethod
    def load(cls, path: FilePath, algorithm: Any = None, data_transformer: Any = None) -> Self:
        """Resume the detector that was saved at `path`.

        A file holds no code. So unless the `algorithm` is a built-in one, pass one like it to
        take the saved state, and pass the `data_transformer` again if there was one.
        """
        settings, arrays = load_archive(path, _KIND, _VERSION)
        with unpacking(path, "start afresh with a new detector"):
            return cls.unpack(settings, arrays, algorithm, data_transformer)

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        """Internal: what `save` writes, for a file that holds more than a detector."""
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
        """Internal: the detector that `pack` described. See `load` for the other arguments."""
        if settings["transformed"] != (data_transformer is not None):
            had = "a" if settings["transformed"] else "no"
            raise InputError(f"the saved detector had {had} data_transformer; load it the same way")
        running = unpack_algorithm(settings["algorithm"], arrays, algorithm)
        arguments = {name: settings["arguments"][name] for name in _SAVED}
        detector = cls(running, data_transformer=data_transformer, **arguments)
        counts = (whole("a count", count, 0, NEVER) for count in settings["stream"])
        detector.position, since_reset, to_skip = counts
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
