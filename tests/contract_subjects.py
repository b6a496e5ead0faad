"""Everything that takes a signal, behind one call, with a signal in which it must find one change.

A new detector joins the contract with one line in `SUBJECTS`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

import shiftline
from shiftline import latent, offline, online, subspace
from shiftline.latent import likelihoods

LENGTH, CHANGE = 640, 320
# The signals hold whole numbers, so that int16 and float32 hold them exactly. This is their noise.
NOISE = 20


@cache
def planted(kind, channels=None):
    """A read-only `(LENGTH,)` or `(LENGTH, channels)` signal that changes at `CHANGE`."""
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(channels or 1, LENGTH))
    after = np.arange(LENGTH) >= CHANGE
    phase = np.cumsum(np.where(after, 1 / 7.3, 1 / 16.7)) + rng.random((channels or 1, 1))
    values = {
        "level": noise + 8 * after,
        "spread": noise * (1 + 5 * after),
        "level under a tone": noise + 8 * after + 3 * np.sin(np.arange(LENGTH)),
        "rhythm": noise + 10 * np.sin(2 * np.pi * phase),
    }[kind]
    signal = np.ascontiguousarray(np.round(1000 + NOISE * values).T)
    signal.flags.writeable = False
    return signal if channels else signal[:, 0]


@dataclass(frozen=True)
class Subject:
    """Attributes:
    family: Subjects of one family promise the same.
    build: Makes the detector. Threads share one.
    signal: The kind of change that it is made for.
    margin: How far from the change its answer may lie.
    """

    family: str
    build: Callable[[], object]
    signal: str = "level"
    margin: int = 2


class Tuned:
    """Tunes on the series itself, so that `tune` meets each input too."""

    def detect(self, data):
        return subspace.tune(data, windows=[16, 24], budget=0.02).detector.detect(data)


class Automatic:
    detect = staticmethod(shiftline.detect)


def _own_density():
    def log_density(x, mean):
        return -0.5 * ((x - 1000) / NOISE - 4 - mean) ** 2

    model = likelihoods.custom_likelihood(log_density, {"mean": likelihoods.Prior(0, 2, 2)})
    return latent.latent_model(model, chains=2, draws=40, warmup=40)


def _subjects():
    yield "detect", Subject("detect", Automatic)
    for scorer, signal in {"SST": "rhythm", "ESST": "level"}.items():
        for name, family in ((scorer, "one-channel score"), (f"M{scorer}", "score")):

            def build(name=name):
                return subspace.PeakDetector(getattr(subspace, name)(24))

            yield name, Subject(family, build, signal, 24)
    yield "tune", Subject("score", Tuned, "rhythm", 24)
    for search in (offline.Pelt, offline.SeededBinseg):
        for cost in COSTS:
            family = "counts" if cost == "count" else "search"
            subject = Subject(family, lambda search=search, cost=cost: search(cost))
            yield f"{search.__name__}-{cost}", subject
    yield "shape", Subject("shape", offline.ShapeSplitter, "rhythm", 24)
    for name, (algorithm, threshold) in ALARMS.items():

        def build(algorithm=algorithm, threshold=threshold):
            return online.OnlineResetDetector(algorithm(), threshold=threshold)

        family = {"crosier": "joint online", "per-channel": "online"}.get(
            name, "one-channel online"
        )
        signal = "spread" if name == "variance" else "level"
        yield f"online-{name}", Subject(family, build, signal, 24)
    for name, model in MODELS.items():

        def build(model=model):
            return latent.latent_model(model(), chains=2, draws=100, warmup=100)

        signal = "level under a tone" if name.startswith("spectral") else "level"
        yield f"latent-{name}", Subject("latent", build, signal)


COSTS = ("mean", "linear", "variance", "autoregressive", "count", "kernel")
ALARMS = {
    "shewhart": (lambda: online.ShewhartControlChart(50, 5), 5),
    "ewma": (lambda: online.EWMA(50), 5),
    "page": (lambda: online.PageTwoSidedCusum(50, 1), 10),
    "crosier": (lambda: online.CrosierCusum(50, 1), 12),
    "variance": (lambda: online.VarianceTwoSidedCUSUM(50, 1), 15),
    "autoregressive": (lambda: online.AutoregressiveCUSUM(50, 1), 10),
    "tracking": (lambda: online.TrackingCUSUM(50), 9),
    "focus": (lambda: online.FOCuS(50), 20),
    "bayesian": (lambda: online.UnivariateGaussianConjugateBOCPD(50, 1000, window=32), 0.99),
    "per-channel": (lambda: online.PerChannel(online.PageTwoSidedCusum(50, 1)), 15),
    "scorer": (lambda: online.OnlineScorer(subspace.SST(16), 100), 0.01),
}
MODELS = {
    "ar": likelihoods.switching_ar,
    "ar-gaussian": lambda: likelihoods.switching_ar(noise="gaussian"),
    "spectral": lambda: likelihoods.spectral_whittle(32),
    "spectral-gaussian": lambda: likelihoods.spectral_whittle(32, noise="gaussian"),
}
SUBJECTS = dict(_subjects())
# Its density fixes the unit and the channels, and it samples in Python, so it meets fewer cases.
OWN_DENSITY = Subject("latent", _own_density)
