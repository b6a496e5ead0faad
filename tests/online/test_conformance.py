"""Against pysatl_cpd's documented example and its recorded outputs."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from shared import shared_path

from shiftline import metrics, online, scenarios

CASES = [
    *("shewhart", "shewhart_skip_forced", "page", "page_frozen", "crosier", "crosier_2d"),
    *("variance", "autoregressive", "autoregressive_window"),
]


def test_the_documented_example_runs_with_only_its_imports_changed():
    text = shared_path("seeds/002_bb089e5b0030bfe3.txt").read_text()
    code = "\n".join(re.findall(r"^(?:>>>|\.\.\.) (.*)", text, re.M))
    homes = {"algorithms.online": "online", "core.online": "online", "analysis": "metrics"}
    homes |= {"core.single_run": "metrics", "data": "scenarios"}
    for old, new in homes.items():
        code = re.sub(rf"pysatl_cpd\.{old}\S*", f"shiftline.{new}", code)
    exec(code, got := {})
    assert got["trace"].detected_change_points == [106]
    assert got["trace"].learning_periods == [(0, 29), (107, 136)]
    scores = [got[key] for key in ("tp", "fp", "fn", "delays", "run_lengths")]
    assert scores == [1, 0, 0, [6], [106]]
    with np.load(shared_path("reference/online.npz")) as arrays:
        assert got["series"].data.tobytes() == arrays["example_x"].tobytes()


@pytest.mark.parametrize("name", CASES)
def test_recorded_outputs(name):
    case = json.loads(shared_path("reference/online.json").read_text())["cases"][name]
    with np.load(shared_path("reference/online.npz")) as file:
        arrays = dict(file)
    x, algorithm = arrays[case["input"]], getattr(online, case["algorithm"])(**case["params"])
    trace = online.OnlineResetDetector(algorithm, **case["detector"]).detect(x)
    # Its regulariser is absolute, and ours is a share of the variance.
    assert_allclose(algorithm.transform(x), arrays[f"{name}_statistic"], 1e-5, 2e-5)
    assert_allclose(trace.detection_function, arrays[f"{name}_reset_statistic"], 1e-5, 2e-5)
    assert trace.detected_change_points == case["detections"]
    assert trace.forced_change_points == case["forced"]
    assert trace.skip_periods == list(map(tuple, case["skip_periods"]))
    assert [p[0] for p in trace.learning_periods] == [p[0] for p in case["learning_periods"]]
    assert trace.learning_periods[0] == (0, 29)
    run = metrics.SingleRun(trace, scenarios.LabeledData(x, [150, 300, 450]))
    report = metrics.ClassificationReport((0, 15)).evaluate([run])
    counts = [case[key] for key in ("true_positives", "false_positives", "false_negatives")]
    assert [report["tp"], report["fp"], report["fn"]] == counts
    assert metrics.Delays(15).evaluate(run) == case["delays"]
    assert metrics.RunLengths().evaluate(run) == case["run_lengths"]
