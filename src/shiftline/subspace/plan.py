"""How one score is computed: which matrices, how they share work, and how precisely.

The constants here trade time for accuracy. `benchmarks/subspace_accuracy.py` measures the result.
"""

import math
from dataclasses import dataclass

from shiftline.subspace.hankel import Layout

# A direction whose squared singular value is under this share of the largest is left out.
NEGLIGIBLE = 1e-12
USUAL_OVERSAMPLING = 10


@dataclass(frozen=True)
class Side:
    """One of the matrices that a score decomposes.

    Attributes:
        rank: The directions that the score uses.
        kept: The directions that a key position passes on to its blocks.
        first_steps: Lanczos steps before the first test of convergence.
        tolerance: The residual, relative to its eigenvalue, at which a direction has converged.
        offset_only: Only the first direction is wanted, and a positive offset makes it dominate.
        exact: Nothing is traded for speed.
    """

    layout: Layout
    rank: int
    kept: int
    first_steps: int
    tolerance: float
    offset_only: bool
    exact: bool

    def may_be_rough(self, fft: bool) -> bool:
        """Whether its Lanczos steps can be tried in float32."""
        return fft and not self.exact and self.layout.level is None


@dataclass(frozen=True)
class Plan:
    """Everything that the engine needs to know.

    Attributes:
        kind: The formula: esst, sst, weighted, symmetric or naive.
        sides: The past and the future, or for esst the two side by side.
        step: Samples from one position to the next.
        block: Positions that share a basis at first.
        direct: The matrices are so narrow that they need no basis.
        fft: Hankel products go through the FFT.
        residual_limit: A position is redone if its vectors' weighted residual may exceed this,
        mixing_limit: or if two vectors whose singular values nearly tie may be mixed by this much.
    """

    kind: str
    sides: tuple[Side, ...]
    step: int
    block: int
    direct: bool
    fft: bool
    residual_limit: float
    mixing_limit: float

    @property
    def spans(self) -> list[tuple[int, int]]:
        """The first and past-the-last samples of each run of columns, from a position's start."""
        layouts = [side.layout for side in self.sides]
        return [(run, run + it.rows + it.width - 1) for it in layouts for run in it.runs]

    @property
    def region(self) -> int:
        """The samples that one position spans."""
        return self.spans[-1][1]


def make_plan(
    kind: str,
    *,
    window: int,
    n_windows: int,
    lag: int,
    rank: int,
    step: int,
    level: float | None,
    positive: bool,
    oversampling: int,
    exact: bool,
    fft: bool | None,
    key_spacing: int,
) -> Plan:
    """`positive` says that the signal lies in [1, 2]; `exact` converges everything to rounding
    error, `fft=None` picks the faster route, and `key_spacing` is the backend's."""
    slack = max(2 ** ((USUAL_OVERSAMPLING - oversampling) / 10), 1e-6)
    esst = kind == "esst"
    share = min(window / 15 / step, 128)
    # All but plain SST feel more of the gaps between singular values, so long blocks would fail.
    # ESST's short ones still gain from a few more positions to bear their fixed costs.
    spacing = {"sst": key_spacing, "esst": min(key_spacing, 1 + 5 / share)}.get(kind, 1)
    share *= spacing

    def side(width: int, runs: tuple[int, ...], rank: int) -> Side:
        layout = Layout(window, width, runs, level)
        if rank == 1 and positive:
            return Side(layout, 1, 1, 3, 1e-12 if exact else 1e-4 * slack, not exact, exact)
        kept = min(rank + 2 + (oversampling + 1) // 8, layout.columns)
        # Oscillations make pairs of singular values that nearly tie. A looser tolerance, or
        # fewer steps, would stop before the second of a pair has appeared.
        if exact:
            return Side(layout, rank, kept, 2 * kept + 24, 1e-10, False, exact)
        return Side(layout, rank, kept, 2 * kept + 8, 1e-5 * slack, False, exact)

    sides: tuple[Side, ...]
    if not esst:
        future_rank = 1 if kind == "sst" else rank
        sides = (side(n_windows, (0,), rank), side(n_windows, (lag,), future_rank))
    elif lag == n_windows:
        sides = (side(2 * n_windows, (0,), rank),)
    else:
        sides = (side(n_windows, (0, lag), rank),)
    narrow = 56 if esst and share < 5 else 40
    direct = not exact and not fft and sides[0].layout.columns <= narrow
    block = 1 if exact or share < 3 else int(share)
    if direct:
        block = 32 if 8 * step <= window else 1
    return Plan(
        kind,
        sides,
        step,
        block,
        direct,
        fft=not direct if fft is None else fft,
        # More positions of a longer block come close to both limits.
        residual_limit=(0.15 if esst else 0.03) * slack / math.sqrt(spacing),
        # With no offset to lead, the first vector is itself one of a pair.
        mixing_limit=(0.035 if esst else 0.08 if positive else 0.004) * slack**2 / spacing,
    )
