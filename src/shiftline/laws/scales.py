"""The `(R, L, K)` triplets at which laws are found."""

from typing import Any, NamedTuple

import numpy as np

from shiftline.core.checks import whole
from shiftline.core.errors import InputError
from shiftline.core.types import Ints

LARGEST_DIMENSION = 1000


class Scale(NamedTuple):
    window: int
    dimension: int
    hop: int

    @property
    def stride(self) -> int:
        return (self.window - 1) // (2 * self.dimension - 2)

    @property
    def shortest_series(self) -> int:
        """The fewest samples that give one window to transform."""
        return self.stride * self.dimension + self.hop - 1

    def training_windows(self, lengths: Ints) -> Ints:
        return np.maximum((lengths - self.window) // self.hop + 1, 0)

    def scored_windows(self, lengths: Ints) -> Ints:
        return (lengths - self.stride * self.dimension + 1) // self.hop


def parse_scales(windows: Any, dimensions: Any, hops: Any) -> tuple[Scale, ...]:
    """One scale per entry of the lists among `R`, `L` and `K`; a lone value serves them all."""
    columns = [_listed(setting) for setting in (windows, dimensions, hops)]
    count = max(map(len, columns))
    if any(len(column) not in (1, count) or not column for column in columns):
        sizes = ", ".join(str(len(column)) for column in columns)
        raise InputError(f"R, L and K have {sizes} entries; give lists of one length, or numbers")
    columns = [column * (count // len(column)) for column in columns]
    return tuple(_scale(*triplet) for triplet in zip(*columns, strict=True))


def _listed(setting: Any) -> list[Any]:
    plain = setting.tolist() if hasattr(setting, "tolist") else setting
    return list(plain) if isinstance(plain, list | tuple | range) else [plain]


def _scale(window: Any, dimension: Any, hop: Any) -> Scale:
    dimension = whole("L", dimension, 2)
    if dimension > LARGEST_DIMENSION:
        raise InputError(f"L={dimension} is above {LARGEST_DIMENSION}; raise R for longer windows")
    step = 2 * dimension - 2
    window = step + 1 if window is None else whole("R", window)
    if window == 1 or (window - 1) % step:
        below = window - (window - 1) % step
        nearest = f"are {below} and {below + step}" if below > 1 else f"is {step + 1}"
        raise InputError(
            f"R={window} does not fit L={dimension}, since R-1 must be a multiple of {step}; "
            f"the nearest valid R {nearest}"
        )
    return Scale(window, dimension, whole("K", hop))
