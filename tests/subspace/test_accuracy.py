import numpy as np
import pytest
from numpy.testing import assert_allclose
from shared import reference_module, shared_path
from subspace_definition import exact_scores, make_signal, relative_error

from shiftline.subspace import ESST, MESST, MSST, SST

EXACT = ["svd", "naive", "naive updated"]
SST_METHODS = ["ika", "rsvd", "fbrsvd", "weighted", "symmetric", *EXACT]
ESST_METHODS = ["fbrsvd", "rsvd", "ika", "svd"]
EVERY_METHOD = [
    *((kind, method) for kind in (SST, MSST) for method in SST_METHODS),
    *((kind, method) for kind in (ESST, MESST) for method in ESST_METHODS),
]
FORMULAS = [(MSST, "ika"), (MSST, "weighted"), (MSST, "symmetric"), (MESST, "rsvd")]


def allowed(method, signal="tone"):
    return 1e-6 if method in EXACT else 0.015 if signal == "noise" else 0.005


@pytest.mark.parametrize(("kind", "method"), EVERY_METHOD)
@pytest.mark.parametrize("window", [20, 64])
def test_every_class_and_method(kind, method, window):
    for name in ["tone", "clean", "level", "walk", "noise"]:
        signal = make_signal(name, 4 * window + 40, 3 if kind in (MSST, MESST) else 1)
        error = relative_error(kind(window, method=method), signal, every=7)
        assert error <= allowed(method, name), name


@pytest.mark.parametrize(("kind", "method"), FORMULAS)
@pytest.mark.parametrize("name", ["tone", "level", "noise"])
def test_long_window_whose_blocks_are_widened_and_halved(kind, method, name):
    error = relative_error(kind(200, method=method), make_signal(name, 900), every=17)
    assert error <= allowed(method, name)


@pytest.mark.parametrize("seed", range(60))
def test_any_combination_of_settings(seed):
    rng = np.random.default_rng(seed)
    kind, method = EVERY_METHOD[rng.integers(len(EVERY_METHOD))]
    scorer = kind(
        int(rng.integers(12, 110)),
        int(rng.integers(10, 70)),
        int(rng.choice([1, 7, 30, 200])),
        int(rng.integers(1, 8)),
        bool(rng.integers(2)),
        method,
        scoring_step=int(rng.choice([1, 1, 2, 9])),
        use_fast_hankel=[None, True, False][rng.integers(3)],
        mitigate_offset=bool(rng.integers(2)),
    )
    channels = rng.integers(1, 4) if kind in (MSST, MESST) else 1
    name = rng.choice(["tone", "level", "walk"])
    signal = make_signal(name, 2 * scorer.covered_regions()[0] + 30, channels, seed)
    assert relative_error(scorer, signal, every=5) <= allowed(method)


@pytest.mark.parametrize(("kind", "method"), [*FORMULAS, (MSST, "naive")])
@pytest.mark.parametrize("step", [1, 4, 7])
def test_whole_output_equals_the_reference(kind, method, step):
    formula = "esst" if kind is MESST else "sst" if method == "ika" else method
    signal = make_signal("tone", 150, 2)
    expected = reference_module("subspace").score(signal, 16, formula, scoring_step=step)
    scores = kind(16, method=method, scoring_step=step).transform(signal)
    assert_allclose(scores, expected, atol=1e-4 * expected.max())


@pytest.mark.parametrize(("kind", "method"), [*FORMULAS, (MSST, "svd")])
@pytest.mark.parametrize("name", ["Adiac", "CricketX", "FaceAll", "Plane", "ShapeletSim"])
def test_benchmark_series(kind, method, name):
    signal = np.loadtxt(shared_path(f"data/tssb/{name}.txt"))[:1200]
    assert relative_error(kind(72, method=method), signal, every=7) <= allowed(method)


@pytest.mark.parametrize("kind", [SST, ESST])
@pytest.mark.parametrize("setting", ["random_rank", "lanczos_rank"])
def test_a_higher_rank_setting_buys_accuracy(kind, setting):
    signal = make_signal("noise", 500)
    rows, exact = exact_scores(kind(64), signal)
    errors = [
        np.linalg.norm(kind(64, **{setting: value}).transform(signal)[rows] - exact)
        for value in (5, 15, 40)
    ]
    assert errors[0] > errors[1] > errors[2]


@pytest.mark.parametrize("window", [20, 64])
def test_unscaled_scores_recover_after_a_huge_spike(window):
    signal = make_signal("tone", 600)
    signal[100] = 1e9
    scorer = SST(window, scale=False)
    rows, exact = exact_scores(scorer, signal)
    after = rows - scorer.first_score_position > 100
    assert_allclose(
        scorer.transform(signal)[rows[after]], exact[after], atol=0.02 * exact[after].max()
    )


@pytest.mark.parametrize("scorer", [ESST(60), ESST(20, 30), SST(60, method="weighted")])
def test_singular_values_that_tie_to_a_millionth(scorer):
    time = np.arange(600)
    signal = np.sin(2 * np.pi * time / np.where(time < 300, 20, 30))
    assert relative_error(scorer, signal + 1e-6 * make_signal("noise", 600), every=3) <= 0.005


@pytest.mark.parametrize(("kind", "method"), FORMULAS)
@pytest.mark.parametrize("noise", [0, 1e-7, 1e-4, 1e-2])
def test_stopping_early_misses_no_twin_of_a_tied_pair(kind, method, noise):
    """Tones whose periods divide the window, with more directions than the rank."""
    time = np.arange(900)
    sizes = np.where(time[:, None] < 450, [1, 0.3, 0.03], [0.3, 1, 0.1])
    signal = (sizes * np.sin(2 * np.pi * time[:, None] / [24, 12, 8])).sum(1)
    signal += max(noise, 1e-6 * (kind is MESST)) * make_signal("noise", 900)
    assert relative_error(kind(96, method=method, scoring_step=19), signal) <= 0.005


@pytest.mark.parametrize(("kind", "method"), FORMULAS)
@pytest.mark.parametrize("ripple", [1e-1, 1e-2, 1e-3, 1e-4])
def test_a_ripple_on_either_side_of_what_float32_resolves(kind, method, ripple):
    signal = ripple * make_signal("tone", 700)
    signal[-1] = 1  # It sets the scale, and no comparison reaches it.
    for step in 1, 13:
        scorer = kind(64, method=method, scoring_step=step)
        assert relative_error(scorer, signal, every=13 // step) <= 0.005


@pytest.mark.parametrize("kind", [SST, ESST])
def test_a_score_alone_does_not_depend_on_the_others_in_its_batch(kind):
    signal = np.r_[make_signal("noise", 200), make_signal("clean", 200), make_signal("tone", 200)]
    scorer = kind(64, scale=False, scoring_step=20)
    region = scorer.covered_regions()[0]
    each = [scorer.score_latest(signal[:end]) for end in range(region, 601, 20)]
    assert_allclose(scorer.score_each(signal), each, rtol=1e-9, atol=1e-14)
