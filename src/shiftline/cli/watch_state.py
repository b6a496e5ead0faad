"""What `watch --state` keeps between runs."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from shiftline.core.archives import load_archive, save_archive, unpacking
from shiftline.core.checks import whole
from shiftline.core.errors import InputError
from shiftline.data.following import Bookmark
from shiftline.data.rows import RowFormat
from shiftline.online import OnlineResetDetector
from shiftline.online.driver import NEVER

# Version 2 added the signals of a file that is not text.
_KIND, _VERSION = "watch state", 2
_REMEDY = "start afresh with a new state file"
_UNNAMED = "autoregressive"  # The default up to 0.3.0, whose states did not name it.
OPTIONS: dict[str, Any] = {
    "algorithm": str,
    "learn": int,
    "direction": str,
    "run_length": float | int,
    "threshold": float | int,
    "quiet": str,
    "skip": int,
    "columns": str,
    "time": str,
}


@dataclass
class WatchState:
    """How far `watch` has come.

    Attributes:
        options: The `OPTIONS` that it was started with.
        mark: What it has read.
        waiting: Numbered lines, until their format shows.
        format: That of a text's rows.
        signals: The columns watched in a Parquet or `.npy` file, which has no `format`.
        detector: None until the signals are known.
    """

    options: dict[str, Any] = field(default_factory=dict)
    mark: Bookmark = field(default_factory=Bookmark)
    waiting: list[tuple[int, bytes]] = field(default_factory=list)
    format: RowFormat | None = None
    signals: list[str] | None = None
    detector: OnlineResetDetector | None = None

    def save(self, path: str) -> None:
        detector, arrays = self.detector.pack() if self.detector else (None, {})
        settings = {
            "options": self.options,
            "bookmark": asdict(self.mark),
            "waiting": [(number, line.decode("latin-1")) for number, line in self.waiting],
            "format": self.format and asdict(self.format),
            "signals": self.signals,
            "detector": detector,
        }
        save_archive(path, _KIND, _VERSION, settings, arrays)

    @classmethod
    def load(cls, path: str, algorithm_for: Any) -> Self:
        """`algorithm_for(options)` gives the algorithm that takes the saved one's state."""
        saved, arrays = load_archive(path, _KIND, _VERSION)
        with unpacking(path, _REMEDY):
            state = cls(
                {key: saved["options"][key] for key in OPTIONS},
                Bookmark(**saved["bookmark"]),
                [(whole("a line", n, 1, NEVER), s.encode("latin-1")) for n, s in saved["waiting"]],
            )
            if saved["detector"]:
                state.signals = saved.get("signals")
                state.format = RowFormat(**saved["format"]) if state.signals is None else None
            state._check()
        state.options["algorithm"] = state.options["algorithm"] or _UNNAMED
        algorithm = algorithm_for(state.options)
        if saved["detector"]:
            with unpacking(path, _REMEDY):
                state.detector = OnlineResetDetector.unpack(saved["detector"], arrays, algorithm)
        return state

    def _check(self) -> None:
        for count in (self.mark.size, self.mark.checksum, self.mark.lines):
            whole("a count", count, 0, NEVER)
        self.mark.opening.encode("latin-1")
        sound = all(isinstance(self.options[key], kind | None) for key, kind in OPTIONS.items())
        if self.signals is not None:
            sound = sound and bool(self.signals) and _are_words(self.signals)
        if not sound or (self.format is not None and not _is_sound(self.format)):
            raise InputError(f"it is damaged; {_REMEDY}")


def _is_sound(row: RowFormat) -> bool:
    return (
        all(map(_are_words, (row.names, row.signals, row.times, row.preamble, row.dormant)))
        and bool(row.signals)
        and {*row.signals, *row.times} <= set(row.names)
        and row.separator in (None, "json", *"\t;|, ")
        and row.decimal in (None, ".", ",")
        and bool(row.times or not row.dated)
    )


def _are_words(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(word, str) for word in value)
