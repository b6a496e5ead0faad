"""Crosier's CUSUM: one vector sum for all channels, whitened by their covariance."""

import math
from typing import Any

from shiftline.core.checks import finite
from shiftline.core.errors import InputError
from shiftline.core.inline import inlined
from shiftline.core.kernel import kernel
from shiftline.core.types import Floats
from shiftline.online.algorithm import CompiledAlgorithm, Kernels
from shiftline.online.driver import Progress, drive_step, usable
from shiftline.online.memory import (
    ADAPTIVE,
    COUNT,
    FALLS,
    LEARNING,
    MEAN,
    OWN,
    RISES,
    SEEN,
    SQUARES,
    SURPRISE,
    arrive,
    in_spreads,
    learn,
    new_memory,
    watching,
)
from shiftline.online.whitening import diagonalise, whiten

_DELTA, _INFLATION, _SETTLED, _SUM = range(OWN, OWN + 4)
_VECTORS, _MATRICES = 7, 4
MOST_ADAPTIVE_CHANNELS = 256  # Every row costs an eigendecomposition.
_STEADYING = 1e-3  # A `cov_reg` that makes a singular covariance usable.


@inlined
def _watched_part(s: Floats, total: float) -> float:
    return float(total * (s[RISES] if total > 0 else s[FALLS]))


@inlined
def _step(s: Floats, x: float) -> float:
    """One channel needs no matrices."""
    x = arrive(s, x)
    value = 0.0
    if watching(s):
        z = in_spreads(x - s[MEAN], s[SQUARES] * s[_INFLATION], s[SEEN] - 1)
        total = _watched_part(s, s[_SUM] + z)
        value = max(0.0, abs(total) - s[_DELTA])
        s[_SUM] = math.copysign(value, total)
    learn(s, x)
    return value


@inlined
def _parts(s: Floats, d: int) -> tuple[Floats, Floats]:
    split = _SUM + _VECTORS * d
    return s[_SUM:split].reshape((_VECTORS, d)), s[split:].reshape((_MATRICES, d, d))


@inlined
def _whitened(s: Floats, x: Floats, vectors: Floats, matrices: Floats) -> Floats:
    """The sample's deviation, times the inverse root of the covariance."""
    origin, mean, seen, deviation, weight = (
        vectors[1],
        vectors[2],
        vectors[3],
        vectors[4],
        vectors[5],
    )
    products, covariance = matrices[0], matrices[1]
    d, ordinary = len(x), True
    for i in range(d):
        known = usable(x[i]) and seen[i] >= s[LEARNING]
        deviation[i] = x[i] - origin[i] - mean[i] if known else 0.0
        # A channel that is missing or constant stands apart from the others.
        weight[i] = 1 / math.sqrt(seen[i] - 1) if known and products[i, i] > 0 else 0.0
        ordinary &= weight[i] > 0
    if s[ADAPTIVE] or not (ordinary and s[_SETTLED]):
        for i in range(d):
            for j in range(d):
                covariance[i, j] = products[i, j] * weight[i] * weight[j]
            covariance[i, i] = products[i, i] / max(seen[i] - 1, 1.0) * s[_INFLATION]
            if covariance[i, i] == 0:
                covariance[i, i] = (deviation[i] / SURPRISE) ** 2 if deviation[i] else 1.0
        diagonalise(covariance, matrices[2], matrices[3], vectors[6])
        s[_SETTLED] = ordinary
    whiten(deviation, matrices[2], vectors[6], weight)
    whitened: Floats = deviation
    return whitened


