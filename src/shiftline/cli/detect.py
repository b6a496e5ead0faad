"""Find when the signals in a file changed, how, and whether it is real.

With no options it looks for changes of level, slope, spread, rhythm and shape, and for
stuck sensors, allowing for trend, seasons and correlated noise. Passing events, and weaker
breaks that may be drift, are listed apart. --method, --window, --step, --threshold,
--config or a GPU --device asks for the peaks of a subspace score instead.

examples:
  shiftline detect sensor.csv
  shiftline detect sensor.csv --columns flow,pressure --alpha 0.01 --plot changes.png
  shiftline detect sensor.csv --json --fail-on-change
  shiftline detect sensor.csv --method sst --window 120
"""

import argparse
import json
from pathlib import Path

from shiftline.cli import groups, reporting
from shiftline.cli.answers import Answer, Automatic, Peaks
from shiftline.cli.picture import picture_path, save_figure
from shiftline.cli.scoring import add_scoring_arguments
from shiftline.cli.source import add_reading_arguments, check_output
from shiftline.core.errors import InputError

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
    answer_to = _method(args)
    if args.plot is not None:
        check_output(picture_path(args.plot), args.file)
    reporting.check_report(args)
    batch = groups.analyse(args, lambda recording: answer_to(recording, args))
    batch.remark(lambda answer: answer.remarks)
    # Files come first, so that a closed pipe cannot cost them.
    for outcome, path in batch.with_paths(args.plot):
        name = ", ".join(filter(None, [Path(args.file).name, outcome.name]))
        save_figure(outcome.result.figure(name), path)
    reporting.report_batch(args, batch, lambda answer: answer.found, lambda answer: answer.settings)
    if args.json:
        print(json.dumps(batch.as_json(lambda _, answer: answer.as_json()), indent=2))
    else:
        for outcome in batch.headed():
            outcome.result.show()
    return batch.status(args, lambda answer: answer.found.change_points)


def _method(args: argparse.Namespace) -> type[Answer]:
    asked = [f"--{name}" for name in _SUBSPACE_OPTIONS if getattr(args, name) is not None]
    asked += ["--device"] * (args.device != "cpu")
    if args.method == "auto" and asked:
        raise InputError(f"{asked[0]} belongs to the subspace methods; leave it or --method out")
    if args.method in (None, "auto") and not asked:
        return Automatic
    if args.alpha is not None:
        raise InputError(
            f"a subspace score has no p-values; leave out --alpha, or {(asked or ['--method'])[0]}"
        )
    return Peaks
