"""Many series through the commands."""

import io
import json

import pandas as pd
import polars as pl
import pytest
from fleet_cases import long_frame, sensors, write_files, write_parquet
from report_pages import Page

from shiftline.cli.main import main
from shiftline.metrics import compare
from shiftline.online import NoResetOnlineDetector, OnlineResetDetector
from shiftline.scenarios import preset_dataset


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_the_table_has_every_file_and_the_terminal_the_top(run, tmp_path):
    series = sensors(25)
    write_files(tmp_path, series | {"=cmd": series["s0"]})
    (tmp_path / "empty.csv").touch()
    status, out, err = run("detect *.csv absent.csv --output out.parquet")
    assert (status, len(out.splitlines())) == (2, 23)
    assert out.startswith("2 of 26 series flagged, at a false discovery rate of 0.05; 2 failures.")
    assert "error: file absent.csv: No such file" in err
    assert err.count("timed by 'time'") == 1
    table = pl.read_parquet("out.parquet")
    assert table["file"].gather([0, 1, -2, -1]).to_list() == [
        "s7.csv",
        "s2.csv",
        "empty.csv",
        "absent.csv",
    ]
    assert (table["error"].count(), table["time"].dtype, table["row"][0]) == (2, pl.Datetime, 102)
    status, out, _ = run("detect =cmd.csv s2.csv --fail-on-change --output -")
    assert (status, list(pd.read_csv(io.StringIO(out))["file"])) == (1, ["s2.csv", "'=cmd.csv"])


@pytest.mark.parametrize(
    "line",
    [
        "s0.csv --alpha .01 s1.csv s2.csv",
        "--json s0.csv s1.csv --alpha .01 s2.csv",
        "s0.csv --json s1.csv --alpha .01 -- s2.csv",
    ],
)
def test_options_may_stand_between_files(run, tmp_path, line):
    write_files(tmp_path, sensors(3))
    assert run(f"detect --json {line}") == run("detect s0.csv s1.csv s2.csv --alpha .01 --json")


def test_json_text_and_status_agree_with_the_flag(run):
    series = sensors(20)
    del series["s2"], series["s7"]
    series["s0"][100:] += 0.65
    long_frame(series).to_csv("plant.csv", index=False)
    command = "detect plant.csv --by sensor --fail-on-change"
    alpha = 1.5 * min(g["p_value"] for g in json.loads(run(f"{command} --json")[1])["groups"])
    command += f" --alpha {alpha}"
    status, out, _ = run(f"{command} --json --uncorrected")
    alone = next(group for group in json.loads(out)["groups"] if group["flagged"])
    assert (status, len(alone["changes"]), len(alone["segments"])) == (1, 1, 2)
    status, out, _ = run(f"{command} --json")
    group = next(g for g in json.loads(out)["groups"] if g["group"] == alone["group"])
    assert (status, group["flagged"], group["changes"]) == (0, False, [])
    assert [(s["start"], s["stop"]) for s in group["segments"]] == [(0, 200)]
    assert alone["changes"][0]["index"] in [change["index"] for change in group["drift"]]
    assert "Changes:" not in run(command)[1]


def test_a_report_tells_the_top_and_lists_the_rest(run, tmp_path):
    write_files(tmp_path / "data", sensors(25))
    run(f"detect {tmp_path}/data -o out.csv")
    assert "resumed: 25 of 25" in run(f"detect {tmp_path}/data -o out.csv --report out.html")[2]
    text = Page(tmp_path / "out.html").text
    assert "2 of 25 groups changed. The evidence is strongest in file data/s7.csv" in text
    assert "false discovery rate of 0.05" in text
    assert all(f"s{number}.csv" in text for number in range(25))
    assert tmp_path.name not in text


def test_a_changed_config_file_is_a_changed_setting(run, tmp_path):
    write_files(tmp_path / "data", sensors(3, 600))
    assert run("tune data/s2.csv --output tuned.json")[0] == 0
    command = "detect data --config tuned.json -o out.csv"
    assert ["resumed" in run(command)[2] for _ in "12"] == [False, True]
    tuned = tmp_path / "tuned.json"
    tuned.write_text(tuned.read_text() + " ")
    assert "resumed" not in run(command)[2]


@pytest.mark.parametrize("options", ["", "--no-reset --per transition"])
def test_evaluate_over_files_groups_and_a_dataset_equals_compare(run, tmp_path, options):
    from shiftline.cli.algorithms import build_algorithm
    from shiftline.cli.main import build_parser

    data = preset_dataset("mean_shifts", 3, 0)
    frames = [one.to_frame().assign(value=lambda t: t.iloc[:, 0].round(3)) for one in data]
    for number, frame in enumerate(frames):
        frame.to_csv(f"s{number}.csv", index=False)
        write_parquet(frame, tmp_path / "data" / f"unit={number}" / "a.parquet")
    pd.concat(frames, keys=list("abc"), names=["unit"]).droplevel(1).to_csv("long.csv")
    args = build_parser().parse_args(["evaluate", "x", *options.split()])
    kind = NoResetOnlineDetector if options else OnlineResetDetector
    labelled = [type(data[0]).from_labels(f["value"], f["state"]) for f in frames]
    expected = compare(
        {"page": kind(build_algorithm("page", args))}, labelled, max_delay=50, by=args.per
    )
    for sources in (f"s?.csv {options}", f"data {options}", f"long.csv {options} --by unit"):
        status, out, _ = run(f"evaluate {sources} --algorithm page -o -")
        assert status == 0
        pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out)), expected, check_dtype=False)
    (tmp_path / "s9.csv").write_text("a\n1\n2\n")
    command = f"evaluate s?.csv {options} --algorithm page -o out.csv"
    assert run(command)[0] == 2
    assert "resumed: 3 of 4" in run(command)[2]
    table = pd.read_csv("out.csv")
    assert (len(table), table["series"].iloc[-1]) == (len(expected) + 1, "s9.csv")
    assert "no labels" in table["error"].iloc[-1]


def test_two_tables_among_the_inputs_and_a_rerun(run, tmp_path):
    write_files(tmp_path, sensors(2, 120))
    command = "regimes . --model ar --nulls 19 --controls 0 -o states.csv --ranking ranks.parquet"
    assert run(command)[0] == 0
    status, _, err = run(command)
    assert (status, "resumed: 2 of 2" in err) == (0, True)


def test_groups_by_a_column_called_file_keep_their_whole_names(run, tmp_path):
    frame = long_frame({"run.a": sensors()["s0"]}).rename(columns={"sensor": "file"})
    frame.to_csv("long.csv", index=False)
    assert run("detect long.csv --by file --plot p.svg")[0] == 0
    assert (tmp_path / "p-run.a.svg").exists()


def test_a_report_hides_the_folders_before_a_pattern(run, tmp_path):
    write_files(tmp_path / "north", sensors(2))
    assert run(f"detect {tmp_path}/**/*.csv --report out.html")[0] == 0
    text = Page(tmp_path / "out.html").text
    assert ("file north/s1.csv" in text, tmp_path.name in text) == (True, False)
