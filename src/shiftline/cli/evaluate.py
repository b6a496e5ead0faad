"""Compare online detectors on labelled files or on scenarios.

  shiftline evaluate mean_shifts
  shiftline evaluate a.csv b.csv --algorithm page --algorithm focus --output all.csv

It prints each detector at the threshold with its best F1, with 95% intervals. --output keeps
every threshold.
"""

import argparse
from pathlib import Path
from typing import Any

from shiftline.cli import algorithms, picture, reporting, scenario, source
from shiftline.cli.terminal import note, print_table
from shiftline.core.errors import InputError
from shiftline.core.wording import with_interval

_ALGORITHMS = ("shewhart", "ewma", "page", "variance", "autoregressive", "focus")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", metavar="SOURCE", nargs="+", help="labelled files, YAML scenarios or presets"
    )
    parser.add_argument(
        "--algorithm", action="append", metavar="NAME", help=f"{algorithms.HELP}; repeat for more"
    )
    algorithms.add_tuning_arguments(parser)
    limit = parser.add_mutually_exclusive_group()
    limit.add_argument(
        "--thresholds", type=float, nargs="+", metavar="H", help="default: 20 for each detector"
    )
    limit.add_argument(
        "--run-length", type=float, metavar="N", help="one threshold each, for this run length"
    )
    parser.add_argument(
        "--max-delay", type=int, default=50, metavar="N", help="rows an alarm may lag (default: 50)"
    )
    parser.add_argument(
        "--early", type=int, default=0, metavar="N", help="rows an alarm may lead (default: 0)"
    )
    parser.add_argument(
        "--no-reset", action="store_true", help="trace each change once, for all thresholds"
    )
    parser.add_argument("--by", choices=("series", "transition"), help="separate rows for each")
    parser.add_argument("--changes", metavar="NAME", help="the column that is 1 at each change")
    parser.add_argument("--states", metavar="NAME", help="the column that labels each row")
    parser.add_argument(
        "--series", type=int, default=50, metavar="N", help="draws of each scenario (default: 50)"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="the whole table as CSV, or -")
    parser.add_argument("--plot", metavar="FILE", type=picture.picture_path, help="the curves")
    reporting.add_report_argument(parser)
    scenario.add_scenario_arguments(parser)
    source.add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from shiftline.core.checks import whole
    from shiftline.core.spreadsheet import write_csv
    from shiftline.metrics import compare, plot_comparison

    for output in filter(None, (args.output, args.plot)):
        for name in args.sources:
            source.check_output(output, name)
    reporting.check_report(args)
    margin = whole("--early", args.early, 0), whole("--max-delay", args.max_delay, 0)
    built = {name: algorithms.build_algorithm(name, args) for name in args.algorithm or _ALGORITHMS}
    dataset = [series for name in args.sources for series in _series_of(name, args)]
    channels = {len(series.feature_names) for series in dataset}
    detectors = {name: _detector(algorithm, args, channels) for name, algorithm in built.items()}
    thresholds = args.thresholds or (20 if args.run_length is None else None)
    table = compare(detectors, dataset, thresholds, error_margin=margin, by=args.by)
    if args.output:
        write_csv(table, args.output)
    if args.plot:
        picture.save_figure(plot_comparison(table), args.plot)
    reporting.report_one(args, (table, detectors), dataset)
    changes = sum(len(series.change_points) for series in dataset)
    picked = "; each threshold is the best on these same series" if thresholds and changes else ""
    note(f"{changes:,} changes in {len(dataset):,} series, due within {margin[1]} rows{picked}")
    if args.output != "-":
        _print_best(table, ["detector", *filter(None, [args.by])], bool(changes))
    return 0


def _series_of(name: str, args: argparse.Namespace) -> list[Any]:
    from shiftline.cli.labels import read_labeled
    from shiftline.scenarios import ScenarioDatasetGenerator

    if not scenario.is_yaml(name) and (name == "-" or Path(name).suffix or Path(name).exists()):
        return [read_labeled(name, args)]
    specs = scenario.scenarios_of(name, args)
    generator = ScenarioDatasetGenerator(specs, args.seed)
    return [series for spec in specs for series in generator.generate(spec, args.series)]


def _detector(algorithm: Any, args: argparse.Namespace, channels: set[int]) -> Any:
    from shiftline.online import NoResetOnlineDetector, OnlineResetDetector

    if args.run_length is None:
        return (NoResetOnlineDetector if args.no_reset else OnlineResetDetector)(algorithm)
    if args.no_reset or len(channels) > 1:
        raise InputError(
            "--run-length needs resets, and series with equally many columns; use --thresholds"
        )
    detector = OnlineResetDetector(algorithm, run_length=args.run_length)
    detector.prepare(min(channels))
    return detector


def _print_best(table: Any, keys: list[str], has_changes: bool) -> None:
    """Without changes no threshold is best, so each one's run length is shown."""
    digits = {"run_length": 0}
    if has_changes:
        ranked = table.sort_values(["f1", "delay"], ascending=[False, True], kind="stable")
        table = ranked.drop_duplicates(keys)
        digits = {"f1": 2, "precision": 2, "recall": 2, "delay": 1, "run_length": 0, "auc": 2}
    print_table(
        [*keys, "threshold", *digits],
        (
            [*(row[key] for key in keys), f"{row['threshold']:.4g}"]
            + [with_interval(row, name, places) for name, places in digits.items()]
            for row in table.to_dict("records")
        ),
    )
