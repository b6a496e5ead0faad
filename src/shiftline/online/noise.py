"""The noise that a threshold is calibrated on, as functions from a generator and a length."""

from collections.abc import Callable
from typing import Any

import numpy as np

from shiftline.core.types import Floats
from shiftline.online.memory import COARSE
from shiftline.scenarios import (
    Effect,
    GenericSeriesGenerator,
    NormalSpec,
    ScenarioSpec,
    SegmentPlan,
    SegmentSpec,
)

Noise = Callable[[np.random.Generator, int], Any]


def is_model(noise: Any) -> bool:
    """Whether `noise` describes noise, rather than being a recording of it."""
    return (
        isinstance(noise, SegmentPlan | Effect) or callable(noise) or hasattr(type(noise), "draw")
    )


def stated(model: Any, channels: int) -> Noise:
    if model is None:
        return lambda rng, length: rng.standard_normal((length, channels))
    if isinstance(model, Effect):
        model = SegmentPlan(NormalSpec(), effects=[model])
    if not isinstance(model, SegmentPlan):
        draw: Noise = getattr(model, "draw", model)
        return draw

    def from_plan(rng: np.random.Generator, length: int) -> Floats:
        scenario = ScenarioSpec("noise", [SegmentSpec("quiet", length)], {"quiet": model})
        return GenericSeriesGenerator(rng).generate_from_scenario(scenario).data

    return from_plan


def null_for(quiet: Floats) -> Any:
    """The null model that suits a recording. An autoregression cannot mimic a coarse one."""
    from shiftline.evidence import AutoregressiveNull, BlockBootstrap

    moves = np.count_nonzero(quiet[1:] != quiet[:-1], axis=0)
    if np.any((moves > 0) & (moves < COARSE * len(quiet))):
        return BlockBootstrap(trend=False, steps=False, keep_values=True)
    return AutoregressiveNull(trend=False, steps=False)


def fitted(quiet: Floats, model: Any) -> Noise:
    """Noise like `quiet`, from a null model."""
    if hasattr(model, "fit"):
        draw: Noise = model.fit(quiet).draw
        return draw
    return lambda rng, length: np.concatenate(
        [model.sample(quiet.copy(), rng) for _ in range(0, length, len(quiet))]
    )[:length]


def replayed(quiet: Floats) -> Noise:
    """`quiet` itself from a random start, forwards and backwards in turn so that it never jumps."""
    loop = np.concatenate([quiet, quiet[-2:0:-1]])
    return lambda rng, length: loop[(rng.integers(len(loop)) + np.arange(length)) % len(loop)]
