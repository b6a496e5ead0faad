import collections
import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from online_naive import Drift, shifted

from shiftline import Detection, InputError, online
from shiftline.core.archives import unpacking
from shiftline.online import EWMA, LabeledData, NoResetOnlineDetector, OnlineResetDetector
from shiftline.subspace import MSST, SST

X = shifted()


class Echo:
    def process(self, x):
        return x

    def reset(self):
        pass


def test_every_container_gives_the_same_trace():
    detector = OnlineResetDetector(EWMA(20), threshold=3.5)
    expected = detector.detect(X)
    assert isinstance(expected, Detection)
    for data in (
        X.tolist(),
        X[:, None],
        pd.Series(X),
        pd.DataFrame({"a": X}),
        LabeledData(X, [80]),
    ):
        assert detector.detect(data).change_points == expected.change_points != ()


def test_skipping_forcing_and_learning_are_traced():
    echo = Echo()
    echo.learning_period_size = 2
    detector = OnlineResetDetector(
        echo, threshold=1, skip_period=2, max_runlength=3, collect_states=True
    )
    trace = detector.detect([0, np.nan, 1, 2, 9, 9, 0, 0, 0, 0, 9])
    assert (trace.signal_change_points, trace.forced_change_points) == ([3], [9])
    assert trace.skip_periods == [(4, 5), (10, 10)]
    assert trace.learning_periods == [(0, 2), (6, 7)]
    assert_array_equal(np.isnan(trace.processing_time), np.isnan(trace.detection_function))
    part = trace.cut(5, 9)
    assert (part.detected_change_points, part.skip_periods) == ([4], [(0, 0)])
    assert (part.learning_periods, len(part.algorithm_states)) == ([(1, 2)], 5)


def test_states_are_collected_only_on_request():
    assert NoResetOnlineDetector(EWMA(20)).detect(X).algorithm_states == []
    states = NoResetOnlineDetector(EWMA(20), collect_states=True).detect(X).algorithm_states
    assert [state.is_in_learning_period for state in states] == [t < 20 for t in range(len(X))]


def test_statistic_is_the_maximum_without_resets_even_if_the_data_changes_later():
    x = X.copy()
    trace = OnlineResetDetector(EWMA(20), threshold=3).detect(x)
    x[:] = 0
    assert trace.statistic == EWMA(20).transform(X).max() > np.nanmax(trace.scores)
    assert pickle.loads(pickle.dumps(trace)).change_points == trace.change_points


def test_trimmed_ends_keep_their_indices():
    trace = NoResetOnlineDetector(EWMA(20), bisegment_cut=online.BisegmentCut(5, 7)).detect(X)
    assert (trace.change_points, trace.skip_periods) == ((), [(0, 4), (233, 239)])
    assert_array_equal(trace.detection_function[5:-7], EWMA(20).transform(X[5:-7]))


