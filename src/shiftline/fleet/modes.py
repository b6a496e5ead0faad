"""Hidden regimes in each series, with as many null worlds as the size of the fleet asks for."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from shiftline.core.checks import one_of, whole
from shiftline.core.errors import InputError
from shiftline.data.recording import Recording
from shiftline.data.series import TimeSeries, timeseries
from shiftline.evidence import CertifyResult, calibrate, certify
from shiftline.evidence.trials import Trial
from shiftline.fleet.analysis import Analysis, Entry, Outcome
from shiftline.fleet.pieces import Group
from shiftline.fleet.ranking import Ranking, q_values
from shiftline.fleet.running import Fleet
from shiftline.fleet.samples import Columns, sample_tables, with_rows

# Ticks times columns squared, which a search's time follows. Above it, fewer worlds are drawn.
_LARGE = 20_000
# A control world needs only a verdict, and wandering noise sends most of them to the sampler.
_CONTROL_BUDGET = {"chains": 2, "draws": 400, "warmup": 400}
_FEWEST_NULLS = 19  # Fewer could never give p = 0.05.
_MATCHES = 5  # In a fleet, a series' p-value is final once so many worlds have matched it.
_WORLDS_A_TASK = 200
_WORLD_SECONDS = 1e-5  # For each row.


@dataclass(frozen=True)
class Search:
    """What is looked for. The fields are those of `fleet.regimes`; `named` keeps flat columns."""

    model: str = "auto"
    states: int | str = "levels"
    window: int = 96
    lags: int = 3
    season: float | None = None
    seed: int = 0
    named: bool = False

    def __post_init__(self) -> None:
        one_of("model", self.model, ("auto", "spectral", "ar"))
        self.subject()  # A bad setting is one error, not one for each series.

    def subject(self, **options: Any) -> Any:
        from shiftline.latent import latent_model
        from shiftline.latent.choice import EitherModel
        from shiftline.latent.likelihoods import spectral_whittle, switching_ar

        season = True if self.season is None else self.season
        settings = {"states": self.states, "seed": self.seed, **options}
        frames = latent_model(spectral_whittle(self.window, season=season), **settings)
        ticks = latent_model(switching_ar(self.lags, season=season), **settings)
        return {"spectral": frames, "ar": ticks}.get(self.model) or EitherModel(frames, ticks)

    def series(self, recording: Recording) -> TimeSeries:
        """The recording on its clock, less any constant column that the user did not ask for."""
        try:
            series = timeseries(recording)
        except InputError as error:
            raise InputError(f"{error} (--time none)") from None
        table = series.to_frame()
        moving = [name for name in series.columns if table[name].max() > table[name].min()]
        if self.named or len(moving) in (0, len(series.columns)):
            return series
        return series.select(moving)


@dataclass(frozen=True)
class Modes(Analysis):
    """The answers of `shiftline regimes`. A `client` runs the worlds of a lone series."""

    COLUMNS: ClassVar[dict[str, str]] = {
        "answer": "str",
        "mechanisms": "str",
        "states": "Int64",
        "episodes": "Int64",
        "n_null": "Int64",
    }

    search: Search
    nulls: int | None = None
    controls: int | None = None
    client: Any = None

    def __post_init__(self) -> None:
        if self.nulls is not None:
            whole("--nulls", self.nulls, _FEWEST_NULLS)
        if self.controls is not None:
            whole("--controls", self.controls, 0)

    def seconds(self, rows: int, count: int) -> float:
        worlds = 20 + (self.nulls or 99) / 2 + 3 * (20 if self.controls is None else self.controls)
        return worlds * _WORLD_SECONDS * max(rows, 500 * count)

    def __call__(self, data: Recording, group: Group) -> Outcome:
        from shiftline.latent import ConvergenceWarning
        from shiftline.latent.answers import answers

        series, seed = self.search.series(data), self.search.seed
        large = len(series) * len(series.columns) ** 2 > _LARGE
        nulls, controls = (_FEWEST_NULLS, 0) if large else (99, 20)
        nulls, controls = self.nulls or nulls, controls if self.controls is None else self.controls
        # The answer tells of it. A context that lifts the filter would not be safe on threads.
        warnings.filterwarnings("ignore", category=ConvergenceWarning, module=r"shiftline\.fleet")
        model, quick = self.search.subject(), self.search.subject(**_CONTROL_BUDGET)
        result = _fitted(model.choose(series) if self.search.model == "auto" else model, series)
        shared: dict[str, Any] = {"client": self.client}
        certificate = certify(series, model=quick, n_null=nulls, seed=seed, stop_after=10, **shared)
        report = None
        if controls:
            # A control is a false alarm only if it would also have got a yes.
            shared["above"] = certificate.threshold
            report = calibrate(quick, series, n_controls=controls, seed=seed + 1, **shared)

        constant = [name for name in data.columns if name not in series.columns]
        remarks = [f"left out as constant: {', '.join(constant)}"] if constant else []
        if repeats := len(series.ticks) - len(set(series.ticks.tolist())):
            remarks.append(
                f"fitted the first reading at each time, and passed over {repeats:,} more"
            )
        sure, unsure = (answers(result, replace(certificate, p_value=p), report) for p in (0, 1))
        outcome = Outcome(
            sure,
            {name: value for name, value in unsure.items() if value != sure[name]},
            certificate.p_value,
            certificate.observed,
            True,
            remarks,
            {"null": certificate.null.tolist(), "dated": series.clock.dtype.kind in "mM"},
            live=(result, certificate, report),
        )
        return with_rows(outcome, data, {"state": result.tick_path()})

    def refine(self, fleet: Fleet, entries: Sequence[Entry], alpha: float) -> None:
        """Draw worlds until each series is flagged or its p-value is final.

        So the flags are those that unlimited worlds would give, and their error rate holds.
        """
        counts = {e: _Count(e.statistic or 0.0) for e in entries}
        for entry, count in counts.items():
            count.add(fleet.journal.outcome(entry).extra["null"])
        while True:
            q = q_values([count.p_value for count in counts.values()])
            undecided = [
                e for (e, c), x in zip(counts.items(), q, strict=True) if x > alpha and not c.final
            ]
            if not undecided:
                break
            # No series needs more worlds than would flag it if the other open ones were not.
            most = math.ceil(_MATCHES * len(counts) / (alpha * (1 + np.count_nonzero(q <= alpha))))
            jobs = [
                (e, Worlds(self.search, *span)) for e in undecided for span in counts[e].next(most)
            ]
            for (entry, _), done in zip(jobs, fleet.follow_up(jobs), strict=True):
                if done.error:
                    entry.error = done.error
                    counts.pop(entry, None)
                elif entry in counts:
                    counts[entry].add(fleet.journal.outcome(done).found["null"])
        for entry, count in counts.items():
            entry.p_value, entry.worlds = count.p_value, count.drawn

    def cells(self, entry: Entry, fleet: Fleet) -> dict[str, Any]:
        found = self.found(entry, fleet.journal.outcome(entry))
        fired = ", ".join(name for name, fires in found["verdicts"].items() if fires)
        return found | {"mechanisms": fired or None, "episodes": len(found["episodes"])}

    def found(self, entry: Entry, outcome: Outcome) -> dict[str, Any]:
        worlds = entry.worlds or outcome.found["n_null"]
        return super().found(entry, outcome) | {"p_value": entry.p_value, "n_null": worlds}

    def live(self, entry: Entry, live: Any) -> Any:
        result, certificate, report = live
        if (
            entry.worlds
        ):  # A report judges by the p-value, so it gets the one adjusted for the fleet.
            certificate = _Adjusted(
                certificate.observed, certificate.null, entry.q_value or 0.0, entry.worlds
            )
        return result, certificate, report


@dataclass(frozen=True, eq=False)
class _Adjusted(CertifyResult):
    worlds: int

    @property
    def n_null(self) -> int:
        return self.worlds


def _fitted(model: Any, series: TimeSeries) -> Any:
    """One call deeper, so that the engine's warning is laid at this module's door."""
    return model.run(series)


@dataclass(frozen=True)
class Worlds(Analysis):
    """The statistics of a series' null worlds from `first` up to `stop`."""

    search: Search
    first: int
    stop: int

    def seconds(self, rows: int, count: int) -> float:
        return (self.stop - self.first) * _WORLD_SECONDS * rows

    def __call__(self, data: Recording, group: Group) -> Outcome:
        subject = self.search.subject(**_CONTROL_BUDGET)
        trial = Trial(subject, self.search.series(data), None, None, self.search.seed)
        run = trial.runner(lambda world, _: trial.statistic(world))
        return Outcome({"null": run(range(self.first, self.stop))})


