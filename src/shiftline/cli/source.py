"""The arguments that say how to read a file, shared by every command."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shiftline.data.recording import Recording


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--time", metavar="NAME", help="the time column (default: found)")
    parser.add_argument(
        "--columns", metavar="A,B", help="the signal columns (default: every numeric one)"
    )


def read(path: str, args: argparse.Namespace, ignore: Sequence[str] = ()) -> "Recording":
    from shiftline.data.reading import read_recording

    return read_recording(
        path, args.time, args.columns.split(",") if args.columns else None, ignore
    )
