"""Differences between states, and the rule by which one counts as real."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from shiftline.core.checks import finite
from shiftline.core.errors import InputError
from shiftline.core.types import Floats
from shiftline.latent.design import Reading


class Contrast(NamedTuple):
    """The draws of one reading in state `high` less those in state `low`."""

    reading: Reading
    low: int
    high: int
    draws: Floats

    @property
    def strength(self) -> float:
        return float(abs(self.draws.mean()) / max(self.draws.std(), 1e-300))

    def excludes_zero(self, tail: float) -> bool:
        """Draws are scarce far in a tail, so a normal curve with their moments must agree."""
        if self.reading.natural is None or self.strength < -ndtri(tail):
            return False
        if abs(self.draws.mean()) < self.reading.least:
            return False
        low, high = np.quantile(self.draws, [tail, 1 - tail])
        return bool(low > 0 or high < 0)


def contrasts_of(readings: Sequence[Reading], block: str) -> list[Contrast]:
    return [
        Contrast(reading, low, high, reading.compared[:, high] - reading.compared[:, low])
        for reading in readings
        if reading.block == block
        for low, high in combinations(range(reading.compared.shape[1]), 2)
    ]


def clear_contrasts(
    readings: Sequence[Reading], blocks: Sequence[str], level: float
) -> list[Contrast]:
    """Those that exclude zero. The blocks share `1 - level`, and so do the contrasts of each."""
    clear = []
    for block in blocks:
        contrasts = contrasts_of(readings, block)
        tail = tail_of(level) / (len(blocks) * len(contrasts))
        clear += [contrast for contrast in contrasts if contrast.excludes_zero(tail)]
    return clear


def tail_of(level: float) -> float:
    if not 0 < finite("level", level) < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    return (1 - level) / 2


def interval(draws: Floats, level: float) -> tuple[float, float, float]:
    """The low end, the mean and the high end."""
    low, high = np.quantile(draws, [tail_of(level), 1 - tail_of(level)])
    return float(low), float(draws.mean()), float(high)
