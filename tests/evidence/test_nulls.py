import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from scipy.stats import kurtosis

from shiftline import InputError
from shiftline.core.autoregression import burg, colour, shocks_of
from shiftline.evidence import AutoregressiveNull, BlockBootstrap, PhaseRandomisation
from shiftline.evidence.baseline import Drift

every_null = pytest.mark.parametrize(
    "null", [AutoregressiveNull(), BlockBootstrap(), PhaseRandomisation()], ids=repr
)
TIME = np.arange(2000)


def noise(seed=0, lags=(0.7,), n=2000):
    return lfilter([1], [1, *(-a for a in lags)], np.random.default_rng(seed).normal(size=n))


def worlds(null, x, count=40):
    fitted, rng = null.fit(x), np.random.default_rng(1)
    return np.array([fitted.draw(rng) for _ in range(count)])


def lag_one(x):
    return np.corrcoef(x[1:], x[:-1])[0, 1]


def test_burg_finds_the_lags_through_gaps():
    x = noise(lags=(1.2, -0.5), n=20_000)
    x[np.random.default_rng(1).random(len(x)) < 0.1] = np.nan
    assert_allclose(burg(x, 8, 10.0), [1.2, -0.5], atol=0.02)


def test_colour_undoes_shocks_of():
    x, lags = noise(), np.array([0.5, -0.2])
    assert_allclose(colour(shocks_of(x, lags)[2:], lags, x[:2]), x[2:], atol=1e-12)


@every_null
def test_keeps_level_spread_and_memory(null):
    x = 50 + 3 * noise()
    drawn = worlds(null, x)
    assert drawn.mean() == pytest.approx(x.mean(), abs=0.2)
    assert drawn.std() == pytest.approx(x.std(), rel=0.05)
    assert np.mean([lag_one(w) for w in drawn]) == pytest.approx(lag_one(x), abs=0.04)
    assert abs(np.mean([np.corrcoef(w, x)[0, 1] for w in drawn])) < 0.05


@every_null
@pytest.mark.parametrize("period", [24, 310, 2000])
def test_keeps_trend_and_season(null, period):
    curve = TIME / 200 + 4 * np.sin(2 * np.pi * TIME / period + 1)
    assert np.abs(worlds(null, curve + noise()).mean(axis=0) - curve).mean() < 0.35


@every_null
def test_drops_a_step(null):
    mean = worlds(null, noise() + 5 * (TIME > 900)).mean(axis=0)
    assert abs(mean[1000:].mean() - mean[:800].mean()) < 0.3


@every_null
def test_keeps_channels_related_and_gaps_in_place(null):
    x = np.column_stack([noise(0), noise(0) + noise(1)])
    x[100:130, 0] = x[500, 1] = np.nan
    before = x.copy()
    world = null.sample(x, np.random.default_rng(0))
    assert_array_equal(x, before)
    assert_array_equal(np.isnan(world), np.isnan(x))
    assert np.corrcoef(world[600:].T)[0, 1] == pytest.approx(0.71, abs=0.1)


@every_null
def test_units_do_not_matter(null):
    x = noise() + TIME / 500
    plain = null.sample(x, np.random.default_rng(0))
    assert_allclose(null.sample(1e-9 * x + 1e-5, np.random.default_rng(0)), 1e-9 * plain + 1e-5)


@every_null
def test_draws_any_length_and_copies_a_constant(null):
    rng = np.random.default_rng(0)
    long = null.fit(noise()).draw(rng, 9001)
    assert long.shape == (9001,)
    assert lag_one(long) == pytest.approx(0.7, abs=0.06)
    assert_array_equal(null.sample(np.full(50, 0.1), rng), 0.1)


def test_resampled_shocks_keep_heavy_tails():
    x = np.random.default_rng(0).standard_t(3, 2000)
    assert kurtosis(worlds(AutoregressiveNull(), x).ravel()) > kurtosis(x) / 2


def test_a_stated_period_is_kept_and_drift_can_be_turned_off():
    wave = 2 * np.sign(np.sin(2 * np.pi * TIME / 100))
    kept = worlds(AutoregressiveNull(season=100), wave + noise()).mean(axis=0)
    assert np.corrcoef(kept, wave)[0, 1] > 0.9
    bare = AutoregressiveNull(trend=False, season=False).fit(wave + TIME / 100 + noise())
    assert not bare.baselines[0].curve().any()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: AutoregressiveNull().fit(np.arange(5)), "at least 16"),
        (lambda: AutoregressiveNull().fit([np.inf] * 30), "infinite"),
        (lambda: BlockBootstrap(1500).fit(noise()), "at most 1000"),
        (lambda: PhaseRandomisation(season=1), "season"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.mark.parametrize("length", [1, 37, 100, 1001])
def test_the_basis_is_a_slope_and_plain_waves(length):
    time = np.arange(length) - 49.5
    waves = [wave(2 * np.pi * f * time) for f in (0.013, 0.4) for wave in (np.cos, np.sin)]
    basis = Drift(100, True, (0.013, 0.4)).basis(length)
    assert_allclose(basis, [time / 50, *waves], atol=1e-11)


def test_a_clipped_sensor_keeps_its_limit_but_a_stopped_machine_does_not():
    rng = np.random.default_rng(0)
    free = lfilter([1], [1, -0.9], rng.normal(size=1500))
    clipped = np.maximum(free, -2)
    assert_array_equal(np.sort(AutoregressiveNull().sample(clipped, rng)), np.sort(clipped))
    stopped = (30 + free) * np.repeat(np.arange(15) % 2, 100)
    assert np.count_nonzero(AutoregressiveNull().sample(stopped, rng) == 0) == 0


@pytest.mark.parametrize("missing", [0, 150])
@pytest.mark.parametrize("seed", range(3))
def test_a_curve_stays_in_range_past_the_end_and_in_a_gap(seed, missing):
    rng = np.random.default_rng(seed)
    x = 50 - 50 * np.exp(-np.arange(1000) / 100) + lfilter([0.7], [1, -0.7], rng.normal(size=1000))
    x[:missing] = np.nan
    world = AutoregressiveNull().fit(x).draw(rng, 2000)
    assert world.min() > -5
    assert_allclose(world[1000:], 50, atol=6)
