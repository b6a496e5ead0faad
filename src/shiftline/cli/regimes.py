"""Say whether a signal has hidden modes, what they change, and when each was on.

The answer is checked against simulated worlds with the same trend, season and noise but no
switch. Several columns are taken to switch together; pick one with --columns.

examples:
  shiftline regimes pump.csv --report pump.html
  shiftline regimes plant.csv --by sensor --output states.csv
"""

import argparse
import json
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

from shiftline.cli import groups, reporting
from shiftline.cli.picture import picture_path, save_figure
from shiftline.cli.source import add_reading_arguments, check_output
from shiftline.cli.terminal import printable
from shiftline.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from shiftline.data.recording import Recording
    from shiftline.data.series import TimeSeries
    from shiftline.evidence import CalibrationReport, CertifyResult
    from shiftline.latent import LatentResult

# Ticks times columns squared, which a search's time follows. Above it, fewer worlds are drawn.
_LARGE = 20_000
# A control world needs only a verdict, and wandering noise sends most of them to the sampler.
_CONTROL_BUDGET = {"chains": 2, "draws": 400, "warmup": 400}
_FEWEST_NULLS = 19  # Fewer could never give p = 0.05.


class _Answer(NamedTuple):
    result: "LatentResult"
    certificate: "CertifyResult"
    controls: "CalibrationReport | None"
    found: dict[str, Any]
    remarks: list[str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a table of readings, or - for standard input")
    add(
        "--model",
        type=str.lower,
        choices=("auto", "spectral", "ar"),
        default="auto",
        help="spectral sees level, spread and tones; ar sees level, spread and rhythm "
        "(default: the one that sees more)",
    )
    add("--states", choices=(*"23456", "auto"), default="2", help="how many modes (default: 2)")
    add(
        "--window",
        type=int,
        default=96,
        metavar="ROWS",
        help="the length of a spectral frame (default: 96)",
    )
    add("--lags", type=int, default=3, metavar="P", help="the lags of ar (default: 3)")
    add("--season", type=float, metavar="ROWS", help="the period of a cycle (default: found)")
    add("--nulls", type=int, metavar="N", help="worlds for the p-value (default: 99, 19 if large)")
    add(
        "--controls",
        type=int,
        metavar="N",
        help="worlds for the false-alarm rate (default: 20, none if large)",
    )
    add("--seed", type=int, default=0, help="seeds the sampler and the worlds (default: 0)")
    add("--json", action="store_true", help="print JSON")
    add("--plot", metavar="FILE", help="draw the signals and states")
    add("--output", metavar="FILE", help="write each row's state as CSV")
    reporting.add_report_argument(parser)
    reporting.add_status_argument(parser)
    groups.add_group_arguments(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from shiftline.core.spreadsheet import write_csv
    from shiftline.latent import ConvergenceWarning
    from shiftline.latent.answers import in_words

    for output in filter(None, [args.plot and picture_path(args.plot), args.output]):
        check_output(output, args.file)
    reporting.check_report(args)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # It is told below.
        batch = groups.analyse(args, lambda recording: _answer(recording, args))
    batch.remark(lambda answer: answer.remarks)
    # Files come first, so that a closed pipe cannot cost them.
    for outcome, path in batch.with_paths(args.plot):
        save_figure(outcome.result.result.plot(), path)
    reporting.report_batch(args, batch, lambda answer: answer[:3])
    if args.output:
        write_csv(batch.as_table(_states), args.output)
    if args.json:
        print(json.dumps(batch.as_json(lambda _, answer: answer.found), indent=2))
    else:
        for outcome in batch.headed():
            dated = outcome.result.result.series.clock.dtype.kind in "mM"
            print("\n".join(map(printable, in_words(outcome.result.found, dated))))
    return batch.status(args, lambda answer: answer.found["answer"] == "yes")


def _answer(recording: "Recording", args: argparse.Namespace) -> _Answer:
    from shiftline.core.checks import whole
    from shiftline.latent import calibrate, certify, latent_model
    from shiftline.latent.answers import answers
    from shiftline.latent.choice import EitherModel
    from shiftline.latent.likelihoods import spectral_whittle, switching_ar

    season = True if args.season is None else args.season
    settings = {
        "states": int(args.states) if args.states.isdecimal() else "auto",
        "seed": args.seed,
    }
    frames = latent_model(spectral_whittle(args.window, season=season), **settings)
    ticks = latent_model(switching_ar(args.lags, season=season), **settings)
    series = _series(recording, named=bool(args.columns))
    large = len(series) * len(series.columns) ** 2 > _LARGE
    nulls, controls = (_FEWEST_NULLS, 0) if large else (99, 20)
    nulls = nulls if args.nulls is None else whole("--nulls", args.nulls, _FEWEST_NULLS)
    controls = controls if args.controls is None else whole("--controls", args.controls, 0)

    named = {"spectral": frames, "ar": ticks}.get(args.model)
    result = (named or EitherModel(frames, ticks).choose(series)).run(series)
    frames, ticks = (model.with_options(**_CONTROL_BUDGET) for model in (frames, ticks))
    search = {"spectral": frames, "ar": ticks}.get(args.model, EitherModel(frames, ticks))
    certificate = certify(series, model=search, n_null=nulls, seed=args.seed, stop_after=10)
    report = (
        calibrate(search, series, n_controls=controls, seed=args.seed + 1) if controls else None
    )

    constant = [name for name in recording.columns if name not in series.columns]
    remarks = [f"left out as constant: {', '.join(constant)}"] if constant else []
    if repeats := len(series.ticks) - len(set(series.ticks.tolist())):
        remarks.append(f"fitted the first reading at each time, and passed over {repeats:,} more")
    return _Answer(result, certificate, report, answers(result, certificate, report), remarks)


def _states(recording: "Recording", answer: _Answer) -> "pd.DataFrame":
    import pandas as pd

    path = answer.result.tick_path()
    rows = {"row": recording.table.index, "time": recording.written_times().to_numpy()}
    return pd.DataFrame(rows | {"state": path if answer.found["episodes"] else 0})


def _series(recording: "Recording", named: bool) -> "TimeSeries":
    """The recording on its clock, less any constant column that the user did not ask for."""
    from shiftline.data.series import timeseries

    try:
        series = timeseries(recording)
    except InputError as error:
        raise InputError(f"{error} (--time none)") from None
    table = series.to_frame()
    moving = [name for name in series.columns if table[name].max() > table[name].min()]
    if named or len(moving) in (0, len(series.columns)):
        return series
    return series.select(moving)
