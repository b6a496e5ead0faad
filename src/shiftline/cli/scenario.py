"""Scenarios named on the command line, shared by `simulate` and `evaluate`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from shiftline.core.errors import InputError

if TYPE_CHECKING:
    from shiftline.scenarios import ScenarioSpec


def add_scenario_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("scenarios")
    group.add_argument("--seed", type=int, default=0, help="fixes the draws (default: 0)")
    group.add_argument("--scenario", metavar="NAME", help="one of a YAML file's scenarios")
    group.add_argument("--length", type=int, metavar="N", help="a preset's rows (default: 1200)")
    group.add_argument("--segments", type=int, metavar="N", help="a preset's segments (default: 3)")
    group.add_argument("--features", type=int, metavar="N", help="a preset's columns")


def is_yaml(source: str) -> bool:
    return Path(source).suffix.lower() in (".yaml", ".yml")


def scenarios_of(source: str, args: argparse.Namespace) -> "list[ScenarioSpec]":
    """The scenarios of a YAML file, or the preset of that name."""
    from shiftline.core.checks import one_of
    from shiftline.scenarios import PRESETS, preset_scenario, scenarios_from_yaml

    shape = {
        "series_length": args.length,
        "num_segments": args.segments,
        "n_features": args.features,
    }
    shape = {key: value for key, value in shape.items() if value is not None}
    if is_yaml(source):
        if shape:
            raise InputError(f"--length, --segments and --features are for presets; edit {source}")
        named = scenarios_from_yaml(source)
        if args.scenario is None:
            return list(named.values())
        return [named[one_of("--scenario", args.scenario, named)]]
    preset = source.lower().replace("-", "_")
    if preset not in PRESETS:
        raise InputError(f"there is no {source!r}; name a file, or one of {', '.join(PRESETS)}")
    return [preset_scenario(preset, **shape)]
