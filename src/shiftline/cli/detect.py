"""Find when the signals in a file changed, how, and whether it is real.

With no options it looks for changes of level, slope, spread, rhythm and shape, and for
stuck sensors, allowing for trend, seasons and correlated noise. Passing events, and weaker
breaks that may be drift, are listed apart. --method, --window, --step, --threshold,
--config or a GPU --device asks for the peaks of a subspace score instead.

Many series (files, a folder, a Parquet dataset or --by groups) are ranked by evidence, and
flagged at a false discovery rate of --alpha. With --output, an interrupted run resumes.

examples:
  shiftline detect sensor.csv
  shiftline detect sensor.csv --columns flow,pressure --alpha 0.01 --plot changes.png
  shiftline detect sensor.csv --json --fail-on-change
  shiftline detect sensor.csv --method sst --window 120
  shiftline detect "sensors/*.csv" --output ranking.csv
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftline.cli import groups, reporting, showing
from shiftline.cli.picture import picture_path, save_figure
from shiftline.cli.scoring import add_scoring_arguments, long_recording
from shiftline.cli.source import add_reading_arguments
from shiftline.core.checks import checked_alpha
from shiftline.core.errors import InputError
from shiftline.core.files import check_output, naming
from shiftline.core.wording import counted

if TYPE_CHECKING:
    from shiftline.fleet.analysis import Entry
    from shiftline.fleet.ranking import Ranking

_SUBSPACE_OPTIONS = ("window", "step", "threshold", "config")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--alpha",
        type=float,
        metavar="P",
        help="the accepted chance of a false alarm (default: 0.05); 1 counts weaker breaks too",
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    parser.add_argument(
        "--plot", metavar="FILE", help="draw the signals and changes (.png, .svg, .pdf or .jpg)"
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write a row for each series, as CSV or .parquet"
    )
    reporting.add_report_argument(parser)
    reporting.add_status_argument(parser)
    add_scoring_arguments(parser, automatic=True)
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="RATIO",
        help="how many times its surroundings a peak must be (default: from the scores)",
    )
    groups.add_group_arguments(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from shiftline.cli.peaks import ChosenPeaks, print_peaks, scoring_options
    from shiftline.fleet.changes import Automatic

    automatic = _is_automatic(args)
    alpha = checked_alpha(0.05 if args.alpha is None else args.alpha)
    if args.plot is not None:
        check_output(picture_path(args.plot), args.file)
    reporting.check_report(args)

    def analysis(sources: Any, _: Any) -> Automatic | ChosenPeaks:
        wordy = sources.count <= showing.MOST_TOLD
        return Automatic(alpha, wordy) if automatic else ChosenPeaks(scoring_options(args))

    def read(args: argparse.Namespace) -> Any:
        if automatic:
            _check_length(args.file)
        mappable = not (automatic or args.plot or args.report)
        return (mappable and long_recording(args)) or groups.read_lone(args)

    def tell(entry: "Entry") -> None:
        outcome = ranking.fleet.journal.outcome(entry)
        if automatic:
            print(outcome.extra["words"][0 if entry.flagged else -1])
        else:
            print_peaks(outcome)

    with groups.ranked(args, analysis, alpha, read) as ranking:
        # Files come first, so that a closed pipe cannot cost them.
        if args.output:
            ranking.write(args.output)
        _draw(args, ranking, automatic)
        reporting.report_fleet(args, ranking, _sentence, ("method", "alpha", "window", "step"))
        showing.show(args, ranking, tell, "changes index time kind")
        return showing.status(args, ranking)


def _check_length(path: str) -> None:
    """Refuse what is too long for the automatic method, if the file shows that unread."""
    from shiftline.data.batches import long_batches
    from shiftline.data.table import check_examinable

    if batches := long_batches(path):
        with naming(path):
            check_examinable(batches.length)


def _draw(args: argparse.Namespace, ranking: "Ranking", automatic: bool) -> None:
    from shiftline.cli.peaks import peaks_figure

    for entry, recording, found, path in showing.pictures(ranking, args.plot):
        source = "" if ranking.fleet.sources.file_column in entry.group else Path(args.file).name
        name = ", ".join(filter(None, [source, entry.name]))
        if automatic:
            save_figure(found.plot(f"{name}: {found.headline}"), path)
        else:
            headline = ranking.fleet.journal.outcome(entry).extra["headline"]
            save_figure(peaks_figure(recording, found, f"{name}: {headline}"), path)


def _sentence(found: dict[str, Any]) -> str:
    count = len(found["changes"])
    return f"{counted(count, 'change')}." if count else "No lasting change was found."


def _is_automatic(args: argparse.Namespace) -> bool:
    asked = [f"--{name}" for name in _SUBSPACE_OPTIONS if getattr(args, name) is not None]
    asked += ["--device"] * (args.device != "cpu")
    if args.method == "auto" and asked:
        raise InputError(f"{asked[0]} belongs to the subspace methods; leave it or --method out")
    if args.method in (None, "auto") and not asked:
        return True
    if args.alpha is not None:
        raise InputError(
            f"a subspace score has no p-values; leave out --alpha, or {(asked or ['--method'])[0]}"
        )
    return False
