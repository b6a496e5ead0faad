"""`--report` and `--fail-on-change`, shared by the commands that have them."""

import argparse
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from shiftline.cli.groups import Batch, R
from shiftline.cli.source import check_output
from shiftline.core.errors import InputError

_NOT_SETTINGS = {"run", "typed", "file", "sources", "report", "plot", "output", "json"}


def add_report_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report", metavar="FILE.html", help="write a page with charts, which works offline"
    )


def add_status_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fail-on-change", action="store_true", help="exit with status 1 if anything changed"
    )


def check_report(args: argparse.Namespace) -> None:
    """Before long work, refuse a page that has nowhere to go or would replace another file."""
    if getattr(args, "report", None) is None:
        return
    if Path(args.report).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report is a web page; end {args.report!r} in .html")
    for name in _inputs(args):
        check_output(args.report, name)
    if Path(getattr(args, "output", None) or "").resolve() == Path(args.report).resolve():
        raise InputError("--report and --output name the same file; give each its own")


def report_one(args: argparse.Namespace, result: Any, data: Any = None) -> None:
    """Write the page for one result, if `--report` asks for it."""
    _write(args, result, data, {"reading": data.note} if hasattr(data, "note") else {})


def report_batch(
    args: argparse.Namespace,
    batch: Batch[R],
    result_of: Callable[[R], Any] = lambda result: result,
    settings_of: Callable[[R], Mapping[str, Any]] = lambda result: {},
) -> None:
    """Write the page for all series, if `--report` asks for it.

    `settings_of` gives what the analysis chose for itself, such as a window.
    """
    if args.report is None:
        return
    chosen: dict[str, set[Any]] = {}
    for outcome in batch.done:
        for name, value in settings_of(outcome.result).items():
            chosen.setdefault(name, set()).add(value)
    settings = {k: v.pop() if len(v) == 1 else "chosen for each group" for k, v in chosen.items()}
    results = {outcome.name: result_of(outcome.result) for outcome in batch.done}
    data = {outcome.name: outcome.recording for outcome in batch.done}
    failures = {outcome.name: outcome.result for outcome in batch.failed}
    settings = {"reading": batch.note, **settings}
    if batch.by:
        _write(args, results, data, settings, failures)
    else:
        _write(args, results[""], data[""], settings)


def _write(
    args: argparse.Namespace,
    result: Any,
    data: Any,
    settings: dict[str, Any],
    failures: dict[str, str] | None = None,
) -> None:
    if args.report is None:
        return
    from shiftline.report import write_report
    from shiftline.report.wording import joined

    options = {
        name.replace("_", " "): _shown(value)
        for name, value in vars(args).items()
        if name not in _NOT_SETTINGS and value is not None and value is not False
    }
    repeat = {
        "command": shlex.join(["shiftline", *map(_shown, args.typed)]),
        "seed": "none: the same input and settings always give this result",
    }
    title = joined(["standard input" if name == "-" else Path(name).name for name in _inputs(args)])
    settings = repeat | options | settings
    write_report(result, args.report, data, title=title, settings=settings, failures=failures)


def _inputs(args: argparse.Namespace) -> list[str]:
    return getattr(args, "sources", None) or [args.file]


def _shown(value: Any) -> str:
    from shiftline.report.wording import without_folders

    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    word = str(value)
    flag, equals, rest = word.partition("=") if word.startswith("--") else ("", "", word)
    return flag + equals + without_folders(rest)
