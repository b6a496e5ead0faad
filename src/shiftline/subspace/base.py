"""What the four subspace scorers share: settings, their checks, and the way to the engine."""

import os
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from shiftline.core.checks import one_of, whole
from shiftline.core.chunks import Pager, file_of, filled, gathered, is_long
from shiftline.core.containers import as_series_view, is_tensor, per_row
from shiftline.core.device import gpu_device
from shiftline.core.errors import InputError
from shiftline.core.files import check_output
from shiftline.core.parallel import parallel_map
from shiftline.core.types import Floats
from shiftline.data.signals import opened, path_of, signal_of
from shiftline.subspace.backend import Array, Backend
from shiftline.subspace.cpu import CPU
from shiftline.subspace.engine import Signal, score_positions, score_rows, tasks
from shiftline.subspace.gaps import bridge_gaps, has_gaps
from shiftline.subspace.pieces import score_pieces
from shiftline.subspace.plan import USUAL_OVERSAMPLING, Plan, make_plan
from shiftline.subspace.runtime import estimate_seconds
from shiftline.subspace.window import choose_window

MAX_CHANNELS = 1024
MAX_SIDE = 500_000  # Rows or columns of a trajectory matrix.
MAX_WRITTEN = 100_000_000  # Entries of one that is written out.
_LARGEST = 2**40  # Of any setting, so that no index overflows.
_HALF_RANGE = 2.0**1022  # Two floats under this have a difference.
_TRANSPOSE = ". Time must be the first axis: if it is the second, pass signal.T"
EXACT_METHODS = ("svd", "naive", "naive updated")


