"""A likelihood that the user writes as one NumPy function."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from shiftline.core.checks import finite, positive, whole
from shiftline.core.errors import InputError
from shiftline.core.protocols import NullModel
from shiftline.core.types import Floats
from shiftline.evidence.nulls import AutoregressiveNull
from shiftline.latent.chain import MarkovChain
from shiftline.latent.design import Design, Reading, prior_rows
from shiftline.latent.likelihoods.base import Likelihood

_NUDGE = 1e-5


class Prior(NamedTuple):
    """A parameter that may take any real value.

    Its average over states is normal, with this `mean` and `sd`. States differ in it by
    about `delta`, and sometimes by many times that.
    """

    mean: float = 0.0
    sd: float = 1.0
    delta: float = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class CustomLikelihood(Likelihood):
    """`custom_likelihood` makes one."""

    thread_safe: ClassVar[bool] = False

    log_density: Callable[..., Any]
    own: Mapping[str, Prior]
    shared: Mapping[str, Prior]
    step: int
    null: NullModel

    def __repr__(self) -> str:
        return f"CustomLikelihood({', '.join(self.own)})"

    @property
    def blocks(self) -> tuple[str, ...]:
        return tuple(self.own)

    @property
    def chain(self) -> MarkovChain:
        return MarkovChain(60, 1) if self.step == 1 else MarkovChain(4, 2)

    @property
    def tick_multiplier(self) -> int:
        return self.step

    @property
    def null_model(self) -> NullModel:
        return self.null

    @property
    def fewest_values(self) -> int:
        return max(4 * self.step, 32)

    def _designs(self, values: Floats) -> list[Design]:
        return [_CustomDesign(self, values)]


def custom_likelihood(
    log_density: Callable[..., Any],
    blocks: Mapping[str, Prior],
    *,
    shared: Mapping[str, Prior] | None = None,
    step: int = 1,
    null: NullModel | None = None,
) -> CustomLikelihood:
    """Regimes described by your own density.

    Args:
        log_density: Called as `log_density(x, **parameters)` with one state's parameters as
            floats. `x` is the series in its own units, `(T,)` or `(T, d)`. It returns one log
            density for each step. NaN from a missing value sums that step out.
        blocks: The parameters that may differ between states, each with its `Prior`.
        shared: The parameters that may not.
        step: Ticks in a step. Above 1, `x` arrives as `(steps, step)` or `(steps, step, d)`.
        null: The null model for `certify` and `calibrate`. By default an autoregression whose
            values are replaced, rank for rank, by those of the series.
    """
    own, common = dict(blocks), dict(shared or {})
    if not callable(log_density) or not own or own.keys() & common.keys():
        raise InputError("pass a function, at least one block, and no name twice")
    for name, prior in (own | common).items():
        if not isinstance(prior, Prior):
            raise InputError(f"parameter {name!r} needs a Prior(mean, sd, delta), not {prior!r}")
        finite(f"the mean of {name!r}", prior.mean)
        positive(f"the sd of {name!r}", prior.sd)
        positive(f"the delta of {name!r}", prior.delta)
    null = AutoregressiveNull(keep_values=True) if null is None else null
    return CustomLikelihood(log_density, own, common, whole("step", step), null)


class _CustomDesign(Design):
    """Also its own `data`: it holds no scratch space."""

    compiled = False

    def __init__(self, likelihood: CustomLikelihood, values: Floats) -> None:
        self.likelihood, step = likelihood, likelihood.step
        self.edges = np.arange(len(values) // step + 1) * step
        x = values[: self.edges[-1]].copy()
        x = x[:, 0] if x.shape[1] == 1 else x
        self.x = x if step == 1 else x.reshape(-1, step, *x.shape[1:])
        self.x.flags.writeable = False
        self.own_names, self.shared_names = tuple(likelihood.own), tuple(likelihood.shared)
        self.own_priors = prior_rows(list(likelihood.own.values()))
        self.shared_priors = prior_rows(list(likelihood.shared.values()))
        priors = np.concatenate([self.own_priors, self.shared_priors])
        self.guess, self._nudges = priors[:, 0].copy(), np.diag(_NUDGE * priors[:, 1])
        self._absent = np.zeros(len(self.x), bool)
        if np.isnan(x).any():
            self._absent = np.isnan(self._density(self.guess))

    def _density(self, values: Floats) -> Floats:
        named = dict(zip(self.own_names + self.shared_names, values.tolist(), strict=True))
        try:
            with np.errstate(all="ignore"):
                density = np.asarray(self.likelihood.log_density(self.x, **named), dtype=np.float64)
        except (OverflowError, ZeroDivisionError):  # The sampler tried a far-off value.
            density = np.full(len(self.x), -np.inf)
        if density.shape != (len(self.x),):
            raise InputError(
                f"log_density returned shape {density.shape}; "
                f"return one value for each of the {len(self.x)} steps"
            )
        return np.where(self._absent, 0.0, density)

    def _slopes(self, values: Floats) -> Floats:
        """`(parameters, steps)`, by central differences. Zero where a step is impossible."""
        with np.errstate(invalid="ignore"):
            rises = [self._density(values + h) - self._density(values - h) for h in self._nudges]
        slopes = np.array(rises) / (2 * self._nudges.diagonal()[:, None])
        return np.where(np.isfinite(slopes), slopes, 0.0)

    def data(self, states: int) -> "_CustomDesign":
        return self

    def emit(self, own: Floats, shared: Floats, out: Floats) -> None:
        for k, mine in enumerate(own.reshape(len(out), -1)):
            out[k] = self._density(np.concatenate([mine, shared]))
        out[np.isnan(out)] = -np.inf

    def pull(
        self, own: Floats, shared: Floats, weights: Floats, own_grad: Floats, shared_grad: Floats
    ) -> None:
        width = len(self.own_names)
        for k, mine in enumerate(own.reshape(len(weights), -1)):
            grad = self._slopes(np.concatenate([mine, shared])) @ weights[k]
            own_grad[k * width : (k + 1) * width] += grad[:width]
            shared_grad += grad[width:]

    def clues(self, own: Floats, shared: Floats) -> Iterator[Floats]:
        widths = (5, 15, 91) if self.likelihood.step == 1 else (1, 3)
        for slope in self._slopes(np.concatenate([own, shared]))[: len(own)]:
            for width in widths:
                yield uniform_filter1d(slope, min(width, len(slope) // 4))

    def readings(self, own: Floats, shared: Floats) -> list[Reading]:
        named = zip(self.own_names, np.moveaxis(own, 2, 0), strict=True)
        return [Reading(name, None, name, values, values) for name, values in named]
