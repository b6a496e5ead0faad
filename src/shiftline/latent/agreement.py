"""Do different models tell the same story?"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from shiftline.core.errors import InputError
from shiftline.latent.result import LatentResult


@dataclass(frozen=True)
class Consensus:
    """The verdicts of several fits, side by side.

    Attributes:
        target: What they read.
        models: A name for each.
        verdicts: For each block, the verdict of each model, or None if it lacks the block.
        level: The level of those verdicts.
        blocks: Every block of any model.
    """

    target: str | tuple[str, ...]
    models: tuple[str, ...]
    verdicts: dict[str, tuple[bool | None, ...]]
    level: float
    blocks: tuple[str, ...]

    def _votes(self, block: str) -> set[bool | None]:
        return set(self.verdicts[block]) - {None}

    @property
    def agreed(self) -> tuple[str, ...]:
        """Blocks that fire in every model that has them, or in none."""
        return tuple(block for block in self.blocks if len(self._votes(block)) == 1)

    @property
    def contested(self) -> tuple[str, ...]:
        """Blocks that fire in one model and not in another."""
        return tuple(block for block in self.blocks if len(self._votes(block)) > 1)

    def to_frame(self) -> pd.DataFrame:
        """A row for each block and a column for each model."""
        index = pd.Index(self.blocks, name="block")
        return pd.DataFrame(list(self.verdicts.values()), index, list(self.models), dtype=object)


def consensus(
    results: Iterable[LatentResult] | Mapping[str, LatentResult], level: float = 0.99
) -> Consensus:
    """Compare the verdicts of two or more fits of one target.

    Args:
        results: The fits, or a mapping from your names for them.
        level: The level of each fit's verdicts.
    """
    fits = list(results.values() if isinstance(results, Mapping) else results)
    if len(fits) < 2 or not all(isinstance(fit, LatentResult) for fit in fits):
        raise InputError("consensus compares results of recover; pass two or more")
    if len({fit.target for fit in fits}) > 1:
        raise InputError("the results read different columns; compare fits of one target")
    kinds = [type(fit.likelihood).__name__ for fit in fits]
    numbered = [k if kinds.count(k) == 1 else f"{k} {i}" for i, k in enumerate(kinds, 1)]
    names = tuple(map(str, results if isinstance(results, Mapping) else numbered))
    blocks = tuple(dict.fromkeys(block for fit in fits for block in fit.blocks))
    each = [fit.verdicts(level) for fit in fits]
    verdicts = {block: tuple(one.get(block) for one in each) for block in blocks}
    return Consensus(fits[0].target, names, verdicts, level, blocks)
