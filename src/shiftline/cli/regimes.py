"""Say whether a signal has hidden modes, what they change, and when each was on.

The answer is checked against simulated series with the same trend, season and noise but no
switch. Several columns are taken to switch together; pick one with --columns.

Many series (files, a folder, a Parquet dataset or --by groups) are ranked by evidence, and
flagged at a false discovery rate of 0.05. With --output or --ranking, a run resumes.

examples:
  shiftline regimes pump.csv --report pump.html
  shiftline regimes plant.csv --by sensor --output states.csv
  shiftline regimes sensors/ --ranking ranking.csv
"""

import argparse
from typing import TYPE_CHECKING, Any

from shiftline.cli import groups, reporting, showing
from shiftline.cli.picture import picture_path, save_figure
from shiftline.cli.source import add_reading_arguments
from shiftline.core.files import check_output
from shiftline.core.wording import printable

if TYPE_CHECKING:
    from shiftline.fleet.analysis import Entry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a table of readings, or - for standard input")
    add(
        "--model",
        type=str.lower,
        choices=("auto", "spectral", "ar"),
        default="auto",
        help="spectral sees level, spread and tones; ar sees level, spread and rhythm "
        "(default: the one that sees more)",
    )
    add(
        "--states",
        choices=(*"23456", "levels", "auto"),
        default="levels",
        help="how many modes; auto adds every one that it can find (default: levels, which is 2 "
        "unless more levels are plain to see)",
    )
    add(
        "--window",
        type=int,
        default=96,
        metavar="ROWS",
        help="the length of a spectral frame (default: 96)",
    )
    add("--lags", type=int, default=3, metavar="P", help="the lags of ar (default: 3)")
    add("--season", type=float, metavar="ROWS", help="the period of a cycle (default: found)")
    add(
        "--nulls",
        type=int,
        metavar="N",
        help="simulated series for the p-value (default: 99, 19 if large)",
    )
    add(
        "--controls",
        type=int,
        metavar="N",
        help="simulated series for the false-alarm rate (default: 20, none if large)",
    )
    add("--seed", type=int, default=0, help="seeds the fit and the simulations (default: 0)")
    add("--json", action="store_true", help="print JSON")
    add("--plot", metavar="FILE", help="draw the signals and states")
    add("-o", "--output", metavar="FILE", help="write each row's state, as CSV or .parquet")
    add("--ranking", metavar="FILE", help="write a row for each series, as CSV or .parquet")
    reporting.add_report_argument(parser)
    reporting.add_status_argument(parser)
    groups.add_group_arguments(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from shiftline.fleet.modes import Modes, Search, state_tables
    from shiftline.fleet.samples import write_samples
    from shiftline.latent.answers import in_words

    if args.plot is not None:
        check_output(picture_path(args.plot), args.file)
    reporting.check_report(args)
    states = int(args.states) if args.states.isdecimal() else args.states
    settings = args.window, args.lags, args.season, args.seed, bool(args.columns)
    search = Search(args.model, states, *settings)

    def analysis(sources: Any, client: Any) -> Modes:
        return Modes(search, args.nulls, args.controls, None if sources.by else client)

    def tell(entry: "Entry") -> None:
        found, dated = ranking.found(entry), ranking.fleet.journal.outcome(entry).extra["dated"]
        print("\n".join(map(printable, in_words(found, dated))))
        if found["answer"] == "yes" and states == "levels":
            print(f"To look for more than {found['states']} modes, add --states auto.")

    with groups.ranked(args, analysis) as ranking:
        # Files come first, so that a closed pipe cannot cost them.
        if args.ranking:
            ranking.write(args.ranking)
        for entry, _, (result, *_), path in showing.pictures(ranking, args.plot):
            figure = result.plot()
            if ranking.found(entry)["answer"] == "unconfirmed":
                figure.texts[0].set_text("Not proven: noise or drift alone could look like this")
            save_figure(figure, path)
        reporting.report_fleet(args, ranking, lambda found: f"The answer is {found['answer']}.")
        if args.output:
            write_samples(state_tables, ranking, args.output)
        showing.show(args, ranking, tell, "answer mechanisms episodes")
        return showing.status(args, ranking, lambda entry: ranking.found(entry)["answer"] == "yes")
