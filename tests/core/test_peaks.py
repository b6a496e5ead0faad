import numpy as np
import pytest
from subspace_definition import make_signal

from shiftline import InputError
from shiftline.subspace import ESST, SST, PeakDetector

SCORERS = [SST(40), SST(40, method="weighted"), SST(40, scoring_step=8), ESST(40), ESST()]


@pytest.mark.parametrize("scorer", SCORERS)
@pytest.mark.parametrize("noise", [0, 0.05])
def test_one_change_per_step_and_near_it(scorer, noise):
    signal = np.repeat([0.0, 1, 0, 2], 500) + noise * make_signal("noise", 2000)
    assert PeakDetector(scorer).detect(signal).change_points == pytest.approx(
        (500, 1000, 1500), abs=10
    )


def test_a_change_of_rhythm_beside_a_gap():
    signal = make_signal("tone", 2000)
    signal[300:340] = np.nan
    found = PeakDetector(SST(40, method="weighted")).detect(signal)
    assert found.change_points == pytest.approx((1000,), abs=12)
    assert abs(np.nanargmax(found.scores) - 1000) < 25


@pytest.mark.parametrize("scorer", SCORERS)
def test_steady_signals_are_mostly_quiet(scorer):
    detector = PeakDetector(scorer)
    alarms = [detector.detect(make_signal("noise", 1000, seed=s)).change_points for s in range(10)]
    assert sum(map(len, alarms)) <= 2
    assert detector.detect(np.ones(600)).change_points == ()
    assert detector.detect(np.sin(np.arange(600) * 0.5)).change_points == ()


@pytest.mark.parametrize("method", ["ika", "weighted"])
def test_clean_tones_have_no_changes(method):
    for period in [2, 3, 5, 7, 11, 20, 50, 300]:
        tone = np.sin(np.arange(3000) / period)
        assert PeakDetector(SST(method=method)).detect(tone).change_points == (), period


def test_an_outlier_does_not_hide_a_change():
    signal = make_signal("tone", 3000)
    signal[700] = -999
    found = PeakDetector(SST(method="weighted")).detect(signal).change_points
    assert found == pytest.approx((700, 1500), abs=25)


@pytest.mark.parametrize("lag", [40, 80])
def test_a_long_lag_does_not_move_a_step(lag):
    found = PeakDetector(SST(40, lag=lag)).detect(make_signal("level", 3000)).change_points
    assert found[0] == pytest.approx(1500, abs=20)


class Jumps:
    first_score_position = 1

    def transform(self, x):
        return np.abs(np.diff(x, prepend=x[0]))


def test_a_plain_scorer_and_a_threshold():
    signal = np.repeat([0, 10, 210], 200) + np.arange(600) % 2
    assert PeakDetector(Jumps(), 2, min_distance=20).detect(signal).change_points == (200, 400)
    assert PeakDetector(Jumps(), 20, min_distance=20).detect(signal).change_points == (400,)
    with pytest.raises(InputError, match="above zero"):
        PeakDetector(Jumps(), threshold=0)
