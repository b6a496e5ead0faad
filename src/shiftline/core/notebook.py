"""How results look in a notebook."""

import html
from typing import Any

_MOST_ROWS = 20


def notebook_view(summary: str, table: Any) -> str:
    """A result's summary above its pandas table, as HTML in which users' text stays text."""
    rows = table.to_html(max_rows=_MOST_ROWS, index=False) if len(table) else ""
    return f"<pre>{html.escape(summary)}</pre>{rows}"
