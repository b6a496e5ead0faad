"""How long a signal would take to score, from timing pieces of it."""

import time
from collections.abc import Callable

import numpy as np

from shiftline.core.parallel import parallel_map, thread_count
from shiftline.subspace.engine import Signal, score_positions, tasks
from shiftline.subspace.plan import Plan


def estimate_seconds(prepare: Callable[[], tuple[Signal, Plan]], steps: int) -> tuple[float, float]:
    """The mean and the standard deviation of up to `steps` estimates. `prepare` is timed too."""
    started = time.perf_counter()
    signal, plan = prepare()
    setup = time.perf_counter() - started
    backend, work = signal.backend, tasks(signal, plan)
    together = min(thread_count(), backend.most_threads, len(work))

    def run(part: range) -> None:
        backend.to_host(score_positions(signal, plan, part)[-1:])  # Waits for a GPU.

    run(work[0][: 2 * plan.block + 1])
    order = np.random.default_rng(0).permutation(len(work))
    rounds = np.array_split(order, 1 if len(work) <= 4 * together else len(work) // (2 * together))
    estimates: list[float] = []
    deadline = time.perf_counter() + 1
    while len(estimates) < steps and (len(estimates) < 2 or time.perf_counter() < deadline):
        parts = [work[i] for i in rounds[len(estimates) % len(rounds)]]
        started = time.perf_counter()
        parallel_map(run, parts, most_threads=backend.most_threads)
        estimates.append((time.perf_counter() - started) * work[-1].stop / sum(map(len, parts)))
    return setup + float(np.mean(estimates)), float(np.std(estimates))
