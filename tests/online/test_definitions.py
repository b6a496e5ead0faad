import numpy as np
import online_naive as naive
import pytest
from numpy.testing import assert_allclose

from shiftline import online
from shiftline.online import UnivariateGaussianConjugateBOCPD as Bayesian

X = naive.shifted()
both_ways = pytest.mark.parametrize("adaptive", [True, False])


def check(algorithm, expected, x=X):
    assert_allclose(algorithm.transform(x), expected, rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize("width", [1, 7, 20])
def test_shewhart(width):
    check(online.ShewhartControlChart(20, width), naive.shewhart(X, 20, width))


@both_ways
def test_page_ewma_and_variance(adaptive):
    check(online.PageTwoSidedCusum(20, 0.3, 0, adaptive), naive.page(X, 20, 0.3, adaptive))
    check(online.EWMA(20, 0.1, adaptive), naive.ewma(X, 20, 0.1, adaptive))
    check(online.VarianceTwoSidedCUSUM(20, 0.3, adaptive), naive.variance(X, 20, 0.3, adaptive))


@both_ways
@pytest.mark.parametrize("window", [None, 15, 50])
@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_autoregressive_equals_refitting(order, window, adaptive):
    algorithm = online.AutoregressiveCUSUM(20, 0.3, order, window, adaptive)
    check(algorithm, naive.autoregressive(X, 20, 0.3, order, window, adaptive))


def test_autoregressive_window_forgets_a_huge_value():
    x = np.random.default_rng(1).normal(size=400)
    x[5] = 1e12
    expected = naive.autoregressive(x, 200, 0.3, 2, 30, True)
    check(online.AutoregressiveCUSUM(200, 0.3, 2, 30), expected, x)


@pytest.mark.parametrize("signal", [np.arange(300.0), np.sin(np.arange(300) / 5)])
@pytest.mark.parametrize("window", [None, 40])
def test_a_perfect_forecast_is_calm_until_it_breaks(signal, window):
    x = signal + 5 * (np.arange(300) >= 200)
    values = online.AutoregressiveCUSUM(30, 0.5, 3, window).transform(x)
    assert values[:200].max() == 0
    assert values[200] > 100


@both_ways
@pytest.mark.parametrize("channels", [1, 2, 5])
def test_crosier(channels, adaptive):
    rng = np.random.default_rng(channels)
    x = (rng.normal(size=(240, channels)) + X[:, None]) * rng.uniform(0.1, 10, channels)
    check(online.CrosierCusum(20, 0.5, 0, adaptive), naive.crosier(x, 20, 0.5, adaptive), x)


@both_ways
@pytest.mark.parametrize(("direction", "signs"), [("both", (1, -1)), ("up", 1), ("down", -1)])
def test_focus_equals_the_search_over_every_split(direction, signs, adaptive):
    x = np.concatenate([X, -X, np.round(X)])
    check(online.FOCuS(20, adaptive, direction=direction), naive.focus(x, 20, adaptive, signs), x)


def test_focus_stays_close_when_a_smooth_trend_overfills_its_hull():
    x = np.arange(1500.0) ** 1.5
    assert_allclose(online.FOCuS(20).transform(x), naive.focus(x, 20, True), rtol=0.02)


@pytest.mark.parametrize("learning", [0, 10])
def test_bayesian_equals_its_recursion_from_the_first_sample(learning):
    prior = (0.5, 2.0, 1.5, 0.7)
    posteriors = list(naive.bayesian_posteriors(X, 100, prior))
    oldest = np.array([weights[-1] for weights in posteriors])
    after = np.arange(len(X)) - learning
    check(algorithm := Bayesian(learning, 100, *prior), (1 - oldest) * (after >= 0))
    assert_allclose(np.exp(algorithm.state.run_length_log_posterior), posteriors[-1], atol=1e-10)
    drops = np.maximum(-np.diff(oldest, prepend=1), 0) * (after > 0)
    check(Bayesian(learning, 100, *prior, cpf_type=online.BayesianCPFType.DROP), drops)


def test_bayesian_default_prior_comes_from_the_learning_period():
    prior = (X[:30].mean(), 1, 1, X[:30].var(ddof=1))
    expected = [1 - weights[-1] for weights in naive.bayesian_posteriors(X, 10, prior)]
    check(Bayesian(), [0] * 30 + expected[30:])


def test_pruned_bayesian_stays_near_the_exact_one_in_fixed_memory():
    x = np.random.default_rng(3).normal(size=3000)
    x[2600:] += 0.4
    pruned = Bayesian(30, 500)
    size = pruned.memory.size
    assert_allclose(pruned.transform(x), Bayesian(30, 500, window=3001).transform(x), atol=0.02)
    assert pruned.memory.size == size
    assert len(pruned.state.mu_params) <= 256


def test_per_channel_is_the_largest_of_its_channels():
    x = np.column_stack([naive.shifted(seed) for seed in range(3)])
    x[100:150, 1] = np.nan
    each = [online.EWMA(20).transform(column) for column in x.T]
    check(online.PerChannel(online.EWMA(20)), np.nanmax(each, axis=0), x)


def test_states_are_in_the_datas_units():
    chart = online.ShewhartControlChart(20, 5)
    chart.transform(X[:20])
    assert chart.state.is_in_learning_period
    chart.transform(X[20:33])
    state = chart.state
    assert (state.samples_count, state.is_in_learning_period) == (33, False)
    assert_allclose([state.mean, state.variance], [X[:33].mean(), X[:33].var()])
    assert_allclose(state.window_contents, X[28:33])
    assert chart.recreate().state.samples_count == 0
    assert type(chart)(**chart.configuration).configuration == chart.configuration
