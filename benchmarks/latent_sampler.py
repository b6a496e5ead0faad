"""The built-in sampler beside nutpie's public route, on the same compiled posterior.

pip install nutpie arviz; python benchmarks/latent_sampler.py
"""

import time

import numpy as np
from harness import print_header, print_row
from latent_worlds import meter
from numba import njit
from nutpie import sample as nutpie_sample
from nutpie.compiled_pyfunc import from_pyfunc

from shiftline import timeseries
from shiftline.latent.density import evaluate
from shiftline.latent.diagnostics import diagnose
from shiftline.latent.likelihoods import spectral_whittle, switching_ar
from shiftline.latent.sampling import sample
from shiftline.latent.search import find_modes

CHAINS, DRAWS = 2, 1000


# Not cached: a cache would not notice edits to the code that they call.
compiled = njit(error_model="numpy")(evaluate)


@njit(nogil=True)
def density(model, theta):
    grad = np.empty(len(theta))
    return compiled(model, theta, grad, False)[0], grad


def ours(mode):
    return sample(mode, CHAINS, DRAWS, DRAWS, 0, insist=False).raw


def theirs(mode):
    """nutpie gets the same start and the same whitening."""
    size, root = len(mode.theta), mode.posterior.root(mode.theta)

    def make_density():
        posterior = mode.posterior.fork()

        def whitened(x):
            height, grad = density(posterior.packed, mode.theta + root @ x)
            return height, grad @ root

        return whitened

    model = from_pyfunc(
        size,
        make_density,
        lambda *_: lambda x: {"x": x.copy()},
        [np.dtype("float64")],
        [(size,)],
        ["x"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).normal(size=size),
    )
    options = {"chains": CHAINS, "cores": 1, "seed": 0, "progress_bar": False}
    trace = nutpie_sample(model, draws=DRAWS, tune=DRAWS, **options)
    return mode.theta + trace.posterior["x"].to_numpy() @ root.T


if __name__ == "__main__":
    print_header(
        "Likelihood",
        "nutpie, effective draws per CPU second",
        "Built in",
        "Ratio",
        "Largest gap in means",
        "Ratio of deviations",
    )
    for name, likelihood in ("spectral", spectral_whittle()), ("AR", switching_ar()):
        mode = find_modes(likelihood.designs(timeseries(meter()[0])), likelihood.chain, 2).mode
        draws, rates = [], []
        for sampler in theirs, ours:
            sampler(mode)
            start = time.process_time()
            drawn = sampler(mode)
            rates.append(diagnose(drawn)[1].min() / (time.process_time() - start))
            draws.append(drawn.reshape(CHAINS * DRAWS, -1))
        gap = np.abs(draws[0].mean(axis=0) - draws[1].mean(axis=0)) / draws[0].std(axis=0)
        spread = draws[1].std(axis=0) / draws[0].std(axis=0)
        agreement = f"{gap.max():.2f} sd", f"{spread.min():.2f} to {spread.max():.2f}"
        print_row(name, *(f"{r:,.0f}" for r in rates), f"{rates[1] / rates[0]:.1f}×", *agreement)
