"""Checks on settings, each with an error that says what would work."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from shiftline.core.errors import InputError


def whole(name: str, value: object, minimum: int = 1, maximum: float = math.inf) -> int:
    """`value` as an int from `minimum` to `maximum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}")
    if int(value) > maximum:
        raise InputError(f"{name} must be at most {maximum:,}, not {value!r}")
    return int(value)


def finite(name: str, value: object, minimum: float = -math.inf) -> float:
    """`value` as a finite float of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not _fits_a_float(value):
        raise InputError(f"{name} must be a finite number, not {value!r}")
    if float(value) < minimum:
        raise InputError(f"{name} must be at least {minimum:g}, not {value!r}")
    return float(value)


def _fits_a_float(value: Real) -> bool:
    try:
        return math.isfinite(value)
    except OverflowError:  # A whole number can be larger than any float.
        return False


def positive(name: str, value: object) -> float:
    """`value` as a finite float above zero."""
    number = finite(name, value)
    if number <= 0:
        raise InputError(f"{name} must be above zero, not {value!r}")
    return number


def checked_alpha(alpha: object) -> float:
    """The accepted chance of a false alarm, above 0 and at most 1."""
    if (number := positive("alpha", alpha)) > 1:
        raise InputError(f"alpha is a chance, so at most 1, not {alpha!r}; 0.05 is usual")
    return number


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    """`value` as one of the strings in `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value
