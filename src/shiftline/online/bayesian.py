"""Bayesian online change point detection, for Gaussian samples of unknown mean and variance."""

import math
from enum import StrEnum
from typing import Any

import numpy as np

from shiftline.core.checks import finite, one_of, positive, whole
from shiftline.core.inline import inlined
from shiftline.core.kernel import kernel
from shiftline.core.types import Floats
from shiftline.online.algorithm import CompiledAlgorithm, Counts, Kernels
from shiftline.online.driver import Progress, drive_step
from shiftline.online.hypotheses import BETA, CENTRE, GAMMA, LENGTH, ROWS, WEIGHT, merge, update
from shiftline.online.memory import (
    COUNT,
    FALLS,
    LEARNING,
    MEAN,
    ORIGIN,
    OWN,
    RISES,
    SEEN,
    SQUARES,
    SURPRISE,
    arrive,
    learn,
    watching,
)

DEFAULT_LEARNING = 30
DEFAULT_HYPOTHESES = 256
_HAZARD, _MU, _K, _ALPHA, _BETA, _DROP, _ROOM, _HELD, _TABLE = range(OWN, OWN + 9)


class BayesianCPFType(StrEnum):
    """The statistic: the chance that the first run has ended, or one sample's addition to it."""

    MAX_RUN_LENGTH = "max_run_length"
    DROP = "drop"


@inlined
def _table(s: Floats) -> Floats:
    """The hypotheses. The learning period's samples wait behind them."""
    room = int(s[_ROOM])
    return s[_TABLE : _TABLE + ROWS * room].reshape((ROWS, room))


@inlined
def _absorb(s: Floats, table: Floats, x: float) -> None:
    held = int(s[_HELD])
    if held == table.shape[1]:
        held = min(merge(table, held), held - 1)  # A damaged table may have nothing to merge.
    update(table, held, x, s[_K], s[_ALPHA], s[_HAZARD])
    s[_HELD] = held + 1


@inlined
def _begin(s: Floats, table: Floats, x: float) -> None:
    """Complete the prior from the learning period, and go through its samples."""
    variance = s[SQUARES] / (s[SEEN] - 1) if s[SQUARES] > 0 else (x / SURPRISE) ** 2
    beta = s[_ALPHA] * variance if math.isnan(s[_BETA]) else s[_BETA]
    if beta > 0:  # Otherwise the signal is still constant.
        table[CENTRE, 0] = s[MEAN] if math.isnan(s[_MU]) else s[_MU] - s[ORIGIN]
        table[BETA, 0], s[_HELD] = beta, 1
        for i in range(int(s[LEARNING])):
            _absorb(s, table, s[_TABLE + table.size + i])


@inlined
def _watched_share(s: Floats, table: Floats) -> float:
    """The part of the younger runs' weight whose mean moved in a watched direction."""
    watched = total = 0.0
    for i in range(1, int(s[_HELD]) - 1):
        total += table[WEIGHT, i]
        watched += table[WEIGHT, i] * s[RISES if table[CENTRE, i] > table[CENTRE, 0] else FALLS]
    return watched / total if total else 0.0


@inlined
def _step(s: Floats, x: float) -> float:
    x = arrive(s, x)
    table = _table(s)
    if not watching(s):
        learn(s, x)
        s[_TABLE + table.size + int(s[COUNT]) - 1] = x
        return 0.0
    if not s[_HELD]:
        _begin(s, table, x)
        if not s[_HELD]:
            return 0.0
    before = table[WEIGHT, 0] if s[_DROP] else 1.0
    _absorb(s, table, x)
    if s[_DROP] and s[COUNT] == s[LEARNING] + 1:
        return 0.0
    value = float(max(0.0, before - table[WEIGHT, 0]))
    return value if s[RISES] and s[FALLS] else value * _watched_share(s, table)


@kernel
def _scan(job: Any) -> Progress:
    return drive_step(_step, job)


class UnivariateGaussianConjugateBOCPD(CompiledAlgorithm):
    """The probability that the signal has changed since the last reset.

    Args:
        learning_period_size: Samples before the statistic leaves 0. If the prior must be learnt
            from them, fewer than 2 stands for 30.
        hazard_lambda: The expected number of samples between changes, at least 1.
        prior_mu: The prior mean, in the data's units. By default the learning period's.
        prior_k: How many samples the prior mean is worth.
        prior_alpha: Half the number of samples that the prior variance is worth.
        prior_beta: `prior_alpha` times the prior variance, in the data's units. By default
            from the learning period.
        window: The most hypotheses to hold, 256 by default. Up to there the recursion is exact.
            Beyond, light neighbours merge, which bounds memory and time.
        cpf_type: "max_run_length" for that probability, "drop" for its latest increase.
        direction: Count only runs whose mean went "up" or "down", or "both".
    """

    kernels = Kernels(_step, _scan)

    def __init__(
        self,
        learning_period_size: int = 0,
        hazard_lambda: float = 10.0,
        prior_mu: float | None = None,
        prior_k: float = 1.0,
        prior_alpha: float = 1.0,
        prior_beta: float | None = None,
        window: int | None = None,
        cpf_type: str = "max_run_length",
        *,
        direction: str = "both",
    ) -> None:
        learning = whole("learning_period_size", learning_period_size, 0)
        if learning < 2 and (prior_mu is None or prior_beta is None):
            learning = DEFAULT_LEARNING
        self.prior_mu, self.prior_beta, self.window = prior_mu, prior_beta, window
        self.cpf_type = str(one_of("cpf_type", cpf_type, list(map(str, BayesianCPFType))))
        self.hazard_lambda = finite("hazard_lambda", hazard_lambda, 1)
        room = DEFAULT_HYPOTHESES if window is None else whole("window", window, 4)
        s = self._new_memory(_TABLE + ROWS * room + learning, learning, False, direction, least=0)
        s[_HAZARD], s[_DROP], s[_ROOM] = 1 / hazard_lambda, cpf_type == "drop", room
        s[_MU] = math.nan if prior_mu is None else finite("prior_mu", prior_mu)
        s[_BETA] = math.nan if prior_beta is None else positive("prior_beta", prior_beta)
        self.prior_k = s[_K] = positive("prior_k", prior_k)
        self.prior_alpha = s[_ALPHA] = positive("prior_alpha", prior_alpha)
        _table(s)[GAMMA, 0] = math.exp(math.lgamma(prior_alpha + 0.5) - math.lgamma(prior_alpha))
        _table(s)[WEIGHT, 0] = 1
        super().__init__(s)

    def _counts(self) -> Counts:
        return super()._counts() | self._fixed(_ROOM) | {_HELD: (0, self.fresh[_ROOM])}

    def _details(self, s: Floats) -> dict[str, Any]:
        table = _table(s)[:, : int(s[_HELD])][:, ::-1]
        return {
            "t": int(s[COUNT]),
            "run_lengths": table[LENGTH].astype(int),
            "run_length_log_posterior": np.log(table[WEIGHT]),
            "mu_params": table[CENTRE] + s[ORIGIN],
            "k_params": self.prior_k + table[LENGTH],
            "alpha_params": self.prior_alpha + table[LENGTH] / 2,
            "beta_params": table[BETA].copy(),
        }
