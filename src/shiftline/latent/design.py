"""What a likelihood makes of one series: the steps, the priors, and hints for the search."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from shiftline.core.types import Floats, Ints

MOST_STATES = 6
# In a very long series, a few misplaced ticks make a detectable difference in spread.
LEAST_SPREAD = 0.03


class Reading(NamedTuple):
    """One quantity that may differ between states. Both arrays are `(draws, states)`."""

    block: str
    column: int | None
    quantity: str
    compared: Floats  # The scale on which differences are tested.
    natural: Floats | None  # The user's units, or None if the data say nothing of it.
    least: float = 0.0  # Smaller differences never fire.


class Gate(NamedTuple):
    """A condition without which `blocks` cannot fire."""

    name: str
    blocks: tuple[str, ...]
    value: float
    passed: bool


class Switches(NamedTuple):
    """Where a path changes its state."""

    ticks: Ints
    slack: float = 0.0  # What choosing these ticks costs in log likelihood.
    intervals: Ints | None = None  # The first and last likely tick of each, if ticks were compared.


class Guess(NamedTuple):
    """A path on the steps of `design`, with `(states, own)` and shared parameters to match."""

    design: "Design"
    labels: Ints
    own: Floats
    shared: Floats


class Design(ABC):
    """A likelihood bound to a series.

    Attributes:
        edges: The first tick of each step, and the end of the last.
        own_priors: (mean, deviation, scale of differences) for each parameter of a state.
        shared_priors: The same for the parameters that all states share.
        own_names, shared_names: The names of one column's parameters.
        guess: Rough values for a single state, own and then shared.
        compiled: Whether `data()` is for kernels.
        price: What its drift terms cost, in -2 log likelihood.
        allowances: For the blocks that can fire, the evidence they need beyond the usual.
    """

    edges: Ints
    own_priors: Floats
    shared_priors: Floats
    own_names: tuple[str, ...]
    shared_names: tuple[str, ...]
    guess: Floats
    compiled = True
    price = 0.0
    allowances: Mapping[str, float] = {}

    @abstractmethod
    def data(self, states: int) -> Any:
        """The `data` of a `Model`, with scratch space of its own. If compiled, it has `terms`."""

    @abstractmethod
    def clues(self, own: Floats, shared: Floats) -> Iterator[Floats]:
        """Values at each step by which states might be told apart, given the one-state fit."""

    @abstractmethod
    def readings(self, own: Floats, shared: Floats) -> list[Reading]:
        """What `(draws, states, own)` and `(draws, shared)` parameters mean."""

    def gates(self, own: Floats, shared: Floats) -> list[Gate]:
        return []

    def distinct_evidence(self, statistic: float, own: Floats, labels: Ints) -> float:
        """A mode's `statistic`, without what columns with correlated noise say more than once."""
        return statistic

    def variants(self) -> Iterator["Design"]:
        """Designs with the same parameters that may suit a particular start better."""
        return iter(())

    def plain_guess(self) -> Guess | None:
        """A state for each level, if the series has levels that anyone would see."""
        return None

    def seed(self, own: Floats, labels: Ints) -> None:
        """Set parameters that no climb could reach, given a guess at the path."""
        return

    def switches(self, own: Floats, shared: Floats, labels: Ints) -> Switches:
        """The tick of each switch in a path."""
        return Switches(switch_ticks(self.edges, labels))

    def cut_at(self, switches: Ints) -> "Design | None":
        """This design with steps that end at `switches`, if its steps can move."""
        return None

    def labels_from(self, switches: Ints, states: Ints) -> Ints:
        """The state at each step, given that of each stretch between `switches`."""
        return states[np.searchsorted(switches, (self.edges[:-1] + self.edges[1:]) // 2, "right")]


def switch_ticks(edges: Ints, labels: Ints) -> Ints:
    """The edges at which a path changes its state."""
    return edges[np.flatnonzero(np.diff(labels)) + 1]


def run_states(labels: Ints) -> Ints:
    """The state of each unbroken run of a path."""
    return labels[np.concatenate(([0], np.flatnonzero(np.diff(labels)) + 1))]


def prior_rows(rows: list[tuple[float, float, float]]) -> Floats:
    return np.array(rows, dtype=np.float64).reshape(-1, 3)
