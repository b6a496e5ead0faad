"""The classifier's features: a fixed budget of laws, each summarised over a series on its own.

Laws come in groups that share a view of the data, a length and a stride. Five summaries say how
a law's projection stands to a mark: how often it is above, by how much, how often it crosses,
and its two extremes.
"""

from dataclasses import dataclass, replace

import numpy as np

from shiftline.core.types import Bools, Floats, Ints, Singles
from shiftline.laws.backend import Backend, backend_for
from shiftline.laws.batch import Batch
from shiftline.laws.finding import laws_of

SUMMARIES = 5
GROUP = 32
RAW, DIFFERENCES, SMOOTHED = range(3)
VIEWS = ((RAW, 5), (RAW, 9), (DIFFERENCES, 9), (SMOOTHED, 5))
LONGEST_LAW = 9
# With fewer separate series than this, leaving out each one's own laws would leave too little.
_FEWEST_OWNERS = 10
_MOST_OWNERS = 256
# Keeps a mark off the values that flat or whole-numbered data repeat, where rounding would decide.
_NUDGE = 1e-6
# Samples this many times further out than the rest, such as overload codes, count by their log.
_WILD = 1e3


@dataclass(frozen=True, eq=False)
class Bank:
    """Attributes:
    centres, spreads: Per channel, what takes the training set to mean 0 and variance 1.
    groups: Per group its view, L, stride, and whether windows may overhang a series' ends.
    mixes: `(groups, channels)`, the weights that make each group's signal.
    laws: `(groups, LONGEST_LAW + 1, GROUP)`: L rows of laws, then a row of marks.
    """

    centres: Floats
    spreads: Floats
    groups: Ints
    mixes: Floats
    laws: Floats

    @property
    def width(self) -> int:
        return len(self.groups) * SUMMARIES * GROUP

    def summaries(self, batch: Batch, backend: Backend) -> Singles:
        """`(series, groups, SUMMARIES, GROUP)`; NaN where gaps leave no complete window."""
        # Past twice the longest series, a stride changes nothing but the room between them.
        groups = self.groups.copy()
        groups[:, 2] = groups[:, 2].clip(max=2 * batch.lengths.max() + 1)
        return replace(self, groups=groups)._summaries(batch, backend)

    def _summaries(self, batch: Batch, backend: Backend) -> Singles:
        laid = self.lay_out(batch)
        result = np.empty((len(batch), len(self.groups), SUMMARIES, GROUP), np.float32)

        def summarise(group: int) -> None:
            _, dimension, stride, overhangs = self.groups[group].tolist()
            span = (dimension - 1) * stride
            padded = overhangs | (laid.lengths <= span + 4)
            starts, counts = laid.starts - padded * (span // 2), laid.lengths - (1 - padded) * span
            laws = self.laws[group, : dimension + 1]
            totals = backend.tally(self.signal(laid, group), starts, counts, stride, laws)
            windows, positive, surplus, crossings, largest, smallest = totals.swapaxes(0, 1)
            windows = np.where(windows > 0, windows, np.nan)
            sizes = np.stack([surplus / (positive + 1), largest, smallest], axis=1)
            result[:, group, 0] = positive / windows
            result[:, group, 1] = crossings / windows
            result[:, group, 2:] = np.where(windows[:, None] > 0, sizes, np.nan)

        backend.map(summarise, range(len(self.groups)), None)
        return result

    def lay_out(self, batch: Batch) -> Batch:
        """Standardised, with zeros between the series for windows to overhang into."""
        gap = int(((self.groups[:, 1] - 1) * self.groups[:, 2]).max()) // 2 + 1
        starts = np.cumsum(batch.lengths + gap) - batch.lengths
        values = np.zeros((batch.channels, starts[-1] + batch.lengths[-1] + gap))
        samples = (batch.values[:, _places(batch)] - self.centres[:, None]) / self.spreads[:, None]
        laid = Batch(values, starts, batch.lengths)
        # At full size, one wild sample would swamp the running sums of all later series.
        wild = np.abs(samples) > _WILD
        sizes = np.log(np.abs(samples[wild]).clip(max=1e300) / _WILD)
        samples[wild] = np.copysign(_WILD * (1 + sizes), samples[wild])
        values[:, _places(laid)] = samples
        return laid

    def signal(self, laid: Batch, group: int) -> Floats:
        view, _, stride, _ = self.groups[group].tolist()
        used = np.flatnonzero(self.mixes[group])
        signal: Floats = laid.values[used[0]]
        if len(used) > 1:
            signal = np.einsum("c,ct->t", self.mixes[group, used], laid.values[used])
        if view == DIFFERENCES:
            signal = np.diff(signal, prepend=0)
            signal[laid.starts] = signal[laid.starts + laid.lengths] = 0
        elif view == SMOOTHED and stride > 1:
            signal = _moving_mean(signal, laid, stride)
        return signal


def _places(batch: Batch) -> Ints:
    """Where each sample of each series is in `batch.values`."""
    shifts = batch.starts - (np.cumsum(batch.lengths) - batch.lengths)
    places: Ints = np.repeat(shifts, batch.lengths) + np.arange(batch.lengths.sum())
    return places


def _moving_mean(signal: Floats, laid: Batch, width: int) -> Floats:
    """The mean of those `width` samples around each that are present and of the same series."""
    present = np.zeros(len(signal), bool)
    present[_places(laid)] = True
    present &= ~np.isnan(signal)
    running = np.zeros((2, len(signal) + width))
    inside = slice(width // 2 + 1, width // 2 + 1 + len(signal))
    running[0, inside], running[1, inside] = np.where(present, signal, 0), present
    np.cumsum(running, axis=1, out=running)
    total, count = running[:, width:] - running[:, :-width]
    result: Floats = np.divide(total, count, out=signal.copy(), where=present)
    return result


def draw_bank(batch: Batch, budget: int, rng: np.random.Generator) -> tuple[Bank, Ints]:
    """About `budget` laws of random training windows, and each one's series (-1 for none)."""
    groups = _plan(int(np.median(batch.lengths)), max(budget // (GROUP * len(VIEWS)), 1))
    places = _places(batch)
    centres, spreads = np.array([_standard(x[places]) for x in batch.values]).T.copy()
    mixes = _draw_mixes(len(groups), np.isfinite(spreads), rng)
    bank = Bank(centres, spreads, groups, mixes, np.zeros((len(groups), LONGEST_LAW + 1, GROUP)))
    donors = rng.permutation(len(batch))[:_MOST_OWNERS]
    picks = rng.integers(len(donors), size=(len(groups), GROUP))
    laid = bank.lay_out(batch.take(donors))
    borrowed = _separate_series(batch) < _FEWEST_OWNERS
    cpu = backend_for("cpu")
    for group, (_, dimension, stride, _) in enumerate(groups.tolist()):
        signal, source = bank.signal(laid, group), laid.take(picks[group])
        windows = _draw_windows(signal, source, 2 * dimension - 1, stride, rng)
        lacking = borrowed | np.isnan(windows).any(axis=1, keepdims=True)
        walks = rng.normal(size=windows.shape).cumsum(axis=1)
        laws = laws_of(np.where(lacking, walks, windows), cpu)
        marked = np.nan_to_num(_draw_windows(signal, source, dimension, stride, rng))
        bank.laws[group, :dimension] = laws.T
        bank.laws[group, dimension] = (laws * marked).sum(axis=1) + _NUDGE
    return bank, np.full_like(picks, -1) if borrowed else donors[picks]


def _standard(samples: Floats) -> tuple[float, float]:
    """The mean and deviation without wild samples. An infinite one mutes a flat channel."""
    samples = samples[~np.isnan(samples)]
    if not len(samples) or samples.min() == samples.max():
        return 0.0, np.inf
    low, high = np.quantile(samples, [0.01, 0.99], method="nearest")
    if fence := _WILD * (high - low):
        samples = samples[(low - fence <= samples) & (samples <= high + fence)]
    centre, reach = samples.mean(), np.ptp(samples)
    return float(centre), float(reach * ((samples - centre) / reach).std())


def _separate_series(batch: Batch) -> float:
    """How many series there are, if one that overlaps the next counts only in part."""
    steps = np.diff(batch.starts, append=np.inf)
    return float(np.minimum(steps / batch.lengths, 1).sum())


def _plan(length: int, per_view: int) -> Ints:
    """Strides spread evenly in their logarithm, from 1 to where a law spans a whole series."""
    rows = []
    for view, dimension in VIEWS:
        widest = max((length - 1) / (dimension - 1), 1)
        for index in range(per_view):
            rows.append((view, dimension, int(widest ** ((index + 0.5) / per_view)), index % 2))
    return np.array(rows)


def _draw_mixes(count: int, varies: Bools, rng: np.random.Generator) -> Floats:
    """Each channel leads groups in turn; two groups in three add others, to see how they relate."""
    live = np.flatnonzero(varies) if varies.any() else np.arange(len(varies))
    leaders = rng.permutation(np.resize(rng.permutation(live), count))
    mixes = np.zeros((count, len(varies)))
    for group, leader in enumerate(leaders):
        size = 0 if group % 3 == 0 else min(int(2 ** rng.uniform(0, 3)), len(live) - 1)
        others = rng.choice(live[live != leader], size, replace=False)
        mixes[group, others], mixes[group, leader] = rng.choice([-1, 1], size), 1
    return mixes


def _draw_windows(
    signal: Floats, source: Batch, size: int, stride: int, rng: np.random.Generator
) -> Floats:
    """One window of each series, without a gap if a few tries find one; squeezed to fit."""
    lengths = source.lengths[:, None, None]
    strides = np.clip((lengths - 1) // (size - 1), 1, stride)
    room = np.maximum(lengths - (size - 1) * strides, 1)
    places = rng.integers(room, size=(len(source), 8, 1)) + strides * np.arange(size)
    tries = signal[source.starts[:, None, None] + np.minimum(places, lengths - 1)]
    windows: Floats = tries[np.arange(len(source)), np.isnan(tries).any(axis=2).argmin(axis=1)]
    return windows
