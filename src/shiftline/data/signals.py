"""Files and recordings where an engine expects an array. pandas is loaded only for a file."""

import os
from typing import Any

from shiftline.core.containers import is_a


def opened(data: Any) -> Any:
    """The `Recording` of the file that `data` names. Anything else as it is."""
    if not isinstance(data, str | os.PathLike):
        return data
    from shiftline.data.mapping import open_recording

    return open_recording(data)


def signal_of(data: Any) -> Any:
    """The values of a `Recording`, or of the file that `data` names. Anything else as it is."""
    data = opened(data)
    return data.values if is_a(data, "shiftline.data.recording", "Recording") else data
