"""From a wanted run length between false alarms to a threshold, by simulation."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from shiftline.core.checks import finite, positive, whole
from shiftline.core.chunks import is_long
from shiftline.core.errors import InputError
from shiftline.core.parallel import parallel_map
from shiftline.core.types import Floats
from shiftline.data.signals import signal_of
from shiftline.online.driver import LARGEST
from shiftline.online.ladders import Estimate, Ladders
from shiftline.online.noise import fitted, is_model, null_for, replayed, stated
from shiftline.online.running import fresh_copy
from shiftline.online.samples import as_rows, channels_of
from shiftline.online.study import Study, blind_samples

LONGEST_RUN_LENGTH = 10_000_000
ENOUGH_QUIET = 20  # run lengths
MOST_QUIET = 25 * LONGEST_RUN_LENGTH  # numbers, all of which are held in memory
_REFITS = 20


@dataclass(frozen=True)
class Calibration:
    """A `threshold`, and the mean `run_length` between false alarms that it gave.

    Both hold for a detector with this `relearn_after`, which is None unless the run length
    could not be held without it.
    """

    threshold: float
    run_length: float
    relearn_after: int | None
    _interval: Callable[[], tuple[float, float]] = field(repr=False, compare=False)

    @cached_property
    def interval(self) -> tuple[float, float]:
        """A 95% interval for the run length on fresh data."""
        return self._interval()


def usual_run_length(algorithm: Any, skip_period: int, least: int = 1000) -> float:
    """A default that leaves the detector watching for most of the time."""
    return max(least, 10 * blind_samples(algorithm, skip_period))


def checked_run_length(run_length: float, algorithm: Any, skip_period: int) -> float:
    blind = blind_samples(algorithm, skip_period)
    if not blind + 1 < finite("run_length", run_length) <= LONGEST_RUN_LENGTH:
        raise InputError(
            f"run_length must exceed the {blind + 1} samples that a run takes at least, and be "
            f"at most {LONGEST_RUN_LENGTH:,}, not {run_length:g}; change it or give a threshold"
        )
    return float(run_length)


def calibrate_threshold(
    algorithm: Any,
    run_length: float,
    noise: Any = None,
    *,
    null: Any = None,
    model: Any = None,
    channels: int = 1,
    skip_period: int = 0,
    max_runlength: int | None = None,
    may_relearn: bool = False,
    precision: float = 0.04,
    seed: int = 0,
) -> Calibration:
    """The threshold at which a reset detector raises a false alarm every `run_length` samples.

    Args:
        algorithm: Anything with `process(x)` and `reset()`.
        run_length: The mean distance between false alarms, learning and skipping included.
        noise: A recording in which nothing changed, or a model: a distribution, effect or
            `SegmentPlan` of `shiftline.scenarios`, or a function `(rng, length) -> samples`.
            By default independent Gaussian noise. A recording shorter than 20 run lengths
            gives a warning that states the interval.
        null: The null model that extends a recording. By default an autoregression with
            its cycles, or reshuffled stretches if most rows repeat the one before. The recording
            itself serves if its alarms contradict that.
        model: Another name for `null`.
        channels: How many the default noise has.
        skip_period: As in the detector.
        max_runlength: As in the detector. Forced alarms do not count as false.
        may_relearn: If no threshold alone holds the run length, find a `relearn_after` too.
            A `max_runlength` rules that out.
        precision: The simulation's standard error, as a share of the run length.
        seed: Fixes the simulation.
    """
    study = Study(
        fresh_copy(algorithm),
        checked_run_length(run_length, algorithm, skip_period),
        whole("skip_period", skip_period, 0),
        None if max_runlength is None else whole("max_runlength", max_runlength),
        positive("precision", precision),
        whole("seed", seed, 0),
        may_relearn and max_runlength is None,
    )
    doubt, held = "", math.inf
    if noise is None or is_model(noise):
        study, found = study.settle(stated(noise, whole("channels", channels)))
        interval = partial(_around, found.run_length, 1.96 * found.error)
    else:
        quiet = _quiet_rows(noise, run_length)
        study, found, interval = _on_recording(study, quiet, null or model)
        held = np.isfinite(quiet).sum() / channels_of(quiet) / run_length
    result = Calibration(found.threshold, found.run_length, study.relearn_after, interval)
    if held < ENOUGH_QUIET:
        doubt = f"the quiet data holds {held:.2g} of the {ENOUGH_QUIET} run lengths that it needs"
    if found.error > max(2 * precision, 0.08):
        remedy = "learn for longer" + ("" if may_relearn else ", or pass may_relearn=True")
        doubt = f"a few runs last far longer than the rest ({remedy})"
    if not study.is_near(found):
        doubt = f"no threshold gives a run length of {run_length:g} on this noise"
    if doubt:
        low, high = result.interval
        warnings.warn(
            f"{doubt}: expect a false alarm every {low:,.0f} to {high:,.0f} samples (95% interval)",
            stacklevel=2,
        )
    return result


def _quiet_rows(noise: Any, run_length: float) -> Floats:
    noise = signal_of(noise)
    if is_long(noise) and noise.size > MOST_QUIET:
        raise InputError(
            f"calibration holds the quiet data in memory, up to {MOST_QUIET:,} numbers, and there "
            f"are {noise.size:,}; pass a part of it: {ENOUGH_QUIET * run_length:,.0f} rows suffice"
        )
    return as_rows(np.where(abs(rows := as_rows(noise)) < LARGEST, rows, np.nan))


def _on_recording(study: Study, quiet: Floats, model: Any) -> tuple[Study, Estimate, Any]:
    """The study as it was settled, the threshold, and a function that finds its interval."""
    from scipy.special import gammainc, gammaincc, gammaincinv

    chosen = model or null_for(quiet)
    settled, found = study.settle(fitted(quiet, chosen))
    # Count in independent alarms: irregular run lengths make each one worth less.
    worth = 1 / max(1.0, found.dispersion)
    seen = worth * Ladders([settled.rungs(quiet, found.threshold)], 0).at(found.threshold).alarms
    due = worth * np.isfinite(quiet).sum() / channels_of(quiet) / found.run_length
    if model or min(gammainc(seen, due) if seen else 1, gammaincc(seen + 1, due)) > 0.001:
        return settled, found, partial(_refitted_interval, settled, quiet, chosen, found)
    settled, found = study.settle(replayed(quiet))
    count = max(len(quiet) / found.run_length / max(1.0, found.dispersion), 1.0)
    low, high = found.run_length * count / gammaincinv([count + 1, count], [0.975, 0.025])
    return settled, found, partial(_between, float(low), float(high))


def _refitted_interval(
    study: Study, quiet: Floats, model: Any, found: Estimate
) -> tuple[float, float]:
    """How far the run length moves when the model is fitted to other recordings as long."""
    noise = fitted(quiet, model)

    def refit(number: int) -> Estimate:
        other = fitted(as_rows(noise(study.rng(3, number), len(quiet))), model)
        rungs = study.simulate(other, found.threshold, 100 * study.target, 4, number)
        return study.ladders(rungs).at(found.threshold)

    estimates = parallel_map(refit, range(_REFITS), "finding the interval")
    scatter = np.mean([math.log(e.run_length / found.run_length) ** 2 for e in estimates])
    simulated = np.mean([e.error**2 for e in estimates])
    variance = max(scatter - simulated, scatter / 2) + found.error**2
    return _around(found.run_length, 2.09 * math.sqrt(variance))  # Student's t, 20 refits.


def _around(run_length: float, log_reach: float) -> tuple[float, float]:
    return run_length * math.exp(-log_reach), run_length * math.exp(log_reach)


def _between(low: float, high: float) -> tuple[float, float]:
    return low, high
