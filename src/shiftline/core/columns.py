"""What every engine asks of its columns: no infinities, a centre and a scale, and gaps bridged."""

from collections.abc import Sequence

import numpy as np

from shiftline.core.errors import InputError
from shiftline.core.types import Floats


def refuse_infinity(series: Floats, names: Sequence[object] = (), first_row: int = 0) -> None:
    """Raise if a `(T, d)` series, or the piece of one from `first_row`, holds an infinity."""
    infinite = np.isinf(series)
    if infinite.any():
        row, column = np.unravel_index(infinite.argmax(), infinite.shape)
        name = names[int(column)] if len(names) else int(column)
        where = f"column {name!r}" if len(names) or series.shape[1] > 1 else "the signal"
        raise InputError(
            f"{where} is infinite at index {first_row + row}; replace it with NaN to skip it"
        )


def centre_and_scale(series: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and deviation, without overflow, and exactly 0 for a constant."""
    low = np.nanmin(series, axis=0)
    span = np.nanmax(series, axis=0) - low
    unit = (series - low) / np.where(span > 0, span, 1)
    return low + span * np.nanmean(unit, axis=0), span * np.nanstd(unit, axis=0)


def bridged(columns: Sequence[Floats]) -> Floats:
    """The columns side by side, with straight lines across their gaps."""
    time = np.arange(len(columns[0]))
    known = [~np.isnan(column) for column in columns]
    return np.column_stack(
        [np.interp(time, time[k], column[k]) for column, k in zip(columns, known, strict=True)]
    )
