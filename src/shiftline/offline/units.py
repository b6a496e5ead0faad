"""A series in the units that a cost works in, whatever the size of its numbers."""

import math

import numpy as np

from shiftline.core.checks import positive
from shiftline.core.containers import as_floats
from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.offline.noise import TOO_FAR_APART, noise_level, observed, variance_floor

_FARTHEST = 1e140  # In a cost's units. Sums of squares stay finite.
USUAL = 1e100  # Numbers within this factor of 1 can be squared and summed as they are.


class Columns:
    """A series' columns, each contiguous. Those of extreme size are divided by a power of two.

    Attributes:
        series: `(T, d)`, so divided.
        has_gaps: Whether any value is missing.
        present: Each column without its gaps.
        factors: What each was divided by.
        spans: The distance between each one's extremes.
    """

    def __init__(self, series: Floats) -> None:
        self.series = np.asfortranarray(series)
        lows, highs = self.series.min(0), self.series.max(0)
        self.has_gaps = math.isnan(lows.max())
        if self.has_gaps:
            lows, highs = np.fmin.reduce(self.series), np.fmax.reduce(self.series)
        self.factors = [_taming_factor(size) for size in np.maximum(highs, -lows).tolist()]
        if set(self.factors) != {1}:
            self.series, lows, highs = (x / self.factors for x in (self.series, lows, highs))
        self.spans = highs - lows
        self.present = [observed(x) if self.has_gaps else x for x in self.series.T]

    def setting(self, name: str, given: object) -> Floats:
        """A user's length for each column, which is in the data's units, in those of `series`."""
        with np.errstate(over="ignore"):
            lengths = per_column(name, given, len(self.factors)) / self.factors
        if not (lengths > self.spans / _FARTHEST).all():
            raise InputError(
                f"the data spans over {_FARTHEST:g} times the {name}; raise {name} or leave it "
                "unset, and set values that stand for missing readings to NaN"
            )
        return lengths

    def centred(self, units: Floats, farthest: float = _FARTHEST) -> Floats:
        """`(T, d)`, row by row in memory: in `units`, from a middling value of each column."""
        if (self.spans / farthest > units).any():
            raise InputError(TOO_FAR_APART)
        # Not from the mean, since one wild value would drag it far from all the rest.
        few = [np.sort(x[:: len(x) // 64 + 1]) for x in self.present]
        values = self.series - [x[len(x) // 2] for x in few]
        values /= units
        return np.ascontiguousarray(values)

    def in_floors(self) -> Floats:
        """`centred`, in units of the least spread that a segment is taken to have."""
        return self.centred(np.array([variance_floor(x) for x in self.present]))

    def in_scale(self, scale: object, noise: Floats | None = None) -> tuple[Floats, float]:
        """`centred` in units of `scale`, and the noisiest column's variance in those units."""
        if noise is None:
            noise = np.array([noise_level(x) for x in self.present])
        if scale is None:
            return self.centred(noise), 1.0
        units, moving = self.setting("scale", scale), self.spans > 0
        ratio = float(np.max(noise[moving] / units[moving])) if moving.any() else 1.0
        if not 1 / USUAL < ratio < USUAL:
            raise InputError(
                f"scale is over {USUAL:g} times {'below' if ratio > 1 else 'above'} the noise "
                "level, too far to square the errors; bring it closer or leave it unset"
            )
        return self.centred(units), ratio**2


def per_column(name: str, given: object, columns: int) -> Floats:
    """A setting that is one positive number, or one for each column, as one for each."""
    values = as_floats(given, name)
    if values.shape not in ((), (columns,)):
        raise InputError(f"{name} must be one number, or one for each of the {columns} columns")
    for value in values.flat:
        positive(name, float(value))
    return np.broadcast_to(values, columns)


def _taming_factor(size: float) -> float:
    if size > USUAL:  # No further than needed, since the column may hold ordinary values too.
        return 2.0 ** math.frexp(size / USUAL)[1]
    return 2.0 ** math.frexp(size)[1] if size < 1 / USUAL else 1.0
