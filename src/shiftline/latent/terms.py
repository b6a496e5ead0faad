"""Every built-in likelihood under one type, so that the search and the sampler compile once."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shiftline.core.callbacks import call, method, packed
from shiftline.core.types import Floats, Ints

_EMIT, _PULL, _RECORD = range(3)
_methods: dict[Any, list[Any]] = {}


class Term(NamedTuple):
    """A part of a log density. Its functions are `density`'s, with `[record]` for the data.

    Its `emit` adds to the output, as its `pull` does to the gradients.
    """

    record: Any
    emit: Callable[..., None]
    pull: Callable[..., None]


class PackedTerms(NamedTuple):
    """Data for a compiled `Model`. It holds addresses: never save it, or outlive its terms."""

    rows: Ints

    def emit(self, own: Floats, shared: Floats, out: Floats) -> None:
        for k in range(out.shape[0]):
            for t in range(out.shape[1]):
                out[k, t] = 0.0
        for i in range(len(self.rows)):
            call(self.rows[i, _EMIT], self.rows[i, _RECORD:], own, shared, out)

    def pull(
        self, own: Floats, shared: Floats, weights: Floats, own_grad: Floats, shared_grad: Floats
    ) -> None:
        for i in range(len(self.rows)):
            row = self.rows[i]
            call(row[_PULL], row[_RECORD:], own, shared, weights, own_grad, shared_grad)


def pack_terms(terms: list[Term]) -> PackedTerms:
    rows, vector, matrix = [], np.empty(1), np.empty((1, 1))
    for record, emit, pull in terms:
        if (kind := (emit, pull, _layout(record))) not in _methods:
            emitter = method(emit, record, vector, vector, matrix)
            puller = method(pull, record, vector, vector, matrix, vector, vector)
            # If another thread was first, its addresses are in use.
            _methods.setdefault(kind, [emitter, puller])
        addresses = [each.address for each in _methods[kind]]
        rows.append(np.concatenate([addresses, packed(_nameless(record))]))
    return PackedTerms(np.array(rows))


def _nameless(value: Any) -> Any:
    """Plain tuples. A class of this package would stay in core's cache after it is renamed."""
    return tuple(map(_nameless, value)) if isinstance(value, tuple) else value


def _layout(value: Any) -> Any:
    """All that compiled code assumes of a record."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.fnc
    return (type(value), *map(_layout, value)) if isinstance(value, tuple) else type(value)
