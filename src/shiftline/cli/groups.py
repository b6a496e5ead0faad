"""Many series in one run: the arguments and notes that the commands share for a fleet.

A command hands `ranked` an analysis, and passes the `Ranking` that comes back to `showing`.
A lone file is a fleet of one, whose series has no name.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftline.cli import source
from shiftline.cli.showing import MOST_PICTURES, check_pictures
from shiftline.cli.terminal import note
from shiftline.core.errors import InputError
from shiftline.core.files import check_output

if TYPE_CHECKING:
    from shiftline.data.recording import Recording
    from shiftline.fleet.analysis import Analysis, Entry
    from shiftline.fleet.ranking import Ranking
    from shiftline.fleet.running import Fleet
    from shiftline.fleet.sources import Sources

_MOST_NOTES = 10


def add_group_arguments(parser: argparse.ArgumentParser, tested: bool = True) -> None:
    """`tested` says that the command flags series."""
    parser.add_argument(
        "more",
        metavar="FILE",
        nargs="*",
        help="more tables; any FILE may be a folder, a Parquet dataset or a quoted pattern",
    )
    group = parser.add_argument_group("many series")
    group.add_argument(
        "--by",
        metavar="NAME",
        help="in a long table, the column that names each row's series, or several as A,B",
    )
    add_scheduler_argument(group)
    if tested:
        group.add_argument(
            "--uncorrected",
            action="store_true",
            help="test each series alone, without controlling the false discovery rate",
        )


def add_scheduler_argument(parser: Any) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on a Dask cluster (default: the local cores)"
    )


def is_lone(args: argparse.Namespace) -> bool:
    """Whether the input is one file of one series."""
    from shiftline.fleet.paths import is_pattern

    return not (args.by or args.more or is_pattern(args.file) or Path(args.file).is_dir())


def read_lone(args: argparse.Namespace) -> "Recording":
    return source.read_one(args.file, args, remedy="name that column with --by")


def new_sources(
    args: argparse.Namespace, by: Sequence[str], tables: Sequence[str], ignore: Sequence[str] = ()
) -> "Sources":
    """Sources that are yet empty, for a run that will write these `tables`."""
    from shiftline.fleet.paths import check_table
    from shiftline.fleet.pieces import Reading
    from shiftline.fleet.sources import Sources

    columns = tuple(source.columns_from(args) or ()) or None
    reading = Reading(tuple(by), args.time, columns, source.hints_from(args), tuple(ignore))
    if len({Path(table).resolve() for table in tables}) < len(tables):
        raise InputError(f"two tables would be written to {tables[0]}; give each its own name")
    return Sources(reading, tuple(map(check_table, tables)))


@contextmanager
def fleet_of(args: argparse.Namespace, sources: "Sources", client: Any) -> Iterator["Fleet"]:
    from shiftline.fleet.running import Fleet

    on_gpu = getattr(args, "device", "cpu") != "cpu"  # One process is enough to fill a card.
    output = next((name for name in sources.outputs if name != "-"), None)
    with Fleet(sources, output, client, False if on_gpu else None) as fleet:
        for text in sources.notes * bool(sources.by) + fleet.journal.notes:
            note(text)
        yield fleet


@contextmanager
def ranked(
    args: argparse.Namespace,
    analysis_for: Callable[["Sources", Any], "Analysis"],
    alpha: float = 0.05,
    read: Callable[[argparse.Namespace], "Recording"] = read_lone,
) -> Iterator["Ranking"]:
    """Analyse every series, and say on standard error what there is to say of them.

    Args:
        args: The command's arguments.
        analysis_for: Takes the sources and the Dask client, if there is one.
        alpha: The false discovery rate.
        read: Reads a lone file.
    """
    from shiftline.core.cluster import connected
    from shiftline.fleet.pieces import Held
    from shiftline.fleet.ranking import Ranking

    tables = list(filter(None, [args.output, getattr(args, "ranking", None)]))
    sources = new_sources(args, args.by.split(",") if args.by else (), tables)
    with connected(args.scheduler) as client:
        if is_lone(args):
            for table in tables:
                check_output(table, args.file)
            recording = read(args)
            sources.add((), [Held({}, len(recording.values), 1, recording)])
            sources.notes.append(recording.note)
        else:
            sources.add_paths([args.file, *args.more])
        plot, report = (getattr(args, name, None) for name in ("plot", "report"))
        if plot and not any(getattr(piece, "split", False) for piece in sources.pieces):
            check_pictures(sources.count)
        keep = bool(plot or report) and sources.count <= MOST_PICTURES
        corrected = not getattr(args, "uncorrected", False)
        with fleet_of(args, sources, client) as fleet:
            ranking = Ranking.of(fleet, analysis_for(sources, client), alpha, corrected, keep)
            remark(fleet, ranking.entries)
            yield ranking


def remark(fleet: "Fleet", entries: Sequence["Entry"]) -> None:
    """What several series have in common is said once."""
    if fleet.resumed:
        note(f"resumed: {fleet.resumed:,} of {len(entries):,} series were finished already")
    _note_each(entries, lambda entry: entry.remarks, "", "notes on single series")
    _note_each(entries, lambda e: [e.error] if e.error else [], "error: ", "errors")


def _note_each(
    entries: Sequence["Entry"], texts: Callable[["Entry"], Sequence[str]], prefix: str, kind: str
) -> None:
    counts = Counter(text for entry in entries for text in texts(entry))
    for text, count in counts.most_common(_MOST_NOTES):
        name = next(entry.name for entry in entries if text in texts(entry))
        more = f" and {count - 1:,} more" if count > 1 else ""
        note(prefix + (f"{name}{more}: {text}" if name else text))
    if len(counts) > _MOST_NOTES:
        note(f"and {len(counts) - _MOST_NOTES:,} more {kind}")
