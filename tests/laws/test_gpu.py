"""The GPU's code on torch's CPU device, in Triton's interpreter, and on a card if there is one."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from laws_naive import KINDS, METHODS, check_search
from numpy.testing import assert_allclose

from shiftline import InputError
from shiftline.laws import ALT, ExtractMethods
from shiftline.laws import backend as backends
from shiftline.laws.batch import read_batch
from shiftline.laws.classifier import fit_classifier

torch = pytest.importorskip("torch")


@pytest.fixture(params=["torch's CPU", pytest.param("card", marks=pytest.mark.gpu)])
def cuda(request, monkeypatch):
    if request.param != "card":
        stand_in = {"cpu": None, "cuda": torch.device("cpu")}
        monkeypatch.setattr(backends, "gpu_device", lambda name: stand_in[str(name)])
    return "cuda"


def awkward_series(count, seed):
    rng = np.random.default_rng(seed)
    series = [rng.normal(size=(2, rng.integers(60, 120))).cumsum(axis=1) for _ in range(count)]
    series[0][0, 20], series[1][1, 10:50] = np.nan, 3.0
    return series


@pytest.mark.parametrize("cells", [None, 300])
def test_features_equal_the_cpus_whatever_the_room(cuda, cells):
    models = [
        ALT(awkward_series(6, 0), list("abcabc"), R=[9, 13], L=[5, 3], K=[1, 2]) for _ in "ab"
    ]
    models[1].device = cuda
    if cells:
        models[1]._backend.cells = models[1]._backend.task_cells = cells
    for model in models:
        model.train()
    expected, found = (model.transform_set(awkward_series(3, 1), METHODS) for model in models)
    assert isinstance(found, np.ndarray)
    assert_allclose(found, expected, rtol=1e-7)
    copy = pickle.loads(pickle.dumps(models[1]._pools))
    assert torch.equal(copy[0].vectors, models[1]._pools[0].vectors)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("laws", [1, 40, 5000])
def test_quantiles_are_exact(cuda, kind, laws):
    check_search(backends.backend_for(cuda), kind, laws, [0, 0.05, 0.5, 1])


def test_classifier_scores_equal_the_cpus(cuda):
    train, test = (
        read_batch(awkward_series(12, seed), backends.backend_for("cpu"), "X") for seed in (0, 1)
    )
    labels = np.arange(12) % 3
    scores = [fit_classifier(train, labels, 256, device=d).scores(test, d) for d in ("cpu", cuda)]
    assert_allclose(*scores, atol=1e-5)


def test_fused_kernel_in_the_interpreter():
    pytest.importorskip("triton")
    script = """
import numpy as np, torch
from laws_naive import KINDS, awkward_search, check_search
from shiftline.laws.gpu import fused
from shiftline.laws.gpu.backend import TorchBackend
backend = TorchBackend(torch.device("cpu"))
fused.WINDOWS, fused.LAWS = 8, 512
for kind in KINDS:
    check_search(backend, kind, 100, [0.05], windows=5)
check_search(backend, "plain", 1, [0.5], windows=9)
# Unaided by the sorting that follows it, over two pools and channels.
laws, z = awkward_search("plain", 1500, windows=6)
z, levels = np.stack([z, 2 * z])[:, 3:], np.array([0, 0.3, 1])
search = fused.FusedSearch(backend.put(laws), np.array([0, 1200, 1500]), backend)
found = search(backend.put(z), np.array([0, 1]), slice(0, 2), levels)
for curve, x, pool in zip(found, z, np.split(laws, [1200])):
    np.testing.assert_allclose(curve, np.quantile((x @ pool.T) ** 2, levels, axis=1), rtol=1e-9)
"""
    path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    environment = os.environ | {"TRITON_INTERPRET": "1", "PYTHONPATH": path}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def test_a_missing_gpu_is_a_clear_error():
    with pytest.raises(InputError, match="is not there"):
        ALT(np.ones((2, 20)), [0, 1], device="cuda:99")


@pytest.mark.gpu
def test_tensors_stay_on_the_card(tmp_path):
    x = torch.randn(6, 50, generator=torch.Generator().manual_seed(0))
    labels = torch.arange(6) % 2
    model = ALT(x.cuda(), labels.cuda(), L=3)
    model.train()
    features = model.transform_set(x.cuda(), METHODS)
    assert features.is_cuda and features.dtype == torch.float32
    assert model.Ps[5, 3, 1][1].is_cuda and model.transform(x[0], METHODS).is_cuda
    assert ExtractMethods.extract(x.cuda()[..., None], METHODS).is_cuda
    model.save(tmp_path / "model")
    assert str(ALT.load(tmp_path / "model").device).startswith("cuda")
    assert ALT.load(tmp_path / "model", "cpu").transform(x[0].cuda()).is_cuda
