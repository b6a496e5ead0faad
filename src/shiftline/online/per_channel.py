"""A one-channel algorithm on each of several channels."""

from types import SimpleNamespace

import numpy as np

from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.online.algorithm import CompiledAlgorithm, Counts, Kernels


class PerChannel(CompiledAlgorithm):
    """Run a built-in one-channel `algorithm` on every channel, and report the largest statistic.

    An alarm resets all channels. One that is missing waits while the others go on.
    """

    multivariate = True

    def __init__(self, algorithm: CompiledAlgorithm) -> None:
        if not isinstance(algorithm, CompiledAlgorithm) or algorithm.multivariate:
            raise InputError(
                f"PerChannel takes a built-in algorithm for one channel, not {algorithm!r}; "
                "any other receives whole rows as it is"
            )
        self.algorithm = algorithm.recreate()
        self.learning_period_size = algorithm.learning_period_size
        super().__init__(algorithm.fresh)

    @property
    def kernels(self) -> Kernels:  # type: ignore[override]
        """Internal: those of the wrapped algorithm."""
        return self.algorithm.kernels

    @property
    def state(self) -> SimpleNamespace:
        """Each channel's own state, under `channels`."""
        twin, states = self.algorithm.recreate(), []
        for memory in np.atleast_2d(self.memory):
            twin.memory = memory
            states.append(twin.state)
        learning = all(state.is_in_learning_period for state in states)
        return SimpleNamespace(is_in_learning_period=learning, channels=states)

    def _counts(self) -> Counts:
        return self.algorithm._counts()

    def _memory_for(self, channels: int) -> Floats:
        return (
            self.algorithm.fresh if channels == 1 else np.tile(self.algorithm.fresh, (channels, 1))
        )
