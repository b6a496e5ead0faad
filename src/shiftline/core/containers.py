"""NumPy, pandas, polars and torch go in, and the same kind comes out."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftline.core.errors import InputError
from shiftline.core.types import Floats


def is_a(data: object, library: str, *types: str) -> bool:
    """Whether `data` is one of a library's types, without importing that library."""
    module = sys.modules.get(library)
    return module is not None and isinstance(data, tuple(getattr(module, t) for t in types))


def is_tensor(data: object) -> bool:
    return is_a(data, "torch", "Tensor")


def is_frame(data: object) -> bool:
    return is_a(data, "pandas", "DataFrame") or is_a(data, "polars", "DataFrame")


def as_floats(data: Any, name: str = "the signal") -> Floats:
    """`data` as float64, with NaN where it is missing. May share the caller's memory."""
    if is_tensor(data):
        data = data.detach().cpu()
        data = data.numpy() if data.is_complex() else data.double().numpy()
    elif is_a(data, "pandas", "DataFrame"):
        columns = [as_floats(column, f"column {label!r}") for label, column in data.items()]
        return np.column_stack(columns) if columns else np.empty(data.shape)
    elif is_a(data, "polars", "DataFrame"):
        columns = [as_floats(column, f"column {column.name!r}") for column in data]
        return np.column_stack(columns) if columns else np.empty(data.shape)
    elif is_a(data, "pandas", "Series", "Index") and data.dtype.kind in "biuf":
        data = data.to_numpy(dtype=np.float64, na_value=np.nan)
    try:
        array = np.asanyarray(data)
        if array.dtype.kind in "biufO":
            return np.asarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan))
    except OverflowError:
        raise InputError(f"{name} holds a number too large for a float; rescale it") from None
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"{name} must hold real numbers in rows of equal length; "
        "leave out text, dates and complex values"
    )


def as_series(data: Any, name: str = "the signal") -> Floats:
    """`data` as a `(T, d)` array, time first. May share the caller's memory."""
    series: Floats = _time_first(as_floats(data, name), name)
    return series


def as_series_view(data: Any, keep_tensor: bool) -> Any:
    """`as_series` for a reader that converts a piece at a time: numbers keep their type."""
    if is_a(data, "pandas", "DataFrame", "Series") and data.size:
        kinds = set(data.dtypes) if data.ndim == 2 else {data.dtype}
        if len(kinds) == 1 and isinstance(kind := kinds.pop(), np.dtype) and kind.kind in "biuf":
            data = data.to_numpy()
    if keep_tensor and is_tensor(data) and not data.is_complex():
        return _time_first(data.detach(), "the signal")
    if type(data) in (np.ndarray, np.memmap) and data.dtype.kind in "biuf":
        return _time_first(np.asarray(data), "the signal")
    return as_series(data)


def _time_first(array: Any, name: str) -> Any:
    if array.ndim not in (1, 2) or 0 in array.shape:
        raise InputError(
            f"{name} has shape {tuple(array.shape)}; "
            "pass (samples,) or (samples, channels), not empty"
        )
    return array[:, None] if array.ndim == 1 else array


def clock_of(data: Any) -> Any:
    """The index of a pandas object, or of something that kept one as its `clock`; else None."""
    if type(data) is np.ndarray:
        return None
    return (
        data.index if is_a(data, "pandas", "Series", "DataFrame") else getattr(data, "clock", None)
    )


def per_row(values: NDArray[Any], source: Any, name: str) -> Any:
    """One value per row of `source`, in its kind of container and on its index."""
    if is_a(source, "pandas", "Series", "DataFrame"):
        return sys.modules["pandas"].Series(values, index=source.index, name=name)
    if is_a(source, "polars", "Series", "DataFrame"):
        return sys.modules["polars"].Series(name, values)
    if is_tensor(source):
        return sys.modules["torch"].as_tensor(values, device=source.device)
    return values
