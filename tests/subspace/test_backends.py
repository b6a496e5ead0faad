"""Each backend's steps against one plain definition."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from subspace_definition import make_signal, relative_error

from shiftline.subspace import MESST, MSST, SingularSubspaceAlgorithm
from shiftline.subspace.cpu import CPU
from shiftline.subspace.hankel import Hankel, Layout


@pytest.fixture(params=["numba", "cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request):
    if request.param == "numba":
        return CPU
    torch = pytest.importorskip("torch")
    from shiftline.subspace.gpu import torch_backend

    return torch_backend(torch.device(request.param))


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape)


@pytest.mark.parametrize(("n", "rank"), [(1, 1), (2, 2), (9, 2), (18, 18), (41, 41), (7, 0)])
def test_eigenpairs(backend, n, rank):
    check_eigenpairs(backend, n, rank, 11)


def test_eigenpairs_in_the_triton_interpreter():
    pytest.importorskip("torch")
    pytest.importorskip("triton")
    environment = os.environ | {
        "TRITON_INTERPRET": "1",
        "PYTHONPATH": str(Path(__file__).parents[1]),
    }
    subprocess.run([sys.executable, __file__], env=environment, check=True)


def check_eigenpairs(backend, n, rank, number):
    factors = normal(number, n, rank) * np.logspace(0, -3, rank)
    matrices = np.r_[factors @ factors.mT, np.eye(n)[None]]
    count = min(n, 5)
    found = backend.eigenpairs(backend.put(np.triu(matrices)), count)
    values, vectors = map(backend.to_host, found)
    assert_allclose(values, np.linalg.eigvalsh(matrices)[:, ::-1][:, :count], atol=1e-12)
    assert_allclose(vectors @ matrices, vectors * values[..., None], atol=1e-11)
    assert_allclose(vectors @ vectors.mT - np.eye(count), 0, atol=1e-10)


@pytest.mark.parametrize("samples", [3, 8, 9, 31, 64, 70, 200, 280, 2100])
@pytest.mark.parametrize("swap", [False, True])
def test_correlate(backend, samples, swap):
    signals, width = normal(11, 2, 3, samples), 2 * samples // 3
    vectors = normal(11, 4, 3 if swap else 2, width)
    windows = np.lib.stride_tricks.sliding_window_view(signals, width, axis=3)
    expected = np.einsum("kbatj,kpaj->kbpt" if swap else "kabtj,kpaj->kbpt", windows, vectors)
    spectra = backend.spectra(backend.put(signals), samples - width + 1)
    found = backend.correlate(spectra, backend.put(vectors), samples - width + 1, swap)
    assert_allclose(backend.to_host(found), expected, atol=1e-11)


def test_extend_basis_even_with_nothing_new(backend):
    vectors = normal(6, 3, 21)
    vectors[2], vectors[3], vectors[4] = vectors[0], 0, vectors[1] + 1e-9 * vectors[4]
    basis = backend.zeros(3, 6, 21)
    basis[:, 0] = backend.put(vectors[0] / np.linalg.norm(vectors[0], axis=1)[:, None])
    backend.extend_basis(basis, 1, list(map(backend.put, vectors[1:])))
    basis = backend.to_host(basis)
    assert_allclose(basis @ basis.mT - np.eye(6), 0, atol=1e-12)
    for j in range(6):
        part = basis[:, : j + 1]
        assert_allclose((vectors[j, :, None] @ part.mT @ part)[:, 0], vectors[j], atol=1e-12)


@pytest.mark.parametrize("rough", [False, True])
@pytest.mark.parametrize("fft", [False, True])
@pytest.mark.parametrize("rows", [9, 12])
def test_krylov(backend, rough, fft, rows):
    if rough and not (fft and backend.rough_krylov):
        pytest.skip("float32 is for the CPU's products by FFT")
    stretches, start, error = normal(11, 2, 3, rows + 8), normal(18), 1e-4 if rough else 1e-10
    start /= np.linalg.norm(start)
    matrices = Hankel(backend, Layout(rows, 9, (0, 5), None), backend.put(stretches), fft)
    written = backend.to_host(matrices.transposed())
    grams = (written @ written.mT).sum(1)
    space = (backend.rough_krylov if rough else backend.krylov)(matrices, start)
    for goal in 3, 4, 9:
        values, residuals = map(backend.to_host, space.advance(goal, 2))
        basis = np.zeros((len(grams), 18, 1)) + start[:, None]
        while basis.shape[2] < goal:
            basis = np.linalg.qr(np.concat([basis, grams @ basis[..., -1:]], axis=2))[0]
        assert_allclose(values, np.linalg.eigvalsh(basis.mT @ grams @ basis)[:, :-3:-1], rtol=error)
        chosen = np.arange(len(grams)) % 3 == 1
        vectors = backend.to_host(space.finish(chosen))
        misses = vectors @ grams[chosen] - vectors * values[chosen, :, None]
        assert_allclose(np.linalg.norm(misses, axis=2), residuals[chosen], atol=10 * error)
        assert_allclose(vectors @ vectors.mT - np.eye(2), 0, atol=1e-12)
        space.keep(~chosen)
        grams = grams[~chosen]


@pytest.mark.parametrize("step", [1, 3])
@pytest.mark.parametrize(("rows", "length"), [(10, 22), (16, 16), (3, 9), (2, 5)])
def test_slide(backend, step, rows, length):
    left = backend.put(normal(3, 2, 11, length))
    for right in left, backend.put(normal(3, 2, 5, length)):
        a, b, starts = (
            backend.to_host(left),
            backend.to_host(right),
            range(0, length - rows + 1, step),
        )
        windows = [(a[..., t : t + rows] @ b[..., t : t + rows].mT).sum(1) for t in starts]
        found = backend.slide(left, right, rows, step)
        assert_allclose(backend.to_host(found), np.stack(windows, 1), atol=1e-12)


def test_extremes(backend):
    vectors, basis = normal(3, 13, 6), normal(3, 6, 19)
    found = backend.extremes(backend.put(vectors), backend.put(basis))
    product = vectors @ basis
    assert_allclose(list(map(backend.to_host, found)), [product.min(2), product.max(2)])


@pytest.mark.parametrize(
    ("scorer", "allowed"),
    [
        (MSST(20), 0.005),
        (MSST(100), 0.005),
        (MSST(64, method="weighted", mitigate_offset=True), 0.005),
        (MSST(30, method="naive", scoring_step=5), 1e-6),
        (MSST(64, scale=False, use_fast_hankel=False), 0.005),
        (MESST(20), 0.005),
        (MESST(128, lag=40), 0.005),
        (MESST(64, method="svd", scoring_step=5), 1e-6),
    ],
)
@pytest.mark.parametrize("name", ["tone", "clean", "level"])
def test_whole_scores(backend, scorer, allowed, name, monkeypatch):
    monkeypatch.setattr(SingularSubspaceAlgorithm, "_backend", lambda _: backend)
    assert relative_error(scorer, make_signal(name, 450, 2), every=11) <= allowed


@pytest.mark.gpu
def test_cuda_tensors_stay_on_the_device_and_runs_repeat():
    import torch

    signal = make_signal("tone", 3000, 2).astype(np.float32)
    signal[900] = np.nan
    scores = MSST(device="cuda").transform(torch.as_tensor(signal).cuda())
    assert scores.is_cuda
    np.testing.assert_array_equal(scores.cpu(), MSST(device="cuda").transform(signal))
    expected = MSST().transform(signal)
    assert_allclose(scores.cpu(), expected, atol=0.005 * np.nanmax(expected))


if __name__ == "__main__":  # The interpreter has to be chosen before Triton is imported.
    from shiftline.subspace.gpu import eigen, torch, torch_backend

    interpreted = replace(torch_backend(torch.device("cpu")), eigenpairs=eigen.leading_eigenpairs)
    for n, rank in [(1, 1), (2, 2), (6, 2), (10, 10), (5, 0)]:
        check_eigenpairs(interpreted, n, rank, 1)
