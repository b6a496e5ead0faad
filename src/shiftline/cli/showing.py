"""What the commands make of a fleet's `Ranking`: text or JSON, pictures, and the exit status."""

import argparse
import json
import sys
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftline.cli.terminal import print_table
from shiftline.core.errors import InputError
from shiftline.core.wording import printable

if TYPE_CHECKING:
    from shiftline.fleet.analysis import Entry
    from shiftline.fleet.ranking import Ranking

MOST_TOLD = 20  # A larger fleet prints only the top of its ranking.
MOST_PICTURES = 100


def show(
    args: argparse.Namespace, ranking: "Ranking", tell: Callable[["Entry"], None], columns: str
) -> None:
    """Print JSON, or each series through `tell` and the ranking with these further `columns`."""
    if "-" in ranking.fleet.sources.outputs:
        return
    if args.json:
        return _print_json(ranking)
    if not ranking.by:
        return tell(ranking.entries[0])
    if ranking.fleet.sources.count <= MOST_TOLD >= len(ranking.entries):
        for entry in (entry for entry in ranking.entries if not entry.error):
            print(f"== {printable(entry.name)} ==")
            tell(entry)
            print()
    print(ranking.headline)
    table = ranking.table(MOST_TOLD)
    evidence = ["statistic"] if table["p_value"].isna().all() else ["p_value", "q_value"]
    table["flagged"] = table["flagged"].map({True: "yes", False: "no"})
    names = ["rank", *table.columns[: len(ranking.by)], "flagged", *evidence, *columns.split()]
    table = table[[name for name in names if name in table]].dropna(axis="columns", how="all")
    cells = table.astype(object).where(table.notna(), "-").to_numpy()
    print_table(
        list(table.columns), ([f"{c:.3g}" if isinstance(c, float) else c for c in r] for r in cells)
    )
    if (rest := len(ranking.ranked) - len(table)) > 0:
        option = "--ranking" if hasattr(args, "ranking") else "--output"
        print(f"and {rest:,} more; {getattr(args, option[2:]) or option} has them all")


def _print_json(ranking: "Ranking") -> None:
    """The one series' object, or every series' in a list, of which one is in memory at a time."""
    if not ranking.by:
        return print(json.dumps(ranking.found(ranking.entries[0]), indent=2))
    about = {
        "by": ranking.by,
        "corrected": ranking.corrected,
        "failed": [{"group": entry.group, "error": entry.error} for entry in ranking.failed],
        "note": "; ".join(ranking.fleet.sources.notes),
    }
    before = json.dumps(about, indent=2).removesuffix("\n}") + ',\n  "groups": [\n'
    for entry in (entry for entry in ranking.entries if not entry.error):
        verdict = {"rank": entry.rank, "flagged": entry.flagged, "q_value": entry.q_value}
        part = json.dumps({"group": entry.group, **verdict, **ranking.found(entry)}, indent=2)
        sys.stdout.write(before + textwrap.indent(part, "    "))
        before = ",\n"
    print("\n  ]\n}")


def pictures(ranking: "Ranking", path: str | None) -> Iterator[tuple["Entry", Any, Any, str]]:
    """Each series with its data, its result, and `path` with its name before the suffix."""
    if path is None:
        return
    entries, whole, taken = [e for e in ranking.entries if not e.error], Path(path), set()
    check_pictures(len(entries))
    files = ranking.fleet.sources.file_column
    for entry, (data, live) in zip(entries, ranking.live(entries), strict=True):
        cells = "-".join(Path(v).stem if k == files else v for k, v in entry.group.items())
        stem = tag = "".join(c if c.isalnum() or c in "-." else "_" for c in cells)[:50]
        copy = 1
        while tag.casefold() in taken:  # Some file systems ignore letter case.
            tag = f"{stem}-{(copy := copy + 1)}"
        taken.add(tag.casefold())
        yield entry, data, live, str(whole.with_stem(f"{whole.stem}-{tag}")) if ranking.by else path


def check_pictures(count: int) -> None:
    if count > MOST_PICTURES:
        raise InputError(
            f"--plot draws a file for each group, up to {MOST_PICTURES}, and there are "
            f"{count:,}; use --report instead"
        )


def status(
    args: argparse.Namespace, ranking: "Ranking", changed: Callable[["Entry"], bool] = bool
) -> int:
    """2 if a series failed, else 1 if a flagged one `changed` under `--fail-on-change`, else 0."""
    if ranking.failed:
        return 2
    return int(getattr(args, "fail_on_change", False) and any(map(changed, ranking.flagged)))
