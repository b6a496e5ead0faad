"""Which files a folder or a pattern stands for, and which of them shiftline wrote itself."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from shiftline.core.errors import InputError
from shiftline.core.files import check_output
from shiftline.fleet.journal import SUFFIX

PARQUET = (".parquet", ".parq", ".pq")
_TEXT = (".csv", ".tsv", ".txt", ".dat", ".json", ".jsonl", ".ndjson", ".gz")
_TABLES = (*PARQUET, *_TEXT, ".npy", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DIGITS = re.compile(r"\d+")
# Each table that a fleet writes has all the columns of one of these.
_RESULTS = (
    {"rank", "flagged", "q_value", "error"},
    {"score", "aligned_score"},
    {"detector", "threshold", "f1"},
)
_LONGEST_HEADER = 2**16


def is_pattern(word: str) -> bool:
    return any(sign in word for sign in "*?[") and not Path(word).exists()


def matches(pattern: str) -> list[str]:
    found = glob.glob(pattern, recursive=True)  # noqa: PTH207
    if "**" in pattern:  # It reaches every file already.
        return [path for path in found if not Path(path).is_dir()]
    return found


def in_order(paths: Iterable[str]) -> list[str]:
    """By name, with 9 before 10."""
    return sorted(paths, key=lambda path: (_DIGITS.sub(lambda n: n[0].zfill(20), path), path))


def listed(folder: str) -> Iterator[tuple[str, bool]]:
    """What a folder and its partitions hold, less what is hidden, and whether each is a table."""
    for path in Path(folder).iterdir():
        if path.name.startswith(".") or (path.name.startswith("_") and not path.suffix):
            continue
        if not path.is_dir():
            suffix = path.suffix.lower()
            yield str(path), suffix in _TABLES or (not suffix and is_parquet(str(path)))
        elif "=" in path.name:
            yield from listed(str(path))
        else:
            yield str(path), False


def root_of(folder: str) -> str:
    """The dataset of which `folder` is a partition, as `data/site=a` is of `data`, else itself."""
    root = Path(folder)
    while "=" in root.name:
        root = root.parent
    return str(root)


def is_parquet(path: str) -> bool:
    if not (Path(path).is_file() and os.access(path, os.R_OK)):
        return False
    with Path(path).open("rb") as file:
        return file.read(4) == b"PAR1"


def is_journal(path: str) -> bool:
    """SQLite's own files beside a journal count too."""
    return Path(path).suffix.partition("-")[0] == SUFFIX


def is_earlier_result(path: str) -> bool:
    return Path(path + SUFFIX).exists() and is_result(path)


def is_result(path: str) -> bool:
    """Whether a file has the columns of a table that shiftline writes."""
    if is_parquet(path):
        from shiftline.fleet.datasets import columns_of

        try:
            columns = columns_of([path])
        except InputError:
            return False
    else:
        with Path(path).open(errors="replace", encoding="utf-8") as file:
            columns = file.readline(_LONGEST_HEADER).rstrip().split(",")
    return any(marks <= set(columns) for marks in _RESULTS)


def check_table(output: str) -> str:
    """Before long work, refuse a table that has nowhere to go."""
    if Path(output).suffix.lower() == ".npy":
        raise InputError("an .npy file holds the scores of one series; write .csv or .parquet")
    check_output(output)
    return output
