"""Find the best mode for each number of states, and how far it beats a single state."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from shiftline.core.errors import InputError
from shiftline.core.types import Floats, Ints
from shiftline.latent.chain import MarkovChain, logits_of, moves_of
from shiftline.latent.design import MOST_STATES, Design, Gate, Guess, run_states, switch_ticks
from shiftline.latent.posterior import Posterior

EVIDENCE_GATE = "regime_evidence"
_MOST_STARTS = 10
_GATE_CHANCE = 0.005
# Steps cut to suit noise gain a little at every switch. The gate allows for a few switches, and
# this price on the others keeps a long quiet series from adding up to a regime.
_FREE_SWITCHES, _SWITCH_SURCHARGE = 7, 2.0
# So does a flickering state that only patches a slight misfit of the noise.
_FREE_FLICKERS, _FLICKER_PRICE = 15, 1.5


@dataclass(frozen=True, eq=False)
class Mode:
    """A peak of the posterior.

    `gain` is its log likelihood above `floor`, that of one state on the same steps, and `rank`
    adds the log prior. `inverse` approximates its covariance, and `switch_count` is the
    expected number of switches.
    """

    posterior: Posterior
    theta: Floats
    inverse: Floats
    labels: Ints
    floor: float
    gain: float
    rank: float
    switch_count: float = 0.0

    @property
    def switch_ticks(self) -> Ints:
        return switch_ticks(self.posterior.design.edges, self.labels)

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

    def margin(self, block: str | None = None) -> float:
        """How far the statistic is above what noise rarely reaches, for a block or the easiest."""
        posterior = self.mode.posterior
        freedom = (posterior.states - 1) * (posterior.model.own_count + posterior.states - 1)
        allowances = posterior.design.allowances
        allowance = allowances.get(block or "", min(allowances.values(), default=0.0))
        allowance += _FLICKER_PRICE * max(self.mode.switch_count - _FREE_FLICKERS, 0)
        own = posterior.split(self.mode.theta)[1]
        evidence = posterior.design.distinct_evidence(self.statistic, own, self.mode.labels)
        return evidence - float(chdtri(freedom, _GATE_CHANCE)) - allowance

    @property
    def could_fire(self) -> bool:
        return self.margin() > 0

    def gates(self, blocks: tuple[str, ...]) -> list[Gate]:
        margins = {block: self.margin(block) for block in blocks}
        return [
            Gate(EVIDENCE_GATE, tuple(b for b in blocks if margins[b] == value), value, value > 0)
            for value in sorted(set(margins.values()))
        ]


def find_modes(designs: Sequence[Design], chain: MarkovChain, states: int | str) -> Finding:
    """Fit rival `designs` with `states` states, or as many as "levels" or "auto" finds."""
    searches = [_Search(design, chain) for design in designs]
    # Each design's single state, net of the price of its drift, is the footing for its gains.
    footing = np.array([s.single.gain - s.design.price / 2 for s in searches])
    footing -= footing.max()
    modes = [search.single for search in searches]
    found: dict[int, tuple[Mode, float]] = {}
    plain = 2 if searches[0].plain is None else len(searches[0].plain.own)
    states = plain if states == "levels" else states
    for count in range(2, (MOST_STATES if isinstance(states, str) else states) + 1):
        modes = [search.split(mode) for search, mode in zip(searches, modes, strict=True)]
        scores = [
            2 * (f + m.gain) if m.lasting else 0.0 for f, m in zip(footing, modes, strict=True)
        ]
        best = int(np.argmax(scores))
        found[count] = modes[best], float(scores[best])
        if states == "auto" and count > plain:
            added = len(modes[best].theta) - len(found[count - 1][0].theta)
            price = 3 * math.log(designs[0].edges[-1]) + 2 * max(added, 0)
            if scores[best] - found[count - 1][1] < price:
                break
        chosen = count
    return Finding(*found[chosen], {k: score for k, (_, score) in found.items()})


class _Start(NamedTuple):
    """A guess at the path. State k begins as a copy of state `copies[k]` of `source`."""

    design: Design
    source: Mode
    copies: list[int]
    labels: Ints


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
        self.plain = design.plain_guess()

    def split(self, parent: Mode) -> Mode:
        """The best mode with one state more than `parent`."""
        states = parent.posterior.states + 1
        posteriors: dict[Design, Posterior] = {}
        guide, modes = None, []
        for design, source, copies, labels in self._starts(parent):
            if design not in posteriors:
                posteriors[design] = Posterior(design, self.chain, states)
            posterior = posteriors[design]
            logits = logits_of(self.chain.counts(labels, states))
            _, own, shared = source.posterior.split(source.theta)
            theta = np.concatenate([logits, own[copies].ravel(), shared])
            design.seed(posterior.split(theta)[1], labels)
            if guide is None:
                posterior.weights[:] = 1 / states
                guide = posterior.covariance(theta, known=True)
            modes.append(self._from_path(posterior, theta, guide.copy(), labels, 0.0))
        if self.plain is not None and len(self.plain.own) == states:
            modes.append(self._from_guess(self.plain))
        leaders = _distinct(sorted(modes, key=_merit, reverse=True))
        # Steps that straddle a switch distort a fit, so several get the chance to move theirs.
        best = max((self._recut(mode) for mode in leaders[:3]), key=_merit)
        best = _climbed(best.posterior, best.theta, best.inverse, best.floor, 200, 1e-3)
        # Moving steps has a price, which a faint regime may not cover: fixed ones count too.
        fixed = [m for m in modes if m.posterior.design is self.design and m.lasting]
        witness = max([best, *fixed], key=lambda mode: mode.gain)
        return replace(best, gain=witness.gain, switch_count=witness.switch_count)

    def _starts(self, parent: Mode) -> list[_Start]:
        """Paths that split one state of `parent` by one clue, or the whole series afresh."""
        new = parent.posterior.states
        fresh = [0] * (new + 1)
        found: dict[tuple[Design, bytes], tuple[float, _Start]] = {}
        for design, clues in self._clues:
            path = design.labels_from(parent.switch_ticks, run_states(parent.labels))
            for clue in clues:
                for state, explained, labels in _splits(clue, path, new):
                    quality = explained / (clue[path == state].var() * (path == state).sum())
                    start = _Start(design, parent, [*range(new), state], labels)
                    found[design, labels.tobytes()] = quality, start
                if new > 1:
                    labels, quality = _clusters(clue, new + 1)
                    found[design, labels.tobytes()] = (
                        quality,
                        _Start(design, self.single, fresh, labels),
                    )
        if not found:  # No clue varies: any path will do.
            steps = self.single.posterior.steps
            return [_Start(self.design, self.single, fresh, np.arange(steps) * (new + 1) // steps)]
        cleanest = sorted(found.values(), key=lambda pair: -pair[0])
        return [start for _, start in cleanest[: _MOST_STARTS + 2 * new]]

    def _from_guess(self, guess: Guess) -> Mode:
        posterior = Posterior(guess.design, self.chain, len(guess.own))
        logits = logits_of(self.chain.counts(guess.labels, posterior.states))
        theta = np.concatenate([logits, guess.own.ravel(), guess.shared])
        posterior.assume(guess.labels)
        inverse = posterior.covariance(theta, known=True)
        return self._from_path(posterior, theta, inverse, guess.labels, 0.0)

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
        best, gain = mode, math.inf
        for attempt in range(3):
            design, states = mode.posterior.design, mode.posterior.states
            _, own, shared = mode.posterior.split(mode.theta)
            switches, slack, _ = design.switches(own, shared, mode.labels)
            if (cut := design.cut_at(switches)) is None:
                return mode
            slack += _SWITCH_SURCHARGE * max(len(switches) - _FREE_SWITCHES, 0)
            labels = cut.labels_from(switches, run_states(mode.labels))
            posterior = Posterior(cut, self.chain, states)
            mode = self._from_path(posterior, mode.theta.copy(), mode.inverse.copy(), labels, slack)
            if attempt:  # The first cut always stands.
                gain = mode.rank - best.rank
            best = mode if gain > 0 else best
            if gain < 1:
                break
        return best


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
    switch_count = posterior.steps - 1 - float(posterior.model.flows.trace())
    gain = likelihood - floor
    return Mode(posterior, theta, inverse, labels, floor, gain, rank - floor, switch_count)


def _merit(mode: Mode) -> tuple[bool, float]:
    return mode.lasting, mode.rank


def _distinct(modes: list[Mode]) -> list[Mode]:
    """The first of the modes that switch at the same ticks."""
    first: dict[bytes, Mode] = {}
    for mode in modes:
        first.setdefault(mode.switch_ticks.tobytes(), mode)
    return list(first.values())


def _splits(clue: Floats, path: Ints, new: int) -> Iterator[tuple[int, float, Ints]]:
    """Each state, the squares explained by giving its high steps to `new`, and that path."""
    for state in range(new):
        members = np.flatnonzero(path == state)
        if len(members) < 2 or not clue[members].var() > 0:
            continue
        values = clue[members] - clue[members].mean()
        ordered, below = np.sort(values), np.arange(1, len(members))
        between = np.cumsum(ordered)[:-1] ** 2 / (below * below[::-1])
        labels = path.copy()
        labels[members[values > ordered[between.argmax()]]] = new
        yield state, float(between.max()) * len(members), labels


def _clusters(clue: Floats, states: int) -> tuple[Ints, float]:
    """Steps grouped by one clue, and the share of its variance that the groups explain."""
    labels = np.zeros(len(clue), np.int64)
    for new in range(1, states):
        labels = max(_splits(clue, labels, new), key=lambda s: s[1], default=(0, 0, labels))[2]
    means = np.bincount(labels, clue) / np.maximum(np.bincount(labels), 1)
    return labels, float(means[labels].var() / max(clue.var(), 1e-300))
