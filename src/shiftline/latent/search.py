"""Find the best mode for each number of states, and how far it beats a single state."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from shiftline.core.errors import InputError
from shiftline.core.types import Floats, Ints
from shiftline.latent.chain import MarkovChain, logits_of, moves_of
from shiftline.latent.design import Design, Gate, run_states
from shiftline.latent.posterior import Posterior

MOST_STATES = 6
_MOST_STARTS = 10
_GATE_CHANCE = 0.005


@dataclass(frozen=True, eq=False)
class Mode:
    """A peak of the posterior.

    `gain` is its log likelihood above `floor`, that of one state on the same steps, and `rank`
    adds the log prior. `inverse` approximates its covariance.
    """

    posterior: Posterior
    theta: Floats
    inverse: Floats
    labels: Ints
    floor: float
    gain: float
    rank: float

    @property
    def dwell(self) -> float:
        """The expected stay, in steps, of the state that lasts least."""
        moves = moves_of(self.posterior.split(self.theta)[0], self.posterior.states)
        return float(1 / (1 - moves.diagonal().min()))

    @property
    def lasting(self) -> bool:
        return self.dwell >= self.posterior.chain.shortest_dwell


@dataclass(frozen=True, eq=False)
class Finding:
    """The best mode, and twice its log likelihood above the best single state."""

    mode: Mode
    statistic: float
    by_states: dict[int, float]

    @property
    def margin(self) -> float:
        """How far the statistic is above what noise rarely reaches."""
        posterior = self.mode.posterior
        freedom = (posterior.states - 1) * (posterior.model.own_count + posterior.states - 1)
        return self.statistic - float(chdtri(freedom, _GATE_CHANCE))

    def gate(self, blocks: tuple[str, ...]) -> Gate:
        return Gate("regime_evidence", blocks, self.margin, self.margin > 0)


def find_modes(designs: Sequence[Design], chain: MarkovChain, states: int | str) -> Finding:
    """Fit rival `designs` with `states` states, or with as many as pay their way for "auto"."""
    searches = [_Search(design, chain) for design in designs]
    # Each design's single state, net of the price of its drift, is the footing for its gains.
    footing = np.array([s.single.gain - s.design.price / 2 for s in searches])
    footing -= footing.max()
    modes = [search.single for search in searches]
    found: dict[int, tuple[Mode, float]] = {}
    for count in range(2, (MOST_STATES if isinstance(states, str) else states) + 1):
        modes = [search.split(mode) for search, mode in zip(searches, modes, strict=True)]
        scores = [
            2 * (f + m.gain) if m.lasting else 0.0 for f, m in zip(footing, modes, strict=True)
        ]
        best = int(np.argmax(scores))
        found[count] = modes[best], float(scores[best])
        if states == "auto" and count > 2:
            added = len(modes[best].theta) - len(found[count - 1][0].theta)
            price = 3 * math.log(designs[0].edges[-1]) + 2 * max(added, 0)
            if scores[best] - found[count - 1][1] < price:
                return Finding(*found[count - 1], {k: score for k, (_, score) in found.items()})
    return Finding(*found[max(found)], {k: score for k, (_, score) in found.items()})


class _Search:
    def __init__(self, design: Design, chain: MarkovChain) -> None:
        self.design, self.chain = design, chain
        posterior, theta = Posterior(design, chain, 1), design.guess.copy()
        for _ in range(2):  # The curvature at a rough guess can mislead.
            inverse = posterior.covariance(theta, known=True)
            rank, likelihood = posterior.climb(theta, inverse, 100, 1e-3, known=True)
        if not math.isfinite(rank):
            raise InputError(
                "the likelihood is not finite for this series at its prior means; check that it "
                "fits the values, and that its null model draws values it accepts"
            )
        labels = np.zeros(posterior.steps, np.int64)
        self.single = Mode(posterior, theta, inverse, labels, 0.0, likelihood, rank)
        self._floors = {design: likelihood}
        _, own, shared = posterior.split(theta)
        self._clues = [(d, list(d.clues(own[0], shared))) for d in (design, *design.variants())]

    def split(self, parent: Mode) -> Mode:
        """The best mode with one state more than `parent`."""
        states = parent.posterior.states + 1
        _, own, shared = parent.posterior.split(parent.theta)
        posteriors: dict[Design, Posterior] = {}
        guide, modes = None, []
        for design, state, labels in self._starts(parent):
            if design not in posteriors:
                posteriors[design] = Posterior(design, self.chain, states)
            posterior = posteriors[design]
            logits = logits_of(self.chain.counts(labels, states))
            theta = np.concatenate([logits, own.ravel(), own[state], shared])
            design.seed(posterior.split(theta)[1], labels)
            if guide is None:
                posterior.weights[:] = 1 / states
                guide = posterior.covariance(theta, known=True)
            modes.append(self._from_path(posterior, theta, guide.copy(), labels, 0.0))
        leaders = _distinct(sorted(modes, key=_merit, reverse=True))
        # Steps that straddle a switch distort a fit, so several get the chance to move theirs.
        best = max((self._recut(mode) for mode in leaders[:3]), key=_merit)
        return _climbed(best.posterior, best.theta, best.inverse, best.floor, 200, 1e-3)

    def _starts(self, parent: Mode) -> list[tuple[Design, int, Ints]]:
        """Paths that split one state of `parent` in two by one clue, the cleanest first."""
        starts, seen = [], set()
        switches = parent.posterior.design.edges[np.flatnonzero(np.diff(parent.labels)) + 1]
        for design, clues in self._clues:
            path = design.labels_from(switches, run_states(parent.labels))
            for state, quality, upper in _halves(clues, path):
                labels = path.copy()
                labels[upper] = parent.posterior.states
                if (key := (design, labels.tobytes())) not in seen:
                    seen.add(key)
                    starts.append((quality, design, state, labels))
        if not starts:  # No clue varies: any path will do.
            steps = self.single.posterior.steps
            return [(self.design, 0, np.arange(steps) * (parent.posterior.states + 1) // steps)]
        starts.sort(key=lambda start: -start[0])
        return [start[1:] for start in starts[: _MOST_STARTS + 2 * parent.posterior.states]]

    def _from_path(
        self, posterior: Posterior, theta: Floats, inverse: Floats, labels: Ints, slack: float
    ) -> Mode:
        posterior.assume(labels)
        posterior.climb(theta, inverse, 30, 0.3, known=True)
        counts, head = self.chain.counts(labels, posterior.states), posterior.logit_count
        theta[:head] = logits_of(counts)
        inverse[:head] = inverse[:, :head] = 0
        inverse[range(head), range(head)] = 1 / (1 + counts[~np.eye(posterior.states, dtype=bool)])
        return _climbed(posterior, theta, inverse, self._floor(posterior.design) + slack, 25, 0.03)

    def _floor(self, design: Design) -> float:
        """The log likelihood of one state on the steps of `design`."""
        if design not in self._floors:
            theta, inverse = self.single.theta.copy(), self.single.inverse.copy()
            posterior = Posterior(design, self.chain, 1)
            self._floors[design] = posterior.climb(theta, inverse, 50, 1e-2, known=True)[1]
        return self._floors[design]

    def _recut(self, mode: Mode) -> Mode:
        """Move the edges of the steps onto the switches, for as long as that helps."""
        best = mode if mode.posterior.design is self.design else None
        for _ in range(3):
            design, states = mode.posterior.design, mode.posterior.states
            _, own, shared = mode.posterior.split(mode.theta)
            switches, slack = design.switches(own, shared, mode.labels)
            if (cut := design.cut_at(switches)) is None:
                return mode
            labels = cut.labels_from(switches, run_states(mode.labels))
            posterior = Posterior(cut, self.chain, states)
            mode = self._from_path(posterior, mode.theta.copy(), mode.inverse.copy(), labels, slack)
            gain = math.inf if best is None else mode.rank - best.rank
            best = mode if gain > 0 else best
            if gain < 1:
                break
        return best or mode


def _climbed(
    posterior: Posterior,
    theta: Floats,
    inverse: Floats,
    floor: float,
    rounds: int,
    tolerance: float,
) -> Mode:
    rank, likelihood = posterior.climb(theta, inverse, rounds, tolerance)
    labels = posterior.weights.argmax(axis=0)
    return Mode(posterior, theta, inverse, labels, floor, likelihood - floor, rank - floor)


def _merit(mode: Mode) -> tuple[bool, float]:
    return mode.lasting, mode.rank


def _distinct(modes: list[Mode]) -> list[Mode]:
    """The first of the modes that switch at the same ticks."""
    first: dict[bytes, Mode] = {}
    for mode in modes:
        switches = mode.posterior.design.edges[np.flatnonzero(np.diff(mode.labels)) + 1]
        first.setdefault(switches.tobytes(), mode)
    return list(first.values())


def _halves(clues: list[Floats], path: Ints) -> Iterator[tuple[int, float, Ints]]:
    """For each state and clue: the share of variance a cut explains, and the steps above it."""
    for state in range(path.max() + 1):
        members = np.flatnonzero(path == state)
        below = np.arange(1, len(members))
        for clue in clues if below.size else ():
            values = clue[members] - clue[members].mean()
            ordered = np.sort(values)
            if ordered[0] < ordered[-1]:
                between = np.cumsum(ordered)[:-1] ** 2 / (below * below[::-1])
                cut = between.argmax()
                yield state, between[cut] / values.var(), members[values > ordered[cut]]
