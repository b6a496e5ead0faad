"""The simulation that finds the threshold for a run length."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shiftline.core.checks import whole
from shiftline.core.errors import InputError
from shiftline.core.parallel import parallel_map
from shiftline.core.seeds import task_generator
from shiftline.core.types import Floats
from shiftline.online.driver import NEVER, rule_of
from shiftline.online.ladders import Estimate, Ladders, rungs_of
from shiftline.online.noise import Noise
from shiftline.online.running import fresh_copy, name_of, run
from shiftline.online.samples import as_rows, channels_of

_PIECE_VALUES = 2**22
_BUDGET = 400_000_000  # samples, after which no further round starts
_HEADROOM = 2.5  # standard errors between a threshold and its ceiling
# The dispersion of the waits between alarms is about 1 when chance alone raises them.
_CLOCKWORK, _DEAF = 0.3, 3.0


def blind_samples(algorithm: Any, skip_period: int) -> int:
    return getattr(algorithm, "learning_period_size", 0) + whole("skip_period", skip_period, 0)


@dataclass(frozen=True)
class Study:
    """How to reach a `target` run length. `longest` is the detector's `max_runlength`."""

    algorithm: Any
    target: float
    skip_period: int
    longest: int | None
    precision: float
    seed: int
    may_relearn: bool
    relearn_after: int | None = None

    def rungs(self, rows: Floats, threshold: float) -> Floats:
        rule = rule_of(threshold, self.skip_period, self.longest, self.relearn_after)
        return rungs_of(*run(fresh_copy(self.algorithm), rows, rule)[:2])

    def ladders(self, rungs: list[Floats]) -> Ladders:
        return Ladders(rungs, self.skip_period, self.relearn_after is not None)

    def rng(self, *key: int) -> np.random.Generator:
        # The key keeps these streams apart from what a user draws with the same seed.
        return task_generator(self.seed, 7919, *key)

    def simulate(self, noise: Noise, threshold: float, samples: float, *key: int) -> list[Floats]:
        """The rungs of about so many `samples`, in independent pieces."""
        width = channels_of(as_rows(noise(self.rng(), 16)))
        length = math.ceil(min(samples / 4, max(_PIECE_VALUES / width, 2 * self.target)))

        def piece(number: int) -> Floats:
            return self.rungs(as_rows(noise(self.rng(*key, number), length)), threshold)

        return parallel_map(piece, range(math.ceil(samples / length)), "calibrating")

    def settle(self, noise: Noise) -> "tuple[Study, Estimate]":
        """Search. If old runs go deaf or cannot stay quiet, search again with those cut off."""
        found = self.search(noise)
        if not self.may_relearn or self._is_sound(found):
            return self, found
        waits = found.finished if found.alarms else [self.target]
        early, late = np.quantile(waits, [0.1, 0.9]) - self.skip_period
        # Runs that all end at about one age have a statistic that drifts up to its limit.
        cut = early if found.dispersion < _CLOCKWORK else 2 * min(late, self.target)
        cut = max(math.ceil(cut), 2 * blind_samples(self.algorithm, 0), 1)
        study = replace(self, may_relearn=False, relearn_after=cut)
        again = study.search(noise)
        return (study, again) if self._is_sound(again) else (self, found)

    def is_near(self, found: Estimate) -> bool:
        return 0.8 <= found.run_length / self.target <= 1.25

    def _is_sound(self, found: Estimate) -> bool:
        return self.is_near(found) and found.dispersion <= _DEAF and found.error <= 0.2

    def search(self, noise: Noise) -> Estimate:
        """A few runs without alarms set a ceiling. Runs up to it then place the threshold."""
        for attempt, margin in enumerate((1.6, 4, 16)):
            reach = margin * self.target
            pilot = replace(self, longest=min(self.longest or NEVER, math.ceil(2 * reach)))
            rungs = pilot.simulate(noise, math.inf, 64 * reach, attempt, 0)
            ceiling = self._nearest(rungs, reach, math.inf).threshold
            found, needs_room = self._search_below(ceiling, noise, attempt)
            if not needs_room:
                break
        return found

    def _search_below(self, ceiling: float, noise: Noise, attempt: int) -> tuple[Estimate, bool]:
        """Simulate until the estimate is precise. Also says whether the `ceiling` was too low."""
        rungs: list[Floats] = []
        least = 0.2 * self.target / self.precision**2
        samples, spent = 2 * least, 0.0
        for step in range(1, 8):
            rungs += self.simulate(noise, ceiling, samples, attempt, step)
            found = self._nearest(rungs, self.target, ceiling)
            spent += samples
            # Where some runs never end, more samples bring no more precision.
            hopeless = spent > _BUDGET or (step > 2 and found.error > 0.3)
            if hopeless or (self.may_relearn and step > 1 and found.dispersion > _DEAF):
                break
            if found.run_length < 0.97 * self.target and found.threshold >= ceiling:
                return found, True
            if found.alarms > 30 and found.error < self.precision:
                break
            # What a run does beyond the threshold is wasted, so the ceiling comes down.
            reach = self.target * math.exp(_HEADROOM * found.error)
            if (lower := self._nearest(rungs, reach, ceiling).threshold) > found.threshold:
                ceiling = lower
            lacking = found.alarms * ((found.error / self.precision) ** 2 - 1) * reach
            # Longer pieces also let the rare long runs finish.
            samples = min(max(lacking, least), 2 * spent) if found.alarms > 30 else 2 * spent
        return found, False

    def _nearest(self, rungs: list[Floats], run_length: float, ceiling: float) -> Estimate:
        found = self.ladders(rungs).nearest(run_length, ceiling)
        if found is None:
            raise InputError(
                f"the statistic of {name_of(self.algorithm)} never moves on this noise; "
                "calibrate on data that varies, or give a threshold"
            )
        return found
