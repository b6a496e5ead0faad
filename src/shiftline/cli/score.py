"""Write a change score for each row of a file, as CSV.

`score` stands where the method computes it. `aligned_score` is shifted so that a peak
sits on its change, and is what `shiftline detect` reads.

examples:
  shiftline score sensor.csv --output scores.csv
  shiftline score sensor.csv --method sst --window 60 --step 5
  shiftline score plant.csv --by sensor --output scores.csv
"""

import argparse
from typing import TYPE_CHECKING, NamedTuple

from shiftline.cli.groups import add_group_arguments, analyse
from shiftline.cli.scoring import add_scoring_arguments, describe, scorer_for, unscored
from shiftline.cli.source import add_reading_arguments, check_output

if TYPE_CHECKING:
    import pandas as pd

    from shiftline.data.recording import Recording


class _Scored(NamedTuple):
    table: "pd.DataFrame"
    remarks: list[str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scoring_arguments(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="the CSV file to write (default: standard output)"
    )
    add_group_arguments(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from shiftline.core.spreadsheet import write_csv

    if args.output is not None:
        check_output(args.output, args.file)
    batch = analyse(args, lambda recording: _scored(recording, args))
    batch.remark(lambda scored: scored.remarks)
    write_csv(batch.as_table(lambda _, scored: scored.table), args.output)
    return batch.status(args)


def _scored(recording: "Recording", args: argparse.Namespace) -> _Scored:
    import pandas as pd

    scorer, signal = scorer_for(recording, args)
    scores = scorer.transform(signal)
    table = pd.DataFrame({"index": range(len(scores)), "row": recording.table.index})
    if recording.time_column is not None:
        table["time"] = recording.written_times().array
    table["score"] = scores
    table["aligned_score"] = table["score"].shift(-scorer.peak_delay, fill_value=0)
    return _Scored(table, [*unscored(scores), f"scored with {describe(scorer)}"])
