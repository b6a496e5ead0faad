"""Split a series where its windows stop resembling each other."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftline.core.checks import positive, whole
from shiftline.core.containers import as_series
from shiftline.core.detection import Detection
from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.offline.shape_search import SHORTEST, ShapeSearch, Split

_ORDER = 8


def _is_formula(x: Floats) -> bool:
    """Whether one short recursion gives every sample, as for sines without noise.

    Such a column never changes, but its period slips against the sampling, and that alone decides
    which of its windows match best.
    """
    if len(x) < 3 * _ORDER:
        return False
    moves = np.diff(x / 2)
    moves /= np.abs(moves).max() or 1.0
    windows = np.lib.stride_tricks.sliding_window_view(moves[:500], _ORDER + 1)
    recursion = np.linalg.svd(windows, full_matrices=False)[2][-1]
    return bool(np.abs(np.correlate(moves, recursion)).max() < 1e-6)


@dataclass(frozen=True)
class ShapeSplitter:
    """Finds where the shapes in a series change, whatever their level and size.

    Windows of several lengths are linked to their three nearest neighbours. A change is a place
    that few links cross. No window length has to be chosen.

    Args:
        alpha: The accepted chance of a split in a series whose shapes never change.
        n_changes: Return this many splits, strongest first, whatever their evidence.
        min_size: The fewest samples in a segment, 16 or more.
    """

    alpha: float = 0.01
    n_changes: int | None = None
    min_size: int = SHORTEST

    def __post_init__(self) -> None:
        if positive("alpha", self.alpha) >= 1:
            raise InputError(f"alpha must be below 1, not {self.alpha!r}; or pass n_changes")
        if self.n_changes is not None:
            whole("n_changes", self.n_changes, 0)
        whole("min_size", self.min_size, 16)

    def detect(self, data: Any) -> Detection:
        """The splits of `data`, a `(T,)` or `(T, d)` series. Scores are the first split's z."""
        series = as_series(data)
        if not np.isfinite(series).all():
            raise InputError(
                "the signal has missing or infinite values; fill them, or use shiftline.detect"
            )
        n, live = len(series), [not _is_formula(x) for x in series.T]
        search = ShapeSearch(series[:, live], self.min_size, pedestal=0.0)
        if n < search.fewest:
            raise InputError(
                f"the signal has {n} samples, and comparing shapes with min_size {self.min_size} "
                f"needs {search.fewest}; time must run down the rows, and shiftline.detect takes "
                "shorter series"
            )
        found = (
            search.splits(math.log(self.alpha))
            if self.n_changes is None
            else self._strongest(search)
        )
        first = search.best(0, n)
        scores = search.scan(0, n).scores if first.z else np.zeros(1)
        return Detection(
            tuple(split.index for split in found),
            first.z,
            scores[np.arange(n) * len(scores) // n],
            tuple(math.exp(split.log_p) for split in found),
        ).on(data)

    def _strongest(self, search: ShapeSearch) -> list[Split]:
        found: list[Split] = []
        for _ in range(self.n_changes or 0):
            edges = [0, *(split.index for split in found), search.n]
            split = max(map(search.best, edges, edges[1:]), key=lambda split: split.z)
            if not split.z:
                raise InputError(
                    f"only {len(found)} splits have any evidence and room; lower n_changes or "
                    "min_size (a stretch under 100 samples is never split)"
                )
            found = sorted([*found, split])
        return found
