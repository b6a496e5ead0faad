"""The detector that raises alarms, on a whole series or on a stream."""

import math
import threading
from typing import Any, Self

import numpy as np

from shiftline.core.archives import load_archive, save_archive, unpacking
from shiftline.core.checks import finite, whole
from shiftline.core.errors import InputError
from shiftline.core.files import FilePath
from shiftline.data.signals import opened
from shiftline.online.calibration import (
    Calibration,
    calibrate_threshold,
    checked_run_length,
    usual_run_length,
)
from shiftline.online.driver import FORCED, NEVER, Rule, rule_of
from shiftline.online.noise import is_model
from shiftline.online.samples import as_sample, channels_of
from shiftline.online.saving import Arrays, pack_algorithm, unpack_algorithm
from shiftline.online.stream import Alarm, Stream
from shiftline.online.trace import OnlineDetectionTrace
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
_ORDINARY = 1e200  # A sample with a smaller square is surely not a missing one.
_calibrating = threading.RLock()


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
    """

    resets = True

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
    def position(self) -> int:
        """How many samples the stream has had."""
        return self._stream.position

    @property
    def calibration(self) -> Calibration | None:
        """How the threshold was derived, or None if it was given."""
        if self._threshold is None:
            self._rule(self._channels)
        return self._calibrations.get(self._channels if self._threshold is None else 1)

    @property
    def threshold(self) -> float:
        """What the statistic must exceed, whether given or derived."""
        return (self._stream.rule or self._rule(self._channels))[0]

    @property
    def relearn_after(self) -> int | None:
        """The samples after which a run starts afresh with no alarm, or None if it never does."""
        _, _, longest, mark = self._stream.rule or self._rule(self._channels)
        return None if mark == FORCED else longest + 1

    def prepare(self, channels: int = 1) -> float:
        """Settle the stream's threshold for so many `channels` ahead of its first sample."""
        self._stream.rule = self._stream.rule or self._rule(whole("channels", channels))
        return self._stream.rule[0]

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
        self._stream = Stream(self.algorithm)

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
        self._stream.rule = self._stream.rule or self._rule(channels_of(rows))
        return self._stream.feed(rows)

    def update(self, x: Any) -> Alarm | None:
        """Take the stream's next sample `x`, and return its alarm if it raises one."""
        # Any array, or any further call in Python, would cost more than the step itself.
        stream = self._stream
        is_number = type(x) is float or type(x := as_sample(x)) is float
        if is_number and x * x < _ORDINARY and (position := stream.position) < stream.plain_until:
            step = stream.step
            stream.keeper.latest = value = step(stream.state, x)
            stream.position = position + 1
            return stream.signal(value) if value > stream.threshold else None
        alarms = self.feed(np.array([x]))
        if self.data_transformer is None:
            stream.allow_steps()
        return alarms[0] if alarms else None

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
        threshold = self._stream.rule[0] if self._stream.rule else self._threshold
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
            "stream": [self.position, *self._stream.progress],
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
        position, length, to_skip = (whole("a count", n, 0, NEVER) for n in settings["stream"])
        detector.algorithm, detector._stream = running, Stream(running, position, (length, to_skip))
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
