"""The four subspace scorers. `SingularSubspaceAlgorithm` describes their settings."""

from dataclasses import dataclass
from typing import ClassVar

from shiftline.subspace.base import SingularSubspaceAlgorithm


@dataclass(frozen=True)
class SST(SingularSubspaceAlgorithm):
    """Singular spectrum transform: how much of the future's main pattern the past lacks.

    `n_windows` defaults to `window_length`, and `lag` to a third of `n_windows`.
    """

    _formulas: ClassVar[dict[str, str]] = {
        **dict.fromkeys(["ika", "rsvd", "fbrsvd", "svd", "naive updated"], "sst"),
        **{name: name for name in ["naive", "weighted", "symmetric"]},
    }

    @property
    def offset(self) -> int:
        _, n_windows, lag = self._sizes()
        return n_windows // 2 + lag

    @property
    def peak_delay(self) -> int:
        # The score is highest once the future holds enough of the change and the past does not.
        window, n_windows, lag = self._sizes()
        symmetric = self.method == "symmetric"
        span = window + n_windows
        return min(lag + span // (4 if symmetric else 6), 3 * span // 5) - self.offset

    def _usual_n_windows(self, window: int) -> int:
        return window

    def _usual_lag(self, n_windows: int) -> int:
        return max(n_windows // 3, 1)


@dataclass(frozen=True)
class MSST(SST):
    """`SST` over the channels of a `(samples, channels)` signal together."""

    _multichannel: ClassVar[bool] = True


@dataclass(frozen=True)
class ESST(SingularSubspaceAlgorithm):
    """Entangled SST: how unevenly the patterns of past and future together fall on the two.

    `n_windows` defaults to half of `window_length`, and `lag` to `n_windows`.
    """

    method: str = "fbrsvd"

    _formulas: ClassVar[dict[str, str]] = dict.fromkeys(["fbrsvd", "rsvd", "ika", "svd"], "esst")

    @property
    def offset(self) -> int:
        _, n_windows, lag = self._sizes()
        return n_windows + lag

    @property
    def peak_delay(self) -> int:
        return (self.covered_regions()[0] + 1) // 2 - self.offset

    def _usual_n_windows(self, window: int) -> int:
        return window // 2

    def _usual_lag(self, n_windows: int) -> int:
        return n_windows


@dataclass(frozen=True)
class MESST(ESST):
    """`ESST` over the channels of a `(samples, channels)` signal together."""

    method: str = "rsvd"

    _multichannel: ClassVar[bool] = True