@dataclass
class _Count:
    """How often null worlds matched a series, up to the match that makes its p-value final."""

    observed: float
    drawn: int = 0
    matches: int = 0

    @property
    def final(self) -> bool:
        return self.matches == _MATCHES

    @property
    def p_value(self) -> float:
        """Besag and Clifford's once it is final, and until then the most that it can come to."""
        return _MATCHES / (self.drawn + _MATCHES - self.matches)

    def add(self, statistics: Sequence[float]) -> None:
        for statistic in statistics:
            if not self.final:
                self.drawn += 1
                self.matches += statistic >= self.observed

    def next(self, most: int) -> list[tuple[int, int]]:
        """The spans of the worlds to draw now: twice as many in all, but seldom over `most`."""
        stop = max(min(2 * self.drawn, most), self.drawn + _MATCHES)
        return [(a, min(a + _WORLDS_A_TASK, stop)) for a in range(self.drawn, stop, _WORLDS_A_TASK)]


def state_tables(ranking: Ranking, as_text: bool) -> Iterator[pd.DataFrame]:
    """Each sample's state, which is 0 throughout a series that has no episodes to tell."""

    def finished(entry: Entry, columns: Columns) -> Columns:
        columns["state"] = columns["state"] * bool(ranking.found(entry)["episodes"])
        verdict = ("rank", "flagged", "p_value", "q_value") if ranking.by else ()
        return columns | {name: getattr(entry, name) for name in verdict}

    return sample_tables(ranking, as_text, finished, timed=True)
