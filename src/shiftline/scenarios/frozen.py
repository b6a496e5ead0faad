"""Mappings that cannot change, so that scenarios can be shared and hashed."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

V = TypeVar("V")


class frozendict(Mapping[str, V]):
    """A read-only dict that keeps its order. It takes `items` and `named` ones as `dict` does."""

    def __init__(self, items: Any = (), /, **named: V) -> None:
        self._items: dict[str, V] = dict(items, **named)

    def __getitem__(self, key: str) -> V:
        return self._items[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._items!r})"


class StateDescriptor(frozendict[Any]):
    """What a segment stands for, as in `StateDescriptor(type="idle", load=0)`.

    It takes `items` and `named` ones as `dict` does.
    """

    def __str__(self) -> str:
        if list(self) == ["type"]:
            return str(self["type"])
        return " ".join(f"{key}={value}" for key, value in self.items())


def settle(spec: object, **fields: object) -> None:
    """Store checked fields on a frozen dataclass while it is being made."""
    for name, value in fields.items():
        object.__setattr__(spec, name, value)
