import json
from xml.etree import ElementTree

import numpy as np
import pytest
from reading_samples import changing_step
from shared import shared_path

import shiftline
from shiftline.cli.main import main
from shiftline.plot.changes import changes_figure
from shiftline.subspace import SST, PeakDetector


@pytest.fixture
def path(tmp_path):
    return tmp_path / "pump.csv"


def detect(capsys, *arguments):
    assert main(["detect", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_default_is_the_automatic_method(path, capsys):
    frame = changing_step(path)
    result, expected = detect(capsys, path), shiftline.detect(frame).to_dict()
    (change,) = result["changes"]
    assert (result["method"], result["alpha"], result["events"]) == ("auto", 0.05, [])
    assert (change["index"], change["row"], change["kind"]) == (600, 602, "level")
    assert change["time"] == frame["time"][600].isoformat()
    assert change["p_value"] == pytest.approx(expected["changes"][0]["p_value"])
    assert change["after"] - change["before"] == pytest.approx(4, abs=0.05)
    assert result.keys() >= expected.keys()


def test_text_gives_time_row_and_events_apart(path, capsys):
    changing_step(path, flow=lambda frame: frame["flow"].mask(frame.index == 100, 50))
    assert main(["detect", str(path)]) == 0
    changes, events = capsys.readouterr().out.split("Passing events and outliers:")
    assert "2024-03-01 10:00:00 (index 600, row 602): level rose" in changes
    assert "(index 100, row 102): outlier of 50" in events
    assert [event["row"] for event in detect(capsys, path)["events"]] == [102]


def test_weaker_breaks_are_drift_until_alpha_is_one(path, capsys):
    np.savetxt(path, np.random.default_rng(3).normal(size=400).cumsum(), header="x", comments="")
    assert main(["detect", str(path), "--fail-on-change"]) == 0
    out = capsys.readouterr().out
    assert out.startswith("No change")
    assert "Possible drift" in out
    usual, every = detect(capsys, path), detect(capsys, path, "--alpha", 1)
    assert [c["index"] for c in every["changes"]] == [c["index"] for c in usual["drift"]]
    assert not every["drift"]


@pytest.mark.parametrize("options", [[], ["--window", "40"]])
def test_fail_on_change_sets_the_status(path, options):
    changing_step(path)
    assert main(["detect", str(path), "--fail-on-change", *options]) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--alpha", "0"], "above zero"),
        (["--alpha", "5"], "at most 1"),
        (["--alpha", "0.01", "--window", "40"], "no p-values"),
        (["--method", "auto", "--window", "40"], "--window belongs"),
    ],
)
def test_options_that_cannot_work_are_refused(path, capsys, options, cause):
    changing_step(path)
    assert main(["detect", str(path), *options]) == 2
    assert cause in capsys.readouterr().err


def test_control_characters_in_a_name_are_spelled_out(path, capsys):
    changing_step(path, **{"red\x1b[31m": lambda frame: -frame["flow"]})
    assert main(["detect", str(path)]) == 0
    out = capsys.readouterr().out
    assert "\x1b" not in out
    assert "red\\x1b" in out


def test_subspace_json_matches_the_library_and_traces_the_row(path, capsys):
    frame = changing_step(path)
    result = detect(capsys, path, "--method", "weighted")
    expected = PeakDetector(SST(method="weighted")).detect(frame["flow"].to_numpy())
    (change,) = result["changes"]
    index = change["index"]
    assert (index,) == expected.change_points
    assert abs(index - 600) < result["window"]
    assert change["score"] == pytest.approx(expected.scores[index])
    assert change["time"] == frame["time"][index].isoformat()
    assert path.read_text().split("\n")[change["row"] - 1].startswith(str(frame["time"][index]))


def test_table_and_note_go_to_their_own_streams(path, capsys):
    frame = changing_step(path)
    assert main(["detect", str(path), "--window", "40"]) == 0
    out, err = capsys.readouterr()
    headline, header, line = out.splitlines()
    assert headline == "1 change (weighted SST, window 40)"
    assert header.split() == ["index", "row", "time", "score"]
    assert str(frame["time"][int(line.split()[0])]) in line
    assert err == "shiftline: read 1,200 rows of 'flow', timed by 'time'\n"


def test_no_change_is_said_plainly(path, capsys):
    changing_step(path)
    assert main(["detect", str(path), "--window", "40", "--threshold", "1e9"]) == 0
    assert capsys.readouterr().out == "No change found (weighted SST, window 40)\n"


def test_time_is_null_without_a_clock(path, capsys):
    changing_step(path)[["flow"]].to_csv(path, index=False)
    changes = detect(capsys, path, "--method", "weighted")["changes"]
    assert [change["time"] for change in changes] == [None]


@pytest.mark.parametrize(
    ("asked", "columns", "used"),
    [
        ("SST", "FLOW", "sst"),
        ("msst", "flow", "msst"),
        ("sst", "flow,echo", "msst"),
        ("esst", "flow,echo", "messt"),
    ],
)
def test_method_follows_the_columns(path, capsys, asked, columns, used):
    changing_step(path, echo=lambda frame: -frame["flow"])
    result = detect(capsys, path, "--method", asked, "--columns", columns, "--window", 40)
    assert (result["method"], result["window"]) == (used, 40)
    assert any(abs(change["index"] - 600) < 40 for change in result["changes"])


@pytest.mark.parametrize("options", [[], ["--window", 40]])
def test_plot_keeps_names_as_text(path, capsys, options):
    changing_step(path, **{"<script>$\\x$": 1.0})
    picture = path.with_suffix(".svg")
    detect(capsys, path, *options, "--plot", picture)
    assert not [node for node in ElementTree.parse(picture).iter() if "script" in node.tag]


@pytest.mark.parametrize(
    ("name", "cause"), [("changes.doc", "end it in .png"), ("absent/changes.png", "folder")]
)
def test_bad_plot_path_fails_before_the_work(path, capsys, name, cause):
    assert main(["detect", str(path), "--plot", str(path.parent / name)]) == 2
    assert cause in capsys.readouterr().err


def test_plot_of_a_long_signal_keeps_its_spikes():
    values = np.zeros(100_003)
    values[[12_345, 100_001, 500]] = 9, -7, np.nan
    x, y = changes_figure(values, [50_000]).axes[0].lines[0].get_data()
    assert len(x) < 10_000
    assert list(x[y != 0]) == [12_345, 100_001]


@pytest.mark.parametrize(
    ("every", "status", "said"), [(1000, 0, "have no score"), (60, 2, "with a score")]
)
def test_missing_values_are_not_passed_off_as_calm(path, capsys, every, status, said):
    changing_step(path, flow=lambda frame: frame["flow"].mask(frame.index % every // 20 == 1))
    assert main(["detect", str(path), "--window", "40"]) == status
    assert said in capsys.readouterr().err


def test_too_short_a_file_names_the_remedy(path, capsys):
    changing_step(path)
    assert main(["detect", str(path), "--window", "1000"]) == 2
    assert "longer signal" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["machine_temperature.csv", "valve.csv"])
def test_real_files_give_dated_changes_and_events(capsys, name):
    result = detect(capsys, shared_path(f"data/real/{name}"))
    entries = result["changes"] + result["events"]
    assert entries
    assert all(e["time"] and e["row"] == e.get("index", e.get("start")) + 2 for e in entries)
