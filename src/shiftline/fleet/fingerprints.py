"""Digests of data and settings, by which a journal knows what it holds. Nothing is unpickled."""

import hashlib
import json
import sys
from dataclasses import fields, is_dataclass
from functools import lru_cache
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np

from shiftline.core.errors import InputError


def fingerprint(value: Any) -> bytes:
    """The same for equal values in any process. In doubt it differs, which only costs time."""
    return hashlib.sha256(json.dumps(value, default=_plain).encode()).digest()[:16]


def _plain(value: Any) -> Any:
    if is_dataclass(value) and type(value).__module__.startswith("shiftline."):
        return type(value).__name__, [_whole(getattr(value, one.name)) for one in fields(value)]
    if type(value) is np.ndarray and value.dtype.kind in "biuf":  # Ten times as fast as a pickle.
        return value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    digest = hashlib.sha256()
    pickler = _Describer(SimpleNamespace(write=digest.update))
    try:
        pickler.dump(value)
    except (TypeError, cloudpickle.pickle.PicklingError) as error:
        raise InputError(
            f"a journal cannot tell one such {type(value).__name__} from another ({error}); keep "
            "open files and locks out of it, or leave out the output"
        ) from None
    # An edit to a user's own detector is a change of settings.
    return digest.hexdigest(), sorted(map(_code_of, pickler.modules))


def _whole(setting: Any) -> Any:
    """JSON would keep only the entries of a detector that is a named tuple, and not its code."""
    bases = (tuple, list, dict)
    return _plain(setting) if isinstance(setting, bases) and type(setting) not in bases else setting


class _Describer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: Any) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, type | FunctionType):
            return NotImplemented
        if value.__module__ != "__main__":
            self.modules.add(value.__module__)
        if isinstance(value, type) and (
            value.__module__ == "__main__" or "<" in value.__qualname__
        ):
            # cloudpickle would give a class from a script a random name.
            members = {
                k: v for k, v in vars(value).items() if k not in ("_abc_impl", "__slotnames__")
            }
            return str, (value.__qualname__,), (value.__bases__, members)
        return super().reducer_override(value)


def _code_of(module: str) -> str:
    path = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return _digest(path, path.stat().st_mtime_ns) if path.suffix == ".py" and path.is_file() else ""


@lru_cache(maxsize=256)
def _digest(path: Path, _modified: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
