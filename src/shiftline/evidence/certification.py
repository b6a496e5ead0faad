"""Is there a change at all? Rank the evidence among worlds that have none."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shiftline.core.checks import whole
from shiftline.core.errors import InputError
from shiftline.core.protocols import NullModel
from shiftline.core.results import Result
from shiftline.core.types import Floats
from shiftline.data.series import Target
from shiftline.evidence.trials import Trial

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SAMPLER_SETTINGS = {"chains", "draws", "warmup", "decode_draws", "refit_draws", "refit_warmup"}


@dataclass(frozen=True, eq=False)
class CertifyResult(Result):
    """The evidence for a change, beside that of worlds without one.

    Attributes:
        observed: The statistic of the series.
        null: The statistic of each null world.
        p_value: How often a world without a change looks at least this convincing.
    """

    observed: float
    null: Floats
    p_value: float

    @property
    def n_null(self) -> int:
        """How many null worlds were drawn."""
        return len(self.null)

    @property
    def threshold(self) -> float:
        """The statistic to beat for p ≤ 0.05, or the largest if the worlds are too few for that."""
        return float(np.sort(self.null)[-max((self.n_null + 1) // 20, 1)])

    def __repr__(self) -> str:
        return (
            f"CertifyResult(observed={self.observed:.4g}, p_value={self.p_value:.3g}, "
            f"n_null={self.n_null}, largest null={self.null.max():.4g})"
        )

    def to_frame(self) -> pd.DataFrame:
        """One row for the series and one for each null world."""
        sources = ["observed"] + ["null"] * self.n_null
        return pd.DataFrame({"statistic": [self.observed, *self.null], "source": sources})

    def plot(self) -> "Figure":
        """The null statistics, with the observed one marked."""
        from shiftline.plot.evidence import null_figure

        return null_figure(self.null, self.observed, self.p_value)


def certify(
    data: Any,
    target: Target = None,
    model: Any = None,
    *,
    n_null: int = 99,
    seed: int = 0,
    null: NullModel | None = None,
    stop_after: int | None = None,
    client: Any = None,
    **options: Any,
) -> CertifyResult:
    """Test whether a series has a change, by repeating the whole search on null worlds.

    Args:
        data: A `timeseries`, table or array.
        target: The column or columns to read; all by default.
        model: A likelihood, a `latent_model`, or anything with `detect(data) -> Detection`.
        n_null: How many worlds. The smallest p-value is `1 / (1 + n_null)`.
        seed: Seeds the worlds.
        null: The null model. By default a likelihood's own, or else `AutoregressiveNull()`.
        stop_after: Stop once this many worlds have matched the series, which saves most of
            the work on a quiet one. The p-value stays valid (Besag and Clifford's rule).
        client: A `dask.distributed.Client` to run the worlds on. The result is the same.
        options: For a likelihood, `chain` and `states` as in `recover`.
    """
    n_null = whole("n_null", n_null)
    enough = n_null + 1 if stop_after is None else whole("stop_after", stop_after)
    if model is None:
        raise InputError("certify needs model=..., a likelihood or a detector")
    if budget := options.keys() & _SAMPLER_SETTINGS:
        raise InputError(f"certify runs no sampler, so it has no {min(budget)!r}; leave it out")
    if options and not hasattr(model, "with_options"):
        raise InputError(f"certify has no setting {next(iter(options))!r} for this detector")
    trial = Trial(model.with_options(**options) if options else model, data, target, null, seed)
    observed = trial.statistic()
    run = trial.runner(lambda world, _: trial.statistic(world), client)
    found: list[float] = []
    while len(found) < n_null:
        # No batch can overshoot the stopping point, so threads do not change the result.
        needed = enough - sum(value >= observed for value in found)
        if not needed:
            return CertifyResult(observed, np.array(found), enough / len(found))
        found += run(range(len(found), min(len(found) + needed, n_null)))
    matched = sum(value >= observed for value in found)
    return CertifyResult(observed, np.array(found), (1 + matched) / (1 + n_null))
