import re
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shared import shared_path
from subspace_definition import exact_scores, make_signal

from shiftline import InputError
from shiftline.subspace import ESST, MESST, MSST, SST, SingularSubspaceAlgorithm


def test_defaults_and_regions():
    assert (SST(60).covered_regions(), SST(60).first_score_position) == ((139, 119), 89)
    assert (ESST(60).covered_regions(), ESST(60).first_score_position) == ((119, 89), 59)
    assert MSST(60, scoring_step=12).first_score_position == 83
    assert [kind().method for kind in (SST, MSST, ESST, MESST)] == ["ika", "ika", "fbrsvd", "rsvd"]
    assert isinstance(MESST(), SingularSubspaceAlgorithm)


def test_the_tuning_guide_runs_with_only_its_imports_changed():
    guide = next(shared_path("seeds").glob("000_*")).read_text()
    paragraphs = [textwrap.dedent(part) for part in guide.split("\n\n")]
    code = [
        part for part in paragraphs if re.search(r"SST\(|detector\.|regular\.|^\w+ = \{\}", part)
    ]
    names = {"signal": make_signal("tone", 800), "SST": SST, "ESST": ESST, "detector": SST(30)}
    exec("\n".join(code).replace("steps=30", "steps=2"), names)
    assert [len(score) for score in names["scores"].values()] == [800] * 3
    assert min(names["regular_time"], names["fast_time"], *names["runtime_estimates"][240]) > 0


@pytest.mark.parametrize("scorer", [SST(24), SST(64), ESST(128), SST(64, scoring_step=9)])
def test_runs_repeat_exactly_at_any_thread_count(scorer, monkeypatch):
    signal = make_signal("noise", 3000)
    signal.flags.writeable = False
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    monkeypatch.setenv("SHIFTLINE_THREADS", "1")
    expected = scorer.transform(signal)
    monkeypatch.setenv("SHIFTLINE_THREADS", "5")
    with ThreadPoolExecutor(2) as pool:
        for scores in pool.map(scorer.transform, [signal] * 2):
            assert_array_equal(scores, expected)
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


@pytest.mark.parametrize(
    "scorer", [MSST(20), MSST(64), MESST(128), MSST(20, lag=90), MESST(64, scoring_step=3)]
)
def test_only_comparisons_that_touch_a_missing_value_are_nan(scorer):
    whole = make_signal("tone", 1500, 2)
    signal = whole.copy()
    signal[700, 1] = np.nan
    scores, expected = scorer.transform(signal), scorer.transform(whole)
    total, matrix = scorer.covered_regions()
    ends = np.arange(total, 1500, scorer.scoring_step)
    touched = [any(e - matrix <= 700 < e for e in (end, end - scorer.lag)) for end in ends]
    assert_array_equal(np.isnan(scores[ends - scorer.offset]), touched)
    known = ~np.isnan(scores)
    assert_allclose(scores[known], expected[known], atol=0.005 * expected.max())
    far = abs(np.arange(1500) - 700) > 2 * total
    assert_allclose(scores[far], expected[far], atol=1e-9 * expected.max())


def test_a_short_run_between_gaps_is_scored():
    signal = make_signal("tone", 700)
    signal[[200, 200 + 128 * 2 + 2]] = np.nan
    assert np.isfinite(ESST(128).transform(signal)[150:500]).sum() == 3


@pytest.mark.parametrize("kind", [MSST, MESST])
@pytest.mark.parametrize("window", [20, 64])
def test_constant_channels_are_harmless(kind, window):
    assert not kind(window).transform(np.full((400, 2), 7.0)).any()
    assert not kind(window, scale=False).transform(np.zeros(400)).any()
    signal = np.c_[make_signal("level"), np.full(400, 3.0)]
    rows, exact = exact_scores(kind(window), signal, every=9)
    assert_allclose(kind(window).transform(signal)[rows], exact, atol=0.01 * exact.max())


@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1, 1e9), (1e200, 0)])
def test_unit_and_offset_do_not_matter(factor, shift):
    signal = make_signal("tone", 900)
    expected = SST().transform(signal)
    assert_allclose(SST().transform(signal * factor + shift), expected, atol=1e-4 * expected.max())


