import io
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest

from shiftline.cli.main import main

PITCH = {"idle": 0.2, "run": 0.7, "=fault": 1.6}


def tone(label, length, rng):
    return np.sin(PITCH[label] * np.arange(length) + rng.uniform(0, 6)) + rng.normal(0, 0.2, length)


def recording(labels, length, seed):
    rng = np.random.default_rng(seed)
    signal = np.concatenate([tone(label, length, rng) for label in labels])
    clock = pd.date_range("2024-03-01", periods=len(signal), freq="s")
    columns = {"time": clock, "speed": signal, "heat": rng.normal(size=len(signal))}
    return pd.DataFrame(columns | {"State": np.repeat(labels, length)})


def rows(count, seed, length=50):
    rng, names = np.random.default_rng(seed), list(PITCH)
    return np.array([[i % 3, *tone(names[i % 3], length, rng)] for i in range(count)])


@pytest.fixture
def classify(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        code = main(["classify", *line.split()])
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed

    return run


@pytest.fixture
def trained(classify):
    table = recording(["idle", "run", "=fault", "idle"], 200, 0)
    table.loc[700:, "State"] = None
    table.to_csv("old.csv", index=False)
    assert "4 stretches" in classify("train old.csv -m model").out
    recording(["run", "=fault", "idle"], 300, 1).to_csv("new.csv", index=False)


def test_a_recording_is_cut_and_labelled(classify, trained):
    printed = classify("predict new.csv -m model --json")
    found = json.loads(printed.out)
    assert [stretch["label"] for stretch in found] == ["run", "=fault", "idle"]
    np.testing.assert_allclose([s["end"] for s in found], [300, 600, 900], atol=4)
    assert found[0]["time"] == "2024-03-01T00:00:00"
    assert "accuracy 0.9" in printed.err or "accuracy 1.0" in printed.err
    with zipfile.ZipFile("model") as archive:
        for name in archive.namelist():
            assert np.load(io.BytesIO(archive.read(name)), allow_pickle=False).dtype != object


def test_signals_are_matched_by_name_and_labels_stay_text(classify, trained):
    table = pd.read_csv("new.csv")[["heat", "time", "speed"]].rename(columns=str.upper)
    table.to_csv("other.csv", sep=";", decimal=",", index=False)
    classify("predict other.csv -m model --at 600,300 -o out.csv")
    result = pd.read_csv("out.csv")
    assert result["label"].tolist() == ["run", "'=fault", "idle"]
    assert result["start"].tolist() == [0, 300, 600]


def test_rows_with_and_without_their_labels(classify):
    np.savetxt("train.tsv", rows(18, 0), delimiter="\t")
    np.savetxt("test.tsv", rows(9, 1), delimiter="\t")
    np.savetxt("bare.tsv", rows(9, 1)[:, 1:], delimiter="\t")
    np.savetxt("longer.tsv", rows(9, 1, 70)[:, 1:], delimiter="\t")
    assert "--rows" in classify("train train.tsv -m model --label 1", 2).err
    classify("train train.tsv -m model --rows")
    labelled = classify("predict test.tsv -m model --json")
    assert "accuracy 1.000" in labelled.err
    assert classify("predict bare.tsv -m model --json").out == labelled.out
    assert "--label none" in classify("predict longer.tsv -m model", 2).err
    recording(["run"], 100, 0)[["speed", "State"]].to_csv("down.csv", index=False)
    assert "train on a recording" in classify("predict down.csv -m model --label state", 2).err
    longer = json.loads(classify("predict longer.tsv -m model --label none --json").out)
    assert [series["label"] for series in longer] == ["0", "1", "2"] * 3


def test_series_in_a_long_table(classify):
    for name, seed in (("a.csv", 0), ("b.csv", 1)):
        rng, parts = np.random.default_rng(seed), []
        for i, label in enumerate(list(PITCH) * 4):
            x = tone(label, 50 + i, rng)
            parts.append(pd.DataFrame({"run": f"r{i}", "k": range(len(x)), "x": x, "kind": label}))
        pd.concat(parts).to_csv(name, index=False)
    classify("train a.csv -m model --by run --label kind")
    found = json.loads(classify("predict b.csv -m model --json").out)
    assert [(s["series"], s["label"]) for s in found] == [
        (f"r{i}", label) for i, label in enumerate(list(PITCH) * 4)
    ]


def test_mistakes_name_their_remedy(classify, trained, tmp_path):
    (tmp_path / "pickle").write_bytes(pickle.dumps({"Ps": 1}))
    (tmp_path / "cut").write_bytes((tmp_path / "model").read_bytes()[:5000])
    before = (tmp_path / "model").read_bytes()
    classify("train old.csv -m both --columns speed,heat")
    for line, message in {
        "predict new.csv -m pickle": "pickles are never opened",
        "predict new.csv -m cut": "cut short",
        "predict new.csv -m model --at 900": "from 1 to 899",
        "predict new.csv -m both --columns speed": "needs 2 signals",
        "predict new.csv -m model -o model": "another name",
        "predict new.csv -m model --device tpu": "device must be",
        "train old.csv -m old.csv": "another name",
        "train old.csv -m model --label mode": "no column 'mode'",
        "train old.csv -m model --label heat": "hardly holds classes",
        "train old.csv -m model --window 2": "at least 8",
        "train old.csv -m model --window 500": "lasts 200 rows at most",
        "predict new.csv -m model --json -o -": "both print",
    }.items():
        assert message in classify(line, 2).err
    assert (tmp_path / "model").read_bytes() == before


def test_slips_in_labels_do_not_become_classes(classify, trained, tmp_path):
    table = pd.read_csv("old.csv")
    for label, status in (("IDLE", 0), ("idel", 2)):
        table.loc[50, "State"] = label
        table.to_csv("slip.csv", index=False)
        printed = classify("train slip.csv -m other", status)
    assert "'idel', first at sample 50" in printed.err
    assert (tmp_path / "other").read_bytes() == (tmp_path / "model").read_bytes()


def test_row_numbers_are_not_samples(classify):
    table = pd.DataFrame(rows(12, 0), columns=["Class", *(f"t{i}" for i in range(50))])
    results = []
    for numbered in (True, False):
        table.to_csv("rows.csv", index=numbered, index_label="id")
        classify("train rows.csv -m model --rows")
        results.append(classify("predict rows.csv -m model").out)
    assert results[0] == results[1]


@pytest.mark.parametrize("name", ["id", "serial"])
def test_identifiers_in_any_order_are_not_samples(classify, name):
    table = pd.DataFrame(rows(12, 0), columns=["Class", *(f"t{i}" for i in range(50))])
    table.index = np.random.default_rng(0).permutation(12) + 1000
    results = []
    for numbered in (True, False):
        table.to_csv("rows.csv", index=numbered, index_label=name)
        table[:2].to_csv("two.csv", index=numbered, index_label=name)
        classify("train rows.csv -m model --rows")
        results.append(classify("predict two.csv -m model").out)
    assert results[0] == results[1]


def test_rows_are_read_with_the_columns_of_training(classify):
    table = pd.DataFrame(rows(12, 0, 20), columns=["Class", *(f"t{i}" for i in range(20))])
    table.assign(weight=5e4).to_csv("rows.csv", index=False)
    chosen = "--columns " + ",".join(table.columns[1:])
    classify(f"train rows.csv -m model --rows {chosen}")
    expected = classify(f"predict rows.csv -m model {chosen}").out
    assert classify("predict rows.csv -m model").out == expected
    table.sort_index(axis="columns").to_csv("sorted.csv", index=False)
    assert classify("predict sorted.csv -m model").out == expected
    shuffled = ",".join(sorted(table.columns[1:]))
    assert classify(f"predict rows.csv -m model --columns {shuffled}").out == expected


def test_a_first_column_of_samples_is_not_taken_for_labels(classify):
    np.savetxt("last.tsv", rows(12, 0)[:, ::-1], delimiter="\t")
    assert "--label" in classify("train last.tsv -m model --rows", 2).err


def test_labels_as_numbers_are_not_a_signal(classify, trained, tmp_path):
    table = pd.read_csv("old.csv")
    table.assign(code=pd.factorize(table["State"])[0]).to_csv("coded.csv", index=False)
    assert "left out 'code'" in classify("train coded.csv -m other").err
    assert (tmp_path / "other").read_bytes() == (tmp_path / "model").read_bytes()


def test_accuracy_forgives_the_case_of_labels(classify, trained):
    expected, table = classify("predict new.csv -m model").err, pd.read_csv("new.csv")
    table.assign(State=table["State"].str.upper()).to_csv("new.csv", index=False)
    assert classify("predict new.csv -m model").err == expected


def test_another_sampling_rate_is_refused(classify, trained):
    pd.read_csv("new.csv")[::3].to_csv("slow.csv", index=False)
    assert "one every 3 s" in classify("predict slow.csv -m model", 2).err
    classify("predict slow.csv -m model --time none")


def test_long_gaps_and_scraps_get_no_label(classify, trained):
    table = pd.read_csv("new.csv")
    table.loc[200:449, ["speed", "heat"]] = np.nan
    table.to_csv("holed.csv", index=False)
    found = json.loads(classify("predict holed.csv -m model --json").out)
    assert [s["label"] for s in found] == ["run", "", "=fault", "idle"]
    assert (found[1]["start"], found[1]["end"]) == (200, 450)
    found = json.loads(classify("predict new.csv -m model --json --at 3,300,600").out)
    assert [s["label"] for s in found] == ["", "run", "=fault", "idle"]
    table[:5].to_csv("scrap.csv", index=False)
    assert "longer recording" in classify("predict scrap.csv -m model", 2).err


def test_stretches_give_their_rows_and_times_in_one_format(classify, trained):
    table = recording(["run", "idle"], 300, 1)
    table["time"] = pd.date_range("2024-03-01", periods=600, freq="1001ms")
    table[::-1].to_csv("new.csv", index=False)
    classify("predict new.csv -m model --at 300 -o found.csv")
    found = pd.read_csv("found.csv")
    assert found["row"].tolist() == [601, 301]
    assert pd.to_datetime(found["time"]).tolist() == table["time"][[0, 300]].tolist()


def test_likely_labels_are_suggested_and_names_may_hold_commas(classify):
    table = recording(["idle", "run"], 200, 0).assign(operator="kim")
    table.rename(columns={"State": "Mode", "heat": "heat, °C"}).to_csv("old.csv", index=False)
    assert "--label (perhaps 'Mode')" in classify("train old.csv -m model", 2).err
    classify("train old.csv -m model --label mode")
    assert "accuracy" in classify("predict old.csv -m model").err
