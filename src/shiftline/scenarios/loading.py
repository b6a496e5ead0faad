"""YAML as plain values, refused before it is expanded if it would be too large."""

import re
from pathlib import Path
from typing import Any

import yaml

from shiftline.core.errors import InputError
from shiftline.core.files import FilePath

_MOST_BYTES = 4 * 2**20
_MOST_VALUES = 1_000_000
_DEEPEST = 50
_LONGEST_NUMBER = 400


class _Loader(yaml.SafeLoader):
    """Reads 1e-3 as a number, as people expect. YAML 1.1 makes it text."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def load_yaml(path: FilePath) -> Any:
    """The dicts, lists and scalars of a file. It can name no class or code."""
    with Path(path).open("rb") as file:
        content = file.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise InputError(f"the file is over {_MOST_BYTES >> 20} MiB; build the scenario in Python")
    try:
        loader = _Loader(content)
        if (root := loader.get_single_node()) is None:
            return None
        _Census().count(root)
        return loader.construct_document(root)
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"it is nested over {_DEEPEST} deep; flatten it") from None
    # PyYAML lets the errors of its conversions through, as for the date 2024-13-01.
    except (yaml.YAMLError, ArithmeticError, AttributeError, LookupError, ValueError) as error:
        raise InputError(f"it is not valid YAML: {' '.join(str(error).split()):.500}") from None


class _Census:
    """Visits each value as often as aliases repeat it, as everything after it will."""

    def __init__(self) -> None:
        self._values = 0

    def count(self, node: yaml.Node, depth: int = 0) -> None:
        self._values += 1
        if self._values > _MOST_VALUES:
            raise InputError(
                f"with its aliases written out it holds over {_MOST_VALUES:,} values; use fewer"
            )
        if depth > _DEEPEST:
            raise _fault(node, f"is nested over {_DEEPEST} deep, or within itself; flatten it")
        if isinstance(node, yaml.SequenceNode):
            for item in node.value:
                self.count(item, depth + 1)
        elif isinstance(node, yaml.MappingNode):
            _refuse_repeats([key for key, _ in node.value])
            for key, value in node.value:
                self.count(key, depth + 1)
                self.count(value, depth + 1)
        elif len(node.value) > _LONGEST_NUMBER and node.tag.endswith(":int"):
            raise _fault(node, f"has a number of over {_LONGEST_NUMBER} digits; shorten it")


def _refuse_repeats(keys: list[yaml.Node]) -> None:
    """PyYAML would keep the last, and drop a plan or a setting without a word."""
    seen = set()
    for key in keys:
        if isinstance(key, yaml.ScalarNode) and key.value != "<<":
            if key.value in seen:
                raise _fault(key, f"repeats the key {key.value!r:.60}; rename or remove one")
            seen.add(key.value)


def _fault(node: yaml.Node, what: str) -> InputError:
    return InputError(f"line {node.start_mark.line + 1} {what}")
