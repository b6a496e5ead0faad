"""Products with a batch of block Hankel matrices, written out or through the FFT."""

from dataclasses import dataclass
from functools import cached_property

from shiftline.subspace.backend import Array, Backend


@dataclass(frozen=True)
class Layout:
    """Where a trajectory matrix takes its entries from.

    Row `i` of channel `c` and column `j` of run `r` hold `x[c, start + runs[r] + i + j]`.

    Attributes:
        rows: Rows per channel.
        width: Columns per run.
        runs: Where each run of neighbouring columns begins.
        level: If not None, each column's mean is replaced by this.
    """

    rows: int
    width: int
    runs: tuple[int, ...]
    level: float | None

    @property
    def columns(self) -> int:
        return self.width * len(self.runs)


@dataclass(frozen=True)
class Hankel:
    """K matrices `A`, held as the `(K, runs, channels, samples)` stretches that fill them.

    Stretches longer than the layout needs continue each channel with further rows.
    """

    backend: Backend
    layout: Layout
    stretches: Array
    fft: bool

    @property
    def rows(self) -> int:
        return int(self.stretches.shape[3]) - self.layout.width + 1

    @property
    def shortest(self) -> int:
        """The shorter side of one channel's part of one run."""
        return min(self.rows, self.layout.width)

    def transposed(self) -> Array:
        """`Aᵀ` written out: `(K, channels, columns, rows)`."""
        runs = self.backend.windows(self.stretches, self.rows).swapaxes(1, 2)
        written = self.backend.empty(*runs.shape)
        written[...] = runs
        return written.reshape(*runs.shape[:2], self.layout.columns, self.rows)

    def times(self, vectors: Array) -> Array:
        """`A v` for `(K, p, columns)` vectors: `(K, channels, p, rows)`."""
        if not self.fft:
            return vectors[:, None] @ self.transposed()
        by_run = vectors.reshape(*vectors.shape[:2], -1, self.layout.width)
        return self.backend.correlate(self.spectra, by_run, self.rows, False)

    def column_sums(self) -> Array:
        """The sum of `layout.rows` entries of all channels, from each sample of the first run."""
        running, rows = self.stretches[:, 0].sum(1).cumsum(1), self.layout.rows
        sums = running[:, rows - 1 :] + 0
        sums[:, 1:] -= running[:, :-rows]
        return sums

    def normal(self, vectors: Array) -> Array:
        """`AᵀA v` for `(K, columns)` vectors, with the layout's level applied."""
        level = self.layout.level
        if self.fft:
            image = self.times(vectors[:, None]).swapaxes(1, 2)
            if level is not None:
                image = image - image.mean((2, 3))[..., None, None]
            result = self.backend.correlate(self.spectra, image, self.layout.width, True)
        else:
            result = self._gram @ vectors[:, :, None]
        result = result.reshape(vectors.shape)
        if level is not None:
            result += self.stretches.shape[2] * self.rows * level**2 * vectors.sum(1)[:, None]
        return result

    @cached_property
    def spectra(self) -> Array:
        return self.backend.spectra(self.stretches, self.shortest)

    @cached_property
    def _gram(self) -> Array:
        written = self.transposed()
        if self.layout.level is not None:
            written -= written.mean((1, 3))[:, None, :, None]
        return (written @ written.mT).sum(1)
