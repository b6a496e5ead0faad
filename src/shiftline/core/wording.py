"""Users' text, counts, p-values and estimates, as every message and table writes them."""

import math
from typing import Any


def printable(text: object) -> str:
    """`text` on one line, with control characters spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def chance(p_value: float) -> str:
    return "p < 1e-15" if p_value < 1e-15 else f"p = {p_value:.2g}"


def apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers with enough digits to show their difference."""
    size, gap = max(abs(first), abs(second)), abs(first - second)
    digits = 3 + (min(int(math.log10(size / gap)), 12) if 0 < gap < size < math.inf else 0)
    if 1 <= size < 1e7:
        digits = max(digits, len(str(int(size))))
    return f"{first:.{digits}g}", f"{second:.{digits}g}"


def with_interval(row: Any, name: str, places: int) -> str:
    """`row[name]`, with its `_low` and `_high`. An unbounded estimate shows its lower end."""
    value, low, high = (row[name + end] for end in ("", "_low", "_high"))
    if not math.isfinite(value):
        return "-" if math.isnan(value) else f"over {low:.0f}"
    return f"{value:.{places}f} ({low:.{places}f}-{high:.{places}f})"
