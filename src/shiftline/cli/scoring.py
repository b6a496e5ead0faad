"""The arguments that choose a subspace scorer, shared by `detect` and `score`."""

import argparse
from typing import TYPE_CHECKING, Any, cast

from shiftline.cli import source
from shiftline.cli.terminal import note
from shiftline.core.errors import InputError

if TYPE_CHECKING:
    from shiftline.core.types import Floats
    from shiftline.data.recording import Recording
    from shiftline.subspace import SingularSubspaceAlgorithm

METHODS = ("weighted", "sst", "esst", "msst", "messt")


def add_scoring_arguments(parser: argparse.ArgumentParser, automatic: bool = False) -> None:
    default = "auto (the default), or a subspace score (weighted SST if only its options are given)"
    parser.add_argument("file", metavar="FILE", help="a table, or - for standard input")
    parser.add_argument(
        "--method",
        type=str.lower,
        choices=("auto",) * automatic + METHODS,
        help=(default if automatic else "a subspace score (weighted SST if left out)")
        + "; on several columns sst means msst, and esst messt",
    )
    parser.add_argument(
        "--window", type=int, metavar="N", help="window length in rows (default: from the signal)"
    )
    parser.add_argument("--step", type=int, metavar="N", help="score every Nth row (default: 1)")
    parser.add_argument("--config", metavar="FILE", help="settings from `shiftline tune --output`")
    parser.add_argument("--device", default="cpu", help="cpu (default), cuda or cuda:N")


def long_recording(args: argparse.Namespace) -> "Recording | None":
    """The file as memory maps, if it is one long series in Parquet or `.npy`; else None."""
    from shiftline.core.device import gpu_device
    from shiftline.core.files import naming
    from shiftline.data.mapping import map_recording
    from shiftline.data.unpacking import NeedsWhole

    if getattr(args, "scheduler", None) is None:  # A cluster's cards cannot be seen from here.
        gpu_device(args.device)  # A missing one is refused before the long read.
    options = args.time, source.columns_from(args), source.hints_from(args)
    try:
        with naming(args.file):
            recording = map_recording(args.file, *options)
    except NeedsWhole as reason:
        note(f"reading all of {args.file} into memory, since {reason}")
        return None
    if recording is not None:
        note(recording.note)
    return recording


def scorer_for(
    recording: "Recording", args: argparse.Namespace
) -> tuple["SingularSubspaceAlgorithm", Any, list[str]]:
    """The scorer that the arguments ask for, with its window settled, its signal, and remarks."""
    from dataclasses import replace

    from shiftline.core.checks import whole
    from shiftline.subspace.tuning.result import read_configuration

    values, remarks = recording.values, list[str]()
    if args.config is None:
        scorer = replace(untuned(recording, args), window_length=args.window)
    elif args.method is not None or args.window is not None:
        raise InputError("--config already fixes the method and the window; leave one out")
    else:
        detector, names = read_configuration(args.config, args.device)
        scorer = cast("SingularSubspaceAlgorithm", detector.scorer)
        values, remarks = _tuned_columns(recording, names or recording.columns, args)
    if args.step is not None:
        scorer = replace(scorer, scoring_step=whole("--step", args.step))
    return scorer.resolve(values), values, remarks


def _tuned_columns(
    recording: "Recording", names: tuple[str, ...], args: argparse.Namespace
) -> tuple["Floats", list[str]]:
    """The columns that `--config` was tuned on, or as many others, and a remark if they differ."""
    from shiftline.core.chunks import chunks, gathered, is_long
    from shiftline.data.table import listing

    if names == recording.columns:
        return recording.values, []
    if args.columns is None and set(names) <= set(recording.columns):
        values, places = recording.values, [recording.columns.index(name) for name in names]
        parts = (part[:, places] for part in chunks(values))
        remarks = [f"scored only {listing(names)}, as tuned"] * (len(names) < values.shape[1])
        return gathered(parts, (len(values), len(places)), on_disk=is_long(values)), remarks
    if len(names) != len(recording.columns):
        raise InputError(
            f"{args.config} was tuned on {', '.join(names)}; choose as many with --columns"
        )
    return recording.values, [f"the settings were tuned on {listing(names)}"]


def untuned(recording: "Recording", args: argparse.Namespace) -> "SingularSubspaceAlgorithm":
    """The scorer that `--method` names, at its defaults."""
    from shiftline import subspace

    name = args.method or "weighted"
    several = name.startswith("m") or len(recording.columns) > 1
    if name == "weighted":
        return (subspace.MSST if several else subspace.SST)(method=name, device=args.device)
    kind = getattr(subspace, "M" * several + name.removeprefix("m").upper())
    return cast("SingularSubspaceAlgorithm", kind(device=args.device))


def threshold_for(args: argparse.Namespace) -> float | None:
    """`--threshold`, or else the one in `--config`."""
    from shiftline.subspace import load_detector

    if args.threshold is None and args.config is not None:
        return load_detector(args.config).threshold
    return cast("float | None", args.threshold)
