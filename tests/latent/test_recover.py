import pickle
import re

import numpy as np
import pandas as pd
import pytest
from latent_cases import BUDGET, SWITCH, TIME, planted, red, wave
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import gammaln
from shared import shared_path

from shiftline import InputError, calibrate, certify, timeseries
from shiftline.latent import MarkovChain, consensus, latent_model, recover
from shiftline.latent.likelihoods import Prior, custom_likelihood, spectral_whittle, switching_ar
from shiftline.latent.search import find_modes

SPECTRAL, AR = spectral_whittle(), switching_ar()
both = pytest.mark.parametrize("model", [SPECTRAL, AR], ids=["spectral", "ar"])


def fit(x, model=SPECTRAL, **options):
    return recover(x, model=model, **BUDGET | options)


def change(result, quantity):
    table = result.effects().query("quantity == @quantity")
    return table["value"].to_numpy()


def test_the_tutorial_runs_with_only_its_imports_changed(capsys):
    text = shared_path("seeds/003_8b396279c0cd5db8.txt").read_text().replace("ergodic", "shiftline")
    code = re.compile(
        r"import |from \w+[\w.]* import|def |for \w+.*:$|#|    |"
        r"[\w, ]+ = |\w+[\w.]*\(.*\)$|print\($|\)$"
    )
    source = "\n".join(line for line in text.splitlines() if code.match(line))
    names = {}
    exec("import matplotlib; matplotlib.use('agg')\n" + source, names)
    names["plt"].close("all")
    assert names["result"].verdicts() == dict(level=True, spread=False, freq=False, amp=False)  # noqa: C408
    assert names["match"] >= 0.99
    assert not any(names["result_control"].verdicts().values())
    assert names["cert"].p_value == 0.1
    assert (names["report"].fires, round(names["report"].ci_hi, 2)) == (0, 0.43)
    assert "agreement with the sealed switch" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("model", "block", "quantity", "values", "agreement"),
    [
        (SPECTRAL, "level", "mean", [0, 5], 0.99),
        (SPECTRAL, "spread", "shock size", [1, 2], 0.97),
        (SPECTRAL, "freq", "period in ticks", [20, 13.33], 0.93),
        (SPECTRAL, "amp", "amplitude", [2, 4], 0.9),
        (spectral_whittle(48), "level", "mean", [0, 5], 0.99),
        (spectral_whittle(noise="gaussian"), "spread", "shock size", [1, 2], 0.97),
        (AR, "level", "mean", [0, 5], 0.99),
        (AR, "spread", "shock size", [1, 2], 0.97),
        (AR, "rhythm", "lag 1 coefficient", [0.3, 0.8], 0.9),
    ],
)
def test_a_planted_change_is_named_sized_and_dated(model, block, quantity, values, agreement):
    result = fit(planted(block), model)
    assert result.fired() == (block,)
    assert_allclose(change(result, quantity), values, rtol=0.15, atol=0.3 * (block == "level"))
    assert (result.tick_path() == SWITCH).mean() >= agreement
    assert result.deltas()[block][0] > 0


QUIET = {
    "AR(2)": lambda s: red(s, (1.2, -0.5)),
    "heavy tails": lambda s: red(shocks=np.random.default_rng(s).standard_t(3, 1440)),
    "skew": lambda s: np.random.default_rng(s).exponential(size=1440),
    "trend": lambda s: red(s) + TIME / 200,
    "daily cycle": lambda s: red(s) + 4 * np.sin(2 * np.pi * TIME / 1440 + s),
    "loud tone": lambda s: red(s) + 20 * wave(0.02 + s / 50),
    "counts": lambda s: np.random.default_rng(s).poisson(0.5, 1440),
}


@both
@pytest.mark.parametrize("family", QUIET)
def test_quiet_series_stay_quiet(model, family):
    detector = latent_model(model, **BUDGET)
    assert [detector.fired(QUIET[family](seed), 0) for seed in range(5)] == [()] * 5


@pytest.mark.parametrize("freedom", [3, 1000])
def test_evidence_does_not_build_up_in_a_long_quiet_series(freedom):
    x = red(shocks=np.random.default_rng(0).standard_t(freedom, 50_000))
    assert not latent_model(SPECTRAL)._find(timeseries(x)).could_fire


