"""Tables with a row for each sample, such as scores: packed by a worker, and joined in chunks."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shiftline.core.errors import InputError
from shiftline.core.files import FilePath
from shiftline.data.recording import Recording
from shiftline.fleet.analysis import Entry, Outcome
from shiftline.fleet.pieces import ROWS_A_PIECE, runs_of
from shiftline.fleet.ranking import Ranking, named

Columns = dict[str, Any]
Tables = Callable[[Ranking, bool], Iterator[pd.DataFrame]]

_MOST_BYTES = 990_000_000  # SQLite takes no larger cell.
_NULLABLE = {"i": "Int64", "u": "Int64", "b": "boolean"}


def with_rows(outcome: Outcome, recording: Recording, columns: Mapping[str, Any]) -> Outcome:
    """`outcome`, holding `columns` beside each sample's row and time."""
    arrays, kind = {"row": recording.cells.index.to_numpy(np.int64)}, None
    if (clock := recording.clock) is not None:
        arrays["time"] = clock.to_numpy("M8[ns]" if clock.unit == "ns" else "M8[us]")
        kind = f"{arrays['time'].dtype} {_zone_of(clock) if clock.tz else ''}"
    elif recording.time_column is not None:
        written = recording.written_times()
        numeric = written.dtype.kind in "iuf" and isinstance(written.dtype, np.dtype)
        arrays["time"] = (
            written.to_numpy() if numeric else written.astype("str").fillna("").to_numpy(str)
        )
        kind = str(written.dtype) if numeric else "text"
    arrays |= columns
    if sum(array.nbytes for array in arrays.values()) > _MOST_BYTES:
        raise InputError(f"{len(recording.values):,} rows are too many in a fleet; pass it alone")
    file = io.BytesIO()
    layout = np.dtype([(name, array.dtype) for name, array in arrays.items()])
    np.save(file, np.rec.fromarrays(list(arrays.values()), layout), allow_pickle=False)
    outcome.rows, outcome.extra["time"] = file.getvalue(), kind
    return outcome


def sample_tables(
    ranking: Ranking,
    as_text: bool,
    finished: Callable[[Entry, Columns], Columns],
    timed: bool = False,
) -> Iterator[pd.DataFrame]:
    """All series' rows in chunks of one layout, in the order of the input.

    Args:
        ranking: A failed series of it has one row, with its error.
        as_text: Whether times are for CSV. Else they keep their type, if all have the same.
        finished: Makes a series' final columns from the packed ones. A cell stands for a column.
        timed: Whether there is a column of times even if no series has any.
    """
    journal, entries = ranking.fleet.journal, ranking.entries
    kinds = {entry: journal.outcome(entry).extra["time"] for entry in ranking.ranked}
    known = set(kinds.values()) - {None}
    as_text = as_text or len(set(kinds.values())) > 1 or not known

    def columns_of(entry: Entry) -> Columns:
        packed = np.load(io.BytesIO(journal.rows(entry)), allow_pickle=False)
        columns = {"row": packed["row"]}
        if known or timed:
            columns["time"] = _times(packed, kinds[entry], as_text)
        rest = {name: packed[name] for name in packed.dtype.names if name not in ("row", "time")}
        return finished(entry, columns | rest)

    layout = pd.DataFrame(columns_of(ranking.ranked[0])).iloc[:0]
    layout = layout.astype({n: _NULLABLE.get(t.kind, t) for n, t in layout.dtypes.items()})
    blank = layout.reindex([0])
    for run in runs_of([entry.samples or 1 for entry in entries], ROWS_A_PIECE):
        some: Sequence[Entry] = entries[run]
        parts = [blank if e.error else pd.DataFrame(columns_of(e), copy=False) for e in some]
        table, lengths = (
            pd.concat(parts, ignore_index=True).astype(layout.dtypes),
            list(map(len, parts)),
        )
        if ranking.by:
            table["error"] = pd.array([entry.error for entry in some], "str").repeat(lengths)
        yield named(table, ranking.by, some, lengths)


def write_samples(tables: Tables, ranking: Ranking, path: FilePath | None) -> None:
    from shiftline.data.writing import format_of, write_table

    write_table(tables(ranking, format_of(path) == "csv"), path)


def _zone_of(clock: pd.DatetimeIndex) -> str:
    """A name by which pandas finds the zone again: a place, or an offset such as UTC+02:00."""
    name = str(getattr(clock.tz, "key", None) or clock.tz)
    try:
        pd.Timestamp(0, tz=name)
    except (KeyError, ValueError):
        return "UTC"
    return name


def _times(packed: Any, kind: str | None, as_text: bool) -> Any:
    if kind is None:
        return pd.array([None] * len(packed), "str")
    times = pd.Index(packed["time"])
    if kind == "text":
        return times.where(times != "").array
    if isinstance(times, pd.DatetimeIndex) and (zone := kind.partition(" ")[2]):
        times = times.tz_localize("UTC").tz_convert(zone)
    return (times.astype("str") if as_text else times).array
