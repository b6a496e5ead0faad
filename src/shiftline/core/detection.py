"""The result that every detector returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from shiftline.core.chunks import picked
from shiftline.core.containers import clock_of
from shiftline.core.errors import InputError
from shiftline.core.results import Result
from shiftline.core.types import Floats

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Detection(Result):
    """Where a series changed.

    Attributes:
        change_points: The first sample of each new regime, ascending, never 0 or T.
            For an online detector, the alarm times.
        statistic: Evidence for any change at all; larger is more.
        scores: One score per sample, if the detector has one.
        p_values: One per change point, if the detector has them.
        clock: The data's pandas index, or None.
    """

    change_points: tuple[int, ...]
    statistic: float
    scores: Floats | None = field(default=None, repr=False)
    p_values: tuple[float, ...] | None = None
    clock: Any = field(default=None, repr=False, kw_only=True)

    def on(self, data: Any) -> Self:
        """For a detector to call on its new result, so that it keeps the index of `data`."""
        vars(self)["clock"] = clock_of(data)
        return self

    @property
    def times(self) -> Any:
        """The change points on the data's index, or as they are if it had none."""
        return self.change_points if self.clock is None else self.clock[list(self.change_points)]

    def to_frame(self) -> "pd.DataFrame":
        """One row for each change."""
        import pandas as pd

        points = list(self.change_points)
        columns = {
            "index": points,
            "time": None if self.clock is None else self.times.to_flat_index(),
            "score": None if self.scores is None else picked(np.asarray(self.scores), points),
            "p_value": self.p_values,
        }
        return pd.DataFrame({name: cells for name, cells in columns.items() if cells is not None})


def checked_detection(found: Any) -> Any:
    """What a user's own `detect` returned, if it has the two members that a `Detection` must."""
    if not (hasattr(found, "change_points") and hasattr(found, "statistic")):
        raise InputError(
            f"detect returned a {type(found).__name__}; "
            "return shiftline.Detection(change_points, statistic)"
        )
    return found
