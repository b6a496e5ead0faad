"""Labelled files, as `evaluate` and `tune` read them."""

import argparse

import numpy as np

from shiftline.cli import source
from shiftline.core.errors import InputError
from shiftline.data.annotations import CHANGE_NAMES, STATE_NAMES
from shiftline.data.labeled import LabeledData
from shiftline.data.recording import Recording
from shiftline.data.table import Column, find_name, listing, matching

_YES, _NO = {"1", "1.0", "true", "yes", "y", "x"}, {"0", "0.0", "false", "no", "n", ""}
_FEW = 3  # So many changes may follow straight on others.


def read_labeled(path: str, args: argparse.Namespace) -> LabeledData:
    """A file's signals and changes. No column with a label's name is taken for a signal."""
    return labeled_from(source.read_one(path, args, label_columns(args)), path, args)


def label_columns(args: argparse.Namespace) -> list[str]:
    return [*CHANGE_NAMES, *STATE_NAMES, *filter(None, (args.changes, args.states))]


def labeled_from(recording: Recording, path: str, args: argparse.Namespace) -> LabeledData:
    labeled = _from_columns(recording, path, args)
    labeled.clock = recording.clock
    return labeled


def _from_columns(recording: Recording, path: str, args: argparse.Namespace) -> LabeledData:
    given = args.changes or args.states
    table, names = recording.table, list(recording.table.columns)

    def column(wanted: str | None, usual: tuple[str, ...]) -> "Column | None":
        if given:
            return table[find_name(wanted, names)] if wanted else None
        return next((table[found] for name in usual for found in matching(name, names)), None)

    changes, states = column(args.changes, CHANGE_NAMES), column(args.states, STATE_NAMES)
    if changes is None:
        if states is None:
            raise InputError(
                f"{path} has no labels among {listing(names)}; name a column that marks each "
                "change with --changes, or one that labels each row with --label"
            )
        return LabeledData.from_labels(recording.values, states, path, recording.columns)
    words = changes.astype("string").fillna("").str.strip().str.lower()
    if odd := set(words.unique()) - _YES - _NO:
        raise InputError(
            f"{path}: {changes.name!r} holds {min(odd)!r}; mark changes with 1 or true, or name "
            "the column with --label if it labels each row"
        )
    marked = words.isin(_YES).to_numpy(bool)
    if np.count_nonzero(marked[1:] & marked[:-1]) > max(marked.sum() / 2, _FEW):
        raise InputError(
            f"{path}: {changes.name!r} marks whole stretches of rows; mark only the first row of "
            "each change, or name the column with --label if it labels each row"
        )
    starts = [0, *(np.flatnonzero(marked[1:]) + 1).tolist()]
    labels = None if states is None else states.iloc[starts].tolist()
    return LabeledData(recording.values, starts[1:], path, recording.columns, labels)