def test_containers_and_types():
    signal = (make_signal("tone", 200, 2) * 20_000).astype(np.int16)
    expected = MSST(16).transform(signal.astype(float))
    frame = pd.DataFrame(signal, index=pd.date_range("2020", periods=200))
    assert MSST(16).transform(frame).index.equals(frame.index)
    assert isinstance(MSST(16).transform(pl.DataFrame(signal)), pl.Series)
    mixed = frame.astype({0: "Int64"})
    for same in (signal, signal.tolist(), np.asfortranarray(signal), frame, mixed):
        assert_array_equal(MSST(16).transform(same), expected)


@pytest.mark.parametrize("scorer", [SST(20, scale=False), ESST(64, scale=False)])
def test_score_each_depends_only_on_the_samples_compared(scorer):
    signal, total = make_signal("tone", 300) + 3, scorer.covered_regions()[0]
    scores = scorer.score_each(signal)
    assert_array_equal(scorer.score_each(signal[37:250]), scores[37 : 251 - total])
    assert scorer.score_latest(signal) == scores[-1]
    assert_allclose(scores[:-1], exact_scores(scorer, signal)[1], atol=1e-4 * scores.max())


@pytest.mark.parametrize("period", [45, 110])
def test_the_chosen_window_spans_two_periods(period):
    time = np.arange(5000)
    signal = np.sin(2 * np.pi * time / period) + 0.002 * time + 0.3 * make_signal("noise", 5000)
    signal[100:130] = np.nan
    assert ESST().resolve(signal).window_length == pytest.approx(2 * period, rel=0.05)


@pytest.mark.parametrize("signal", [np.ones(40), np.arange(500), make_signal("noise", 30)])
def test_a_window_is_chosen_without_a_rhythm(signal):
    assert np.isfinite(SST().transform(signal)).all()


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda: SST(60).transform(np.ones(100)), "need 140; .* window_length of about 42"),
        (lambda: SST().transform([1.0, 2.0]), "longer signal"),
        (lambda: SST(4), "rank of at most 4"),
        (lambda: MSST(3, 20, rank=7).transform(np.ones((99, 2))), "rank of at most 6"),
        (lambda: MSST(20).transform(np.ones((3, 500))), r"pass signal\.T"),
        (lambda: MSST().transform(np.ones((3, 5000))), r"pass signal\.T"),
        (lambda: SST(20).transform(np.ones((1, 500))), r"pass signal\.T"),
        (lambda: ESST(20).transform(np.ones((500, 2))), "use MESST"),
        (lambda: SST(20).transform([]), "not empty"),
        (lambda: SST(20).transform(["a"] * 99), "real numbers"),
        (lambda: SST(20).transform(np.r_[np.ones(99), np.inf]), "infinite at index 99"),
        (lambda: MSST(20).transform(np.c_[np.ones(99), [np.nan] * 99]), "channel 1 holds only"),
        (lambda: SST(20.5), "whole number"),
        (lambda: SST(20, random_rank=3), "at least 5"),
        (lambda: ESST(20, method="weighted"), "one of 'fbrsvd'"),
        (lambda: SST(20, device="cuda:99"), "GPU"),
        (lambda: SST(10**6), "downsample"),
        (lambda: SST(20_000, use_fast_hankel=False), "unset"),
        (lambda: SST().covered_regions(), r"resolve\(signal\)"),
    ],
)
def test_errors_say_what_would_work(call, remedy):
    with pytest.raises(InputError, match=remedy):
        call()


@pytest.mark.parametrize(
    ("unit", "settings"),
    [
        (1.7e308, {}),
        (1.7e308, {"mitigate_offset": True}),
        (1.7e308, {"scale": False}),
        (1e-310, {}),
        (1e-310, {"scale": False}),
    ],
)
def test_scores_hold_at_both_ends_of_a_floats_range(unit, settings):
    noise = np.random.default_rng(0).uniform(-0.2, 0.2, (300, 2))
    signal = np.c_[0.8 * np.sin(np.arange(300) ** 1.3 / 9)[:, None] + noise, np.full(300, 0.5)]
    scorer = MSST(12, method="svd", **settings)
    assert_allclose(scorer.transform(signal * unit), scorer.transform(signal), atol=1e-8)
