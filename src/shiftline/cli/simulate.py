"""Write a synthetic series with its true changes, as CSV.

  shiftline simulate mean_shifts --output series.csv
  shiftline simulate pump.yaml --seed 7 | shiftline watch

Beside the signals stand `state`, the segment's label, and `change`, which is True in the first
row of each new segment.
"""

import argparse

from shiftline.cli import scenario
from shiftline.core.errors import InputError
from shiftline.core.files import check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="SCENARIO",
        nargs="?",
        default="mean_shifts",
        help="a YAML file, or a preset such as mean_shifts (default), variance_shifts, "
        "autocorrelated_shifts, messy_shifts or no_shifts",
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="CSV or .parquet; default: standard output"
    )
    scenario.add_scenario_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from shiftline.data.writing import write_table
    from shiftline.scenarios import GenericSeriesGenerator

    if args.output:
        check_output(args.output, args.source)
    first, *others = specs = scenario.scenarios_of(args.source, args)
    if others:
        names = ", ".join(str(spec.name) for spec in specs)
        raise InputError(f"{args.source} holds {names}; pick one with --scenario")
    series = GenericSeriesGenerator(args.seed).generate_from_scenario(first)
    write_table([series.labeled().to_frame()], args.output)
    return 0
