"""`--by`: one analysis for each series of an input, shared by `detect`, `score` and `regimes`.

A command hands `analyse` a function of one recording, which prints nothing, and shows the
outcomes through the `Batch` that comes back. A file without `--by` is a batch of one.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from shiftline.cli import source
from shiftline.cli.terminal import note, printable
from shiftline.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from shiftline.data.recording import Recording

R = TypeVar("R")

_MOST_NOTES = 10
_MOST_PICTURES = 100


@dataclass(frozen=True, eq=False)
class Outcome(Generic[R]):
    """What came of one series. `group` holds its cells in the `--by` columns, if any."""

    group: dict[str, str]
    recording: "Recording"
    result: R

    @property
    def name(self) -> str:
        return ", ".join(f"{column} {cell or '(blank)'}" for column, cell in self.group.items())


@dataclass(frozen=True, eq=False)
class Batch(Generic[R]):
    """The series that were analysed, and those that were refused, each with the reason."""

    by: tuple[str, ...]
    done: list[Outcome[R]]
    failed: list[Outcome[str]]
    note: str

    def headed(self) -> Iterator[Outcome[R]]:
        """Each outcome, with its name printed above what the caller prints."""
        for number, outcome in enumerate(self.done):
            if self.by:
                print("\n" * bool(number) + f"== {printable(outcome.name)} ==")
            yield outcome

    def remark(self, remarks: Callable[[R], Iterable[str]]) -> None:
        """Say on standard error what there is to say of each result."""
        _note_each((outcome, text) for outcome in self.done for text in remarks(outcome.result))

    def as_json(self, part: Callable[["Recording", R], dict[str, Any]]) -> dict[str, Any]:
        """The one series' `part`, or every group's in a list."""
        parts = [part(outcome.recording, outcome.result) for outcome in self.done]
        if not self.by:
            return parts[0]
        return {
            "by": self.by,
            "groups": [{"group": o.group, **p} for o, p in zip(self.done, parts, strict=True)],
            "failed": [{"group": o.group, "error": o.result} for o in self.failed],
            "note": self.note,
        }

    def as_table(self, part: Callable[["Recording", R], "pd.DataFrame"]) -> "pd.DataFrame":
        """Every series' `part` in one table, behind the `--by` columns."""
        import numpy as np
        import pandas as pd

        parts = [part(outcome.recording, outcome.result) for outcome in self.done]
        table = pd.concat(parts, ignore_index=True)
        for place, column in enumerate(self.by):
            cells = np.array([outcome.group[column] for outcome in self.done], object)
            name = f"{column} (group)" if column in table else column
            table.insert(place, name, cells.repeat([len(one) for one in parts]))
        return table

    def with_paths(self, path: str | None) -> list[tuple[Outcome[R], str]]:
        """A picture's file for each outcome: `path`, with the group's name before the suffix."""
        if path is None or not self.by:
            return [(outcome, path) for outcome in self.done if path is not None]
        whole, named = Path(path), {}
        for outcome in self.done:
            cells = "-".join(outcome.group.values())
            stem = tag = "".join(c if c.isalnum() or c in "-." else "_" for c in cells)[:50]
            copy = 1
            while tag.casefold() in named:  # Some file systems ignore letter case.
                tag = f"{stem}-{(copy := copy + 1)}"
            named[tag.casefold()] = outcome, str(whole.with_stem(f"{whole.stem}-{tag}"))
        return list(named.values())

    def status(self, args: argparse.Namespace, changed: Callable[[R], object] = bool) -> int:
        """2 if a series was refused, else 1 if one `changed` under `--fail-on-change`, else 0."""
        if self.failed:
            return 2
        asked = getattr(args, "fail_on_change", False)
        return int(asked and any(changed(outcome.result) for outcome in self.done))


def add_group_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--by",
        metavar="NAME",
        help="in a long table, the column that names each row's series, or several as A,B",
    )


def analyse(args: argparse.Namespace, analysis: Callable[["Recording"], R]) -> Batch[R]:
    """Read `args.file`, and run `analysis` on each series. One refusal does not stop the rest."""
    from shiftline.core.parallel import parallel_map

    if args.by is None:
        recording = source.read_one(args.file, args, remedy="name that column with --by")
        return Batch((), [Outcome({}, recording, analysis(recording))], [], recording.note)

    def attempt(series: Outcome[None]) -> R | InputError:
        try:
            return analysis(series.recording)
        except InputError as error:
            return error

    read = _read_many(args)
    # A lone task would keep the analysis's own threads idle.
    if len(read.done) == 1:
        results = [attempt(read.done[0])]
    else:
        results = parallel_map(attempt, read.done, "groups")
    batch: Batch[R] = Batch(read.by, [], [], read.note)
    for series, result in zip(read.done, results, strict=True):
        if isinstance(result, InputError):
            batch.failed.append(Outcome(series.group, series.recording, str(result)))
        else:
            batch.done.append(Outcome(series.group, series.recording, result))
    if not batch.done:
        first = batch.failed[0]
        raise InputError(f"no group could be analysed; {first.name}: {first.result}")
    for failure in batch.failed:
        note(f"error: {failure.name}: {failure.result}")
    return batch


def _read_many(args: argparse.Namespace) -> Batch[None]:
    from shiftline.data.groups import read_groups

    with source.naming(args.file):
        options = args.time, source.columns_from(args), source.hints_from(args)
        groups = read_groups(args.file, args.by.split(","), *options)
    series = [
        Outcome(dict(zip(groups.by, key, strict=True)), recording, None)
        for key, recording in groups.recordings.items()
    ]
    if getattr(args, "plot", None) and len(series) > _MOST_PICTURES:
        raise InputError(
            f"--plot draws a file for each group, up to {_MOST_PICTURES}, and there are "
            f"{len(series):,}; use --report instead"
        )
    note(groups.note)
    _note_each((one, one.recording.note) for one in series if one.recording.note)
    return Batch(groups.by, series, [], groups.note)


def _note_each(remarks: Iterable[tuple[Outcome[Any], str]]) -> None:
    """What several groups have in common is said once."""
    alike: dict[str, list[str]] = {}
    for outcome, text in remarks:
        alike.setdefault(text, []).append(outcome.name)
    for text, (name, *others) in list(alike.items())[:_MOST_NOTES]:
        more = f" and {len(others):,} more" if others else ""
        note(f"{name}{more}: {text}" if name else text)
    if len(alike) > _MOST_NOTES:
        note(f"and {len(alike) - _MOST_NOTES:,} more notes on single groups")
