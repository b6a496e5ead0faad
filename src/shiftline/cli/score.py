"""Write a change score for each row of a file, as CSV.

`score` stands where the method computes it. `aligned_score` is shifted so that a peak
sits on its change, and is what `shiftline detect` reads.

examples:
  shiftline score sensor.csv --output scores.csv
  shiftline score sensor.csv --method sst --window 60 --step 5
"""

import argparse

from shiftline.cli.scoring import add_scoring_arguments, describe, report_unscored, scorer_for
from shiftline.cli.source import add_reading_arguments, check_output, read
from shiftline.cli.terminal import note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scoring_arguments(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="the CSV file to write (default: standard output)"
    )
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    import pandas as pd

    from shiftline.core.spreadsheet import write_csv

    if args.output is not None:
        check_output(args.output, args.file)
    recording = read(args.file, args)
    scorer, signal = scorer_for(recording, args)
    scores = scorer.transform(signal)
    report_unscored(scores)
    table = pd.DataFrame({"index": range(len(scores)), "row": recording.table.index})
    if recording.time_column is not None:
        table["time"] = recording.written_times().array
    note(f"scored with {describe(scorer)}")
    table["score"] = scores
    table["aligned_score"] = table["score"].shift(-scorer.peak_delay, fill_value=0)
    write_csv(table, args.output)
    return 0
