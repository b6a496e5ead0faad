import numpy as np
import pandas as pd
import pytest
from latent_cases import TIME, red, wave
from numpy.testing import assert_array_equal

from shiftline import Detection, InputError, calibrate, certify
from shiftline.core.shares import wilson_interval
from shiftline.evidence import AutoregressiveNull, BlockBootstrap, PhaseRandomisation


class WidestGap:
    """A user's detector: the largest gap between the means before and after a cut."""

    def __init__(self, limit=5.0):
        self.limit = limit

    def detect(self, data):
        sums = np.cumsum(data - data.mean(axis=0), axis=0).reshape(len(data), -1)[:-1]
        left = np.arange(1, len(data))
        gaps = np.linalg.norm(sums, axis=1) / np.sqrt(left * left[::-1] / len(data))
        cuts = (int(gaps.argmax()) + 1,) if gaps.max() > self.limit else ()
        return Detection(cuts, float(gaps.max()))


class Fresh:
    def sample(self, x, rng):
        return rng.normal(size=x.shape)


@pytest.mark.parametrize("null", [None, BlockBootstrap(), PhaseRandomisation(), Fresh()])
def test_a_step_is_certified_under_every_null(null):
    result = certify(red() + 3 * (TIME > 700), model=WidestGap(), n_null=39, null=null)
    assert (result.p_value, result.n_null) == (1 / 40, 39)
    assert result.to_frame()["source"].value_counts().to_dict() == {"null": 39, "observed": 1}


@pytest.mark.parametrize("drift", [0, TIME / 300, 2 * np.sin(2 * np.pi * TIME / 1440)])
def test_memory_trend_and_season_are_not_certified(drift):
    p = [certify(red(s) + drift, model=WidestGap(), stop_after=5).p_value for s in range(40)]
    assert np.mean(np.array(p) <= 0.05) <= 0.1


def test_stopping_early_keeps_the_same_worlds():
    full = certify(red(), model=WidestGap())
    short = certify(red(), model=WidestGap(), stop_after=5)
    assert short.n_null < 99
    assert_array_equal(short.null, full.null[: short.n_null])
    assert short.p_value == 5 / short.n_null
    assert full.p_value == (1 + np.sum(full.null >= full.observed)) / 100


def test_seeds_matter_and_threads_do_not(monkeypatch):
    detector, table = WidestGap(), pd.DataFrame({"a": red(), "b": red(1), "c": 0})
    detector.thread_safe = True
    runs = []
    for threads, seed in ("1", 0), ("3", 0), ("3", 1):
        monkeypatch.setenv("SHIFTLINE_THREADS", threads)
        runs.append(certify(table, ["a", "b"], detector, n_null=9, seed=seed).null)
    assert_array_equal(runs[0], runs[1])
    assert not set(runs[0]) & set(runs[2])


def test_calibrate_shows_a_limit_set_for_white_noise_failing_on_red():
    white = calibrate(WidestGap(4), np.random.default_rng(0).normal(size=1440), seed=3)
    coloured = calibrate(WidestGap(4), red())
    assert white.fires <= 1 < 18 <= coloured.fires
    assert list(white.to_frame()) == ["world", "seed", "fired", "fired_blocks"]
    assert white.to_frame()["seed"].tolist() == list(range(3, 23))
    assert coloured.ci_lo < coloured.rate <= coloured.ci_hi
    assert f"{coloured.fires} of 20" in coloured.summary()
    assert wilson_interval(3 / 20, 20) == pytest.approx((0.0524, 0.3604), abs=1e-4)


def test_an_online_detector():
    from shiftline.online import OnlineResetDetector, PageTwoSidedCusum

    detector = OnlineResetDetector(PageTwoSidedCusum(100, delta=0.5), threshold=8)
    assert certify(red() + 3 * (TIME > 700), model=detector, n_null=19).p_value == 0.05
    assert np.median([certify(red(s), model=detector, n_null=19).p_value for s in range(21)]) > 0.2
    assert calibrate(detector, red()).rate > 0.8


def test_a_subspace_detector():
    from shiftline.subspace import SST, PeakDetector

    detector = PeakDetector(SST(40))
    tones = wave(0.05 + 0.04 * (TIME > 700)), wave(0.05)
    changed, steady = ([tone + red(s, lags=()) / 5 for s in range(5)] for tone in tones)
    assert np.median([certify(x, model=detector, n_null=19).p_value for x in changed]) == 0.05
    assert np.median([certify(x, model=detector, n_null=19).p_value for x in steady]) > 0.2
    assert calibrate(detector, steady[0], n_controls=10).fires <= 2


def test_counts_stay_counts():
    x = np.random.default_rng(0).poisson(3, 500).astype(float)
    x[9] = np.nan
    world = AutoregressiveNull(keep_values=True).sample(x, np.random.default_rng(0))
    assert_array_equal(np.sort(world), np.sort(x))
    assert np.mean(world == x) < 0.3


def test_results_plot_themselves():
    for result in certify(red(), model=WidestGap(), n_null=9), calibrate(WidestGap(), red()):
        figure = result.plot()
        figure.draw_without_rendering()
        assert figure.axes[0].get_title().startswith(("p = ", "fired on"))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: certify(red()), "needs model="),
        (lambda: certify(red(), model=WidestGap), "no detector"),
        (lambda: certify(red(), model=WidestGap(), n_null=0), "n_null"),
        (lambda: certify(red(), model=WidestGap(), states=3), "no setting 'states'"),
        (lambda: certify(red(), model=WidestGap(), null="blocks"), "sample"),
        (lambda: certify(np.append(red(), np.nan), model=WidestGap()), "NaN"),
        (lambda: calibrate(WidestGap(), red(n=9)), "at least 16"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_claims_can_be_held_to_the_threshold_of_certify():
    x, eager = red(), WidestGap(limit=0.0)
    certificate = certify(x, model=eager)
    assert (certificate.null >= certificate.threshold).sum() == 5
    assert calibrate(eager, x, n_controls=60, seed=1).rate == 1
    assert 0 < calibrate(eager, x, n_controls=60, seed=1, above=certificate.threshold).rate < 0.2
