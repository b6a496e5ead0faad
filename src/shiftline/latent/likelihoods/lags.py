"""What the designs that predict each tick from its lags share."""

import numpy as np

from shiftline.core.errors import InputError
from shiftline.core.types import Floats


def check_usable(usable: Floats, fewest: int, order: int) -> None:
    if (count := int(usable.sum(axis=1).min())) < fewest:
        raise InputError(
            f"too many values are missing: only {count} follow {order} others without a gap, and "
            f"{fewest} must; resample to a coarser clock, or use fewer lags"
        )


def lagged(values: Floats, order: int) -> Floats:
    """`(d, order + 1, n - order)`: each value, and then its lags."""
    n = values.shape[1]
    return np.stack([values[:, order - j : n - j] for j in range(order + 1)], axis=1)


def equilibrium(intercept: Floats, lags: Floats) -> tuple[Floats, Floats]:
    """Draws of each state's mean, and the share of a new mean that the next tick takes up.

    The mean is `intercept / (1 - sum(lags))`, linearised, as a few draws divide by nearly zero.
    """
    pull = 1 - lags.sum(axis=-1)
    usual = np.maximum(pull.mean(axis=0), 1e-3)
    centre = intercept.mean(axis=0) / usual
    wobble = intercept - intercept.mean(axis=0) - (pull - pull.mean(axis=0)) * centre
    return centre + wobble / usual, usual
