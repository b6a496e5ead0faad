"""What one written cell looks like: missing, a number, a time or text."""

import re
import unicodedata
from enum import Enum

_NO_VALUE = ("NA", "N/A", "#N/A", "#NA", "<NA>", "NaN", "-NaN", "NaT", "Null", "None", "n.a.")
MISSING = frozenset(
    {"", "-", "--", "–", "—", ".", "..", "?", r"\N"}
    | {spell(word) for word in _NO_VALUE for spell in (str, str.lower, str.upper)}
)

_SIGNS = str.maketrans({"−": "-", "’": "'"} | dict.fromkeys("$€£¥%"))
_NUMBER = re.compile(r"[+-]?(?:(?:\d+(?:[.,' ]\d+)*[.,]?|[.,]\d+)(?:e[+-]?\d+)?|inf)", re.I)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_TIME = re.compile(
    r"(?:[a-z]{3,9},? )?(?:"
    r"\d{1,4}[-/]\d{1,2}[-/]\d{1,4}|\d\d?\. ?\d\d?\. ?(?:\d{4}|\d\d)\b|\d{4}\.\d\d?\.\d\d?"
    r"|\d{4}[-/]\d\d?$|\d\d?[-/]\d{4}$|\d{4}[- ]?[QWM]\d\d?$|Q\d[- ]\d{4}$|\d{8}[T _]\d{4}"
    rf"|(?:\d{{1,4}}\.?[-/ ]?)?{_MONTH}[-/ .,]+\d\d?|\d+[- ]{_MONTH}$|\d\d?:\d\d)",
    re.I,
)

_CLOCK_WORDS = re.compile(
    r"(?<![a-z])(?:time|date|datetime|(?:time)?stamp|epoch|unix(?:time)?|utc|year|month|week|day"
    r"|quarter|period|elapsed|zeit|uhrzeit|zeitstempel|datum|jahr|fecha|hora|heure|temps)(?![a-z])"
    r"|^(?:t|ts|ds|dt|seconds?|secs?|minutes?|hours?|days|years)(?:$|[ _]*[(\[]|_[mnu]?s$)"
)


class Kind(Enum):
    MISSING = "missing"
    NUMBER = "number"
    TIME = "time"
    TEXT = "text"


def bare_number(cell: str) -> str:
    """`cell` with plain digits, signs and spaces, and without a currency or percent sign."""
    return unicodedata.normalize("NFKC", cell).translate(_SIGNS).strip()


def kind_of(cell: str) -> Kind:
    cell = cell.strip()
    if cell in MISSING:
        return Kind.MISSING
    if _TIME.match(cell):
        return Kind.TIME
    return Kind.NUMBER if _NUMBER.fullmatch(bare_number(cell)) else Kind.TEXT


def usual_kind(cells: list[str]) -> Kind:
    """The kind of a column. Loggers write words where a reading failed, so a third will do."""
    kinds = [kind for kind in map(kind_of, cells) if kind is not Kind.MISSING]
    if not kinds:
        return Kind.MISSING
    best = max((Kind.NUMBER, Kind.TIME), key=kinds.count)
    return best if 3 * kinds.count(best) >= len(kinds) else Kind.TEXT


def names_a_clock(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.strip())
    return bool(_CLOCK_WORDS.search(words.lower()))
