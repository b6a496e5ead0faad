"""An estimate and its interval, as a table shows them."""

import math
from typing import Any


def with_interval(row: Any, name: str, places: int) -> str:
    """`row[name]`, with its `_low` and `_high`. An unbounded estimate shows its lower end."""
    value, low, high = (row[name + end] for end in ("", "_low", "_high"))
    if not math.isfinite(value):
        return "-" if math.isnan(value) else f"over {low:.0f}"
    return f"{value:.{places}f} ({low:.{places}f}-{high:.{places}f})"
