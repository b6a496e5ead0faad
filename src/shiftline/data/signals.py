"""Files and recordings where an engine expects an array. pandas is loaded only for a file."""

from typing import Any

import numpy as np

from shiftline.core.containers import is_a


def opened(data: Any) -> Any:
    """The `Recording` of the file that `data` names. Anything else as it is."""
    if not (isinstance(data, str) or hasattr(data, "__fspath__")):
        return data
    from shiftline.data.mapping import open_recording

    return open_recording(data)


def signal_of(data: Any) -> Any:
    """The values of a `Recording`, or of the file that `data` names. Anything else as it is."""
    if type(data) is np.ndarray:
        return data
    data = opened(data)
    return data.values if is_a(data, "shiftline.data.recording", "Recording") else data