@both
@pytest.mark.parametrize(
    ("drift", "switch"),
    [
        (TIME / 100, SWITCH),
        (5 * np.sin(2 * np.pi * TIME / 1440 + 1), SWITCH),
        (0, TIME // 240 % 2),
        (0, (TIME > 1434) | (SWITCH * (TIME < 1200) > 0)),
    ],
    ids=["trend", "cycle", "punctual", "late"],
)
def test_a_switch_is_told_from_drift(model, drift, switch):
    result = fit(red() + drift + 7 * switch, model)
    assert result.fired() == ("level",)
    assert (result.tick_path() == switch).mean() > 0.99


@both
def test_the_number_of_states_is_chosen_and_they_come_in_order(model):
    levels = np.repeat([2, 0, 1, 2, 1, 0], 240)
    result = fit(red() + 6 * levels, model, states="auto")
    assert (result.n_states, result.fired()) == (3, ("level",))
    assert (result.tick_path() == levels).mean() > 0.99
    assert list(result.state_evidence) == [2, 3, 4]
    assert result.gammas.shape == (150, result.n_steps, 3)


def test_two_states_are_chosen_when_there_are_two_and_six_can_be_had():
    assert fit(planted("level"), states="auto").n_states == 2
    levels = np.repeat([3, 0, 5, 1, 4, 2, 0, 3, 1, 5, 2, 4], 250)
    result = fit(red(n=3000) + 6 * levels, states=6)
    assert (result.tick_path() == levels).mean() > 0.99


@both
def test_several_columns_with_gaps_share_one_switch(model):
    table = pd.DataFrame({"a": planted("level"), "b": planted("spread", 1), "c": red(2)})
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.08)
    table.loc[250:400, "a"] = np.nan
    before = table.copy()
    result = fit(table, model)
    fired = result.effects().query("fired and state == 1")
    assert list(zip(fired["column"], fired["block"], strict=True)) == [
        ("a", "level"),
        ("b", "spread"),
    ]
    assert (result.tick_path() == SWITCH).mean() > 0.99
    assert result.parameters["intercept"].shape == (2, 200, 2, 3)
    pd.testing.assert_frame_equal(table, before)


def test_noise_that_columns_share_is_no_regime_and_hides_none():
    detector = latent_model(SPECTRAL, **BUDGET)
    worlds = [
        np.column_stack([red(seed) + red(100 * k + seed) / 3 for k in (1, 2, 3, 4)])
        for seed in range(6)
    ]
    assert [detector.fired(x, 0) for x in worlds] == [()] * 6
    for shifts in [4, 0, 0, 0], [4, 4, 4, 4]:
        assert detector.fired(worlds[0] + np.outer(SWITCH, shifts), 0) == ("level",)


@both
def test_units_and_offset_change_only_the_effects(model):
    plain, scaled = fit(planted("level"), model), fit(1e-7 * planted("level") + 3, model)
    assert scaled.statistic == pytest.approx(plain.statistic, abs=0.05)
    assert_array_equal(scaled.tick_path(), plain.tick_path())
    assert_allclose((change(scaled, "mean") - 3) * 1e7, change(plain, "mean"), atol=0.05)


@both
def test_a_switch_without_noise_is_found(model):
    result = fit(3.0 * SWITCH, model)
    assert "level" in result.fired()
    assert (result.tick_path() == SWITCH).mean() > 0.995


@both
def test_episodes_are_dated_and_every_input_row_has_a_state(model):
    clock = pd.date_range("2024-03-30 12:00", periods=1440, freq="min", tz="Europe/Paris")
    table = pd.DataFrame({"at": clock, "kW": planted("level") + 20 * SWITCH}).iloc[:1431]
    table = table.drop(range(600, 640)).sample(frac=1, random_state=0)
    result = recover(timeseries(table, time="at"), "KW", model, **BUDGET)
    assert_array_equal(result.tick_path(), SWITCH[table.index])
    assert len(result.tick_path(refine=False)) == len(table)
    episodes = result.episodes()
    assert list(episodes["start"]) == list(clock[[0, 205, 535, 705, 955, 1256]])
    assert episodes["duration"][1] == pd.Timedelta(minutes=330)
    assert episodes["probability"].min() > 0.95
    dwell = result.dwell_times().loc[1]
    assert (dwell["episodes"], dwell["shortest"]) == (3, pd.Timedelta(minutes=175))
    figure = result.plot()
    figure.draw_without_rendering()
    assert figure.get_suptitle() == "States differ in level"


@pytest.mark.parametrize(
    ("model", "steps", "width", "offset"), [(SPECTRAL, 15, 96, 0), (AR, 1437, 1, 3)]
)
def test_result_members(model, steps, width, offset):
    result = fit(planted("level"), model, decode_draws=40, chain=MarkovChain(20, 1))
    assert (result.n_steps, result.tick_multiplier, result.offset) == (steps, width, offset)
    assert (result.n_draws, result.n_decoded, result.flips.shape) == (400, 40, (40,))
    assert (result.chain, result.likelihood, result.target) == (MarkovChain(20, 1), model, "0")
    assert_allclose(result.gamma().sum(axis=1), 1)
    assert_allclose(result.gammas.mean(axis=0), result.gamma()[:, 1], atol=1e-9)
    assert list(result.to_frame()) == ["step", "tick", "gamma", "state"]
    assert_array_equal(result.to_frame()["state"], result.gamma()[:, 1] > 0.5)
    assert max(result.rhat_max, result.rhat_max_unaligned) < 1.05
    assert list(result.delta_draws) == list(result.blocks)
    assert np.ptp(result.deltas(0.5)["level"]) < np.ptp(result.deltas(0.99)["level"])


