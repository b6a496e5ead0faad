"""Saving a command's figure."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftline.core.errors import InputError
from shiftline.core.files import atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Dates are left out of the metadata, which would otherwise differ from run to run.
_METADATA: dict[str, dict[str, Any] | None] = {
    ".png": None,
    ".svg": {"Date": None},
    ".pdf": {"CreationDate": None},
    ".jpg": None,
    ".jpeg": None,
}


def picture_path(path: str) -> str:
    """`path`, if its suffix names a format. Call it before long work."""
    if Path(path).suffix.lower() not in _METADATA:
        raise InputError(f"cannot tell the format of {path}; end it in {', '.join(_METADATA)}")
    return path


def save_figure(figure: "Figure", path: str) -> None:
    """Write `figure` atomically, in the format that the suffix of `path` names."""
    suffix = Path(picture_path(path)).suffix.lower()
    with atomic_write(path) as file:
        figure.savefig(file, format=suffix[1:], metadata=_METADATA[suffix])
