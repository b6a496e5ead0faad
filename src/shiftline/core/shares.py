"""The interval around a share of trials."""

from statistics import NormalDist
from typing import Any

import numpy as np


def wilson_interval(share: Any, trials: Any, tail: float = 0.025) -> tuple[Any, Any]:
    """Wilson's lower and upper ends, each of which misses with about the chance `tail`."""
    z = -NormalDist().inv_cdf(tail)
    centre = (trials * share + z * z / 2) / (trials + z * z)
    reach = z * np.sqrt(trials * share * (1 - share) + z * z / 4) / (trials + z * z)
    return np.clip(centre - reach, 0, share), np.clip(centre + reach, share, 1)
