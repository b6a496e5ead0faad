"""Small versions of the studies in benchmarks/detect_accuracy.py."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from shared import reference_module, shared_path

from shiftline import detect
from shiftline.data.reading import read_recording

FAMILIES = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "detect_families.py")


def test_false_alarms_are_rare():
    r = np.random.default_rng(0)
    makers = FAMILIES["QUIET"].values()
    raised = [bool(detect(make(r, n)).changes) for make in makers for n in [100, 1000] * 3]
    assert np.mean(raised) <= 0.05


@pytest.mark.parametrize(
    ("name", "n"),
    [
        ("growing weekly counts", 2000),
        ("walk summed again", 1000),
        ("clipped season", 100),
        ("saturating sensor", 100),
        ("proportional noise", 1000),
        ("growing season", 1000),
        ("damped oscillation", 1000),
        ("seasonal AR", 1000),
        ("geometric walk", 5000),
        ("rolling maximum", 100),
        ("growing counts", 100),
        ("heartbeat", 2000),
        ("clean hump", 1000),
    ],
)
def test_noise_that_mimics_a_change_is_seldom_reported(name, n):
    r = np.random.default_rng(0)
    assert sum(bool(detect(FAMILIES["QUIET"][name](r, n)).changes) for _ in range(50)) <= 5


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("one-sigma shift", "level"),
        ("doubled spread", "spread"),
        ("period 20 to 30", "rhythm"),
        ("AR 0 to .5", "rhythm"),
        ("shift under a season", "level"),
        ("shift in 1 of 20 columns", "level"),
        ("cycle 60% larger", "spread"),
        ("shift as a clean cycle restarts", "level"),
        ("wear sets in", "slope"),
        ("meter's rate 2 to 4", "slope"),
        ("machine starts", "level"),
        ("load of an on-off machine", "level"),
    ],
)
def test_changes_are_found_named_and_covered(name, kind):
    r = np.random.default_rng(0)
    results = [detect(FAMILIES["CHANGED"][name](r, 1000, 450)).changes for _ in range(40)]
    hits = [c for changes in results for c in changes if abs(c.index - 450) < 50 and c.kind == kind]
    assert len(hits) >= 36
    assert np.mean([c.interval[0] <= 450 <= c.interval[1] for c in hits]) >= 0.85


def test_level_and_shape_changes_in_one_series():
    r = np.random.default_rng(0)
    series = [FAMILIES["mixed"](r, 1000) for _ in range(20)]
    assert sum(detect(x).change_points == pytest.approx(at, abs=25) for x, at in series) >= 16


def test_two_sigmas_stand_out_of_a_large_fleet():
    r = np.random.default_rng(0)
    assert all(
        detect(r.normal(size=1000) + 2 * (np.arange(1000) >= at)).p_value < 1e-5
        for at in range(150, 900, 100)
    )


@pytest.mark.parametrize(
    ("folder", "alpha", "least"),
    [("tssb", 0.05, (0.88, 0.82)), ("tcpd", 0.05, (0.66, 0.71)), ("tcpd", 1, (0.70, 0.74))],
)
def test_public_benchmarks(folder, alpha, least):
    home, reference, scores = shared_path(f"data/{folder}"), reference_module("segmentation"), []
    for name, truth in json.loads((home / "truth.json").read_text()).items():
        if folder == "tssb":
            x = np.loadtxt(home / f"{name}.txt")
        else:
            x = pd.read_csv(home / f"{name}.csv").iloc[:, 1:].to_numpy()
        points, margin = detect(x, alpha).change_points, 0.01 * len(x) if folder == "tssb" else 5
        scores.append(
            (reference.covering(truth, points, len(x)), reference.f1(truth, points, margin))
        )
    assert (np.mean(scores, axis=0) >= least).all()


def test_machine_temperature_gives_a_short_list_that_touches_the_troubles():
    found = detect(read_recording(shared_path("data/real/machine_temperature.csv")))
    spans = [(c.time, c.time) for c in found.changes] + [(e.time, e.end_time) for e in found.events]
    starts = pd.to_datetime(["2013-12-10", "2013-12-15", "2014-01-27", "2014-02-07"])
    touched = [any(a < s + pd.Timedelta(days=2) and b >= s for a, b in spans) for s in starts]
    assert len(spans) <= 15
    assert sum(touched) >= 3


def test_valve_closes_and_reopens():
    found = detect(pd.read_csv(shared_path("data/real/valve.csv"), sep=";").iloc[:, :-2])
    closing, opening = (c for c in found.changes if c.columns[0] == "Volume Flow RateRMS")
    assert 572 <= closing.index <= 629
    assert 916 <= opening.index <= 974
    assert closing.after < closing.before
    assert opening.after > opening.before
    assert found.regimes == ("A", "B", "A")
    assert len(found.changes) + len(found.events) <= 15
