"""`write_report`, which knows what story each kind of result has."""

from collections.abc import Mapping
from typing import Any

from shiftline import __version__
from shiftline.auto.inputs import as_signals
from shiftline.core.containers import is_a
from shiftline.core.detection import Detection
from shiftline.core.errors import InputError
from shiftline.core.files import FilePath, atomic_write
from shiftline.data.recording import Recording
from shiftline.report.page import Overview, render
from shiftline.report.parts import Story
from shiftline.report.source import Source


def write_report(
    result: Any,
    path: FilePath,
    data: Any = None,
    *,
    title: str = "Report",
    settings: Mapping[str, Any] | None = None,
    failures: Mapping[str, str] | None = None,
    overview: Overview | None = None,
) -> None:
    """Write a result as one HTML page, which needs no network and holds the data that it draws.

    Args:
        result: From `detect`, `recover`, `tune`, `compare` or any detector. Or a dict of such
            results by group. That of `recover` may stand in a tuple with those of `certify`
            and `calibrate`, and that of `compare` with its detectors.
        path: The file to write.
        data: What was analysed, or a dict of that by group. A plain `Detection` needs it. A
            `Recording` adds each change's row in its file.
        title: What the page is about, such as a file's name.
        settings: Further entries for the closing section on how to repeat the run.
        failures: Groups that have no result, each with the reason.
        overview: For the commands: the fleet whose first groups are in `result`.
    """
    if not isinstance(result, Mapping):
        stories = {"": _story(result, data)}
    elif result and isinstance(data, Mapping | None):
        stories = {str(name): _story(one, (data or {}).get(name)) for name, one in result.items()}
    else:
        raise InputError("pass at least one group's result, and data as a dict by the same names")
    settings = {"version": __version__, **(settings or {})}
    page = render(title, stories, failures or {}, settings, overview)
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))  # A file's name need not be valid Unicode.


def _story(result: Any, data: Any) -> Story:
    """Each engine is loaded only if the result is its own."""
    rows = data.cells.index if isinstance(data, Recording) else None
    if is_a(result, "shiftline.auto", "Findings"):
        from shiftline.report.findings import findings_story

        return findings_story(result, rows)
    parts = result if isinstance(result, tuple) and result else (result,)
    if is_a(parts[0], "shiftline.latent.result", "LatentResult"):
        from shiftline.report.regimes import regimes_story

        return regimes_story(rows, *parts)
    if is_a(result, "shiftline.subspace.tuning", "Tuning"):
        from shiftline.report.tuning import tuning_story

        whole = as_signals(result.values if data is None else data)
        clock = result.times if whole.clock is None else whole.clock[: len(result.values)]
        return tuning_story(result, Source(result.values, whole.columns, clock, rows))
    if is_a(parts[0], "pandas", "DataFrame") and {"detector", "f1"} <= set(parts[0].columns):
        from shiftline.report.detectors import detectors_story

        return detectors_story(data, *parts)
    if not isinstance(result, Detection):
        raise InputError(
            f"there is no report for a {type(result).__name__}; pass the result of detect, "
            "recover, tune, compare or a detector"
        )
    if data is None:
        raise InputError("a Detection does not hold its signals; pass them as data")
    from shiftline.report.peaks import detection_story

    signals = as_signals(data)
    length = len(signals.values)
    scored = length if result.scores is None else len(result.scores)
    if scored != length or max(result.change_points, default=0) >= length:
        raise InputError(
            f"this Detection is not of {length:,} samples; pass the data it was run on"
        )
    return detection_story(result, Source(signals.values, signals.columns, signals.clock, rows))