def test_threads_can_share_a_detector_of_a_users_algorithm():
    detector = OnlineResetDetector(Drift(), threshold=4)
    series = [np.tile(shifted(seed), 20) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        found = [trace.change_points for trace in pool.map(detector.detect, series)]
    assert found == [detector.clone().detect(x).change_points for x in series]


@pytest.mark.parametrize("algorithm", [EWMA(20), online.PerChannel(EWMA(20)), Drift()])
@pytest.mark.parametrize("limit", [{"relearn_after": 45}, {"max_runlength": 45}])
def test_single_samples_mix_with_chunks_and_copies(algorithm, limit):
    x = np.tile(X, 4)
    x[::37], x[500] = np.nan, 1e120
    detector = OnlineResetDetector(algorithm, threshold=2.5, skip_period=2, **limit)
    expected, found = detector.clone().feed(x), []
    for number, chunk in enumerate(np.array_split(x, 41)):
        found += filter(None, map(detector.update, chunk)) if number % 3 else detector.feed(chunk)
        if number % 4 == 0:
            original, detector = detector, pickle.loads(pickle.dumps(copy.deepcopy(detector)))
            original.update(5.0)
    assert found == expected != []
    assert detector.position == len(x)


def test_the_transformer_runs_first():
    detector = OnlineResetDetector(EWMA(20), threshold=3, data_transformer=np.abs)
    expected = OnlineResetDetector(EWMA(20), threshold=3).detect(abs(X)).change_points
    assert detector.detect(X).change_points == expected
    assert tuple(a.sample for a in map(detector.update, X) if a) == expected


class Hoarder:
    """State of every kind that can be saved."""

    def __init__(self):
        self.shape, self.inner = np.tanh, EWMA(20)
        self.reset()

    def reset(self):
        self.recent, self.counts = collections.deque(maxlen=3), collections.defaultdict(int)
        self.rng, self.level, self.helper = np.random.default_rng(0), np.zeros(2), Drift()
        self.inner.reset()

    def process(self, x):
        self.recent.append(np.float32(x))
        self.counts[round(x), "seen"] += 1
        self.level += self.rng.normal(size=2) / 50
        parts = self.inner.process(x), self.helper.process(x), self.shape(sum(self.recent))
        return sum(parts) + self.level.sum() + len(self.counts) / 10


def wave():
    t = np.arange(900)
    noise = np.random.default_rng(0).normal(0, 0.05, 900)
    return np.sin(t * np.where(t < 600, 0.3, 0.9)) + noise


@pytest.mark.parametrize(
    ("algorithm", "x", "threshold"),
    [
        (Drift(), X, 5),
        (Hoarder(), X, 8),
        (online.Batching(EWMA(10), 3, np.median), X, 3),
        (online.Skipping(Drift(), lambda x: x < -1), X, 5),
        (online.OnlineScorer(SST(20, scoring_step=3), 150), wave(), 1e-4),
    ],
)
def test_any_algorithm_resumes_with_identical_alarms(algorithm, x, threshold, tmp_path):
    detector, path = OnlineResetDetector(algorithm, threshold=threshold), tmp_path / "state"
    trace, found = detector.detect(x), []
    for chunk in np.array_split(x, 13):
        found += detector.feed(chunk)
        detector.save(path)
        detector = OnlineResetDetector.load(path, algorithm)
    assert found == [(i, trace.scores[i], False) for i in trace.change_points] != []
    with pytest.raises(InputError, match="pass a new one"):
        OnlineResetDetector.load(path)
    with pytest.raises(InputError, match="same class"):
        OnlineResetDetector.load(path, Echo())


def test_state_that_cannot_be_restored_is_refused_when_saving(tmp_path):
    detector = OnlineResetDetector(Echo(), threshold=1)
    detector.algorithm.lock = threading.Lock()
    with pytest.raises(InputError, match=r"algorithm\.lock"):
        detector.save(tmp_path / "state")
    detector.algorithm.lock = Drift()
    with pytest.raises(InputError, match=r"reset\(\) create"):
        detector.save(tmp_path / "state")
    assert not list(tmp_path.iterdir())


def test_wrappers_repeat_the_statistic_while_idle():
    batching, skipping = online.Batching(Echo(), 2), online.Skipping(Echo(), lambda x: x % 2)
    assert_array_equal([batching.process(x) for x in (1, 3, 5, 7)], [np.nan, 2, 2, 6])
    assert_array_equal([skipping.process(x) for x in (1, 2, 3, 4)], [np.nan, 2, 2, 4])


def test_a_scorer_scores_the_newest_rows_on_the_learnt_scale():
    x, scorer = wave(), SST(20)
    algorithm = online.OnlineScorer(scorer, 150)
    values = NoResetOnlineDetector(algorithm).detect(x).detection_function
    scaled = 1 + (x[:, None] - x[:150].min()) / np.ptp(x[:150])
    region = scorer.covered_regions()[0]
    for t in (150, 299, 640):
        assert_allclose(
            values[t], SST(20, scale=False).score_latest(scaled[t + 1 - region : t + 1])
        )
    assert not values[:150].any()
    detector = OnlineResetDetector(algorithm, threshold=3 * values[:600].max())
    assert 600 <= detector.detect(x).change_points[0] < 660
    assert detector.detect(1e6 * x - 4e6).change_points == detector.detect(x).change_points


@pytest.mark.parametrize(("kind", "step"), [(SST, 1), (SST, 7), (MSST, 3)])
def test_a_scorer_gives_the_same_statistic_in_blocks_and_by_sample(kind, step):
    x = np.column_stack([wave(), np.where(np.arange(900) < 330, 2.0, wave()[::-1])])
    x[:200, 1] = x[400:420] = x[500:505, 0] = np.nan
    x[800, 0] = 1e100
    x = x if kind is MSST else x[:, 0]
    algorithm = online.OnlineScorer(kind(12, scoring_step=step), 100)
    threshold = np.nanquantile(algorithm.recreate().transform(x), 0.9)
    quick, slow = (
        OnlineResetDetector(algorithm, threshold=threshold, skip_period=5, collect_states=states)
        for states in (False, True)
    )
    trace = quick.detect(x)
    assert_array_equal(trace.scores, slow.detect(x).scores)
    fed = [alarm.sample for chunk in np.array_split(x, 17) for alarm in quick.feed(chunk)]
    assert fed == trace.detected_change_points != []


def test_relearning_raises_no_alarm_and_skips_nothing():
    detector = OnlineResetDetector(EWMA(3), threshold=99, skip_period=2, relearn_after=5)
    trace = detector.detect(X[:12])
    assert (trace.change_points, trace.skip_periods) == ((), [])
    assert trace.learning_periods == [(0, 2), (5, 7), (10, 11)]
    assert trace.statistic == EWMA(3).transform(X[:12]).max()


@pytest.mark.parametrize("window", [None, 20])
def test_a_scorer_survives_a_constant_learning_period(window):
    x = np.concatenate([np.ones(400), wave()[:200]])
    trace = NoResetOnlineDetector(online.OnlineScorer(SST(window, scoring_step=5), 200)).detect(x)
    assert trace.scores[:400].max() < 1e-9 < trace.scores[400:].max()


def test_a_subclass_that_overrides_process_is_obeyed():
    class Doubled(EWMA):
        def process(self, x):
            return 2 * super().process(x)

    trace = NoResetOnlineDetector(copy.deepcopy(Doubled(20))).detect(X)
    assert_array_equal(trace.scores, 2 * EWMA(20).transform(X))


def test_the_figure_shows_each_alarm():
    trace = OnlineResetDetector(EWMA(20), threshold=3.5).detect(X)
    lines = trace.plot(X).axes[0].collections[0].get_segments()
    assert [line[0, 0] for line in lines] == trace.detected_change_points


def streamed(*chunks):
    detector = OnlineResetDetector(online.CrosierCusum(5), threshold=1)
    return [detector.feed(chunk) for chunk in chunks]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: EWMA(0), "learning_period_size"),
        (lambda: EWMA(5, 1.5), "at most 1"),
        (lambda: EWMA(5, direction="left"), "'up', 'down'"),
        (lambda: online.ShewhartControlChart(5, 6), "shorten the window"),
        (lambda: online.AutoregressiveCUSUM(5, 0.5, 4), "at least 6"),
        (lambda: online.AutoregressiveCUSUM(9, 0.5, 2, 2), "autoreg_window"),
        (lambda: online.UnivariateGaussianConjugateBOCPD(hazard_lambda=0.5), "at least 1"),
        (lambda: EWMA(5).transform(np.ones((9, 2))), "PerChannel"),
        (lambda: EWMA(5).process("high"), "real numbers"),
        (lambda: streamed(np.ones((2, 2)), np.ones((2, 3))), "3 channels"),
        (lambda: OnlineResetDetector(EWMA), "no online algorithm"),
        (lambda: OnlineResetDetector(EWMA(5), threshold=1, run_length=100), "not both"),
        (lambda: OnlineResetDetector(EWMA(5), threshold=1).detect([]), "not empty"),
        (lambda: OnlineResetDetector(EWMA(5), relearn_after=50), "needs a threshold"),
        (lambda: OnlineResetDetector(EWMA(5), threshold=1, relearn_after=5), "at least 6"),
        (lambda: online.DetectionTrace([3, 3]), "repeated"),
        (lambda: online.DetectionTrace([-1]), "at least 0"),
        (lambda: online.OnlineDetectionTrace([3], [0, 1]), "each sample"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_scorer_of_one_channel_refuses_the_first_sample_of_two():
    with pytest.raises(InputError, match="the samples have 2 channels, but SST takes one"):
        online.OnlineScorer(SST(10), 50).process([1.0, 2.0])


def test_a_state_that_lacks_a_setting_gets_no_default_for_it():
    settings, arrays = OnlineResetDetector(EWMA(20), threshold=3).pack()
    for name in settings["arguments"]:
        rest = {key: value for key, value in settings["arguments"].items() if key != name}
        with pytest.raises(InputError, match="damaged"), unpacking("state", "start afresh"):
            OnlineResetDetector.unpack(settings | {"arguments": rest}, arrays)


@pytest.mark.parametrize(
    ("wrapper", "name"),
    [(online.Batching(EWMA(20), 3), "reducer"), (online.Skipping(EWMA(20), bool), "condition")],
)
def test_a_state_cannot_put_a_number_in_place_of_a_function(wrapper, name):
    settings, arrays = OnlineResetDetector(wrapper, threshold=3).pack()
    settings["algorithm"]["attributes"][name] = 2
    with pytest.raises(InputError, match="does not fit"):
        OnlineResetDetector.unpack(settings, arrays, wrapper)


@pytest.mark.parametrize("size", [1, 7])
def test_the_running_algorithm_knows_its_latest_statistic(size):
    x = np.where(np.arange(len(X)) % 5 < 2, np.nan, X)
    detector = OnlineResetDetector(online.PageTwoSidedCusum(20), threshold=3, skip_period=2)
    alone, skip, alarms = online.PageTwoSidedCusum(20), 0, 0
    for chunk in x[: len(x) // size * size].reshape(-1, size):
        detector.feed(chunk) if size > 1 else detector.update(chunk.item())
        for value in chunk[~np.isnan(chunk)]:
            if skip:
                skip -= 1
            elif alone.process(value) > 3:
                alone.reset()
                skip, alarms = 2, alarms + 1
        assert detector.algorithm.process(np.nan) == pytest.approx(alone.process(np.nan))
    assert alarms


@pytest.mark.parametrize("sample", [np.timedelta64(3, "s"), np.timedelta64(3), 10**400, [10**400]])
def test_a_sample_that_no_float_can_hold_is_refused(sample):
    detector = OnlineResetDetector(online.PageTwoSidedCusum(20), threshold=3)
    for take in detector.update, detector.algorithm.process, lambda x: detector.feed([x]):
        with pytest.raises(InputError, match=r"real numbers|too large"):
            take(sample)
