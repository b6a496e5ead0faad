"""Series and their labels, from each layout of file that `classify` reads."""

import argparse
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shiftline.cli.source import columns_from, hints_from, read
from shiftline.cli.terminal import note
from shiftline.core.errors import InputError
from shiftline.core.types import Bools, Floats
from shiftline.data.reading import read_table
from shiftline.data.recording import Recording
from shiftline.data.table import find_columns, find_name, listing, matching
from shiftline.laws.backend import backend_for
from shiftline.laws.batch import Batch, label_text, read_batch

_LABEL_NAMES = ("label", "class", "target", "regime", "state", "activity")
_UNLABELLED_CODES = 20
_ID_NAME = re.compile(r"(.*[ _])?(id|index)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Examples:
    """Attributes:
    labels: One per series, or per sample of a recording; "" where there is none.
    layout: How the file was read, for the model to keep.
    """

    batch: Batch
    names: list[Any]
    labels: NDArray[np.str_]
    layout: dict[str, Any]
    recording: Recording | None = None


def read_examples(args: argparse.Namespace, trained: dict[str, Any] | None = None) -> Examples:
    """The file to train on, or one to label with a model that was `trained` on that layout."""
    # A model saved from Python has no layout: one channel suits rows, and more need --by.
    rows = args.rows if trained is None else trained.get("rows", not args.by)
    return (_read_rows if rows else _read_samples)(args, trained)


def _find(table: pd.DataFrame, wanted: Sequence[str]) -> str | None:
    return next((found for name in wanted for found in matching(name, list(table.columns))), None)


def _column(table: pd.DataFrame, name: str) -> str:
    return find_name(name, list(table.columns))


def _texts(table: pd.DataFrame, column: str | None) -> NDArray[np.str_]:
    """A column as text, in which 1.0 is "1" and an empty cell is ""."""
    if column is None:
        return np.full(len(table), "")
    codes, cells = pd.factorize(table[column])
    return np.array([*map(label_text, cells.tolist()), ""])[codes]


def label_key(label: str) -> str:
    """What the spellings of a label share. Words ignore case, but single letters stay apart."""
    text = unicodedata.normalize("NFC", label)
    return text.casefold() if len(text) > 1 else text


def _labels(table: pd.DataFrame, column: str | None) -> NDArray[np.str_]:
    """Each label in its commonest spelling."""
    codes, cells = pd.factorize(_texts(table, column))
    usual: dict[str, str] = {}
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        usual.setdefault(label_key(cells[code]), cells[code])
    return np.array([usual[label_key(cell)] for cell in cells])[codes]


def _label_names(args: argparse.Namespace, trained: dict[str, Any] | None) -> Sequence[str]:
    if args.label:
        return [args.label]
    return [trained["label"]] if trained and "label" in trained else _LABEL_NAMES


def _such_as(table: pd.DataFrame) -> str:
    """The columns that have few enough values to be labels, for an error to suggest."""
    counts = table.nunique()
    likely = counts.index[counts.between(2, min(20, len(table) // 2))].tolist()
    return f" (perhaps {listing(likely)})" if likely else ""


def _read_rows(args: argparse.Namespace, trained: dict[str, Any] | None) -> Examples:
    table = read_table(args.file, hints_from(args))
    for skipped in table.attrs["notes"]:
        note(skipped)
    by = _column(table, args.by) if args.by else _find(table, [(trained or {}).get("by") or ""])
    label = _row_label(table, args, trained)
    table = table[table.drop(columns=[by] if by else []).notna().any(axis=1)]
    cells = table[_sample_columns(table, label, by, args, trained)]
    numbers = cells.apply(pd.to_numeric, errors="coerce")
    words = (numbers.isna() & cells.notna()).to_numpy()
    if words.any():
        row, column = np.argwhere(words)[0]
        raise InputError(
            f"row {table.index[row]} has {cells.iat[row, column]!r} in column "
            f"{cells.columns[column]}, where a sample should be; name a column of labels with "
            "--label, or of series' names with --by, or correct the cell"
        )
    values = numbers.to_numpy(float, na_value=np.nan)
    used = list(cells.columns)
    if not args.columns and _numbers_rows(values):
        note(f"left out column {cells.columns[0]}, which numbers the rows")
        values, used = values[:, 1:], used[1:]
    if (empty := np.isnan(values).all(axis=1)).any():
        raise InputError(f"row {table.index[empty.argmax()]} has no samples; remove it")
    usual = (trained or {}).get("width", 0)
    if values.shape[1] < min(usual / 4, 16):
        raise InputError(
            f"the model labels series of about {usual} samples, one per row, but these rows have "
            f"{values.shape[1]}; to label a recording, train on a recording"
        )
    batch = read_batch(values, backend_for("cpu"), args.file)
    # Shorter series end in empty cells.
    lengths = values.shape[1] - np.isnan(values)[:, ::-1].argmin(axis=1)
    names = _texts(table, by).tolist() if by else list(range(len(table)))
    layout: dict[str, Any] = {"rows": True, "label": label, "by": by, "cells": table.shape[1]}
    layout |= {"width": len(used), "samples": used, "unused": list(table.columns.drop(used))}
    return Examples(
        Batch(batch.values, batch.starts, lengths), names, _labels(table, label), layout
    )


def _is_headless(table: pd.DataFrame) -> bool:
    return list(table.columns) == [str(i + 1) for i in range(table.shape[1])]


def _as_trained(
    names: list[str], table: pd.DataFrame, trained: Sequence[str], left_out: Sequence[int] = ()
) -> list[int]:
    """Which of `names` the model reads, in its order. Other names than its own go by position."""
    found = [matching(name, names) for name in trained]
    fits = len(names) in (len(trained), len(trained) + len(left_out))
    if fits and all(len(own) == 1 for own in found) and not _is_headless(table):
        return [names.index(own[0]) for own in found]
    return list(range(len(names)))


def _sample_columns(
    table: pd.DataFrame,
    label: str | None,
    by: str | None,
    args: argparse.Namespace,
    trained: dict[str, Any] | None,
) -> list[str]:
    """Those asked for, or else as in training: in that order, less what it left out."""
    names = [name for name in table.columns if name not in (label, by)]
    if wanted := columns_from(args):
        names = [name for name in find_columns(wanted, list(table.columns)) if name in names]
        return [names[i] for i in _as_trained(names, table, (trained or {}).get("samples", ()))]
    # Without a header, columns keep their meaning only in a table of the same width.
    if trained is None or (_is_headless(table) and table.shape[1] != trained.get("cells")):
        trained = {}
    unused = {name.casefold() for name in trained.get("unused", ())}
    places = {name.casefold(): place for place, name in enumerate(trained.get("samples", ()))}
    others = [name for name in names if name.casefold() in unused or _ID_NAME.fullmatch(name)]
    if others:
        note(f"left out {listing(others)}: not samples")
    names = [name for name in names if name not in others]
    if all(name.casefold() in places for name in names):
        names.sort(key=lambda name: places[name.casefold()])
    return names


def _numbers_rows(values: Floats) -> bool:
    """Whether the first column counts up, or holds the only whole numbers and repeats none."""
    if len(values) < 3 or values.shape[1] < 2:
        return False
    first = values[:, 0]
    if (np.diff(first) == 1).all():
        return True
    distinct = (first % 1 == 0).all() and len(set(first)) == len(first)
    return bool(distinct and (values[:, 1:] % 1 > 0).any(axis=0).all())


def _row_label(
    table: pd.DataFrame, args: argparse.Namespace, trained: dict[str, Any] | None
) -> str | None:
    if args.label:
        return None if args.label.lower() == "none" else _column(table, args.label)
    label = _find(table, _label_names(args, trained))
    if not _is_headless(table):
        if label is None and trained is None:
            raise InputError(
                f"no column is called label or class; name the labels with --label{_such_as(table)}"
            )
        return label
    if trained is None:
        return "1"
    # Without a header, only the width tells whether the labels are still there.
    labelled = trained.get("cells", trained.get("width", -1) + 1)
    if table.shape[1] == labelled - 1:
        return None
    if table.shape[1] == labelled and str(trained.get("label", "1")).isdecimal():
        return label or "1"
    raise InputError(
        f"the rows have {table.shape[1]} cells and no header, so it is unclear whether one is a "
        "label; give its column, as in --label 1, or --label none"
    )


def _spell_labels(values: Floats, labels: NDArray[np.str_]) -> Bools:
    """Which signals have one value for each label, and so would give the answer away."""
    known = labels != ""
    by_label = pd.DataFrame(values[known]).groupby(labels[known])
    lowest = by_label.min()
    # A noiseless signal passes through many other values on its way between the labels.
    few = pd.DataFrame(values).nunique() <= len(lowest) + _UNLABELLED_CODES
    return np.asarray((lowest == by_label.max()).all() & (lowest.nunique() == len(lowest)) & few)


def _read_samples(args: argparse.Namespace, trained: dict[str, Any] | None) -> Examples:
    by, labels = args.by or (trained or {}).get("by"), _label_names(args, trained)
    columns = args.columns or ",".join((trained or {}).get("columns", ())) or None
    settings, ignored = vars(args) | {"columns": columns}, [*labels]
    if by:  # Each series has its own clock, so the rows stay as they stand.
        ignored += [by, *(args.time or "").split(",")]
        settings["time"] = "none"
    recording = read(args.file, argparse.Namespace(**settings), [n for n in ignored if n])
    table, values, signals = recording.table, recording.values, list(recording.columns)
    label = _column(table, args.label) if args.label else _find(table, labels)
    if label is None and trained is None:
        raise InputError(
            f"no column is called label or class; name the labels with --label{_such_as(table)}, "
            "and add --rows if each row is a whole series"
        )
    if label in signals:
        raise InputError(f"{label} cannot be both a signal and the labels; take it off --columns")
    texts, layout = _labels(table, label), {"rows": False, "label": label, "by": by}
    if trained and args.columns:
        order = _as_trained(signals, table, trained.get("columns", ()), trained.get("left_out", ()))
        values, signals = values[:, order], [signals[i] for i in order]
    guessed = trained is None and not columns
    if guessed and (copies := _spell_labels(values, texts)).any() and not copies.all():
        note(f"left out {listing(np.array(signals)[copies].tolist())}: the labels as numbers")
        values, signals = values[:, ~copies], np.array(signals)[~copies].tolist()
    if not by:
        batch = read_batch(values.T[None], backend_for("cpu"), args.file)
        return Examples(batch, [], texts, layout | {"columns": signals}, recording)

    codes, names = pd.factorize(_texts(table, _column(table, by)))
    if "" in names:
        raise InputError(f"some rows have nothing in column {by}; name a series in every row")
    groups = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    if not columns:
        steps = np.concatenate([np.diff(values[rows], axis=0) for rows in groups])
        clocks = (steps > 0).all(axis=0) & np.isclose(steps, steps[:1], 1e-3, 0).all(axis=0)
        if clocks.any() and not clocks.all():
            note(f"left out {', '.join(np.array(signals)[clocks])}: a clock within each series")
            values, signals = values[:, ~clocks], np.array(signals)[~clocks].tolist()
    found = [sorted(set(texts[rows]) - {""}) or [""] for rows in groups]
    for name, own in zip(names, found, strict=True):
        if len(own) > 1:
            raise InputError(f"series {name} is labelled both {own[0]} and {own[1]}; give it one")
    batch = read_batch([values[rows].T for rows in groups], backend_for("cpu"), args.file)
    return Examples(batch, names.tolist(), np.array(found)[:, 0], layout | {"columns": signals})
