"""The loop behind `watch`: read, print the alarms, and only then save."""

import argparse
import json
import math
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from shiftline.cli import replaying, source
from shiftline.cli.algorithms import build_algorithm
from shiftline.cli.terminal import note
from shiftline.cli.watch_state import OPTIONS, WatchState
from shiftline.core.checks import finite
from shiftline.core.errors import InputError
from shiftline.core.files import check_output, naming
from shiftline.core.types import Floats
from shiftline.data.batches import is_binary
from shiftline.data.first_rows import find_format, head_length
from shiftline.data.following import new_text
from shiftline.data.mapping import open_series
from shiftline.data.table import listing
from shiftline.online import Alarm, OnlineResetDetector, OnlineScorer
from shiftline.online.algorithm import CompiledAlgorithm
from shiftline.online.calibration import usual_run_length

_ALGORITHM, _RUN_LENGTH = "tracking", 10_000
_HEAD_ROWS = 30
_MOST_HEAD_LINES = 100_000


class Watcher:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        if args.state:
            check_output(args.state, args.file)
        if args.state and Path(args.state).exists():
            self.state = WatchState.load(args.state, self._adopt)
        else:
            args.algorithm = args.algorithm or _ALGORITHM
            self.state = WatchState({key: getattr(args, key) for key in OPTIONS})
            self._adopt(self.state.options)
        if self.state.detector is not None:
            note(f"resuming after {self.state.detector.position:,} rows, with {args.algorithm}")

    def run(self) -> None:
        binary = is_binary(self.args.file)
        if (self.state.format or self.state.waiting) if binary else self.state.signals:
            was = "lines of text" if binary else "a Parquet or .npy file"
            raise InputError(
                f"{self.args.state} was started on {was}; do the same, or use a new state file"
            )
        if binary:
            self._watch_recording()
        else:
            self._watch_text()

    def _watch_recording(self) -> None:
        """Such a file is written once and never grows, so it is not followed."""
        args = self.args
        columns = self.state.signals or source.columns_from(args)
        with naming(args.file):
            recording = open_series(args.file, args.time, columns, source.hints_from(args))
        note(recording.note)
        self.state.signals = names = list(recording.columns)
        self.state.detector = detector = self.state.detector or self._calibrated(names)
        slow = not isinstance(self.algorithm, CompiledAlgorithm)
        for values in replaying.new_rows(recording.values, self.state.mark, slow):
            with _uninterrupted():
                first, start = replaying.take(self.state.mark, values), detector.position
                alarms = detector.feed(values)
                places = [first + alarm.sample - start for alarm in alarms]
                times = replaying.times_at(recording, places)
                for alarm, place, time in zip(alarms, places, times, strict=True):
                    row = _named(names, values[place - first])
                    _print_alarm(alarm, recording.row_at(place), time, detector.threshold, row)
                self._save()

    def _watch_text(self) -> None:
        self._begin()
        if self.args.file == "-":
            if sys.stdin.isatty():
                note("reading rows from the terminal; name a file or use a pipe instead")
            self._read(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer), False, True)
        else:
            path = Path(self.args.file)
            follow = path.is_file() and not self.args.once
            # With a state the file may grow yet, so a line without its end may be half written.
            finish = not (path.is_file() and self.args.once and self.args.state)
            while True:
                with path.open("rb", buffering=0) as stream:
                    self._read(stream, follow, finish)
                    if not finish and stream.tell() > self.state.mark.size:
                        note("the last line has no line end yet, and waits for the next run")
                if not follow:
                    break
                note(f"{path} was truncated or replaced; reading it from its start")
                self.state.mark.clear()
        self._begin(ended=not self.args.state)
        if self.state.detector is None and not self.args.state:
            raise InputError("the input ended without a row; pass rows of numbers")

    def _adopt(self, options: dict[str, Any]) -> Any:
        """The algorithm. Options that are left out come from the state, which never names code."""
        for key, value in options.items():
            given = getattr(self.args, key)
            is_code = key == "algorithm" and "." in (value or "").partition(":")[0]
            if given is not value and given != value and (given is not None or is_code):
                flag = "--noise" if key == "quiet" else f"--{key.replace('_', '-')}"
                was = f"without {flag}" if value is None else f"with {flag} {value}"
                raise InputError(
                    f"{self.args.state} was started {was}; do the same, or use a new state file"
                )
            setattr(self.args, key, value)
        self.algorithm = build_algorithm(self.args.algorithm, self.args)
        self._check()
        return self.algorithm

    def _check(self) -> None:
        args = self.args
        if args.threshold is not None and args.quiet:
            raise InputError("--noise serves to find a threshold; leave out it or --threshold")
        if isinstance(self.algorithm, OnlineScorer) and args.threshold is None and not args.quiet:
            raise InputError("a subspace score depends on the signal; pass --threshold or --noise")
        if args.threshold is not None:
            finite("--threshold", args.threshold)
        self._new_detector(None)

    def _new_detector(self, noise: Any) -> OnlineResetDetector:
        args = self.args
        usual = usual_run_length(self.algorithm, args.skip or 0, _RUN_LENGTH)
        wanted = usual if args.run_length is None else args.run_length
        return OnlineResetDetector(
            self.algorithm,
            threshold=args.threshold,
            run_length=wanted if args.threshold is None else None,
            noise=noise,
            skip_period=args.skip or 0,
        )

    def _read(self, stream: Any, follow: bool, finish: bool) -> None:
        for text in new_text(stream, self.state.mark, follow, finish):
            with _uninterrupted():
                first, lines = self.state.mark.take(text)
                if self.state.detector is None:
                    self.state.waiting += enumerate(lines, first)
                else:
                    self._report(lines, range(first, first + len(lines)))
                self._save()
            self._begin()

    def _begin(self, ended: bool = False) -> None:
        """Start once the first rows show their format. No alarm is due while learning."""
        if self.state.detector is not None or not any(
            line.strip() for _, line in self.state.waiting
        ):
            return
        numbers, lines = map(list, zip(*self.state.waiting, strict=True))
        if lines[0].startswith(
            (b"\xff\xfe", b"\xfe\xff", b"\x1f\x8b", b"PK\x03", b"PAR1", b"\x93NUMPY")
        ):
            raise InputError(
                "watch reads lines of text, or a Parquet or .npy file by its name; "
                "save the input as CSV in UTF-8"
            )
        learning = getattr(self.algorithm, "learning_period_size", 0)
        end = head_length(lines, min(max(learning + 1, 3), _HEAD_ROWS))
        if end is None and not ended and len(lines) < _MOST_HEAD_LINES:
            return
        args = self.args
        self.state.format, start = find_format(
            lines[:end], args.time, source.columns_from(args), source.hints_from(args)
        )
        if start > 1:
            note(f"the rows start after line {numbers[start - 1]}")
        detector = self._calibrated(self.state.format.signals)
        if dormant := self.state.format.dormant:
            # Only these algorithms go on unchanged beside a channel that stays empty.
            if getattr(self.algorithm, "multivariate", False):
                note(f"{listing(dormant)}: empty so far, and watched too once numbers come")
            else:
                note(f"{listing(dormant)}: empty so far, and not watched unless in --columns")
                self.state.format.dormant = []
        with _uninterrupted():
            self.state.detector, self.state.waiting = detector, []
            self._report(lines[start:], numbers[start:])
            self._save()

    def _calibrated(self, signals: list[str]) -> OnlineResetDetector:
        noise = None
        if self.args.quiet:
            reading = argparse.Namespace(**vars(self.args) | {"columns": ",".join(signals)})
            noise = source.read(self.args.quiet, reading).values
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as doubts:
            detector = self._new_detector(noise)
            threshold = detector.prepare(len(signals))
        for doubt in doubts:
            note(str(doubt.message))
        aim = f", for a false alarm every {detector.run_length:,.0f} rows"
        aim += " like the quiet ones" if self.args.quiet else " of Gaussian noise"
        note(
            f"watching {listing(signals)} with {self.args.algorithm} at threshold "
            f"{threshold:.4g}{aim if self.args.threshold is None else ''}"
        )
        if after := detector.relearn_after:
            note(f"to hold that rate, it learns afresh after {after:,} rows without an alarm")
        return detector

    def _report(self, lines: list[bytes], numbers: Sequence[int]) -> None:
        if not lines or self.state.format is None or self.state.detector is None:
            return
        rows = self.state.format.parse(lines, numbers)
        for number, fault in rows.faults:
            note(f"skipped line {number}: {fault}")
        start, names = (
            self.state.detector.position,
            self.state.format.signals + self.state.format.dormant,
        )
        for alarm in self.state.detector.feed(rows.values):
            row = alarm.sample - start
            values = _named(names, rows.values[row]).items()
            shown = {k: v for k, v in values if v is not None or k in self.state.format.signals}
            time = " ".join(column[row].strip() for column in rows.times) or None
            _print_alarm(alarm, rows.lines[row], time, self.state.detector.threshold, shown)

    def _save(self) -> None:
        if self.args.state:
            self.state.save(self.args.state)


def _print_alarm(
    alarm: Alarm, line: int, time: str | None, threshold: float, values: dict[str, Any]
) -> None:
    record = {
        "index": alarm.sample,
        "line": line,
        "time": time,
        "statistic": _as_json(alarm.statistic),
        "threshold": threshold,
        "values": values,
    }
    sys.stdout.write(json.dumps(record) + "\n")
    sys.stdout.flush()


def _named(names: list[str], row: Floats) -> dict[str, float | None]:
    return dict(zip(names, map(_as_json, row.tolist()), strict=True))


def _as_json(value: float) -> float | None:
    return value if math.isfinite(value) else None


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold a request to stop until printing and saving agree. A second one acts at once."""
    caught: list[int] = []

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def hold(number: int, _frame: object) -> None:
        caught.append(number)
        restore()

    handlers = {number: signal.signal(number, hold) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        restore()
    for number in caught:
        signal.raise_signal(number)
