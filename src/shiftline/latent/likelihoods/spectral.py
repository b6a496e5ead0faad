"""The spectral likelihood: a level, a noise floor and a tone in each frame."""

from dataclasses import dataclass

from shiftline.core.checks import whole
from shiftline.core.errors import InputError
from shiftline.core.protocols import NullModel
from shiftline.core.types import Floats
from shiftline.evidence.nulls import AutoregressiveNull
from shiftline.latent.chain import MarkovChain
from shiftline.latent.design import Design
from shiftline.latent.likelihoods.base import Likelihood, check_noise
from shiftline.latent.likelihoods.columns import drifting_columns, plain_columns
from shiftline.latent.likelihoods.frames import FrameDesign
from shiftline.latent.likelihoods.pilot import Pilot
from shiftline.latent.likelihoods.whittle import WhittleDesign


@dataclass(frozen=True)
class SpectralWhittle(Likelihood):
    """Each frame of `window` ticks has one state. `spectral_whittle` makes one."""

    window: int
    bin_lo: int
    bin_hi: int
    noise: str
    trend: bool
    season: bool | float

    @property
    def blocks(self) -> tuple[str, ...]:
        return "level", "spread", "freq", "amp"

    @property
    def chain(self) -> MarkovChain:
        return MarkovChain(4, 2)

    @property
    def null_model(self) -> NullModel:
        return AutoregressiveNull(trend=self.trend, season=self.season)

    @property
    def tick_multiplier(self) -> int:
        return self.window

    @property
    def fewest_values(self) -> int:
        return 4 * self.window

    def _designs(self, values: Floats) -> list[Design]:
        bins = range(self.bin_lo, self.bin_hi)
        if self.noise == "gaussian":
            return [WhittleDesign(plain_columns(values), self.window, bins)]
        # Cycles too slow to be a tone are a season, and so is any that the user states.
        shortest = self.window / self.bin_lo if self.season is True else 2
        rivals = drifting_columns(values, self.trend, self.season, shortest)
        pilot = Pilot(rivals[0], self.window, bins)
        designs: list[Design] = [FrameDesign(columns, pilot) for columns in rivals]
        if len(rivals) > 1 and pilot.toned.any():
            # A switch on a timer has overtones, which would pass for a tone.
            designs.append(FrameDesign(rivals[1], pilot.without_tones()))
        return designs


def spectral_whittle(
    window: int = 96,
    bin_lo: int = 1,
    bin_hi: int | None = None,
    *,
    noise: str = "robust",
    trend: bool = True,
    season: bool | float = True,
) -> SpectralWhittle:
    """Regimes that change the `level`, the `spread`, or a tone's `freq` or `amp`, frame by frame.

    Args:
        window: Ticks in a frame. States should last at least this long.
        bin_lo: The slowest tone, in cycles per frame.
        bin_hi: One more than the fastest. By default 41 for 96 ticks, and in proportion.
        noise: "robust" fits a steady tone in autoregressive noise with capped shocks, around a
            trend and season. "gaussian" is Whittle's likelihood of the bins from `bin_lo` up
            to `bin_hi`, as AR(1) noise plus a peak; it takes anything else for a regime.
        trend: With robust noise, allow for a straight trend.
        season: With robust noise, allow for slow cycles, or give their period in ticks.
    """
    check_noise(noise, season)
    window, bin_lo = whole("window", window, minimum=16), whole("bin_lo", bin_lo)
    bin_hi = round(window * 41 / 96) if bin_hi is None else whole("bin_hi", bin_hi)
    if not bin_lo < bin_hi <= window // 2 + 1:
        raise InputError(
            f"bin_lo={bin_lo} and bin_hi={bin_hi} do not fit window={window}; "
            f"choose bin_lo < bin_hi <= {window // 2 + 1}"
        )
    return SpectralWhittle(window, bin_lo, bin_hi, noise, bool(trend), season)
