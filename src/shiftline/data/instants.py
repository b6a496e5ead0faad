"""The NumPy array behind a pandas column of times."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def stamps_of(times: Any) -> NDArray[Any]:
    """The cells of a series or an index without a copy. Dates with a zone come in UTC."""
    has_zone = getattr(times.dtype, "tz", None) is not None
    return np.asarray(times, f"M8[{times.dtype.unit}]" if has_zone else None)