@inlined
def _row_step(s: Floats, x: Floats) -> float:
    d = len(x)
    vectors, matrices = _parts(s, d)
    total, origin, mean, seen, news = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    s[COUNT] += 1
    value = 0.0
    if watching(s):
        z = _whitened(s, x, vectors, matrices)
        length = 0.0
        for i in range(d):
            total[i] = _watched_part(s, total[i] + z[i])
            length += total[i] ** 2
        value = max(0.0, math.sqrt(length) - s[_DELTA])
        for i in range(d):
            total[i] *= value / (value + s[_DELTA]) if value else 0.0
    for i in range(d):
        news[i] = 0.0
        if usable(x[i]) and (s[ADAPTIVE] or seen[i] < s[LEARNING]):
            if seen[i] == 0:
                origin[i] = x[i]
            seen[i] += 1
            deviation = x[i] - origin[i] - mean[i]
            mean[i] += deviation / seen[i]
            news[i] = deviation * math.sqrt(1 - 1 / seen[i])
    for i in range(d):
        for j in range(d):
            matrices[0, i, j] += news[i] * news[j]
    return value


@kernel
def _scan(job: Any) -> Progress:
    return drive_step(_step, job)


@kernel
def _row_scan(job: Any) -> Progress:
    return drive_step(_row_step, job)


class CrosierCusum(CompiledAlgorithm):
    """Accumulates evidence that the mean has moved, in any number of correlated channels.

    While some channels are missing, it goes on with the others.

    Args:
        learning_period_size: Samples to learn from before the statistic leaves 0. Take several
            for each channel.
        delta: Slack: half the Mahalanobis length of the shift that you most want to find.
        cov_reg: The share by which each channel's variance is raised.
        adaptive_estimation: Keep refining the mean and covariance after the learning period.
        direction: Watch for whitened channels to go "up", "down" or "both".
    """

    multivariate = True
    kernels = Kernels(_step, _scan)

    def __init__(
        self,
        learning_period_size: int,
        delta: float = 0.0,
        cov_reg: float = 1e-6,
        adaptive_estimation: bool = True,
        *,
        direction: str = "both",
    ) -> None:
        self.learning_period_size, self.direction = learning_period_size, direction
        self.adaptive_estimation = adaptive_estimation
        self.delta, self.cov_reg = finite("delta", delta, 0), finite("cov_reg", cov_reg, 0)
        self._single = self._built_for(1)
        super().__init__(self._single)

    def _admit(self, channels: int) -> None:
        if self.channels or channels == 1:
            return
        if self.learning_period_size <= channels and self.cov_reg < _STEADYING:
            raise InputError(
                f"{self.learning_period_size} samples cannot show the covariance of {channels} "
                f"channels; learn for about {5 * channels}, or use PerChannel"
            )
        if channels > MOST_ADAPTIVE_CHANNELS and self.adaptive_estimation:
            raise InputError(
                f"adaptive estimates take up to {MOST_ADAPTIVE_CHANNELS} channels, not {channels}; "
                "pass adaptive_estimation=False, or use PerChannel"
            )

    def _row_work(self, channels: int) -> int:
        return channels**3 if self.adaptive_estimation else channels**2

    def _memory_for(self, channels: int) -> Floats:
        return self._single if channels == 1 else self._built_for(channels)

    def _built_for(self, channels: int) -> Floats:
        size = _SUM + (1 if channels == 1 else (_VECTORS + _MATRICES * channels) * channels)
        memory = new_memory(
            size, self.learning_period_size, self.adaptive_estimation, self.direction
        )
        memory[_DELTA], memory[_INFLATION] = self.delta, 1 + self.cov_reg
        if channels > 1:
            _parts(memory, channels)[1][2].flat[:: channels + 1] = 1  # The first axes.
        return memory

    def _scan(self, job: Any) -> Progress:
        return _scan(job) if self.channels == 1 else _row_scan(job)

    def _details(self, s: Floats) -> dict[str, Any]:
        statistics = {"sum": s[_SUM : _SUM + max(self.channels, 1)].copy()}
        if self.channels <= 1:
            return {**super()._details(s), "statistics": statistics}
        vectors, _ = _parts(s, self.channels)
        return {"mean": vectors[1] + vectors[2], "statistics": statistics}
