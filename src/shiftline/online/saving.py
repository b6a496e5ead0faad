"""A running algorithm as JSON and arrays. Loading runs no code from the file."""

import copy
from collections import deque
from dataclasses import replace
from types import BuiltinFunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftline.core.errors import InputError
from shiftline.online.algorithm import Algorithm, CompiledAlgorithm
from shiftline.online.autoregressive import AutoregressiveCUSUM
from shiftline.online.bayesian import UnivariateGaussianConjugateBOCPD
from shiftline.online.crosier import CrosierCusum
from shiftline.online.cusum import PageTwoSidedCusum, VarianceTwoSidedCUSUM
from shiftline.online.ewma import EWMA
from shiftline.online.focus import FOCuS
from shiftline.online.per_channel import PerChannel
from shiftline.online.running import fresh_copy
from shiftline.online.shewhart import ShewhartControlChart
from shiftline.online.tracking import TrackingCUSUM

Arrays = dict[str, NDArray[Any]]

# Files and the command line know the algorithms by these names.
ALGORITHMS: dict[str, Any] = {
    "shewhart": ShewhartControlChart,
    "ewma": EWMA,
    "page": PageTwoSidedCusum,
    "crosier": CrosierCusum,
    "variance": VarianceTwoSidedCUSUM,
    "autoregressive": AutoregressiveCUSUM,
    "tracking": TrackingCUSUM,
    "focus": FOCuS,
    "bayesian": UnivariateGaussianConjugateBOCPD,
}
_KINDS = {**ALGORITHMS, "per-channel": PerChannel}
BUILT_IN = {kind: name for name, kind in _KINDS.items()}
_COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set}


def pack_algorithm(algorithm: Any, prototype: Any, arrays: Arrays) -> Any:
    """The state of `algorithm` as JSON, with its arrays put into `arrays`."""
    packed = _freeze(algorithm, arrays, "algorithm")
    if type(algorithm) not in BUILT_IN:
        unpack_algorithm(packed, arrays, prototype)  # Fail now rather than when it is needed.
    return packed


def unpack_algorithm(packed: Any, arrays: Arrays, like: Any) -> Any:
    """The algorithm again. Any code in it comes from `like`."""
    if like is None and "built_in" not in packed:
        raise InputError(
            f"the saved algorithm is a {packed['object']}, and a file holds no code; "
            "pass a new one as `algorithm`, and it will take the saved state"
        )
    return _thaw(packed, arrays, None if like is None else fresh_copy(like), "algorithm")


def _attributes(value: Any) -> dict[str, Any]:
    state = object.__getstate__(value)  # With __slots__ it is a pair.
    parts = state if isinstance(state, tuple) else (state,)
    return {name: item for part in parts if isinstance(part, dict) for name, item in part.items()}


def _freeze(value: Any, arrays: Arrays, where: str) -> Any:
    kind = type(value)
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        arrays[key := str(len(arrays))] = np.array(value)
        return {"array": key, "scalar": isinstance(value, np.generic)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if kind in BUILT_IN:
        settings = {
            key: item.item() if isinstance(item, np.generic) else item
            for key, item in value.configuration.items()
        }
        state = [settings, value.channels, value.memory, value.latest]
        return {"built_in": BUILT_IN[kind], "state": _freeze(state, arrays, where)}
    if kind in (list, tuple, set, deque):
        items = [_freeze(item, arrays, where) for item in value]
        return {"items": items, "in": kind.__name__, "most": getattr(value, "maxlen", None)}
    if isinstance(value, dict):
        return {"pairs": [[_freeze(part, arrays, where) for part in p] for p in value.items()]}
    if isinstance(value, np.random.Generator):
        return {"generator": _freeze(value.bit_generator.state, arrays, where)}
    if isinstance(value, ModuleType | type) or (callable(value) and hasattr(value, "__name__")):
        return {"code": True}
    # An object that is written in C keeps state that its attributes do not show.
    if not any(
        isinstance(vars(base).get("__new__"), BuiltinFunctionType) for base in kind.__mro__[:-1]
    ):
        parts = _attributes(value).items()
        frozen = {name: _freeze(item, arrays, f"{where}.{name}") for name, item in parts}
        return {"object": kind.__name__, "attributes": frozen}
    raise InputError(
        f"cannot save {where}, a {kind.__name__}; keep an algorithm's state in numbers, text, "
        "arrays, lists, tuples, sets, deques, dicts, and plain objects of those"
    )


def _thaw(saved: Any, arrays: Arrays, like: Any, where: str) -> Any:
    if not isinstance(saved, dict):
        return saved
    if "array" in saved:
        array = arrays[saved["array"]].copy()
        return array[()] if saved["scalar"] else array
    if "built_in" in saved:
        return _built_in(saved["built_in"], *_thaw(saved["state"], arrays, None, where))
    if "items" in saved:
        models = dict(enumerate(like)) if isinstance(like, list | tuple | deque) else {}
        items = [_thaw(x, arrays, models.get(i), where) for i, x in enumerate(saved["items"])]
        return (
            deque(items, saved["most"])
            if saved["in"] == "deque"
            else _COLLECTIONS[saved["in"]](items)
        )
    if "pairs" in saved:
        models = like if isinstance(like, dict) else {}
        mapping = copy.copy(models)  # A defaultdict stays one.
        mapping.clear()
        for frozen_key, item in saved["pairs"]:
            key = _thaw(frozen_key, arrays, None, where)
            mapping[key] = _thaw(item, arrays, models.get(key), where)
        return mapping
    if "generator" in saved and isinstance(like, np.random.Generator):
        like.bit_generator.state = _thaw(saved["generator"], arrays, None, where)
        return like
    if "code" in saved and like is not None:
        return like
    if saved.get("object") == type(like).__name__:
        # A frozen object may be shared, and any other may be what its own methods are bound to.
        if frozen := getattr(getattr(like, "__dataclass_params__", None), "frozen", False):
            like = copy.copy(like)
        for name, item in saved["attributes"].items():
            model = getattr(like, name, None)
            object.__setattr__(like, name, _thaw(item, arrays, model, f"{where}.{name}"))
        if frozen and type(like).__module__.startswith("shiftline."):
            return replace(like)  # That checks a scorer's settings again.
        if isinstance(like, Algorithm) and not like.is_sound():
            raise InputError(f"the saved state does not fit its {like.name}; start afresh")
        return like
    raise InputError(
        f"cannot restore {where}: it was a {saved.get('object', 'function or generator')}, and "
        f"a fresh algorithm has a {type(like).__name__} there; use the same class, and let "
        "reset() create every object that it uses"
    )


def _built_in(name: str, settings: Any, channels: int, memory: Any, latest: float) -> Any:
    algorithm: CompiledAlgorithm = _KINDS[name](**settings)
    algorithm.restore(channels, memory, latest)
    return algorithm
