"""What `recover` returns."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shiftline.core.extras import load_extra
from shiftline.core.results import Result
from shiftline.core.types import Floats, Ints
from shiftline.data.series import TimeSeries
from shiftline.latent.chain import moves_of
from shiftline.latent.contrasts import Contrast, clear_contrasts, contrasts_of, interval
from shiftline.latent.design import Switches, run_states
from shiftline.latent.diagnostics import diagnose
from shiftline.latent.likelihoods import Likelihood
from shiftline.latent.sampling import Sample, relabel
from shiftline.latent.search import Finding

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_VERDICT_LEVEL = 0.99
_SURE = 0.95


class LatentResult(Result):
    """The posterior of a hidden switch.

    States are numbered from low to high in the first mechanism that differs between them.
    `recover` makes it, from the search's `finding`, the sampler's `sample` and `decode_draws`.

    Attributes:
        series: The columns that were read.
        target: Their name, or names.
        likelihood, chain, blocks, n_states: The model.
        tick_multiplier, offset, n_steps: Step `i` starts at tick `offset + i * tick_multiplier`.
        statistic: Twice the log likelihood gained over a single state.
        state_evidence: That statistic for each number of states that was tried.
        gates: Conditions that blocks must pass to fire.
        converged: Whether R-hat, effective draws and divergences allow a verdict.
        rhat_max, ess_min, divergences: The worst over all parameters, after relabelling.
        n_draws, n_decoded: Draws in all, and draws behind the state probabilities.
        flips: Whether each decoded draw had its states relabelled.
    """

    def __init__(
        self,
        series: TimeSeries,
        likelihood: Likelihood,
        finding: Finding,
        sample: Sample,
        decode_draws: int,
    ) -> None:
        self._posterior, self._sample = finding.mode.posterior, sample
        self._design = self._posterior.design
        self.series, self.likelihood, self.blocks = series, likelihood, likelihood.blocks
        self.target = series.columns[0] if len(series.columns) == 1 else series.columns
        self.chain, self.n_states = self._posterior.chain, self._posterior.states
        self.tick_multiplier, self.offset = likelihood.tick_multiplier, likelihood.offset
        self.n_steps = (len(series) - self.offset) // self.tick_multiplier
        self.statistic, self.state_evidence = finding.statistic, finding.by_states
        self.converged, self.divergences = sample.converged, int(sample.diverged.sum())
        self.rhat_max, self.ess_min = float(sample.rhat.max()), float(sample.effective.min())

        theta = sample.theta.reshape(-1, sample.theta.shape[2])
        self.n_draws, self.n_decoded = len(theta), min(decode_draws, len(theta))
        self._decoded = np.linspace(0, self.n_draws - 1, self.n_decoded).astype(np.int64)
        self.flips = sample.relabelled.ravel()[self._decoded]
        draws = self._posterior.split(theta)[1:]
        self.gates = (*self._design.gates(*draws), *finding.gates(self.blocks))
        self._readings = self._design.readings(*draws)
        leading = [*self._clear(_VERDICT_LEVEL), *contrasts_of(self._readings, self.blocks[0])][0]
        order = np.argsort(leading.reading.compared.mean(axis=0))
        self._theta = relabel(self._posterior, theta, np.tile(order, (len(theta), 1)))
        self._readings = self._design.readings(*self._posterior.split(self._theta)[1:])
        self._weights = sum(self._decode(), np.zeros(1)) / self.n_decoded

    def __repr__(self) -> str:
        found = ", ".join(self.fired()) or "nothing" + ("" if self.converged else ", not converged")
        return (
            f"LatentResult({self.target!r}: {self.n_states} states over {self.n_steps} steps, "
            f"fired: {found}; R-hat {self.rhat_max:.3f}, {self.ess_min:.0f} effective of "
            f"{self.n_draws} draws, {self.divergences} divergences)"
        )

    # When

    def _decode(self) -> Iterator[Floats]:
        posterior = self._posterior.fork()
        for draw in self._decoded:
            posterior.survey(self._theta[draw, None])
            yield posterior.weights

    @property
    def _step_edges(self) -> Ints:
        return self.offset + np.arange(self.n_steps + 1) * self.tick_multiplier

    def _on_steps(self, weights: Floats) -> Floats:
        """`(states, fitted steps)` as `(n_steps, states)`. The fitted steps may be uneven."""
        edges, bounds = self._design.edges, self._step_edges
        if np.array_equal(edges, bounds):
            return weights.T.copy()
        areas = np.pad(np.cumsum(weights * np.diff(edges), axis=1), ((0, 0), (1, 0)))
        shares = np.diff([np.interp(bounds, edges, area) for area in areas]).clip(0)
        return np.asarray((shares / shares.sum(axis=0)).T)

    def _on_ticks(self, values: Any, edges: Ints) -> Any:
        """A value for each step as one for each tick. The first and last steps reach the ends."""
        return np.repeat(values, np.diff([0, *edges[1:-1], len(self.series)]), axis=0)

    def gamma(self) -> Floats:
        """`(n_steps, n_states)`: the probability of each state."""
        return self._on_steps(self._weights)

    @cached_property
    def gammas(self) -> Floats:
        """Each decoded draw's `gamma`, or with two states only the second column."""
        gammas = np.array([self._on_steps(weights) for weights in self._decode()])
        return gammas[..., 1] if self.n_states == 2 else gammas

    def tick_gamma(self) -> Floats:
        """`(ticks, n_states)`: the probability of each state at each tick of the even clock."""
        return np.asarray(self._on_ticks(self._weights.T, self._design.edges))

    def path(self) -> Ints:
        """The likeliest state at each step."""
        return np.asarray(self.gamma().argmax(axis=1), dtype=np.int64)

    @cached_property
    def _switches(self) -> Switches:
        _, own, shared = self._posterior.split(np.median(self._theta, axis=0))
        return self._design.switches(own, shared, self._weights.argmax(axis=0))

    @cached_property
    def _runs(self) -> tuple[Ints, Ints]:
        """The ticks that bound the episodes, and the state of each."""
        edges = np.concatenate([[0], self._switches.ticks, [len(self.series)]])
        return edges, run_states(self._weights.argmax(axis=0))

    def switch_intervals(self) -> Ints:
        """The first and last tick of a 90% interval for the start of each episode but the first."""
        if self._switches.intervals is not None:
            return self._switches.intervals.copy()
        # From where the old state is last all but certain to where the new one first is.
        (edges, states), steps = self._runs, self._design.edges
        chances = self.tick_gamma()
        intervals = np.empty((len(states) - 1, 2), np.int64)
        for k, at in enumerate(edges[1:-1]):
            before = np.flatnonzero(chances[edges[k] : at, states[k]] >= _SURE)
            after = np.flatnonzero(chances[at : edges[k + 2], states[k + 1]] >= _SURE)
            low = edges[k] + before[-1] + 1 if len(before) else edges[k]
            high = at + after[0] if len(after) else edges[k + 2] - 1
            # A step's probability says nothing of where within it the switch lies.
            step = steps.searchsorted(at)
            intervals[k] = min(low, steps[step - 1] + 1), max(high, steps[step + 1] - 1)
        return intervals

    def tick_path(self, refine: bool = True) -> Ints:
        """The state of each input row.

        Args:
            refine: Place each switch on its likeliest tick. If False, repeat `path()`.
        """
        edges, states = self._runs if refine else (self._step_edges, self.path())
        return np.asarray(self._on_ticks(states, edges)[self.series.ticks], dtype=np.int64)

    @property
    def change_points(self) -> tuple[int, ...]:
        """The input rows whose state differs from that of the row before."""
        return tuple((np.flatnonzero(np.diff(self.tick_path())) + 1).tolist())

    def episodes(self) -> pd.DataFrame:
        """Each unbroken stay in a state.

        `start` and `end` are the times of its first and last tick, `duration` is in the clock's
        units, and `probability` is the state's average over it.
        """
        (edges, states), clock = self._runs, self.series.clock
        ticks = np.diff(edges)
        chances = self.tick_gamma()
        chances = chances[np.arange(len(clock)), np.repeat(states, ticks)]
        return pd.DataFrame(
            {
                "state": states,
                "start": clock[edges[:-1]],
                "end": clock[edges[1:] - 1],
                "duration": clock[edges[1:] - 1] - clock[edges[:-1]] + self.series.step,
                "first_tick": edges[:-1],
                "ticks": ticks,
                "probability": np.add.reduceat(chances, edges[:-1]) / ticks,
            }
        )

    def dwell_times(self) -> pd.DataFrame:
        """For each state: its episodes, its share of the time, and how long it stays.

        The first and last episodes count as far as they were seen.
        """
        groups = self.episodes().groupby("state")
        table = groups["duration"].agg(episodes="count", mean="mean", shortest="min", longest="max")
        table.insert(1, "share", groups["ticks"].sum() / len(self.series))
        table = table.reindex(pd.RangeIndex(self.n_states, name="state"))
        return pd.DataFrame(table).fillna({"episodes": 0, "share": 0.0}).astype({"episodes": int})

    def to_frame(self) -> pd.DataFrame:
        """One row for each step. `gamma` is the probability of not being in state 0."""
        steps, ticks = np.arange(self.n_steps), self._step_edges[:-1]
        away = self.gamma()[:, 1:].sum(axis=1)
        return pd.DataFrame({"step": steps, "tick": ticks, "gamma": away, "state": self.path()})

    # What

    def _clear(self, level: float) -> list[Contrast]:
        shut = {block for gate in self.gates if not gate.passed for block in gate.blocks}
        clear = clear_contrasts(self._readings, self.blocks, level)
        return [c for c in clear if self.converged and c.reading.block not in shut]

    @cached_property
    def delta_draws(self) -> dict[str, Floats]:
        """For each block, the draws of its largest difference, higher state less lower."""
        return {
            block: max(contrasts_of(self._readings, block), key=lambda c: abs(c.draws.mean())).draws
            for block in self.blocks
        }

    def deltas(self, level: float = 0.94) -> dict[str, tuple[float, float, float]]:
        """Each block's difference as (low, mean, high), with an interval at this `level`.

        A level is in deviations of the series; a spread, frequency or amplitude is a log ratio.
        `effects` gives the user's units.
        """
        return {block: interval(draws, level) for block, draws in self.delta_draws.items()}

    def verdicts(self, level: float = _VERDICT_LEVEL) -> dict[str, bool]:
        """Whether each block differs between states, at this `level` for all of them together.

        None does unless the fit has converged and the block's gates have passed.
        """
        clear = {contrast.reading.block for contrast in self._clear(level)}
        return {block: block in clear for block in self.blocks}

    def fired(self, level: float = _VERDICT_LEVEL) -> tuple[str, ...]:
        """The blocks whose verdict at this `level` is True."""
        return tuple(block for block, fired in self.verdicts(level).items() if fired)

    def effects(self, level: float = 0.94) -> pd.DataFrame:
        """Each quantity in each state, in the user's units, and its `change` from state 0.

        `low` and `high` bound the change at this `level`. `fired` marks quantities that differ.
        """
        clear = {id(contrast.reading) for contrast in self._clear(_VERDICT_LEVEL)}
        rows = []
        for reading in self._readings:
            name = None if reading.column is None else self.series.columns[reading.column]
            for state, draws in enumerate(() if reading.natural is None else reading.natural.T):
                change = draws - np.asarray(reading.natural)[:, 0]
                low, _, high = interval(change, level)
                values = np.median(draws), np.median(change), low, high, id(reading) in clear
                rows.append((name, reading.block, reading.quantity, state, *values))
        names = ["column", "block", "quantity", "state", "value", "change", "low", "high", "fired"]
        return pd.DataFrame(rows, columns=names)

    # How sure

    @cached_property
    def rhat_max_unaligned(self) -> float:
        """The worst R-hat before relabelling, which label swaps inflate."""
        return float(diagnose(self._sample.raw)[0].max())

    @cached_property
    def parameters(self) -> dict[str, Floats]:
        """Draws by name, as `(chains, draws, ...)`, on the sampler's scale."""
        theta = self._theta.reshape(self._sample.theta.shape)
        logits, own, shared = self._posterior.split(theta)
        named = {"transition": moves_of(logits, self.n_states)}
        for names, values in (self._design.own_names, own), (self._design.shared_names, shared):
            for i, name in enumerate(names):
                columns = values[..., i :: len(names)]
                named[name] = columns[..., 0] if columns.shape[-1] == 1 else columns
        deltas = {f"delta_{b}": d.reshape(theta.shape[:2]) for b, d in self.delta_draws.items()}
        return named | deltas

    def diagnostics(self) -> pd.DataFrame:
        """The mean, deviation, R-hat and effective sample size of every parameter."""
        names = [
            name + (str(list(index)) if index else "")
            for name, draws in self.parameters.items()
            for index in np.ndindex(draws.shape[2:])
        ]
        draws = np.dstack([d.reshape(*d.shape[:2], -1) for d in self.parameters.values()])
        rhat, ess = diagnose(draws)
        moments = {"mean": draws.mean(axis=(0, 1)), "sd": draws.std(axis=(0, 1))}
        return pd.DataFrame(moments | {"rhat": rhat, "ess": ess}, index=names)

    def to_arviz(self) -> Any:
        """The draws and sampler statistics as ArviZ data. Needs the `arviz` extra."""
        arviz = load_extra("arviz", "arviz", "to_arviz")
        stats = {"diverging": self._sample.diverged, "n_steps": self._sample.gradients}
        groups = {"posterior": self.parameters, "sample_stats": stats}
        dims = {"transition": ["state", "next_state"]}
        for names, first in (self._design.own_names, ["state"]), (self._design.shared_names, []):
            for name in names:
                dims[name] = [*first, "column"][: self.parameters[name].ndim - 2]
        labels = {"coords": {"column": list(self.series.columns)}, "dims": dims}
        if arviz.__version__.startswith("0."):
            return arviz.from_dict(**groups, **labels)
        return arviz.from_dict(groups, **labels)

    def plot(self) -> "Figure":
        """The signals with each episode shaded, above the state probabilities."""
        from shiftline.plot.regimes import regimes_figure

        fired = self.fired()
        title = f"States differ in {', '.join(fired)}" if fired else "No states differ clearly"
        chances = self.tick_gamma()
        states = self._on_ticks(self._runs[1], self._runs[0]) if fired else None
        series = self.series
        return regimes_figure(series.clock, series.values, series.columns, states, chances, title)
