"""What users hand in, as the arrays that the kernels read."""

import math
from typing import Any

import numpy as np

from shiftline.core.chunks import chunks
from shiftline.core.containers import as_floats, as_series, is_a
from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.online.driver import LARGEST

_FLOATS, _INTEGERS = (float, np.floating), (int, np.integer)
_SMALLEST = 1 / LARGEST
_FLOAT = np.dtype(float)


def as_rows(data: Any, may_be_empty: bool = False) -> Floats:
    """`(T,)` for one channel, else `(T, d)`: always contiguous and read-only, to compile once."""
    array = data if type(data) is np.ndarray and data.dtype is _FLOAT else as_floats(data)
    if array.ndim != 1 or not len(array):
        if array.ndim not in (1, 2) or not (array.size or (may_be_empty and not len(array))):
            as_series(array)  # It words the error.
        array = array[:, 0] if array.shape[1:] == (1,) else array
    rows = np.ascontiguousarray(array).view()
    rows.setflags(write=False)
    return rows


def check_magnitude(rows: Any) -> None:
    """Refuse a whole series whose squares would all overflow or vanish."""
    if not len(rows) or _SMALLEST < abs(rows.item(-1)) < LARGEST:
        return
    found = ""
    for part in chunks(rows):
        sizes = abs(as_floats(part))
        if ((sizes > _SMALLEST) & (sizes < LARGEST)).any():
            return
        if ((sizes > 0) & (sizes <= _SMALLEST)).any():
            found = f"small, within {_SMALLEST:g} of zero"
        elif not found and ((sizes >= LARGEST) & (sizes < math.inf)).any():
            found = f"large, beyond {LARGEST:g}"
    if found:
        raise InputError(f"the values are all too {found}; rescale them")


def channels_of(rows: Floats) -> int:
    return 1 if rows.ndim == 1 else rows.shape[1]


def as_sample(x: Any) -> Any:
    """One sample: a float, or a `(d,)` array of several channels."""
    if isinstance(x, _FLOATS):
        return float(x)
    if not isinstance(x, np.timedelta64) and isinstance(x, _INTEGERS):  # It counts as an integer.
        try:
            return float(x)
        except OverflowError:
            raise InputError("a sample is too large for a float; rescale the values") from None
    if is_a(x, "pandas.api.typing", "NAType"):
        return math.nan
    row = x if type(x) is np.ndarray and x.dtype is _FLOAT else as_floats(x, "a sample")
    if row.ndim > 1 or not row.size:
        raise InputError(
            f"a sample has shape {row.shape}; pass one number, or one for each channel"
        )
    return row.item() if row.size == 1 else row


def check_channels(found: int, expected: int) -> None:
    if found != expected:
        raise InputError(
            f"these samples have {found} channels, and the earlier ones had {expected}; "
            "keep the same channels, or call reset() first"
        )
