"""What every result has: a summary, a table, and a notebook view of both."""

import html
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS = 20


class Result(ABC):
    @abstractmethod
    def to_frame(self) -> "pd.DataFrame":
        """The result as a table."""

    def _repr_html_(self) -> str:
        table = self.to_frame()
        rows = table.to_html(max_rows=_MOST_ROWS, index=False) if len(table) else ""
        return f"<pre>{html.escape(repr(self))}</pre>{rows}"
