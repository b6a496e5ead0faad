"""Online algorithms named on the command line, shared by `watch` and `evaluate`."""

import argparse
import inspect
import json
import pkgutil
import sys
from typing import Any

from shiftline.cli.scoring import METHODS
from shiftline.core.errors import InputError

LEARNING = 50
_SCORER_LEARNING = 300
# Slack of half a standard deviation suits shifts of one or more.
_SETTINGS: dict[str, dict[str, Any]] = {
    "tracking": {},
    "autoregressive": {"delta": 0.5, "autoreg_order": 2},
    "page": {"delta": 0.5},
    "crosier": {"delta": 0.5},
    "variance": {"delta": 0.5},
    "shewhart": {"window_size": 10},
    "ewma": {},
    "focus": {},
    "bayesian": {"hazard_lambda": 1000},
}
HELP = (
    f"one of {', '.join([*_SETTINGS, *METHODS])}, or your own module.Class; "
    "settings follow a colon, as in page:delta=1,direction=up"
)


def add_tuning_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--learn",
        type=int,
        metavar="N",
        help=f"rows to learn from at the start and after each alarm (default: {LEARNING})",
    )
    parser.add_argument(
        "--direction", type=str.lower, choices=("both", "up", "down"), help="the shifts to report"
    )


def build_algorithm(text: str, args: argparse.Namespace) -> Any:
    """The algorithm that `text` names, ready for any number of channels if it is ours."""
    from shiftline import online
    from shiftline.online.saving import ALGORITHMS

    name, _, listed = text.partition(":")
    settings = dict(map(_setting, filter(None, listed.split(","))))
    if args.direction not in (None, "both"):
        settings.setdefault("direction", args.direction)
    if args.learn is not None:
        settings.setdefault("learning_period_size", args.learn)
    if (key := name.lower()) in METHODS:
        from shiftline import subspace

        learning = settings.pop("learning_period_size", _SCORER_LEARNING)
        if key == "weighted":
            key, settings = "sst", {"method": key} | settings
        return online.OnlineScorer(_call(getattr(subspace, key.upper()), settings), learning)
    if key not in ALGORITHMS:
        return _call(_users_class(name), settings)
    defaults = {"learning_period_size": LEARNING, **_SETTINGS[key]}
    if key == "shewhart" and isinstance(learning := settings.get("learning_period_size"), int):
        defaults["window_size"] = max(1, min(defaults["window_size"], learning))
    algorithm = _call(ALGORITHMS[key], defaults | settings)
    return algorithm if algorithm.multivariate else online.PerChannel(algorithm)


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"{text!r} is no setting; write it as name=value")
    for read, spelling in ((json.loads, value.lower().replace("none", "null")), (float, value)):
        try:
            return key.replace("-", "_"), read(spelling)
        except ValueError:
            continue
    return key.replace("-", "_"), value


def _users_class(name: str) -> Any:
    if "." not in name:
        raise InputError(f"there is no algorithm {name!r}; name {HELP}")
    if "" not in sys.path:
        sys.path.append("")
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {name} ({error}); run beside its file") from None


def _call(kind: Any, settings: dict[str, Any]) -> Any:
    try:
        signature = inspect.signature(kind)
    except (TypeError, ValueError):
        raise InputError(f"{kind!r} is no class; name one as module.Class") from None
    try:
        signature.bind(**settings)
    except TypeError as error:
        known = ", ".join(signature.parameters) or "none"
        raise InputError(f"{kind.__name__}: {error}; its settings are {known}") from None
    return kind(**settings)
