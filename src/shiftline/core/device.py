"""torch's one home: it is imported only when a GPU is asked for."""

from types import ModuleType
from typing import Any

from shiftline.core.errors import InputError
from shiftline.core.extras import load_extra


def load_torch() -> ModuleType:
    return load_extra("torch", "gpu", "a GPU")


def gpu_device(device: Any) -> Any | None:
    """The `torch.device` that a name such as "cuda:1" stands for, or None for the CPU."""
    kind, _, index = str(device).partition(":")
    if kind not in ("cpu", "cuda") or (index and not index.isdecimal()):
        raise InputError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    if kind == "cpu":
        return None
    torch = load_torch()
    count = torch.cuda.device_count()
    if int(index or 0) >= count:
        raise InputError(f"device {str(device)!r} is not there: torch sees {count} GPUs; use 'cpu'")
    return torch.device(str(device))
