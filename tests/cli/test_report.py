"""`--report`, through each command that has it."""

import shlex

import numpy as np
import pandas as pd
import pytest
from latent_cases import SWITCH, red
from reading_samples import changing_step
from report_pages import Page

from shiftline import __version__
from shiftline.cli.main import main

HOSTILE = {"<script>": lambda f: f["flow"], "=1+1": lambda f: -f["flow"]}
QUICK_REGIMES = ["--nulls", "19", "--controls", "0", "--model", "ar"]


@pytest.fixture
def report(tmp_path):
    def write(command, *options, status=0):
        path = tmp_path / "out.html"
        assert (
            main([command, str(tmp_path / "pump.csv"), *options, "--report", str(path)]) == status
        )
        assert str(tmp_path) not in path.read_text("utf-8")
        page = Page(path)
        assert f"version {__version__}" in page.text
        assert page.count("script") == 5
        assert not any("src" in attributes for _, attributes in page.tags)
        return page

    return write


def test_detect_tells_the_answer_first_and_the_command_repeats_it(report, tmp_path, monkeypatch):
    changing_step(tmp_path / "pump.csv", **HOSTILE)
    page = report("detect", "--alpha", "0.01")
    assert "pump.csv The signals changed once, at 2024-03-01 10:00:00." in page.text[:100]
    assert "1 2024-03-01 10:00:00 600 602" in page.text
    assert "<script>, mean" in page.text
    assert "=1+1, mean" in page.text
    assert [name for _, name in page.outline()["regimes"]] == ["A", "B"]
    command = page.text.split(" command shiftline ")[1].split(" seed ")[0]
    first = (tmp_path / "out.html").read_bytes()
    (tmp_path / "out.html").unlink()
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(command)) == 0
    assert (tmp_path / "out.html").read_bytes() == first


def test_detect_by_a_subspace_score(report, tmp_path):
    changing_step(tmp_path / "pump.csv")
    page = report("detect", "--method", "sst", "--window", "30")
    assert page.outline()["names"] == ["flow", "change score"]
    assert "no significance" in page.text
    assert "window 30" in page.text


def test_groups_share_one_page(report, tmp_path):
    frame = changing_step(tmp_path / "pump.csv")
    parts = {"calm": frame[:500], "<script>": frame, "new": frame[:3]}
    pd.concat(parts, names=["sensor", "_"]).droplevel(1).to_csv(tmp_path / "pump.csv")
    page = report("detect", "--by", "sensor", status=2)
    assert "1 of 2 groups changed. The evidence is strongest in sensor <script>." in page.text
    assert "sensor new Not analysed: the signal has 3 samples" in page.text
    assert "10:00:00 600 1102" in page.text


def test_regimes_with_a_skipped_tick(report, tmp_path):
    clock = pd.date_range("2024-05-01", periods=len(SWITCH), freq="min", name="time")
    table = pd.DataFrame({"<script>": 100 + red() + 30 * SWITCH}, clock)
    table.drop(clock[10:20]).to_csv(tmp_path / "pump.csv")
    page = report("regimes", *QUICK_REGIMES, "--seed", "3")
    switches = np.flatnonzero(np.diff(SWITCH)) + 1
    assert "The data switches between 2 hidden states. The mean of <script> is" in page.text
    assert "p = 0.05" in page.text
    assert "seed 3" in page.text
    assert f"{clock[switches[0]]} {switches[0] - 10} {switches[0] - 8} State 0 to" in page.text
    marks = page.outline()["marks"]
    assert [mark[1] for mark in marks] == [clock[at].timestamp() * 1000 for at in switches]
    assert all(low <= at <= high for _, at, low, high, *_ in marks)


def test_a_switch_between_frames_is_placed_far_finer_than_a_frame(report, tmp_path):
    pd.DataFrame({"x": red() + 8 * SWITCH}).to_csv(tmp_path / "pump.csv")
    marks = report("regimes", *QUICK_REGIMES, "--model", "spectral").outline()["marks"]
    for (_, _, low, high, *_), at in zip(marks, np.flatnonzero(np.diff(SWITCH)) + 1, strict=True):
        assert low <= at <= high < low + 20


def test_regimes_in_noise(report, tmp_path):
    pd.DataFrame({"x": red(n=150)}).to_csv(tmp_path / "pump.csv")
    page = report("regimes", *QUICK_REGIMES)
    assert "No hidden states were found." in page.text
    assert not page.outline()["marks"]


def test_tune(report, tmp_path):
    changing_step(tmp_path / "pump.csv", change=lambda f: (f.index == 600) * 1)
    page = report("tune", "--windows", "15,30", "--budget", "0.2", "--changes", "change")
    assert "samples works best" in page.text
    names = [name.removesuffix(", chosen") for name in page.outline()["names"]]
    assert names == ["flow", "score at window 15", "score at window 30"]
    assert page.outline()["axis"]["dated"]
    assert "label" in [mark[0] for mark in page.outline()["marks"]]


@pytest.mark.parametrize("options", [[], ["--no-reset"], ["--by", "transition"]])
def test_evaluate(report, tmp_path, options):
    changing_step(tmp_path / "pump.csv", change=lambda f: (f.index == 600) * 1)
    page = report("evaluate", "--algorithm", "page", "--algorithm", "ewma", *options)
    assert "has the best F1, 1.00." in page.text
    assert "1 2024-03-01 10:00:00 600" in page.text
    assert ("after" in page.text.split("Before and after")[0]) == (options != ["--no-reset"])
    assert [len(figure["data"]) for figure in page.outline()["figures"]] == [2, 2]


@pytest.mark.parametrize("command", ["detect", "regimes", "evaluate", "tune"])
@pytest.mark.parametrize(
    ("name", "cause"),
    [("out.pdf", "end"), ("absent/out.html", "does not exist"), ("in.html", "being read")],
)
def test_a_bad_destination_is_refused_before_any_work(command, name, cause, tmp_path, capsys):
    (tmp_path / "in.html").write_text("x\n1\n")
    assert main([command, str(tmp_path / "in.html"), "--report", str(tmp_path / name)]) == 2
    err = capsys.readouterr().err
    assert cause in err
    assert err.count("\n") == 1
    assert (tmp_path / "in.html").read_text() == "x\n1\n"
