"""Find when a signal changed, whether it is real, and which regime it is in."""

from importlib import import_module
from typing import Any

__version__ = "0.4.0"

# Loaded on first use, so that `import shiftline` and `--help` stay instant.
_HOMES = {
    "Detection": "shiftline.core.detection",
    "InputError": "shiftline.core.errors",
    "calibrate": "shiftline.evidence",
    "certify": "shiftline.evidence",
    "detect": "shiftline.auto",
    "open_recording": "shiftline.data.mapping",
    "timeseries": "shiftline.data.series",
}
_PACKAGES = (
    "auto",
    "evidence",
    "fleet",
    "latent",
    "laws",
    "metrics",
    "offline",
    "online",
    "report",
    "scenarios",
    "subspace",
)


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"shiftline.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'shiftline' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *_PACKAGES})
