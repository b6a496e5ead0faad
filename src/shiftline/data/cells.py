"""What one written cell looks like: missing, a number, a time or text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from enum import Enum

_NO_VALUE = ("NA", "N/A", "#N/A", "#NA", "<NA>", "NaN", "-NaN", "NaT", "Null", "None", "n.a.")
MISSING = frozenset(
    {"", "-", "--", "–", "—", ".", "..", "?", r"\N"}
    | {"#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
    | {spell(word) for word in _NO_VALUE for spell in (str, str.lower, str.upper)}
)

_ONES = str.maketrans("023456789", "1" * 9)
_ONES_AND_ZEROS = str.maketrans("23456789", "1" * 8)
_SIGNS = str.maketrans({"−": "-", "’": "'"} | dict.fromkeys("$€£¥%"))
_PLAIN_NUMBER = re.compile(r"-?\d+\.?\d*")
_NUMBER = re.compile(r"[+-]?(?:(?:\d+(?:[.,' ]\d+)*[.,]?|[.,]\d+)(?:e[+-]?\d+)?|inf)", re.I)
_ACCOUNTING = re.compile(r"\((\d[\d.,' ]*)\)|(\d[\d.,' ]*)-")  # (12) and 12- are negative.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_TIME = re.compile(
    r"(?:[a-z]{3,9},? )?(?:"
    r"\d{1,4}[-/]\d{1,2}[-/]\d{1,4}|\d\d?\. ?\d\d?\. ?(?:\d{4}|\d\d)\b|\d{4}\.\d\d?\.\d\d?"
    r"|\d{4}[-/]\d\d?$|\d\d?[-/]\d{4}$|\d{4}[- ]?[QWM]\d\d?$|Q\d[- ]\d{4}$|\d{8}[T _]\d{4}"
    rf"|(?:\d{{1,4}}\.?[-/ ]?)?{_MONTH}[-/ .,]+\d\d?|\d+[- ]{_MONTH}$|\d\d?:\d\d)",
    re.I,
)

_CLOCK_WORDS = {"time", "date", "datetime", "timestamp", "stamp", "epoch", "unix", "unixtime"}
_CLOCK_WORDS |= {"utc", "year", "quarter", "month", "week", "day", "period", "elapsed", "timestep"}
_CLOCK_WORDS |= {"zeit", "uhrzeit", "zeitstempel", "datum", "jahr", "fecha", "hora", "heure"}
_SHORT_CLOCK_WORDS = {"t", "ts", "ds", "dt", "sec", "secs", "second", "seconds", "millis"}
_SHORT_CLOCK_WORDS |= {"minute", "minutes", "hour", "hours", "days", "years"}
_QUALIFIERS = {"s", "ms", "us", "ns", "min", "h", "in", "local", "sample", "step", "index", "start"}


class Kind(Enum):
    MISSING = "missing"
    NUMBER = "number"
    TIME = "time"
    TEXT = "text"


def bare_number(cell: str) -> str:
    """`cell` with plain digits, signs and spaces, and without a currency or percent sign."""
    cell = unicodedata.normalize("NFKC", cell).translate(_SIGNS).strip()
    owed = _ACCOUNTING.fullmatch(cell)
    return f"-{owed[1] or owed[2]}" if owed else cell


def kind_of(cell: str) -> Kind:
    cell = cell.strip()
    if cell in MISSING:
        return Kind.MISSING
    if _PLAIN_NUMBER.fullmatch(cell):  # The usual case, quickly.
        return Kind.NUMBER
    if _TIME.match(cell):
        return Kind.TIME
    return Kind.NUMBER if _NUMBER.fullmatch(bare_number(cell)) else Kind.TEXT


def shapes_of(cells: Iterable[str], keep_zeros: bool = False) -> Counter[str]:
    """The cells with a 1 for every digit. A column has few shapes, so they are quick to judge."""
    return Counter("\0".join(cells).translate(_ONES_AND_ZEROS if keep_zeros else _ONES).split("\0"))


def usual_kind(cells: list[str]) -> Kind:
    """The kind of a column. Loggers write words where a reading failed, so a third will do."""
    shapes = shapes_of([cell for cell in cells if cell.strip() not in MISSING])
    kinds = [(kind_of(shape), count) for shape, count in shapes.items() if shape]
    numbers = sum(count for kind, count in kinds if kind is Kind.NUMBER)
    times = sum(count for kind, count in kinds if kind is Kind.TIME)
    if 3 * max(numbers, times) < shapes.total():
        return Kind.TEXT if kinds else Kind.MISSING
    return Kind.NUMBER if numbers >= times else Kind.TIME


def mentions_time(name: str) -> bool:
    """True of "event_time", but also of "response time" and "kWh per day"."""
    return not _CLOCK_WORDS.isdisjoint(_words_of(name)) or names_a_clock(name)


def names_a_clock(name: str) -> bool:
    """Whether a name speaks of nothing but time. A capital T is a temperature."""
    words = set(_words_of(name)) - _QUALIFIERS
    return bool(words) and words <= _CLOCK_WORDS | _SHORT_CLOCK_WORDS and not re.match(r"T\b", name)


def _words_of(name: str) -> list[str]:
    spaced = re.sub(r"[(\[].*|(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+", spaced.lower())