def test_a_timer_is_no_tone_and_a_negligible_spread_does_not_fire():
    on = np.tile(SWITCH, 100)
    shocks = np.random.default_rng(0).normal(size=len(on)) * (1 + 0.02 * on)
    result = fit(red(shocks=shocks + 3 * on))
    assert result.deltas(0.999)["spread"][0] > 0
    assert result.fired() == ("level",)


def poisson(x, log_rate):
    return x * log_rate - np.exp(log_rate) - gammaln(x + 1)


def test_a_users_likelihood():
    counts = np.random.default_rng(0).poisson(2 + 3 * SWITCH[:700]).astype(float)
    counts[50:60] = np.nan
    model = custom_likelihood(poisson, {"log_rate": Prior(1, 2)})
    result = fit(counts, model, draws=120, warmup=60)
    assert result.verdicts() == {"log_rate": True}
    assert_allclose(np.exp(change(result, "log_rate")), [2, 5], rtol=0.1)
    assert (result.tick_path() == SWITCH[:700]).mean() > 0.98
    assert certify(counts, model=model, n_null=4).p_value == 0.2
    with pytest.raises(InputError, match="one value for each"):
        fit(counts, custom_likelihood(lambda x, a: 0.0, {"a": Prior()}))


def test_consensus():
    x = planted("level")
    found = consensus([fit(x), fit(x, AR)])
    assert found.verdicts["level"] == (True, True)
    assert found.verdicts["rhythm"] == (None, False)
    assert (found.agreed, found.contested) == (found.blocks, ())
    split = consensus({"moved": fit(x), "quiet": fit(red())})
    assert split.contested == ("level",)
    assert split.to_frame().loc["level"].to_dict() == {"moved": True, "quiet": False}
    with pytest.raises(InputError, match="two or more"):
        consensus([fit(x)])


@both
def test_certify_and_calibrate_take_a_likelihood(model):
    assert certify(planted("level"), model=model, n_null=19).p_value == 0.05
    assert certify(QUIET["heavy tails"](0), model=model, stop_after=3).p_value > 0.05
    detector = latent_model(model, **BUDGET)
    assert calibrate(detector, planted("level"), n_controls=5).fires == 0
    assert (detector.model, detector.options["draws"]) == (model, 200)
    assert detector.detect(planted("level")).change_points == pytest.approx(
        np.flatnonzero(np.diff(SWITCH)) + 1, abs=8
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: recover(red(n=300)), "too short: it has 300 values .* needs 384"),
        (lambda: recover(red(n=30), model=AR), "too short"),
        (lambda: recover(np.full(500, np.nan)), "it has 0 values"),
        (
            lambda: recover(np.where(TIME % 2, np.nan, red()), model=AR),
            "too many values are missing",
        ),
        (lambda: recover(np.where(TIME % 2, np.nan, red())), "too many values are missing"),
        (lambda: recover(pd.DataFrame({"a": red()}), "b"), "no column 'b'"),
        (lambda: recover(np.ones((2, 1440))), "time runs down the rows"),
        (lambda: recover(red(), states=7), "2 to 6"),
        (lambda: recover(red(), states=np.float64(2)), "2 to 6"),
        (lambda: recover(red(), model=spectral_whittle), "must be a likelihood"),
        (lambda: recover(red(), draws=0), "draws"),
        (lambda: latent_model(SPECTRAL, drawz=5), "no setting 'drawz'"),
        (lambda: fit(red()).verdicts(99), "between 0 and 1"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_long_series_converges_on_fewer_draws():
    on = np.random.default_rng(0).integers(2, size=200).repeat(600)
    result = recover(3 * on + np.random.default_rng(1).normal(size=120_000))
    assert (result.n_draws, result.converged, result.fired()) == (800, True, ("level",))


def test_a_copied_posterior_works_on_its_own_arrays():
    likelihood = spectral_whittle()
    x = np.random.default_rng(0).normal(size=960) + np.repeat([0, 3], 480)
    mode = find_modes(likelihood.designs(timeseries(x)), likelihood.chain, 2).mode
    thetas = mode.theta[None] + 0.01
    expected = mode.posterior.survey(thetas)
    copy = pickle.loads(pickle.dumps(mode.posterior))
    mode.posterior.model.data.grams[:] = np.nan
    assert copy.survey(thetas).tolist() == expected.tolist()
