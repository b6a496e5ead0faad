"""What users hand in, as the arrays that the kernels read."""

import math
from typing import Any

import numpy as np

from shiftline.core.containers import as_floats, as_series, is_a
from shiftline.core.errors import InputError
from shiftline.core.types import Floats

_SCALARS = (float, int, np.floating, np.integer)


def as_rows(data: Any, may_be_empty: bool = False) -> Floats:
    """`(T,)` for one channel, else `(T, d)`: always contiguous and read-only, to compile once."""
    array = data if type(data) is np.ndarray and data.dtype == np.float64 else as_floats(data)
    if array.ndim not in (1, 2) or not (array.size or (may_be_empty and not len(array))):
        as_series(array)  # It words the error.
    one_channel = array.ndim == 2 and array.shape[1] == 1
    rows = np.ascontiguousarray(array[:, 0] if one_channel else array).view()
    rows.flags.writeable = False
    return rows


def channels_of(rows: Floats) -> int:
    return 1 if rows.ndim == 1 else rows.shape[1]


def as_sample(x: Any) -> Any:
    """One sample: a float, or a `(d,)` array of several channels."""
    if isinstance(x, _SCALARS):
        return float(x)
    if is_a(x, "pandas.api.typing", "NAType"):
        return math.nan
    row = as_floats(x, "a sample")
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
