"""The scores of `engine.score_rows`, handed over in order without ever being held whole."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from shiftline.core.chunks import spans
from shiftline.core.parallel import parallel_map, progress, thread_count
from shiftline.core.types import Floats
from shiftline.subspace.engine import Signal, score_positions, tasks
from shiftline.subspace.plan import Plan

# Threads wait for each other after so many tasks each. The scores do not depend on it.
_TASKS_AHEAD = 16


def score_pieces(signal: Signal, plan: Plan, first_row: int) -> Iterator[Floats]:
    """Consecutive runs of rows' scores, with the first position's at `first_row`."""
    backend, step, length = signal.backend, plan.step, len(signal.values)
    work = tasks(signal, plan)
    threads = min(thread_count(), backend.most_threads)
    size = _TASKS_AHEAD * threads if backend.most_threads > 1 else 1

    def score(positions: range) -> Floats:
        return np.asarray(backend.to_host(score_positions(signal, plan, positions)))

    def held(start: int, scores: Floats, rows: int) -> Iterator[Floats]:
        low, high = max(-start, 0), min(len(scores) * rows, length - start)
        for span in spans(high - low):
            yield scores[np.arange(low + span.start, low + span.stop) // rows]

    def scored() -> Iterator[Floats]:
        firsts = range(0, len(work), size)
        for batch in (work[i : i + size] for i in progress(firsts, len(firsts), "scoring")):
            scores = np.concat(parallel_map(score, batch, most_threads=backend.most_threads))
            yield from held(first_row + batch[0].start * step, scores, step)

    end, zero = first_row + work[-1].stop * step, np.zeros(1)
    return chain(held(0, zero, first_row), scored(), held(max(end, 0), zero, length))
