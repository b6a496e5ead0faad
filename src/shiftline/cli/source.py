"""The arguments that say how to read a file, shared by every command."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from shiftline.cli.terminal import note
from shiftline.core.files import naming

if TYPE_CHECKING:
    from shiftline.data.recording import Recording
    from shiftline.data.table import Hints

_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file (each is found if left out)")
    group.add_argument("--time", metavar="NAME", help="the time column, two as DATE,TIME, or none")
    group.add_argument("--columns", metavar="A,B", help="the signal columns")
    group.add_argument(
        "--date-order",
        type=str.lower,
        choices=("dmy", "mdy", "ymd"),
        help="the order of day, month and year in dates such as 01/02/03",
    )
    group.add_argument(
        "--decimal",
        type=str.lower,
        choices=_MARKS,
        metavar="{point,comma}",
        help="the decimal mark",
    )
    group.add_argument(
        "--header", type=int, metavar="ROW", help="the row of column names, or 0 for none"
    )
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")


def hints_from(args: argparse.Namespace) -> "Hints":
    from shiftline.data.table import Hints

    return Hints(args.date_order, _MARKS.get(args.decimal), args.header, args.sheet)


def read(path: str, args: argparse.Namespace, ignore: Sequence[str] = ()) -> "Recording":
    """Read a file as the arguments ask, and say on standard error what was read."""
    from shiftline.data.reading import read_recording

    with naming(path):
        recording = read_recording(path, args.time, columns_from(args), ignore, hints_from(args))
    note(recording.note)
    return recording


def read_one(
    path: str,
    args: argparse.Namespace,
    ignore: Sequence[str] = (),
    remedy: str = "save each in a file of its own",
) -> "Recording":
    """`read` for an analysis of one series, to which a long table would be nonsense."""
    from shiftline.data.groups import refuse_several

    recording = read(path, args, ignore)
    with naming(path):
        refuse_several(recording, remedy)
    return recording


def columns_from(args: argparse.Namespace) -> list[str] | None:
    return args.columns.split(",") if args.columns else None
