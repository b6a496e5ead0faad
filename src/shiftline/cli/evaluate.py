"""Compare online detectors on labelled files or on scenarios.

  shiftline evaluate mean_shifts
  shiftline evaluate a.csv b.csv --algorithm page --algorithm focus --output all.csv

It prints each detector at the threshold with its best F1, with 95% intervals. --output keeps
every threshold, and lets an interrupted run resume. A source may also be a folder, a Parquet
dataset or a quoted pattern.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftline.cli import algorithms, groups, picture, reporting, scenario, source
from shiftline.cli.terminal import note, print_table
from shiftline.core.errors import InputError
from shiftline.core.files import check_output
from shiftline.core.wording import with_interval

if TYPE_CHECKING:
    from shiftline.fleet.comparing import Compared
    from shiftline.fleet.running import Fleet
    from shiftline.fleet.sources import Sources

_APART = ("series", "transition")
_ALGORITHMS = ("shewhart", "ewma", "page", "variance", "autoregressive", "tracking", "focus")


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
    parser.add_argument("--per", choices=_APART, help="separate rows for each")
    parser.add_argument(
        "--by",
        metavar="NAME",
        help="in a long table, the column that names each row's series; but the words series "
        "and transition mean --per",
    )
    groups.add_scheduler_argument(parser)
    parser.add_argument("--changes", metavar="NAME", help="the column that is 1 at each change")
    parser.add_argument(
        "--label", "--states", dest="states", metavar="NAME", help="the column that labels each row"
    )
    parser.add_argument(
        "--series", type=int, default=50, metavar="N", help="draws of each scenario (default: 50)"
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="the whole table: CSV, .parquet or -"
    )
    parser.add_argument("--plot", metavar="FILE", type=picture.picture_path, help="the curves")
    reporting.add_report_argument(parser)
    scenario.add_scenario_arguments(parser)
    source.add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from shiftline.core.checks import whole
    from shiftline.core.cluster import connected
    from shiftline.data.writing import write_table
    from shiftline.fleet.comparing import Census, compared
    from shiftline.metrics import plot_comparison
    from shiftline.metrics.comparison import Comparison

    for name in args.sources if args.plot else ():
        check_output(args.plot, name)
    reporting.check_report(args)
    margin = whole("--early", args.early, 0), whole("--max-delay", args.max_delay, 0)
    built = {name: algorithms.build_algorithm(name, args) for name in args.algorithm or _ALGORITHMS}
    thresholds = args.thresholds or (20 if args.run_length is None else None)
    by, apart = (None, args.by) if args.by in _APART and not args.per else (args.by, args.per)
    columns = by.split(",") if by else []
    labeller = partial(_labelled, changes=args.changes, states=args.states)
    with (
        connected(args.scheduler) as client,
        groups.fleet_of(args, _sources(args, columns), client) as fleet,
    ):
        census = fleet.run(Census(labeller)) if args.run_length is not None else []
        channels = {fleet.journal.outcome(e).found["channels"] for e in census if not e.error}
        detectors = {name: _detector(one, args, channels) for name, one in built.items()}
        comparison = Comparison(detectors, thresholds, (margin[1], margin), apart)
        result = compared(fleet, comparison, labeller)
        groups.remark(fleet, result.entries)
        if args.output:
            write_table([_with_failures(result)], args.output)
        if args.plot:
            picture.save_figure(plot_comparison(result.table), args.plot)
        if args.report:
            reporting.report_one(args, (result.table, detectors), _example(fleet, result))
    changes, count = result.changes, sum(not entry.error for entry in result.entries)
    picked = "; each threshold is the best on these same series" if thresholds and changes else ""
    note(f"{changes:,} changes in {count:,} series, due within {margin[1]} rows{picked}")
    if args.output != "-":
        _print_best(result.table, bool(changes))
    return 0 if count == len(result.entries) else 2


def _sources(args: argparse.Namespace, by: list[str]) -> "Sources":
    from shiftline.cli.labels import label_columns, read_labeled
    from shiftline.fleet.paths import is_pattern
    from shiftline.fleet.pieces import Held
    from shiftline.scenarios import ScenarioDatasetGenerator

    sources = groups.new_sources(
        args, by, [args.output] if args.output else [], label_columns(args)
    )
    paths, held = [], []
    for name in args.sources:
        on_disk = Path(name).suffix or Path(name).exists() or is_pattern(name)
        if name == "-" and not by:
            held.append(read_labeled(name, args))
        elif (on_disk or name == "-") and not scenario.is_yaml(name):
            paths.append(name)
        else:
            check_output(args.output or "-", name)
            specs = scenario.scenarios_of(name, args)
            generator = ScenarioDatasetGenerator(specs, args.seed)
            held += (series for spec in specs for series in generator.generate(spec, args.series))
    if by and not paths:
        raise InputError(f"scenarios have no column {by[0]!r}; pass --per series or transition")
    if paths:
        sources.add_paths(paths, alone=not held)
    if held:
        sources.add(["series"], (Held({"series": one.name}, len(one), 1, one) for one in held))
    return sources


def _labelled(recording: Any, name: str, changes: str | None, states: str | None) -> Any:
    from shiftline.cli.labels import labeled_from

    return labeled_from(recording, name, argparse.Namespace(changes=changes, states=states))


def _with_failures(result: "Compared") -> Any:
    """The table, and a row with the `error` of each series that does not count in it."""
    import pandas as pd

    failed = [(", ".join(e.group.values()), e.error) for e in result.entries if e.error]
    if not failed:
        return result.table
    table = result.table.astype(dict.fromkeys(("tp", "fp", "fn"), "Int64"))
    return pd.concat([table, pd.DataFrame(failed, columns=["series", "error"])], ignore_index=True)


def _example(fleet: "Fleet", result: "Compared") -> list[Any]:
    """The series on which a report shows the best detector at work."""
    from shiftline.metrics.comparison import best_rows

    best = best_rows(result.table).iloc[0].get("series")
    done = (entry for entry in result.entries if not entry.error)
    entry = max(done, key=lambda entry: (", ".join(entry.group.values()) == best, entry.changed))
    return [series for _, series in fleet.live([entry], result.analysis)]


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


def _print_best(table: Any, has_changes: bool) -> None:
    """Without changes no threshold is best, so each one's run length is shown."""
    from shiftline.metrics.comparison import best_rows, curve_keys

    keys, digits = curve_keys(table), {"run_length": 0}
    if has_changes:
        table = best_rows(table)
        digits = {"f1": 2, "precision": 2, "recall": 2, "delay": 1, "run_length": 0, "auc": 2}
    print_table(
        [*keys, "threshold", *digits],
        (
            [*(row[key] for key in keys), f"{row['threshold']:.4g}"]
            + [with_interval(row, name, places) for name, places in digits.items()]
            for row in table.to_dict("records")
        ),
    )
