from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from online_naive import Drift
from scipy import stats

from shiftline import Detection, InputError, metrics
from shiftline.metrics.tally import area_under
from shiftline.online import EWMA, NoResetOnlineDetector, OnlineResetDetector, PageTwoSidedCusum
from shiftline.scenarios import LabeledData, preset_dataset

DATASET = preset_dataset("mean_shifts", 12, seed=0, series_length=450)
PAGE = PageTwoSidedCusum(30, 0.5)


def naive_detections(values, change, level, policy, strict, max_delay):
    points, events, above = [], [], False
    for t, value in enumerate(values):
        if not np.isnan(value):
            was, above = above, value > level if strict else value >= level
            points += [t] * int(above)
            events += [t] * int(above and not was)
    before = [t for t in (points if policy == "point" else events) if t < change]
    after = [t for t in (events if policy == "event" else points) if t >= change]
    return before + [t for t in after[:1] if t <= change + max_delay]


@pytest.mark.parametrize("policy", list(metrics.NoResetPolicyKind))
@pytest.mark.parametrize(("strict", "margin"), [(True, (0, 8)), (False, (0, 8)), (True, (3, 4))])
def test_a_sweep_equals_trying_each_threshold(policy, strict, margin):
    rng = np.random.default_rng(0)
    traces = np.round(rng.normal(size=(40, 60)) + np.arange(60) / 30, 1)
    traces[rng.random(traces.shape) < 0.1] = np.nan
    truths = [[int(c)] if c < 59 else [] for c in rng.integers(1, 70, 40)]
    levels = [-np.inf, -9, 0, 0.1, 0.5, 1, 1.0001, 1.3, 2, 3, 40]
    table = metrics.sweep(
        traces, truths, levels, max_delay=8, error_margin=margin, policy=policy, strict=strict
    )
    for level, row in zip(levels, table.itertuples(), strict=True):
        found, mixed = (
            [
                naive_detections(values, min(truth, default=60), level, kind, strict, 8)
                for values, truth in zip(traces, truths, strict=True)
            ]
            for kind in (policy, "mixed")
        )
        for key, value in metrics.ClassificationReport(margin).evaluate(found, truths).items():
            assert getattr(row, key) == pytest.approx(value)
        assert row.delay == pytest.approx(metrics.MeanDelayMetric(8).evaluate(mixed, truths))
        assert row.median_delay == metrics.MedianDelayMetric(8).evaluate(mixed, truths)


def test_run_length_without_resets_is_quiet_time_per_first_crossing():
    table = metrics.sweep([[0, 0, 5, 0, 5, 0], [0, 0, 0, 0, 9]], [[], [4]], [1, 6], max_delay=2)
    assert table.run_length.tolist() == [3 + 4, np.inf]
    assert table.run_length_low[1] == pytest.approx(10 / -np.log(0.025))


def test_compare_agrees_with_the_plain_metrics():
    table = metrics.compare(OnlineResetDetector(PAGE), DATASET, [8, 3], max_delay=20)
    assert table.threshold.tolist() == [3, 8]
    for row in table.itertuples():
        traces = [OnlineResetDetector(PAGE, threshold=row.threshold).detect(s) for s in DATASET]
        for key, value in metrics.ClassificationReport((0, 20)).evaluate(traces, DATASET).items():
            assert getattr(row, key) == pytest.approx(value)
        assert row.delay == pytest.approx(metrics.MeanDelayMetric(20).evaluate(traces, DATASET))


def test_automatic_thresholds_span_the_curve_and_the_plot_shows_it(monkeypatch):
    detectors = {
        "page $1$": OnlineResetDetector(PAGE),
        "ewma": NoResetOnlineDetector(EWMA(30)),
        "mine": NoResetOnlineDetector(Drift()),
    }
    table = metrics.compare(detectors, DATASET, 12, max_delay=20)
    for name, part in table.groupby("detector"):
        assert len(part) == 12
        assert part.precision.iloc[0] < 0.5
        assert part.f1.max() > (0.6 if name == "mine" else 0.85)  # Drift sees only rises.
        assert part.recall.iloc[-1] < 0.1
    for name in ("precision", "recall", "f1", "delay", "run_length", "auc"):
        assert table[name].between(table[f"{name}_low"], table[f"{name}_high"]).all()
    monkeypatch.setenv("SHIFTLINE_THREADS", "3")
    pd.testing.assert_frame_equal(metrics.compare(detectors, DATASET, 12, max_delay=20), table)
    figure = metrics.plot_comparison(table)
    assert figure.axes[0].lines[0].get_xdata().tolist() == table.recall[:12].tolist()
    assert figure.legends[0].texts[0].get_text().startswith(r"page \$1\$")


@dataclass
class Jump:
    threshold: float = 1.0

    def detect(self, data):
        steps = np.abs(np.diff(data))
        return Detection(tuple(np.flatnonzero(steps > self.threshold) + 1), steps.max())


def test_any_detector_and_plain_pairs():
    pairs = [(np.repeat([0, 2, 7], 10), [10, 20])]
    assert metrics.compare(Jump(), pairs, max_delay=0).recall.tolist() == [1]
    assert metrics.compare(Jump(), pairs, [1, 3, 9], max_delay=0).recall.tolist() == [1, 0.5, 0]
    table = metrics.compare(
        [lambda h: Jump(2 * h), Jump()], pairs, [2], max_delay=0, by="transition"
    )
    assert table.transition.tolist() == ["0 → 1", "1 → 2"] * 2
    assert table.tp.tolist() == [0, 1, 0, 1]


def test_one_series_has_wilsons_interval_and_disagreeing_series_a_wider_one():
    def recall(pairs):
        return metrics.compare(Jump(), pairs, max_delay=0).iloc[0]

    changes = list(range(2, 22, 2))
    found, missed = (np.repeat(np.arange(11) * step, 2) for step in (2, 0))
    mixed = recall([(np.concatenate([found[:12], 10 + missed[:10]]), changes)])
    wilson = stats.binomtest(5, 10).proportion_ci(method="wilson")
    assert (mixed.recall_low, mixed.recall_high) == pytest.approx(tuple(wilson))
    assert recall([(found, changes), (missed, changes)]).recall_low < mixed.recall_low


def test_area_ignores_beaten_thresholds():
    assert area_under(np.array([0.5]), np.array([0.8])) == pytest.approx(0.45 + 0.2)
    assert area_under(np.array([0.2, 1, 1]), np.array([0.1, 1, 0.3])) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.compare(PAGE, DATASET, max_delay=5), "wrap an online algorithm"),
        (lambda: metrics.compare(Jump(), DATASET), "max_delay or error_margin"),
        (lambda: metrics.compare(Jump(), DATASET, error_margin=(0, -5)), "right error_margin"),
        (lambda: metrics.compare(Jump(), [], max_delay=5), "empty"),
        (lambda: metrics.compare(Jump(), DATASET, max_delay=5, confidence=95), "between 0 and 1"),
        (lambda: metrics.sweep([np.zeros(9)], [[2, 4]], [1], max_delay=5), "bisegments"),
        (lambda: metrics.sweep([np.zeros(9)], DATASET[:1], [1], max_delay=5), "differ in length"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_series_with_one_name_keep_rows_of_their_own():
    dataset = [LabeledData([0, 1, 0, 1, level], [4]) for level in (0, 99)]
    table = metrics.compare(OnlineResetDetector(EWMA(3)), dataset, [9], max_delay=1, by="series")
    assert (table.series.tolist(), table.tp.tolist()) == (["series", "series (1)"], [0, 1])
