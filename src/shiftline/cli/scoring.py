"""The arguments that choose a subspace scorer, shared by `detect` and `score`."""

import argparse
from typing import TYPE_CHECKING, Any

from shiftline.cli.terminal import note
from shiftline.core.errors import InputError

if TYPE_CHECKING:
    from shiftline.core.types import Floats
    from shiftline.data.recording import Recording
    from shiftline.subspace import SingularSubspaceAlgorithm

METHODS = ("sst", "esst", "msst", "messt")


def add_scoring_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a table, or - for standard input")
    parser.add_argument(
        "--method",
        type=str.lower,
        choices=METHODS,
        default="esst",
        help="the score (default: esst); on several columns sst means msst, and esst messt",
    )
    parser.add_argument(
        "--window", type=int, metavar="N", help="window length in rows (default: from the signal)"
    )
    parser.add_argument(
        "--step", type=int, default=1, metavar="N", help="score every Nth row (default: 1)"
    )
    parser.add_argument("--device", default="cpu", help="cpu (default), cuda or cuda:N")


def scorer_for(
    recording: "Recording", args: argparse.Namespace
) -> tuple["SingularSubspaceAlgorithm", Any]:
    """The scorer that the arguments ask for, with its window settled, and the signal it takes."""
    from shiftline import subspace
    from shiftline.core.checks import whole

    several = args.method.startswith("m") or len(recording.columns) > 1
    kind = getattr(subspace, "M" * several + args.method.removeprefix("m").upper())
    signal = recording.values if several else recording.values[:, 0]
    step = whole("--step", args.step)
    scorer = kind(window_length=args.window, scoring_step=step, device=args.device)
    return scorer.resolve(signal), signal


def report_unscored(scores: "Floats") -> None:
    """Say how much of the signal missing values hide, lest that be taken for calm."""
    import numpy as np

    hidden = np.count_nonzero(np.isnan(scores))
    if hidden and not np.nan_to_num(scores).any():
        raise InputError(
            "missing values leave no row with a score; leave out patchy columns with --columns, "
            "shorten --window, or fill the gaps"
        )
    if hidden:
        note(f"{hidden:,} of {len(scores):,} rows lie near missing values and have no score")


def settings_of(scorer: "SingularSubspaceAlgorithm") -> dict[str, Any]:
    """What repeats a run, under the names of the flags."""
    method = type(scorer).__name__.lower()
    return {"method": method, "window": scorer.window_length, "step": scorer.scoring_step}


def describe(scorer: "SingularSubspaceAlgorithm") -> str:
    step = f", step {scorer.scoring_step}" if scorer.scoring_step > 1 else ""
    return f"{type(scorer).__name__}, window {scorer.window_length}{step}"
