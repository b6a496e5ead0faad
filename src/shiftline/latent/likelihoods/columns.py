"""Preparing a series: its scale, its glitches, and the rival ways to take its drift out."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import median_filter

from shiftline.core.columns import centre_and_scale
from shiftline.core.errors import InputError
from shiftline.core.types import Floats, Ints
from shiftline.evidence.baseline import Baseline, Drift, fit_baseline, refit

DRIFT_PRIOR = (0.0, 3.0, 1.0)
_FINEST_STEP = 1e-4
_FLAT_RUN = 16
# A glitch is this many times further from its neighbours than 99% of the readings are.
_GLITCH = 12
# In more ticks than this, steps and a single slow wave are not mistaken for each other.
_LONGEST_AMBIGUOUS = 20_000


@dataclass(frozen=True, eq=False)
class Columns:
    """A series made ready: `raw = centre + scale * (values + its drift)`.

    Attributes:
        values: `(d, n)`, NaN where missing.
        noise: The same without clear level steps.
        steps: The ticks of those steps, for each column.
        basis: `(terms, n)` regressors, whose weights correct the drift that was taken out.
        unit: Each scale as a share of the raw column's deviation.
        grain: The variance of rounding. Each value counts as blurred by it, so that no state
            can win by fitting ties exactly.
        drifts: The deviation of what was taken out of each column.
    """

    values: Floats
    noise: Floats
    steps: tuple[Ints, ...]
    basis: Floats
    centre: Floats
    scale: Floats
    unit: Floats
    grain: Floats
    drifts: Floats
    price: float = 0.0


def plain_columns(raw: Floats, skip: int = 0) -> Columns:
    """Standardised by the rows after `skip`, and nothing more."""
    centre, scale = centre_and_scale(raw[skip:])
    if not scale.all():
        raise InputError(f"a column is constant after its first {skip} rows; leave it out")
    values = np.ascontiguousarray(((raw - centre) / scale).T)
    ones = np.ones(len(values))
    basis = np.empty((0, len(raw)))
    return Columns(values, values, (), basis, centre, scale, ones, 1e-14 * ones, 0 * ones)


def drifting_columns(
    raw: Floats, trend: bool, season: bool | float, shortest_period: float
) -> list[Columns]:
    """Rival ways to take the drift out, the best for a single state first.

    A switch that keeps good time looks like a season to one state, and steps can hide a slow
    season, so in those cases the search also gets the other story.
    """
    plain, n = plain_columns(_without_glitches(raw)), len(raw)
    found = [fit_baseline(x, trend, season, True, shortest_period) for x in plain.values]
    curves = np.array([baseline.curve() for baseline in found])
    unit = np.maximum(np.nanstd(plain.values - curves, axis=1), 1e-9)
    grain = (np.array([_resolution(x) for x in plain.values]) / unit).clip(_FINEST_STEP) ** 2 / 12
    noise = np.array([baseline.noise for baseline in found]) / unit[:, None]
    steps = tuple(baseline.edges[1:-1] for baseline in found)

    def columns(baselines: list[Baseline]) -> Columns:
        flat = plain.values - [baseline.curve() for baseline in baselines]
        mean, drifts = np.nanmean(flat, axis=1), [baseline.drift for baseline in baselines]
        values, basis = (flat - mean[:, None]) / unit[:, None], _union(drifts).basis()
        centre, price = plain.centre + plain.scale * mean, sum(map(_price, drifts))
        sizes = plain.scale * unit, unit, grain, np.nanstd(plain.values - flat, axis=1) / unit
        return Columns(values, noise, steps, basis, centre, *sizes, price)

    def rival(drifts: list[Drift]) -> Columns:
        return columns(list(map(refit, plain.values, [b.edges for b in found], drifts)))

    rivals = [columns(found)]
    cycles = [f * n for baseline in found for f in baseline.drift.frequencies]
    if season is True and cycles:
        rivals.append(rival([replace(baseline.drift, frequencies=()) for baseline in found]))
    if season is True and (cycles or any(map(len, steps))) and n <= _LONGEST_AMBIGUOUS:
        rivals.append(rival([Drift(n, trend, (1 / n,))] * len(found)))
    return rivals


def _without_glitches(raw: Floats) -> Floats:
    """Lone wild readings, such as a logger's 9999, as missing. They would set scale and lags."""
    clean = raw.copy()
    for column in clean.T:
        known = np.flatnonzero(~np.isnan(column))
        away = np.abs(column[known] - median_filter(column[known], 9, mode="mirror"))
        if usual := np.quantile(away, 0.99, method="lower"):
            column[known[away > _GLITCH * usual]] = np.nan
    return clean


def _price(drift: Drift) -> float:
    """A switch pays for each turn and a wave does not, so a wave that repeats costs extra."""
    repeats = max(drift.frequencies, default=0) * drift.n
    return drift.price + 10 * min(max(repeats - 1, 0), 3)


def _union(drifts: list[Drift]) -> Drift:
    n, frequencies = drifts[0].n, list[float]()
    for frequency in (f for drift in drifts for f in drift.frequencies):
        if all(abs(frequency - other) * n > 0.25 for other in frequencies):
            frequencies.append(frequency)
    return Drift(n, any(drift.trend for drift in drifts), tuple(frequencies))


def _resolution(x: Floats) -> float:
    """The step to which values were rounded. Two or three levels are a signal, not rounding."""
    known = x[~np.isnan(x)]
    gaps, moves = np.diff(np.unique(known)), np.diff(known)
    step = float(gaps.min()) if len(gaps) > 2 else float(gaps.min()) / 4
    moved = np.flatnonzero(moves)
    if np.diff(moved, prepend=-1, append=len(moves)).max() < _FLAT_RUN:
        return step
    # A machine that is off reads exactly the same for long. Unblurred, that state is too
    # narrow for the search and the sampler to move in.
    return max(step, float(np.median(np.abs(moves[moved]))) / 4)
