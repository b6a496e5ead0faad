"""Write a change score for each row of a file.

`score` stands where the method computes it. `aligned_score` is shifted so that a peak
sits on its change. Rows near missing values get neither. The output is CSV, or Parquet
if its name says so; an .npy file gets `score` alone. A long Parquet or .npy input is read in
chunks. Many series (files, a folder, a Parquet dataset or --by groups) share one table, and
with --output an interrupted run resumes.

examples:
  shiftline score sensor.csv --output scores.csv
  shiftline score sensor.csv --method sst --window 60 --step 5
  shiftline score year.parquet --step 100 --output scores.parquet
  shiftline score plant.csv --by sensor --output scores.csv
  shiftline score "sensors/*.csv" --output scores.parquet
"""

import argparse

from shiftline.cli import groups, showing
from shiftline.cli.scoring import add_scoring_arguments, long_recording, scorer_for
from shiftline.cli.source import add_reading_arguments
from shiftline.cli.terminal import note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scoring_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="the CSV, .parquet or .npy file to write (default: CSV on standard output)",
    )
    groups.add_group_arguments(parser, tested=False)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from shiftline.cli.peaks import ChosenScores, scoring_options
    from shiftline.fleet.samples import write_samples
    from shiftline.fleet.scores import score_tables

    if groups.is_lone(args):
        return _score_lone(args)
    analysis = ChosenScores(scoring_options(args))
    with groups.ranked(args, lambda *_: analysis) as ranking:
        write_samples(score_tables, ranking, args.output)
        return showing.status(args, ranking)


def _score_lone(args: argparse.Namespace) -> int:
    """One series may be larger than memory, so its scores pass through no journal."""
    from shiftline.core.files import check_output
    from shiftline.subspace.tables import write_scores
    from shiftline.subspace.wording import describe, unscored

    if args.output is not None:
        check_output(args.output, args.file)
    if args.scheduler is not None:
        note("one series is scored here, and not on the cluster")
    recording = long_recording(args) or groups.read_lone(args)
    scorer, signal, remarks = scorer_for(recording, args)
    scores = scorer.transform(signal)
    for remark in (*remarks, *unscored(scores), f"scored with {describe(scorer)}"):
        note(remark)
    write_scores(recording, scores, scorer.peak_delay, args.output)
    return 0
