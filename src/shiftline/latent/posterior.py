"""One thread's handle on a posterior: evaluate it, climb it, and measure its curvature."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from shiftline.core.callbacks import callback
from shiftline.core.types import Floats, Ints
from shiftline.latent.chain import MarkovChain
from shiftline.latent.climbing import climb, survey
from shiftline.latent.density import Model, evaluate
from shiftline.latent.design import Design
from shiftline.latent.recursions import LAYERS, WEIGHT
from shiftline.latent.terms import pack_terms

_NUDGE = 1e-6
_WIDEST_VARIANCE = 4.0
_evaluate: list[Any] = []  # Compiled on first use.


class Posterior:
    """A design with a chain of `states` states, and the space to evaluate it."""

    def __init__(self, design: Design, chain: MarkovChain, states: int) -> None:
        self.design, self.chain, self.states = design, chain, states
        self.steps = len(design.edges) - 1
        self.logit_count = states * (states - 1)
        self.model = Model(
            design.data(states),
            np.concatenate([design.own_priors, design.shared_priors]),
            float(chain.stay_alpha),
            float(chain.stay_beta),
            len(design.own_priors),
            np.ones((LAYERS, states, self.steps)),
            np.empty((states, states)),
            np.empty((states, states)),
            np.full(states, 1 / states),
        )

    @cached_property
    def packed(self) -> Model:
        """The model as kernels take it, valid while this posterior lives."""
        return self.model._replace(data=pack_terms(self.model.data.terms()))

    def __getstate__(self) -> dict[str, Any]:
        """A copy's arrays are at other addresses."""
        return {name: value for name, value in vars(self).items() if name != "packed"}

    def fork(self) -> "Posterior":
        return Posterior(self.design, self.chain, self.states)

    def split(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """Views of the logits, the `(..., states, own)` parameters and the shared ones."""
        first, second = self.logit_count, self.logit_count + self.states * self.model.own_count
        own = theta[..., first:second].reshape(*theta.shape[:-1], self.states, -1)
        return theta[..., :first], own, theta[..., second:]

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a kernel that takes `evaluate` and a `Model`, uncompiled for a Python likelihood."""
        if not self.design.compiled:
            with np.errstate(all="ignore"):
                return getattr(function, "py_func", function)(evaluate, self.model, *arguments)
        model = self.packed
        if not _evaluate:
            _evaluate.append(callback(evaluate, (0.0, 0.0), model, model.start, model.start, True))
        return function(_evaluate[0], model, *arguments)

    def climb(
        self, theta: Floats, inverse: Floats, rounds: int, tolerance: float, known: bool = False
    ) -> tuple[float, float]:
        """Move `theta` uphill in place. Returns the log posterior and log likelihood."""
        height, likelihood = self.run(climb, theta, inverse, known, rounds, tolerance)
        return float(height), float(likelihood)

    def heights(self, theta: Floats) -> tuple[float, float]:
        """The log posterior and log likelihood at `theta`."""
        return self.climb(theta, np.empty((0, 0)), rounds=0, tolerance=0.0)

    def assume(self, labels: Ints) -> None:
        """Set the path that calls with `known` use."""
        self.model.work[WEIGHT] = labels == np.arange(self.states)[:, None]

    @property
    def weights(self) -> Floats:
        """Each state's probability at each step, as of the last evaluation."""
        return np.asarray(self.model.work[WEIGHT])

    def survey(self, thetas: Floats, known: bool = False) -> Floats:
        """The gradient at each of `thetas`."""
        grads = np.zeros(thetas.shape)
        self.run(survey, np.ascontiguousarray(thetas), known, grads)
        return grads

    def root(self, theta: Floats, known: bool = False) -> Floats:
        """A square root of the covariance that the curvature at `theta` implies."""
        size = len(theta)
        grads = self.survey(theta + _NUDGE * np.eye(size + 1, size), known)
        hessian = np.nan_to_num(grads[-1] - grads[:-1], posinf=0, neginf=0) / _NUDGE
        curves, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        return np.asarray(axes / np.sqrt(np.maximum(np.abs(curves), 1 / _WIDEST_VARIANCE)))

    def covariance(self, theta: Floats, known: bool = False) -> Floats:
        root = self.root(theta, known)
        return root @ root.T
