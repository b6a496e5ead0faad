"""Would it have fired anyway? Count a detector's claims in worlds without a change."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from shiftline.core.checks import finite, whole
from shiftline.core.protocols import NullModel
from shiftline.core.results import Result
from shiftline.core.shares import wilson_interval
from shiftline.core.types import Floats
from shiftline.data.series import Target
from shiftline.evidence.trials import Trial

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ControlWorld(NamedTuple):
    """One world without a change: its number, its sampler's seed, and what was claimed."""

    world: int
    seed: int
    fired: bool
    fired_blocks: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class CalibrationReport(Result):
    """How often a detector fired on nothing.

    Attributes:
        worlds: Each world without a change, and what was claimed of it.
    """

    worlds: tuple[ControlWorld, ...]

    @property
    def n(self) -> int:
        """How many worlds were tried."""
        return len(self.worlds)

    @property
    def fires(self) -> int:
        """In how many the detector claimed something."""
        return sum(world.fired for world in self.worlds)

    @property
    def rate(self) -> float:
        """The false-alarm rate, `fires / n`."""
        return self.fires / self.n

    @property
    def ci_lo(self) -> float:
        """The lower end of the rate's 95% Wilson interval."""
        return float(wilson_interval(self.rate, self.n)[0])

    @property
    def ci_hi(self) -> float:
        """The upper end of that interval."""
        return float(wilson_interval(self.rate, self.n)[1])

    def summary(self) -> str:
        """The count, the rate and its interval, in one line."""
        return (
            f"fired on {self.fires} of {self.n} worlds without a change: {self.rate:.0%} "
            f"(95% interval {self.ci_lo:.0%} to {self.ci_hi:.0%})"
        )

    def __repr__(self) -> str:
        return f"CalibrationReport({self.summary()})"

    def to_frame(self) -> pd.DataFrame:
        """One row for each world."""
        return pd.DataFrame(self.worlds)

    def plot(self) -> "Figure":
        """The false-alarm rate and its interval, as the worlds add up."""
        from shiftline.plot.evidence import rate_figure

        fires = self.to_frame()["fired"].cumsum()
        steps = [(k / n, *wilson_interval(k / n, n)) for n, k in enumerate(fires, 1)]
        return rate_figure(steps, self.summary())


def calibrate(
    spec: Any,
    data: Any,
    target: Target = None,
    *,
    n_controls: int = 20,
    seed: int = 0,
    null: NullModel | None = None,
    above: float | None = None,
    client: Any = None,
) -> CalibrationReport:
    """Measure a detector's false-alarm rate on series like this one.

    Args:
        spec: A `latent_model`, a likelihood, or anything with `detect(data) -> Detection`.
        data: A `timeseries`, table or array.
        target: The column or columns to read; all by default.
        n_controls: How many worlds without a change to try.
        seed: Seeds the worlds. The sampler of world `i` gets `seed + i`.
        null: The null model. By default a likelihood's own, or else `AutoregressiveNull()`.
        above: Count a claim only if its statistic is above this. With `certify`'s `threshold`,
            that gives the rate at which both would agree on a change that is not there.
        client: A `dask.distributed.Client` to run the worlds on. The result is the same.
    """
    n_controls = whole("n_controls", n_controls)
    trial = Trial(spec, data, target, null, seed)
    bar = None if above is None else finite("above", above)

    def claim(world: Floats, i: int) -> tuple[str, ...]:
        return trial.fired(world, seed + i) if bar is None or trial.statistic(world) > bar else ()

    claims = trial.runner(claim, client)(range(n_controls))
    return CalibrationReport(
        tuple(ControlWorld(i, seed + i, bool(blocks), blocks) for i, blocks in enumerate(claims))
    )
