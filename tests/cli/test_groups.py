"""Long tables, through the commands."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from latent_cases import SWITCH, red
from numpy.testing import assert_array_equal

from shiftline.cli.main import main
from shiftline.data.groups import read_groups

CHANGES = {"pump": [100], "fan": [], "valve": [220]}


def plant(names=tuple(CHANGES)):
    """Three sensors of 300 hours each, one after another."""
    rng, clock = np.random.default_rng(0), pd.date_range("2024-03-01", periods=300, freq="h")
    parts = []
    for name, at in zip(names, CHANGES.values(), strict=True):
        value = rng.normal(size=300) + 6 * (np.arange(300) >= (at or [300])[0])
        parts.append(pd.DataFrame({"time": clock, "sensor": name, "value": value.round(3)}))
    return pd.concat(parts, ignore_index=True)


def mixed(table):
    return table.sort_values("time", kind="stable", ignore_index=True)


@pytest.fixture
def run(tmp_path, capsys):
    def command(name, table, *options, **saving):
        table.to_csv(tmp_path / "plant.csv", **{"index": False} | saving)
        return main([name, str(tmp_path / "plant.csv"), *options]), *capsys.readouterr()

    return command


def changes_in(out):
    groups = json.loads(out)["groups"]
    return {"/".join(g["group"].values()): [c["index"] for c in g["changes"]] for g in groups}


@pytest.mark.parametrize(
    ("table", "saving"),
    [
        (plant(), {}),
        (mixed(plant()), {}),
        (mixed(plant()), {"index": True}),
        (plant(), {"index": True}),
        (mixed(plant())[::-1], {}),
        (plant().sample(frac=1, random_state=0), {}),
        (mixed(plant()), {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"}),
        (plant(), {"date_format": "%m/%d/%Y %I:%M %p"}),
        (mixed(plant()).assign(time=np.repeat(np.arange(300), 3)), {}),
        (mixed(plant()).assign(cycle=np.repeat(np.arange(300), 3)), {}),
        (mixed(plant()).drop(columns="time"), {"index": True}),
    ],
)
def test_every_layout_gives_each_sensors_changes(run, table, saving):
    status, out, err = run("detect", table, "--by", "Sensor", "--json", **saving)
    assert (status, changes_in(out)) == (0, CHANGES)
    assert {tuple(group["columns"]) for group in json.loads(out)["groups"]} == {("value",)}
    assert "3 groups by 'sensor'" in err
    assert "repeated time" not in err


def test_a_change_is_traced_to_its_row_in_the_file(run):
    table = mixed(plant())
    for group in json.loads(run("detect", table, "--by", "sensor", "--json")[1])["groups"]:
        for change in group["changes"]:
            row = table.iloc[change["row"] - 2]
            assert row["sensor"] == group["group"]["sensor"]
            assert row["time"].isoformat() == change["time"]


@pytest.mark.parametrize(
    "names", [("007", "7", "07"), ("1.1", "1.10", "NA"), [f"894412345678901234{k}0" for k in "123"]]
)
def test_names_stay_as_written(run, names):
    out = run("detect", mixed(plant(names)), "--by", "sensor", "--json")[1]
    assert changes_in(out) == dict(zip(names, CHANGES.values(), strict=True))


def test_other_spellings_of_a_name_join_it_unless_their_times_collide(run):
    table = mixed(plant())
    table.loc[[3, 6, 9], "sensor"] = ["Pump", "pump.", "ｐｕｍｐ"]
    _, out, err = run("detect", table, "--by", "sensor", "--json")
    assert changes_in(out) == CHANGES
    assert "joined other spellings of 'pump'" in err
    out = run("detect", plant(("ab", "Ab", "AB")), "--by", "sensor", "--json")[1]
    assert list(changes_in(out)) == ["ab", "Ab", "AB"]


def test_two_columns_and_a_blank_name(run):
    table = plant(("a", "a", "")).assign(site=np.repeat([1, 2, 2], 300))
    out = run("detect", table, "--by", "site,sensor", "--json")[1]
    assert changes_in(out) == {"1/a": [100], "2/a": [], "2/": [220]}


def test_scores_equal_those_of_each_sensor_alone_at_any_thread_count(run, monkeypatch):
    table, outputs = mixed(plant(("=1+1", "<script>", "c"))), []
    for threads in "13":
        monkeypatch.setenv("SHIFTLINE_THREADS", threads)
        outputs.append(run("score", table, "--by", "sensor", "--window", "20")[1])
    assert outputs[0] == outputs[1]
    scores = pd.read_csv(io.StringIO(outputs[0]))
    assert list(scores["sensor"].unique()) == ["'=1+1", "<script>", "c"]
    alone = run("score", table[table["sensor"] == "c"], "--window", "20")[1]
    assert_array_equal(scores["score"][600:], pd.read_csv(io.StringIO(alone))["score"])


def test_the_group_column_keeps_clear_of_formulas_and_of_our_own_names(run):
    for name, written in (("=1+1", "'=1+1"), ("score", "score (group)")):
        out = run("score", plant().rename(columns={"sensor": name}), "--by", name)[1]
        assert out.startswith(f"{written},index,row,time,score,")


def test_regimes_of_each_sensor(run, tmp_path):
    signals = {"on": pd.Series(red() + 30 * SWITCH), "off": pd.Series(red(n=150))}
    table = pd.DataFrame(signals).melt(var_name="sensor").dropna()
    options = "--by", "sensor", "--nulls", "19", "--controls", "0", "--model", "ar", "--json"
    status, out, _ = run("regimes", table, *options, "--output", str(tmp_path / "states.csv"))
    assert (status, [group["answer"] for group in json.loads(out)["groups"]]) == (0, ["yes", "no"])
    states = pd.read_csv(tmp_path / "states.csv").groupby("sensor")["state"]
    assert_array_equal(states.get_group("on"), SWITCH)
    assert not states.get_group("off").any()


def test_a_refused_group_is_named_and_the_rest_finish(run):
    table = pd.concat([plant(), plant().head(3).assign(sensor="new\x1b")])
    status, out, err = run("detect", table, "--by", "sensor", "--fail-on-change")
    assert status == 2
    assert out.count("== sensor ") == 3
    assert "error: sensor new\\x1b: the signal has 3 samples" in err
    failed = json.loads(run("detect", table, "--by", "sensor", "--json")[1])["failed"]
    assert [failure["group"] for failure in failed] == [{"sensor": "new\x1b"}]


def test_each_group_gets_its_own_picture_in_the_folder_asked_for(run, tmp_path):
    table = plant(("../a", ".._a", ".._A"))
    assert run("detect", table, "--by", "sensor", "--plot", str(tmp_path / "p.png"))[0] == 0
    names = {path.name for path in tmp_path.glob("*.png")}
    assert names == {"p-.._a.png", "p-.._a-2.png", "p-.._A-3.png"}


@pytest.mark.parametrize("command", ["detect", "score", "regimes"])
@pytest.mark.parametrize("table", [plant(), mixed(plant()), mixed(plant((4, 5, 9)))])
def test_a_long_table_is_never_taken_for_one_series(run, command, table):
    status, out, err = run(command, table)
    assert (status, out) == (2, "")
    assert "once for each 'sensor'" in err
    assert "--by" in err


def test_a_coarse_clock_with_labels_is_no_long_table(run):
    table = plant().head(300).assign(time=lambda t: t["time"].dt.floor("3h"))
    assert run("detect", table.assign(sensor=np.repeat(["idle", "busy"], 150)))[0] == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--by", "site"], "there is no column 'site'"),
        (["--by", "sensor", "--columns", "sensor"], "not among --columns"),
        (["--by", "time,sensor"], "differs in every row"),
        (["--by", "sensor", "--window", "500"], "no group could be analysed; sensor pump"),
    ],
)
def test_refusals(run, options, cause):
    status, out, err = run("detect", plant(), *options)
    assert (status, out) == (2, "")
    assert cause in err


def test_notes_belong_to_their_group(tmp_path):
    table = plant().assign(speed=lambda t: t["value"].where(t["sensor"] == "fan")).drop(range(5, 9))
    (tmp_path / "a.csv").write_text(table.to_csv(index=False) + ",Exported by the logger,,\n")
    groups = read_groups(tmp_path / "a.csv", "sensor")
    pump, fan, _ = groups.recordings.values()
    assert (pump.columns, fan.columns) == (("value",), ("value", "speed"))
    assert pump.note.startswith("no values of 'speed'; 1 unfilled gap (row 7)")
    assert not fan.note
    assert "(row 898)" in groups.note


def test_parquet_with_numbered_sensors(tmp_path):
    import polars as pl

    table = mixed(plant((4, 5, 9)))
    pl.DataFrame({name: table[name].to_numpy() for name in table}).write_parquet(tmp_path / "a")
    recordings = read_groups(tmp_path / "a", "sensor").recordings
    assert list(recordings) == [("4",), ("5",), ("9",)]
    assert_array_equal(recordings["9",].values[:, 0], plant()["value"][600:])
