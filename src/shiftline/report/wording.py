"""Small pieces of text."""

import html
from collections.abc import Sequence
from pathlib import Path

_LONGEST = 120


def clipped(text: object, longest: int = _LONGEST) -> str:
    """Users' text, short enough that repeating it cannot swell the page."""
    text = str(text)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def plotly_text(text: object, longest: int = _LONGEST) -> str:
    """Users' text, in which Plotly would otherwise follow tags such as <a> and <b>."""
    return html.escape(clipped(text, longest), quote=False)


def without_folders(name: str) -> str:
    """A page is sent on, so it names files without the folders of the sender's machine."""
    path = Path(name)
    return path.name if path.is_absolute() and path.parent.name else name


def joined(words: Sequence[str], most: int = 4) -> str:
    """Such as "a, b and c"."""
    shown = [clipped(word) for word in words[:most]]
    if len(words) > most:
        shown.append(f"{len(words) - most:,} more")
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def left_out(shown: int, total: int, which: str) -> str:
    """A table's note, if it has fewer rows than there are."""
    return f"These are the {shown:,} {which} of {total:,}." if shown < total else ""
