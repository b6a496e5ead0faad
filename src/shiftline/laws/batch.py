"""Sets of series of any lengths, time last, and their labels."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftline.core.containers import is_a, is_tensor
from shiftline.core.errors import InputError
from shiftline.core.types import Ints
from shiftline.laws.backend import Array, Backend, to_host


@dataclass(frozen=True, eq=False)
class Batch:
    """Series laid end to end in `values`, which is `(channels, samples)`."""

    values: Array
    starts: Ints
    lengths: Ints

    @property
    def channels(self) -> int:
        return len(self.values)

    def __len__(self) -> int:
        return len(self.starts)

    def series(self, index: int) -> Array:
        return self.values[:, self.starts[index] : self.starts[index] + self.lengths[index]]

    def take(self, rows: Any) -> "Batch":
        return Batch(self.values, self.starts[rows], self.lengths[rows])

    def present(self) -> Ints:
        """How many samples of each series have a value in some channel. On the host only."""
        running = np.concatenate([[0], np.cumsum(~np.isnan(self.values).all(axis=0))])
        counts: Ints = running[self.starts + self.lengths] - running[self.starts]
        return counts

    def on(self, backend: Backend) -> "Batch":
        return Batch(backend.put(self.values), self.starts, self.lengths)

    def require_channels(self, channels: int) -> None:
        if self.channels != channels:
            raise InputError(
                f"the model was trained on {channels} channel(s), but these series have "
                f"{self.channels}; pass one series as (channels, time) and a set as "
                "(series, channels, time)"
            )


def is_listed(data: Any) -> bool:
    """Whether `data` is a sequence of separate series, which may differ in length."""
    objects = getattr(getattr(data, "dtype", None), "kind", "") == "O" and data.ndim == 1
    return objects or isinstance(data, list | tuple)


def read_batch(data: Any, backend: Backend, name: str, lengths: Any = None) -> Batch:
    """A copy of `(N, T)`, `(N, m, T)` or a list of series, each cut to its `lengths` entry."""
    xp = backend.xp
    layout = "pass (series, time), (series, channels, time) or a list of series, not empty"
    if is_listed(data):
        series = [backend.floats(x, f"series {i} of {name}") for i, x in enumerate(data)]
        if not series or any(x.ndim not in (1, 2) or 0 in x.shape for x in series):
            raise InputError(f"{name} is not a set of series; {layout}")
        series = [xp.atleast_2d(x) for x in series]
        if len({len(x) for x in series}) > 1:
            raise InputError(
                f"the series of {name} differ in their channels; pass each as (channels, time)"
            )
        stored = np.array([x.shape[1] for x in series])
        values = xp.concatenate(series, axis=1)
    else:
        block = backend.floats(data, name)
        if block.ndim not in (2, 3) or 0 in block.shape:
            raise InputError(f"{name} has shape {tuple(block.shape)}; {layout}")
        block = block[None] if block.ndim == 2 else xp.swapaxes(block, 0, 1)
        stored = np.full(block.shape[1], block.shape[2])
        values = xp.empty((len(block), int(stored.sum())), dtype=xp.float64, device=backend.device)
        values.reshape(block.shape)[...] = block
    batch = Batch(values, np.cumsum(stored) - stored, _cut(stored, lengths))
    if xp.isinf(values).any():
        for index in range(len(batch)):
            if xp.isinf(batch.series(index)).any():
                raise InputError(f"series {index} of {name} holds inf; mark gaps with NaN")
    return batch


def _cut(stored: Ints, lengths: Any) -> Ints:
    if lengths is None:
        return stored
    given = np.asarray(to_host(lengths))
    if (
        given.shape != stored.shape
        or given.dtype.kind not in "iuf"
        or not np.all((given == np.floor(given)) & (given >= 0) & (given <= stored))
    ):
        raise InputError(
            f"the lengths must be {len(stored)} whole numbers, one per series, "
            "each between 0 and that series' stored length"
        )
    return given.astype(np.int64)


def read_labels(labels: Any, count: int, name: str) -> NDArray[Any]:
    """One number or string per series, in an array that can be saved without a pickle."""
    plain = to_host(labels)
    array = np.asarray(plain)
    if array.shape != (count,):
        raise InputError(
            f"{name} has shape {array.shape}; pass one label for each of {count} series"
        )
    if array.dtype.kind in "OUT":
        items = np.asarray(plain, dtype=object).tolist()
        if len({isinstance(item, str) for item in items}) > 1:
            raise InputError(f"{name} mixes text with numbers or gaps; label every series alike")
        array = np.array(items)
    if array.dtype.kind not in "biufU" or (array.dtype.kind == "f" and np.isnan(array).any()):
        raise InputError(f"{name} must hold a number or a string for every series")
    return array.copy()


def label_text(label: Any) -> str:
    """A label as it is written down, with 1.0 as "1"."""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def first_series(data: Any) -> Any:
    """What stands for the kind of container that `data` is."""
    return data[0] if isinstance(data, list | tuple) and data and is_tensor(data[0]) else data


def like(result: Array, source: Any, names: list[str] | None = None) -> Any:
    """`result` in `source`'s kind of container; `names` label its last axis in a table."""
    if is_tensor(source):
        torch = sys.modules["torch"]
        single = source.is_floating_point() and source.dtype != torch.float64
        on_card = is_tensor(result) and result.is_cuda
        return torch.as_tensor(
            result,
            dtype=torch.float32 if single else torch.float64,
            device=result.device if on_card and not source.is_cuda else source.device,
        )
    result = to_host(result)
    if names is not None and is_a(source, "pandas", "Series", "DataFrame"):
        pandas = sys.modules["pandas"]
        if result.ndim == 1:
            return pandas.Series(result, index=names)
        return pandas.DataFrame(result, index=source.index, columns=names)
    if names is not None and is_a(source, "polars", "Series", "DataFrame"):
        polars = sys.modules["polars"]
        if result.ndim == 1:
            return polars.Series(source.name if hasattr(source, "name") else "", result)
        return polars.DataFrame(result, schema=names, orient="row")
    return result
