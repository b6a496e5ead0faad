"""Write a change score for each row of a file.

`score` stands where the method computes it. `aligned_score` is shifted so that a peak
sits on its change, and is what `shiftline detect` reads. The output is CSV, or Parquet
if its name says so; an .npy file gets `score` alone. A long Parquet or .npy input is read in
chunks.

examples:
  shiftline score sensor.csv --output scores.csv
  shiftline score sensor.csv --method sst --window 60 --step 5
  shiftline score year.parquet --step 100 --output scores.parquet
  shiftline score plant.csv --by sensor --output scores.csv
"""

import argparse
from typing import TYPE_CHECKING, NamedTuple

from shiftline.cli.groups import add_group_arguments, analyse
from shiftline.cli.scoring import add_scoring_arguments, long_recording, scorer_for
from shiftline.cli.source import add_reading_arguments, check_output, read_one
from shiftline.cli.terminal import note
from shiftline.core.errors import InputError

if TYPE_CHECKING:
    from shiftline.core.types import Floats
    from shiftline.data.recording import Recording


class _Scored(NamedTuple):
    scores: "Floats"
    delay: int
    remarks: list[str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scoring_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="the CSV, .parquet or .npy file to write (default: CSV on standard output)",
    )
    add_group_arguments(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    import pandas as pd

    from shiftline.data.writing import format_of, write_table
    from shiftline.subspace.tables import score_table, write_scores

    if args.output is not None:
        check_output(args.output, args.file)
    if args.by is None:
        recording = long_recording(args) or read_one(
            args.file, args, remedy="name that column with --by"
        )
        scores, delay, remarks = _scored(recording, args)
        for remark in remarks:
            note(remark)
        write_scores(recording, scores, delay, args.output)
        return 0
    if (kind := format_of(args.output)) == "npy":
        raise InputError("an .npy file holds one series; with --by write CSV or .parquet")

    def table(recording: "Recording", scored: _Scored) -> pd.DataFrame:
        return pd.concat(score_table(recording, scored.scores, scored.delay, kind == "csv"))

    batch = analyse(args, lambda recording: _scored(recording, args))
    batch.remark(lambda scored: scored.remarks)
    write_table([batch.as_table(table)], args.output)
    return batch.status(args)


def _scored(recording: "Recording", args: argparse.Namespace) -> _Scored:
    from shiftline.subspace.wording import describe, unscored

    scorer, signal = scorer_for(recording, args)
    scores = scorer.transform(signal)
    remarks = [*unscored(scores), f"scored with {describe(scorer)}"]
    return _Scored(scores, scorer.peak_delay, remarks)
