"""Raise alarms on a pipe or a growing file, as JSON lines.

  tail -f sensor.log | shiftline watch
  shiftline watch sensor.csv --state sensor.state --run-length 50000 --noise calm.csv
  shiftline watch year.parquet --columns flow

Each alarm gives its sample's `index` (from 0), the `line` of the input, its `time` if there is
one, the `statistic`, the `threshold`, and the row's `values`. A malformed row is reported on
standard error and skipped. A Parquet or .npy file, of any length, is read to its end.
"""

import argparse

from shiftline.cli import algorithms, source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", nargs="?", default="-", help="a file to follow (default: the pipe)"
    )
    parser.add_argument("--once", action="store_true", help="stop at the file's end")
    parser.add_argument("--state", metavar="FILE", help="keep the state here, and resume from it")
    parser.add_argument(
        "--algorithm", metavar="NAME", help=f"{algorithms.HELP} (default: tracking)"
    )
    algorithms.add_tuning_arguments(parser)
    limit = parser.add_mutually_exclusive_group()
    limit.add_argument(
        "--run-length",
        type=float,
        metavar="N",
        help="mean rows between false alarms (default: 10000)",
    )
    limit.add_argument("--threshold", type=float, metavar="H", help="a threshold of your own")
    parser.add_argument(
        "--noise",
        "--quiet",
        dest="quiet",
        metavar="FILE",
        help="rows with no change, to calibrate the run length on",
    )
    parser.add_argument("--skip", type=int, metavar="N", help="rows to drop after each alarm")
    source.add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from shiftline.cli.watching import Watcher

    Watcher(args).run()
    return 0
