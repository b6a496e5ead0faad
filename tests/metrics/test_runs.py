import numpy as np
import pytest
from shared import reference_module

from shiftline import Detection, InputError, metrics
from shiftline.metrics import LabeledData, SingleRun
from shiftline.metrics.matching import match, quiet_time

COUNTS = metrics.TruePositiveCount, metrics.FalsePositiveCount, metrics.FalseNegativeCount


def points(rng, most):
    return sorted(set(rng.integers(1, 100, rng.integers(most)).tolist()))


def test_matching_equals_its_definition():
    rng = np.random.default_rng(0)
    for _ in range(500):
        changes, found, (left, right) = points(rng, 8), points(rng, 15), rng.integers(15, size=2)
        free, delays = list(found), []
        for change in changes:
            near = [d for d in free if change - left <= d <= change + right]
            delays.append(free.pop(free.index(near[0])) - change if near else None)
        false = sum(not any(c - left <= d <= c + right for c in changes) for d in found)
        assert match(changes, found, (left, right)) == (delays, false)


def test_an_earlier_change_does_not_starve_a_later_one():
    assert [c((0, 20)).evaluate([16, 17, 18, 90], [10, 15]) for c in COUNTS] == [2, 1, 0]
    assert metrics.Delays(20).evaluate([16, 17], [10, 15, 60]) == [6, 2, 20]


def test_a_late_answer_is_no_false_alarm():
    assert quiet_time([100], [30, 150, 180], (0, 10), 200) == (100 + 49, 2)
    assert quiet_time([100, 150], [], (0, 10), 200) == (100, 0)
    assert quiet_time([], [5], (0, 10), 200) == (200, 1)


@pytest.mark.parametrize("result", [[55, 20], np.array([20.0, 55.0]), Detection((20, 55), 1.0)])
@pytest.mark.parametrize("truth", [[50, 80], LabeledData(np.zeros(100), [50, 80])])
def test_lists_and_results_give_the_same_answers(result, truth):
    assert [c((0, 5)).evaluate(SingleRun(result, truth)) for c in COUNTS] == [1, 1, 1]
    assert metrics.RunLengths().evaluate(result) == [20, 35]
    assert metrics.annotated_f1(truth, result) == pytest.approx(2 / 3)
    assert metrics.covering(truth, result, 100) == pytest.approx(
        0.5 * 30 / 55 + 0.3 * 25 / 50 + 0.2 * 20 / 45
    )


def test_counts_are_pooled_before_dividing():
    runs = [([12, 70], [10]), ([], [30, 60]), SingleRun([5, 24], [5, 20])]
    report = {"tp": 3, "fp": 1, "fn": 2, "precision": 0.75, "recall": 0.6, "f1": 2 / 3}
    assert metrics.ClassificationReport((0, 5)).evaluate(runs) == pytest.approx(report)
    singles = "TotalTP", "TotalFP", "TotalFN", "PrecisionMetric", "RecallMetric", "FScoreMetric"
    found = [getattr(metrics, name)((0, 5)).evaluate(runs) for name in singles]
    assert found == pytest.approx(list(report.values()))
    assert metrics.FScoreMetric((0, 5), beta=2).evaluate(runs) == pytest.approx(0.625)
    assert metrics.MeanDelayMetric(5).evaluate(runs) == (2 + 5 + 5 + 0 + 4) / 5
    assert metrics.MedianDelayMetric(5).evaluate([[12], [30]], [[10], [29, 60]]) == 2
    assert metrics.ARLMetric().evaluate([[10, 30], SingleRun([], length=90)]) == 40


def test_empty_cases():
    report = {"tp": 0, "fp": 0, "fn": 0, "precision": 1, "recall": 0, "f1": 0}
    assert metrics.ClassificationReport((0, 5)).evaluate([]) == report
    assert metrics.MeanDelayMetric(7).evaluate([]) == metrics.MedianDelayMetric(7).evaluate([]) == 7


def test_a_users_metric_can_build_on_the_base_classes():
    class Early(metrics.ClassificationPrimitive):
        def evaluate(self, run):
            return sum(delay is not None and delay < 0 for delay in self.matches(run).delays)

    assert isinstance(Early((5, 5)), metrics.ISingleRunMetric)
    assert Early((5, 5)).evaluate(SingleRun([8, 31], [10, 30])) == 1


def test_segmentation_scores_equal_the_published_definitions():
    reference, rng = reference_module("segmentation"), np.random.default_rng(0)
    for _ in range(300):
        truths, found = [points(rng, 8) for _ in range(rng.integers(1, 5))], points(rng, 15)
        found += [0, 100][: rng.integers(3)]
        margin = rng.uniform(0, 9)
        assert metrics.annotated_f1(truths, found, margin) == pytest.approx(
            reference.f1(truths, found, margin)
        )
        assert metrics.covering(truths, found, 100) == pytest.approx(
            reference.covering(truths, found, 100)
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.TruePositiveCount((-1, 5)), "left error_margin"),
        (lambda: metrics.TotalFP(5), "pair"),
        (lambda: metrics.Delays(-1), "max_delay"),
        (lambda: metrics.Delays(5).evaluate([3]), "true changes"),
        (lambda: metrics.RunLengths().evaluate([]), "pass `length`"),
        (lambda: metrics.ARLMetric().evaluate([]), "at least one run"),
        (lambda: metrics.TotalTP((0, 5)).evaluate([[1]], [[1], [2]]), "1 results for 2"),
        (lambda: SingleRun([2.5], [1]), "whole number"),
        (lambda: SingleRun([9], LabeledData(np.zeros(5))), "beyond"),
        (lambda: SingleRun(Detection((), 0, np.zeros(4)), LabeledData(np.zeros(5))), "4 against 5"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
