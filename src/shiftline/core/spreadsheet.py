"""CSV output in which users' text stays text when a spreadsheet opens it."""

import re
import sys

import pandas as pd

from shiftline.core.files import FilePath, atomic_write

_FORMULA = re.compile(r"[\t\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def csv_text(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would run it as a formula."""
    text = re.sub(r"\r\n?", "\n", text)  # Python 3.11 leaves a lone \r unquoted, which ends a row.
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def write_csv(frame: pd.DataFrame, path: FilePath | None) -> None:
    """Write `frame` without its index: atomically, or to standard output for None or "-"."""
    safe = frame.set_axis([csv_text(str(name)) for name in frame.columns], axis="columns")
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind in "OU":
            cells = safe.iloc[:, position].map(lambda cell: csv_text(str(cell)), na_action="ignore")
            safe.isetitem(position, cells.to_numpy())
    if path is None or path == "-":
        safe.to_csv(sys.stdout, index=False, lineterminator="\n")
        return
    with atomic_write(path) as file:
        safe.to_csv(file, index=False, lineterminator="\n")
