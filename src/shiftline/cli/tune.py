"""Choose the settings of a subspace detector for signals like those in a file.

It tries the window, then n_windows, lag, rank and step. It looks for agreement with the
labelled changes, or else with those that `shiftline detect` finds.

examples:
  shiftline tune sensor.csv --output tuned.json --plot scales.png
  shiftline tune sensor.csv --windows 30min,2h,8h --changes is_change
  shiftline detect other.csv --config tuned.json
"""

import argparse

from shiftline.cli.picture import picture_path, save_figure
from shiftline.cli.reporting import add_report_argument, check_report, report_one
from shiftline.cli.scoring import METHODS, long_recording, untuned
from shiftline.cli.source import add_reading_arguments, read_one
from shiftline.cli.terminal import note, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a table, or - for standard input")
    add("--method", type=str.lower, choices=METHODS, help="the score (default: weighted)")
    add("--windows", metavar="A,B", help="windows to choose among, in rows or as durations (2h)")
    add("--budget", type=float, default=10, metavar="SECONDS", help="work to spend (default: 10)")
    add("--changes", metavar="NAME", help="a column that is 1 at each known change")
    add("--label", "--states", dest="states", metavar="NAME", help="a column of known regimes")
    add("-o", "--output", metavar="FILE", help="write the settings, for --config")
    add("--plot", metavar="FILE", help="draw the scores across scales (.png, .svg, .pdf or .jpg)")
    add("--json", action="store_true", help="print the settings as JSON instead of a table")
    add("--device", default="cpu", help="cpu (default), cuda or cuda:N")
    add_report_argument(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    import json

    from shiftline.cli.labels import label_columns, labeled_from
    from shiftline.core.files import check_output
    from shiftline.subspace import tune

    for path in filter(None, (args.output, args.plot and picture_path(args.plot))):
        check_output(path, args.file)
    check_report(args)
    labelled = args.changes or args.states
    mapped = None if labelled or args.report else long_recording(args)
    recording = mapped or read_one(args.file, args, label_columns(args) if labelled else ())
    windows = args.windows and [
        int(word) if word.strip().isdecimal() else word for word in args.windows.split(",")
    ]
    tuning = tune(
        recording,
        labeled_from(recording, args.file, args).change_points if labelled else None,
        scorer=untuned(recording, args),
        windows=windows,
        budget=args.budget,
    )
    if args.output is not None:
        tuning.save(args.output)
    if args.plot is not None:
        save_figure(tuning.plot(), args.plot)
    report_one(args, tuning, recording)
    if args.json:
        print(json.dumps(tuning.configuration, indent=2))
        if tuning.doubt:
            note(tuning.doubt)
        return 0
    print(f"{tuning}\n")
    table = tuning.to_frame().round({"threshold": 2, "merit": 4})
    table["chosen"] = table["chosen"].map({True: "yes", False: ""})
    print_table(list(table.columns), table.itertuples(index=False))
    if args.output is None:
        note("nothing was saved; add --output tuned.json, for the --config of detect and score")
    else:
        note(f"to use these settings, pass --config {args.output} to detect or score")
    return 0
