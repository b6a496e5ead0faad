"""`--report` and `--fail-on-change`, shared by the commands that have them."""

import argparse
import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftline.cli.showing import MOST_TOLD
from shiftline.core.errors import InputError
from shiftline.core.files import check_output

if TYPE_CHECKING:
    from shiftline.fleet.ranking import Ranking

_FILES = {"file", "more", "sources", "report", "plot", "output", "ranking"}
_NOT_SETTINGS = {"run", "typed", "json", "scheduler", *_FILES}
_MOST_LISTED = 1000
_MOST_WORDS = 100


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
    for name in ("output", "ranking"):
        if Path(getattr(args, name, None) or "").resolve() == Path(args.report).resolve():
            raise InputError(f"--report and --{name} name the same file; give each its own")


def report_one(args: argparse.Namespace, result: Any, data: Any = None) -> None:
    """Write the page for one result, if `--report` asks for it."""
    _write(args, result, data, {"reading": data.note} if hasattr(data, "note") else {})


def report_fleet(
    args: argparse.Namespace,
    ranking: "Ranking",
    sentence: Callable[[dict[str, Any]], str],
    chosen: Sequence[str] = (),
) -> None:
    """Write the page for all series, if `--report` asks for it.

    Args:
        args: The command's arguments.
        ranking: Its top is told in full.
        sentence: Sums up the JSON of a series that is only listed.
        chosen: The entries of that JSON which are settings, such as a window.
    """
    if args.report is None:
        return
    from shiftline.report.page import Overview

    listed = ranking.ranked[:_MOST_LISTED]
    told, found = listed[:MOST_TOLD], list(map(ranking.found, listed))
    settings = {"reading": "; ".join(ranking.fleet.sources.notes) or "each series on its own"}
    for name in (name for name in chosen if name in found[0]):
        values = {one[name] for one in found}
        settings[name] = values.pop() if len(values) == 1 else "chosen for each group"
    data, results = zip(*ranking.live(told), strict=True)
    if not ranking.by:
        return _write(args, results[0], data[0], settings)
    hidden = _shared_folder(_inputs(args))
    names = [entry.name.replace(hidden, "") for entry in listed]
    overview = Overview(
        len(ranking.flagged),
        len(ranking.ranked),
        f"Groups are flagged {ranking.rule}.",
        dict(zip(names[len(told) :], map(sentence, found[len(told) :]), strict=True)),
        {n: e.q_value for n, e in zip(names, listed, strict=True) if e.q_value is not None},
    )
    failures = {
        e.name.replace(hidden, ""): str(e.error).replace(hidden, "") for e in ranking.failed
    }
    stories, signals = (dict(zip(names, parts, strict=False)) for parts in (results, data))
    _write(args, stories, signals, settings, failures=failures, overview=overview)


def _shared_folder(inputs: list[str]) -> str:
    """A page is sent on, so it leaves out the sender's folders that all files lie in."""
    from shiftline.fleet.paths import is_pattern

    folders = (
        next(above for above in Path(name).absolute().parents if not is_pattern(str(above)))
        for name in inputs
    )
    folder = os.path.commonpath(list(folders))
    return f"{folder}{os.sep}" if Path(folder).name else ""


def _write(
    args: argparse.Namespace, result: Any, data: Any, settings: dict[str, Any], **groups: Any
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
    words, half = ["shiftline", *args.typed], _MOST_WORDS // 2
    if len(words) > _MOST_WORDS:
        words[half:-half] = ["..."]
    repeat = {
        "command": shlex.join(map(_shown, words)),
        "seed": "none: the same input and settings always give this result",
    }
    title = joined(["standard input" if name == "-" else Path(name).name for name in _inputs(args)])
    settings = repeat | options | settings
    write_report(result, args.report, data, title=title, settings=settings, **groups)


def _inputs(args: argparse.Namespace) -> list[str]:
    return getattr(args, "sources", None) or [args.file, *getattr(args, "more", ())]


def _shown(value: Any) -> str:
    from shiftline.report.wording import without_folders

    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    word = str(value)
    flag, equals, rest = word.partition("=") if word.startswith("--") else ("", "", word)
    return flag + equals + without_folders(rest)
