"""The torch backend, for a GPU."""

from importlib.util import find_spec
from typing import Any

from shiftline.core.device import load_torch
from shiftline.subspace.backend import Array, Backend
from shiftline.subspace.gpu.krylov import Krylov, extend_basis

torch = load_torch()


def torch_backend(device: Any) -> Backend:
    # Set by the card's size rather than by what is free, so that results repeat.
    memory = torch.cuda.mem_get_info(device)[1] if device.type == "cuda" else 1 << 30
    return Backend(
        torch,
        device,
        most_threads=1,
        budget=min(memory // 256, 1 << 28),
        key_spacing=1,
        widest=lambda _: 32,
        to_host=lambda tensor: tensor.cpu().numpy(),
        windows=lambda tensor, length: tensor.unfold(-1, length, 1),
        eigenpairs=_eigenpairs,
        extend_basis=extend_basis,
        krylov=Krylov,
        rough_krylov=None,
        extremes=_extremes,
        spectra=_spectra,
        correlate=_correlate,
        slide=_slide,
    )


def _eigenpairs(matrices: Array, count: int) -> tuple[Array, Array]:
    if matrices.is_cuda and find_spec("triton"):
        from shiftline.subspace.gpu import eigen

        if matrices.shape[1] <= eigen.LARGEST:
            with torch.cuda.device(matrices.device):
                return eigen.leading_eigenpairs(matrices, count)
    values, vectors = torch.linalg.eigh(matrices, UPLO="U")
    return values[:, -count:].flip(1), vectors[:, :, -count:].flip(2).mT


def _extremes(vectors: Array, basis: Array | None) -> tuple[Array, Array]:
    lowest, highest = torch.aminmax(vectors if basis is None else vectors @ basis, dim=2)
    return lowest, highest


def _spectra(signals: Array, _shortest: int) -> Array:
    return torch.fft.rfft(signals, 2 << (signals.shape[3] - 1).bit_length() - 1)


def _correlate(spectra: Array, vectors: Array, length: int, swap: bool) -> Array:
    size, spectra = 2 * (spectra.shape[3] - 1), spectra.swapaxes(1, 2) if swap else spectra
    transformed = torch.fft.rfft(vectors, size).conj()
    total = spectra[:, 0, :, None] * transformed[:, None, :, 0]
    for i in range(1, spectra.shape[1]):
        total.addcmul_(spectra[:, i, :, None], transformed[:, None, :, i])
    return torch.fft.irfft(total, size)[..., :length]


def _slide(left: Array, right: Array, rows: int, step: int) -> Array:
    first = left[..., :rows] @ right[..., :rows].mT
    first = first[:, 0] if left.shape[1] == 1 else first.sum(1)
    moves = (left.shape[3] - rows) // step
    if not moves:
        return first[:, None]

    def edges(image: Array, sign: int) -> Array:
        both = torch.cat([sign * image[..., : moves * step], image[..., rows:]], 1)
        return both.unflatten(3, (moves, step)).permute(0, 3, 2, 1, 4).flatten(3)

    return torch.cat([first[:, None], edges(left, -1) @ edges(right, 1).mT], 1).cumsum_(1)