@dataclass(frozen=True)
class SingularSubspaceAlgorithm:
    """Score each sample by how the signal's dominant patterns differ before and after it.

    Args:
        window_length: Samples in one pattern. If None, each signal gets its own; see `resolve`.
        n_windows: Neighbouring windows that make up the past, and the future.
        lag: Samples from the past's windows to the future's.
        rank: Patterns that are compared.
        scale: Map each channel to [1, 2] first, so that units and offsets do not matter.
        method: Which score, and whether it is exact.
        random_rank: Accuracy of the approximate methods; `rank + 10` if None. More is closer.
        lanczos_rank: The same, counted so that `2 * rank - 1` is the usual accuracy. If both are
            given, the more accurate one holds.
        scoring_step: Score every so many samples, and hold that score in between.
        use_fast_hankel: Multiply through the FFT, or with the matrices written out. If None,
            whichever is faster.
        mitigate_offset: Remove each window's mean, so that shape counts and level does not.
        device: "cpu", or a GPU such as "cuda".
    """

    window_length: int | None = None
    n_windows: int | None = None
    lag: int | None = None
    rank: int = 5
    scale: bool = True
    method: str = "ika"
    _: KW_ONLY
    random_rank: int | None = None
    lanczos_rank: int | None = None
    scoring_step: int = 1
    use_fast_hankel: bool | None = None
    mitigate_offset: bool = False
    device: str = "cpu"

    resolution: ClassVar[float] = 5e-12  # Scores under this are as good as zero.
    _formulas: ClassVar[dict[str, str]]
    _multichannel: ClassVar[bool] = False

    def __post_init__(self) -> None:
        def settle(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        one_of("method", self.method, self._formulas)
        gpu_device(self.device)
        settle("device", str(self.device))
        settle("rank", whole("rank", self.rank))
        settle("scoring_step", whole("scoring_step", self.scoring_step, 1, _LARGEST))
        for name in ("scale", "mitigate_offset", "use_fast_hankel"):
            if (value := getattr(self, name)) not in (True, False, None):
                raise InputError(f"{name} must be True or False, not {value!r}")
        least = {"window_length": 2, "n_windows": 1, "lag": 1}
        for name in (*least, "random_rank", "lanczos_rank"):
            if (value := getattr(self, name)) is not None:
                settle(name, whole(name, value, least.get(name, self.rank), _LARGEST))
        if self.window_length is not None:
            settle("n_windows", self.n_windows or self._usual_n_windows(self.window_length))
        if self.n_windows is not None:
            settle("lag", self.lag or self._usual_lag(self.n_windows))
        if self.window_length is not None:
            self._check_matrix(None if self._multichannel else 1)

    @property
    def offset(self) -> int:
        """How far a score is written before the end of the samples that it compares."""
        raise NotImplementedError

    @property
    def peak_delay(self) -> int:
        """How far after a change its peak in the score typically lies."""
        raise NotImplementedError

    @property
    def first_score_position(self) -> int:
        """The first sample that gets a score."""
        return self.covered_regions()[0] - self.offset - self.scoring_step // 2

    def covered_regions(self) -> tuple[int, int]:
        """The samples that one comparison spans, and those that one matrix spans."""
        window, n_windows, lag = self._sizes()
        return window + n_windows - 1 + lag, window + n_windows - 1

    def resolve(self, signal: Any) -> Self:
        """This scorer with a `window_length`: its own, or else one chosen from `signal`."""
        if self.window_length is not None:
            return self
        values = self._values(signal)
        smallest = 2
        while self.n_windows is None and self._usual_n_windows(smallest) < self.rank:
            smallest += 1
        window = choose_window(values, max(smallest, 2 * self.rank))
        return replace(self, window_length=window)

    def transform(self, signal: Any, *, out: Any = None) -> Any:
        """One score per sample, in the signal's kind of container.

        The ends, which lack a past or a future, score 0. A comparison that touches a missing
        value scores NaN. A long memory-mapped signal is read in chunks, and its scores are
        memory-mapped too.

        Args:
            signal: `(T,)` or `(T, d)` samples, a `Recording`, or the path of a file.
            out: Where to put the scores instead, and what is then returned: the path of a
                `.npy`, `.parquet` or `.csv` file, or a float64 array of shape `(T,)`.
        """
        if isinstance(out, str | os.PathLike):
            check_output(out, path_of(signal))
        signal = signal_of(signal)
        scorer = self.resolve(signal)
        prepared, plan = scorer._prepare(signal)
        length, first = len(prepared.values), scorer.first_score_position
        if out is None and not isinstance(prepared.values, Pager):
            scores = score_rows(prepared, plan, first)
            scores = scores if is_tensor(signal) else prepared.backend.to_host(scores)
            return per_row(scores, signal, "score")
        pieces = score_pieces(prepared, plan, first)
        if out is None:
            return per_row(gathered(pieces, (length,), on_disk=True), signal, "score")
        if not isinstance(out, str | os.PathLike):
            return filled(_checked_out(out, signal, length), pieces)
        from shiftline.data.writing import write_column

        write_column(pieces, length, "score", out)
        return out

    def transform_chunks(self, signal: Any) -> Iterator[Floats]:
        """The scores of `transform(signal)` as consecutive arrays, each computed when it is due."""
        signal = signal_of(signal)
        scorer = self.resolve(signal)
        return score_pieces(*scorer._prepare(signal), scorer.first_score_position)

    def bridge(self, signal: Any) -> Any:
        """`signal` as `(T, d)` samples with its short gaps filled, as `PeakDetector` scores it.

        A gap is short up to a quarter of the window, and 500 samples. Each of its samples is
        predicted from the signal around it, whose rhythm and shape it continues. An array comes
        back read-only, since without gaps it is not copied.
        """
        values = as_series_view(signal_of(signal), keep_tensor=True)
        window = self.resolve(values)._sizes()[0]
        if is_tensor(values) and not values.isnan().any():
            return values.clone()
        values = as_series_view(values, keep_tensor=False)
        bridged = bridge_gaps(values, window) if has_gaps(values) else values.view()
        bridged.flags.writeable = False
        return bridged

    def score_latest(self, signal: Any) -> float:
        """The score of the newest comparison in `signal`."""
        return float(self.score_each(self._values(signal)[-self.covered_regions()[0] :])[0])

    def score_each(self, signal: Any) -> Floats:
        """The score of every `scoring_step`-th comparison in `signal`, from the first that fits.

        Slower than `transform`, because neighbours share no work. In return, with `scale=False`
        a score depends on nothing but the samples that it compares, as a stream needs.
        """
        prepared, plan = self._prepare(signal, spare_rows=0)
        plan, backend = replace(plan, block=1), prepared.backend
        parts = parallel_map(
            lambda part: backend.to_host(score_positions(prepared, plan, part)),
            tasks(prepared, plan, spare_rows=0),
            most_threads=backend.most_threads,
        )
        return np.concat(parts)

    def estimate_runtime(self, signal: Any, steps: int = 30) -> tuple[float, float]:
        """The seconds that `transform(signal)` would take, and their standard deviation.

        Times up to `steps` pieces from all over the signal, but stops after about a second.
        Compiling is not counted.
        """
        steps, signal = whole("steps", steps), signal_of(signal)
        return estimate_seconds(lambda: self.resolve(signal)._prepare(signal), steps)

    def opened(self, signal: Any) -> Any:
        """Internal: the `Recording` of a file, so that a detector reads it once, with its times."""
        return opened(signal)

    def channel_problem(self, channels: int) -> str | None:
        """Internal: why it cannot take so many `channels`, and what to do. None if it can."""
        if channels > 1 and not self._multichannel:
            return f"{type(self).__name__} takes one channel; use M{type(self).__name__}"
        if channels > MAX_CHANNELS:
            return f"the limit is {MAX_CHANNELS} channels; choose fewer"
        return None

    def _usual_n_windows(self, window: int) -> int:
        raise NotImplementedError

    def _usual_lag(self, n_windows: int) -> int:
        raise NotImplementedError

    def _sizes(self) -> tuple[int, int, int]:
        if self.window_length is None or self.n_windows is None or self.lag is None:
            raise InputError(
                "window_length is not known until there is a signal; "
                "set it, or ask the scorer that resolve(signal) returns"
            )
        return self.window_length, self.n_windows, self.lag

    def _oversampling(self) -> int:
        asked = []
        if self.random_rank is not None:
            asked.append(self.random_rank - self.rank)
        if self.lanczos_rank is not None:
            asked.append(max(USUAL_OVERSAMPLING + 2 * (self.lanczos_rank - 2 * self.rank + 1), 0))
        return max(asked, default=USUAL_OVERSAMPLING)

    def _backend(self) -> Backend:
        if (device := gpu_device(self.device)) is None:
            return CPU
        from shiftline.subspace.gpu import torch_backend

        return torch_backend(device)

    def _values(self, signal: Any) -> Array:
        """`signal` as `(T, d)`, neither copied nor moved where that can be helped."""
        values = as_series_view(signal_of(signal), keep_tensor=self.device != "cpu")
        length, channels = values.shape
        if problem := self.channel_problem(channels):
            hint = _TRANSPOSE if channels > length else ""
            raise InputError(f"the signal has shape ({length}, {channels}), but {problem}{hint}")
        return Pager(values) if is_long(values) else values

    def _check_matrix(self, channels: int | None) -> None:
        window, n_windows, _ = self._sizes()
        columns = n_windows * (2 if self._formulas[self.method] == "esst" else 1)
        rows, usual = window * (channels or 1), n_windows == self._usual_n_windows(window)
        if self.rank > (most := min(columns, rows if channels else columns)):
            raise InputError(
                f"rank {self.rank} is more than window_length {window} and n_windows {n_windows} "
                f"allow; use a rank of at most {most}, or raise "
                + ("window_length" if most < columns or usual else "n_windows")
            )
        if max(rows, columns) > MAX_SIDE:
            raise InputError(
                f"a {rows:,} × {columns:,} trajectory matrix is past the limit of {MAX_SIDE:,} a "
                "side; downsample the signal and shorten the window"
            )
        if self.use_fast_hankel is False and max(rows, columns) * columns > MAX_WRITTEN:
            raise InputError(
                f"a {rows:,} × {columns:,} trajectory matrix is too large to write out; "
                "leave use_fast_hankel unset"
            )

    def _prepare(self, signal: Any, spare_rows: int = 1) -> tuple[Signal, Plan]:
        values, (window, n_windows, lag) = self._values(signal), self._sizes()
        length, channels = values.shape
        if length < (needed := self.covered_regions()[0] + spare_rows):
            fits = window * length // (needed + 2)
            remedy = f" or a window_length of about {fits}" if fits >= 2 * self.rank else ""
            if (n_windows, lag) != (self._usual_n_windows(window), self._usual_lag(n_windows)):
                remedy = " or less of these three"
            raise InputError(
                f"the signal has {length} samples, but window_length {window}, n_windows "
                f"{n_windows} and lag {lag} need {needed}; use a longer signal{remedy}"
                + (_TRANSPOSE if channels > length else "")
            )
        self._check_matrix(channels)
        prepared = Signal(self._backend(), values)
        low, high = prepared.limits()
        level, where = 1.0, prepared.backend.xp.where
        size = max(float(abs(low).max()), float(abs(high).max()), float(self.mitigate_offset))
        # No score depends on a common factor, and a power of two changes no digit.
        if self.scale and size < _HALF_RANGE:
            prepared = replace(prepared, low=low, span=where(high > low, high - low, 1.0), lift=1.0)
        elif self.scale:  # A span may overflow. Half of one maps its channel to [2, 4].
            half, level = high / 2 - low / 2, 2.0
            span = where(half > 0, half, 1.0)
            prepared = replace(prepared, low=low + half, span=span, lift=2.0 + half / span)
        else:
            level = 2.0 ** -np.clip(np.frexp(size)[1], -1022, 1022)
            prepared = replace(prepared, span=1 / level)
        plan = make_plan(
            self._formulas[self.method],
            window=window,
            n_windows=n_windows,
            lag=lag,
            rank=self.rank,
            step=self.scoring_step,
            level=level if self.mitigate_offset else None,
            positive=self.scale,
            oversampling=self._oversampling(),
            exact=self.method in EXACT_METHODS,
            fft=self.use_fast_hankel,
            key_spacing=prepared.backend.key_spacing,
        )
        return prepared, plan


def _checked_out(out: Any, signal: Any, length: int) -> Floats:
    is_array = isinstance(out, np.ndarray) and out.flags.writeable
    if not is_array or (out.shape, out.dtype) != ((length,), np.float64):
        raise InputError(f"out must be a path, or a writable float64 array of shape ({length},)")
    shared = not is_tensor(signal) and np.may_share_memory(out, signal)
    if shared or (file_of(out) and file_of(out) == file_of(signal)):
        raise InputError("out would overwrite the signal while it is read; pass another array")
    scores: Floats = out
    return scores
