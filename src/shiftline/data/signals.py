"""Files and recordings where an engine expects an array. pandas is loaded only for a file."""

from typing import Any

import numpy as np

from shiftline.core.chunks import file_of
from shiftline.core.containers import is_a


def opened(data: Any) -> Any:
    """The `Recording` of the file that `data` names. Anything else as it is."""
    if not _is_path(data):
        return data
    from shiftline.data.mapping import open_series

    return open_series(data)


def path_of(data: Any) -> Any:
    """The file that `data` names, was read from or maps, or None."""
    if _is_path(data):
        return data
    return data.path or file_of(data.values) if _is_recording(data) else file_of(data)


def signal_of(data: Any) -> Any:
    """The values of a `Recording`, or of the file that `data` names. Anything else as it is."""
    if type(data) is np.ndarray:
        return data
    data = opened(data)
    return data.values if _is_recording(data) else data


def _is_path(data: Any) -> bool:
    return isinstance(data, str) or hasattr(data, "__fspath__")


def _is_recording(data: Any) -> bool:
    return is_a(data, "shiftline.data.recording", "Recording")
