"""Random numbers that do not depend on which thread or machine runs a task."""

import numpy as np


def task_generator(seed: int, *task: int) -> np.random.Generator:
    """The generator of one numbered task, independent of every other task's."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=task))
