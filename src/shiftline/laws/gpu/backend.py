"""A GPU's backend: torch, with a Triton kernel for the quantiles where Triton is installed."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from shiftline.core.containers import as_floats, is_tensor
from shiftline.core.device import load_torch
from shiftline.core.parallel import progress
from shiftline.core.types import Floats, Ints, Singles
from shiftline.laws.backend import SUMMARIES, Array, Quantiles, even_parts
from shiftline.laws.methods import dense_quantiles
from shiftline.laws.views import View

T = TypeVar("T")
R = TypeVar("R")

# cuSOLVER's workspace for a batch is far larger than the matrices.
_EIGH_BYTES = 1 << 21
# The fused kernel keeps its windows in registers.
_LONGEST_FUSED = 32


class TorchBackend:
    task_pairs = 1 << 35

    def __init__(self, device: Any) -> None:
        self.xp: Any = load_torch()
        self.device = device
        self.memory = 1 << 30
        if device.type == "cuda":
            cuda = self.xp.cuda
            spare = cuda.memory_reserved(device) - cuda.memory_allocated(device)
            self.memory = min(cuda.mem_get_info(device)[0] + spare, 1 << 35) // 2
        self.cells = self.memory // 128
        self.task_cells = self.cells // 32

    def __reduce__(self) -> tuple[Any, ...]:
        return TorchBackend, (self.device,)

    def floats(self, data: Any, name: str) -> Array:
        if is_tensor(data) and not data.is_complex():
            return data.detach().to(self.device, self.xp.float64)
        return self.put(as_floats(data, name))

    def put(self, array: Any) -> Array:
        if not is_tensor(array):  # torch takes neither negative strides nor read-only memory.
            array = np.require(array, requirements=["C", "W"])
        return self.xp.as_tensor(array, device=self.device)

    def map(self, task: Callable[[T], R], items: Sequence[T], label: str | None) -> list[R]:
        return list(progress(map(task, items), len(items), label))

    def eigh(self, samples: Array) -> tuple[Array, Array]:
        torch, matrices = self.xp, samples.unfold(1, (samples.shape[1] + 1) // 2, 1)
        pieces = even_parts(len(samples), self.memory // _EIGH_BYTES)
        values, vectors = zip(*(torch.linalg.eigh(matrices[p]) for p in pieces), strict=True)
        return torch.cat(values), torch.cat(vectors)

    def triangle(self, vectors: Array) -> Array:
        return self.xp.linalg.qr(vectors, mode="r").R

    def quantiles(self, vectors: Array, bounds: Ints) -> Quantiles:
        fused = None
        interpreted = os.environ.get("TRITON_INTERPRET") == "1"
        runs = (self.device.type == "cuda" or interpreted) and find_spec("triton")
        if runs and vectors.shape[1] <= _LONGEST_FUSED:
            from shiftline.laws.gpu.fused import FusedSearch

            fused = FusedSearch(vectors, bounds, self)
        return partial(self._quantiles, vectors, bounds, fused)

    def _quantiles(
        self,
        vectors: Array,
        bounds: Ints,
        fused: Quantiles | None,
        windows: Array,
        channel_of: Ints,
        chosen: slice,
        levels: Floats,
    ) -> Array:
        """What the fused kernel leaves as NaN, or everything without it, is found by sorting."""
        torch = self.xp
        if fused is None:
            curves = windows.new_full((len(channel_of), len(levels), windows.shape[1]), np.nan)
        else:
            curves = fused(windows, channel_of, chosen, levels)
        pending = curves.isnan().any(1) & ~windows.isnan().any(2)[self.put(channel_of)]
        for pool in pending.any(1).nonzero()[:, 0].tolist():
            laws = vectors[bounds[chosen.start + pool] : bounds[chosen.start + pool + 1]]
            for rows in pending[pool].nonzero()[:, 0].split(max(self.cells // len(laws), 1)):
                energy = (windows[channel_of[pool], rows] @ laws.T).square_()
                curves[pool][:, rows] = dense_quantiles(energy, levels, torch)
        return curves

    def tally(self, view: View, laws: NDArray[Any]) -> Singles:
        # Rounded as on the CPU, but summed in float64, which no setting of torch coarsens.
        torch, starts, counts = self.xp, view.starts, view.counts
        values, taps = (self.put(x.astype(laws.dtype)).double() for x in (view.signal, laws))
        steps = torch.arange(int(counts.max()), device=self.device)
        lags = self.put(np.arange(len(laws) - 1) * view.stride)
        summaries = taps.new_empty((len(starts), SUMMARIES, laws.shape[1]))
        for rows in even_parts(len(starts), self.cells // (len(steps) * laws.shape[1])):
            used = steps < self.put(counts[rows])[:, None]
            windows = values[(self.put(starts[rows])[:, None] + steps * used)[..., None] + lags]
            used = (used & ~windows.isnan().any(2))[..., None]
            for part in even_parts(laws.shape[1], self.cells // used.numel()):
                excess = (windows @ taps[:-1, part] - taps[-1, part]).where(used, np.nan)
                above, found = excess > 0, summaries[rows, :, part]
                found[:, 0] = above.sum(1) / used.sum(1).double()
                found[:, 1] = (excess[:, 1:] * excess[:, :-1] < 0).sum(1) / used.sum(1).double()
                found[:, 2] = excess.where(above, 0).sum(1) / (above.sum(1) + 1)
                found[:, 3] = excess.where(used, -np.inf).amax(1)
                found[:, 4] = excess.where(used, np.inf).amin(1)
        result: Singles = summaries.where(~summaries[:, :1].isnan(), np.nan).float().cpu().numpy()
        return result
