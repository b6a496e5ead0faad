import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.signal import detrend

from shiftline import InputError
from shiftline.offline import ShapeSplitter
from shiftline.offline.shape_cells import abruptness, best_stretch, centre
from shiftline.offline.shape_links import nearest, outlines


def waves(*kinds, length=600):
    phase = np.arange(length) / 23.7 % 1
    shapes = {"up": phase, "down": 1 - phase, "square": np.round(phase)}
    x = np.concatenate([shapes[kind] / shapes[kind].std() for kind in kinds])
    return x + np.random.default_rng(0).normal(0, 0.3, len(x))


@pytest.mark.parametrize(("width", "pitch"), [(8, 1), (64, 4)])
def test_outlines_and_neighbours_match_their_definition(width, pitch):
    x = np.random.default_rng(0).normal(size=700)
    starts = np.arange(0, 700 - width - pitch, pitch, dtype=float)
    starts += pitch * np.random.default_rng(1).random(len(starts))
    windows = np.interp(starts[:, None] + np.arange(width), np.arange(700), x)
    means = windows.reshape(len(windows), min(width, max(width // 2, 16)), -1).mean(axis=2)
    slopes = means - means.mean(axis=1, keepdims=True) - detrend(means)

    def nearby(rows, samples):
        half = samples // pitch + 1
        return np.array([rows[max(i - half, 0) : i + half + 1].mean(0) for i in range(len(rows))])

    naive = detrend(means) + 0.4 * (slopes - nearby(slopes, max(3 * width, 96)))
    lengths = np.linalg.norm(naive, axis=1, keepdims=True)
    naive += 0.18 * nearby(lengths, 256) / naive.shape[1] ** 0.5
    naive /= np.linalg.norm(naive, axis=1, keepdims=True)
    pool, overlap = outlines(np.r_[0, x.cumsum()], starts, pitch, width, 0.18), width // pitch
    assert_allclose(pool.T, naive, atol=1e-6)
    for q, matches in enumerate(nearest(pool, 3, overlap)):
        distances, places = 1 - naive @ naive[3 * q], np.arange(len(naive))
        distances[abs(places - 3 * q) <= overlap] = np.inf
        for match in matches:
            assert distances[match] == approx(distances.min(), rel=1e-3)
            distances[abs(places - match) <= overlap // 2] = np.inf


def test_it_finds_shapes_whatever_their_unit():
    x = waves("up", "down", "square")
    found = ShapeSplitter().detect(x)
    assert found.change_points == approx((600, 1200), abs=15)
    assert max(found.p_values) < 1e-6
    assert (len(found.scores), found.scores.max()) == (1800, found.statistic)
    assert ShapeSplitter().detect(1e-9 * x + 1e-3).change_points == found.change_points


def test_a_shape_that_returns_is_found():
    found = ShapeSplitter().detect(waves(*["up", "down"] * 3))
    assert found.change_points == approx(range(600, 3600, 600), abs=20)


def test_columns_are_pooled():
    x = np.c_[np.random.default_rng(1).normal(size=1200), waves("up", "down")]
    assert ShapeSplitter().detect(x).change_points == approx((600,), abs=15)


def test_it_is_quiet_on_noise_level_shifts_and_constants():
    r = np.random.default_rng(0)
    series = [r.normal(size=800) + np.repeat([0, 1], 400) for _ in range(50)]
    series += [r.normal(size=800) * np.repeat([1, 2.5], 400) for _ in range(10)]
    series += [r.normal(size=800).cumsum() for _ in range(50)]
    assert sum(bool(ShapeSplitter().detect(x).change_points) for x in series) <= 3
    for x in (np.ones(500), np.arange(200.0)):
        assert ShapeSplitter().detect(x).change_points == ()
    assert ShapeSplitter().detect(np.ones(500)).statistic == 0


def test_a_sine_without_noise_is_not_split():
    for pace in np.linspace(0.05, 0.8, 40):
        assert ShapeSplitter().detect(np.sin(pace * np.arange(2000))).change_points == ()


def test_brief_regimes_are_found_in_a_long_series():
    r = np.random.default_rng(0)
    periods = np.array([19, 27, 41])[r.integers(1, 3, 60).cumsum() % 3].repeat(700)
    x = np.sin(np.cumsum(2 * np.pi / periods)) + r.normal(0, 0.25, len(periods))
    found = np.array(ShapeSplitter().detect(x).change_points)
    assert len(found) >= 50
    assert (abs(found - 700 * np.round(found / 700)) < 40).all()


def test_cells_tell_a_sudden_change_from_a_drift():
    places = np.arange(24)
    side = (places >= 8) & (places < 16)
    sudden, returning, drifting = (
        np.equal.outer(places < 10, places < 10) * 1.0,
        np.equal.outer(side, side) * 1.0,
        np.exp(-abs(places[:, None] - places) / 5),
    )
    for cells in sudden, returning, drifting:
        centre(cells)
        assert_allclose(cells.sum(axis=1), 0, atol=1e-12)
    assert abruptness(sudden, 10 / 24) == approx(1, abs=0.1)
    assert abruptness(drifting, 0.5) == approx(0, abs=0.1)
    assert best_stretch(returning, 2)[1:] in ((0, 16), (8, 24))


def test_a_number_of_changes_can_be_asked_for():
    x = waves("up", "down", "square")
    assert ShapeSplitter(n_changes=2).detect(x).change_points == approx((600, 1200), abs=15)
    assert len(ShapeSplitter(n_changes=1).detect(x).change_points) == 1
    with pytest.raises(InputError, match="lower n_changes"):
        ShapeSplitter(n_changes=50).detect(x)


def test_bad_input_is_refused():
    for options in ({"alpha": 1}, {"min_size": 2}, {"n_changes": -1}):
        with pytest.raises(InputError, match=next(iter(options))):
            ShapeSplitter(**options)
    for x, min_size in ((waves("up")[:99], 40), (waves("up")[None], 40), (waves("up"), 300)):
        with pytest.raises(InputError, match="down the rows"):
            ShapeSplitter(min_size=min_size).detect(x)
    with pytest.raises(InputError, match="missing"):
        ShapeSplitter().detect(np.r_[waves("up"), np.nan])
