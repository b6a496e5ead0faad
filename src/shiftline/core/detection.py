"""The result that every detector returns."""

from dataclasses import dataclass, field

from shiftline.core.types import Floats


@dataclass(frozen=True, eq=False)
class Detection:
    """Where a series changed.

    Attributes:
        change_points: The first sample of each new regime, ascending, never 0 or T.
            For an online detector, the alarm times.
        statistic: Evidence for any change at all; larger is more.
        scores: One score per sample, if the detector has one.
        p_values: One per change point, if the detector has them.
    """

    change_points: tuple[int, ...]
    statistic: float
    scores: Floats | None = field(default=None, repr=False)
    p_values: tuple[float, ...] | None = None
