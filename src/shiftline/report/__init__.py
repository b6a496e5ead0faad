"""One self-contained HTML page for a result."""

from shiftline.report.writing import write_report

__all__ = ["write_report"]
