"""Columns that hold people's answers, which must not pass for measurements."""

from shiftline.data.table import Column

CHANGE_NAMES = ("change", "changepoint", "change_point", "change point", "is_change")
STATE_NAMES = ("state", "label", "regime", "segment", "anomaly", "is_anomaly")


def is_annotation(name: str, column: Column) -> bool:
    """Both must fit: a price's `change` and a temperature `anomaly` are signals."""
    named = name.casefold() in CHANGE_NAMES + STATE_NAMES
    return named and bool(column.dropna().isin((0, 1)).all())
