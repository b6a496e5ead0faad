"""Counts, p-values and estimates, as every message and table writes them."""

import math
from typing import Any


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def chance(p_value: float) -> str:
    return "p < 1e-15" if p_value < 1e-15 else f"p = {p_value:.2g}"


def with_interval(row: Any, name: str, places: int) -> str:
    """`row[name]`, with its `_low` and `_high`. An unbounded estimate shows its lower end."""
    value, low, high = (row[name + end] for end in ("", "_low", "_high"))
    if not math.isfinite(value):
        return "-" if math.isnan(value) else f"over {low:.0f}"
    return f"{value:.{places}f} ({low:.{places}f}-{high:.{places}f})"
