"""Files, folders, patterns and Parquet datasets give the ranking of the same series in memory."""

import arro3.io
import pandas as pd
import polars as pl
import pytest
from arro3.core import DataType, Table
from fleet_cases import long_frame, sensors, timed, write_files, write_parquet

from shiftline import InputError, fleet

SERIES = sensors(8)
FRAME = long_frame(SERIES).assign(
    site=lambda t: (t["sensor"] > "s3").map({False: "north", True: "south"}),
    day=lambda t: t["time"].dt.day,
)


@pytest.fixture(scope="module")
def expected():
    return verdicts(fleet.detect({name: timed(x) for name, x in SERIES.items()}))


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr("shiftline.fleet.datasets.ROWS_A_PIECE", 500)
    monkeypatch.setattr("shiftline.fleet.pieces.ROWS_A_PIECE", 500)


def verdicts(result):
    table = result.to_frame().dropna(subset="rank")
    names = table[result.by[-1]].str.extract(r"(s\d)(?:\.\w+)?$")[0]
    return table.set_index(names)[["p_value", "q_value", "index", "time"]].to_csv()


def dataset(root, partitions, frame=FRAME):
    for cells, part in frame.groupby(partitions):
        folders = (f"{name}={cell}" for name, cell in zip(partitions, cells, strict=True))
        kept = [name for name in ("time", "sensor", "value") if name not in partitions]
        write_parquet(part[kept], root.joinpath(*folders, "part-0.parquet"))
    (root / "_SUCCESS").touch()
    return root


def test_files_a_folder_and_patterns(tmp_path, expected):
    folder = write_files(tmp_path / "data [1]", SERIES)
    (folder / "notes.md").write_text("# Notes")
    files = sorted(folder.glob("*.csv"))
    for data in (files, [*files, files[0]], folder, f"{tmp_path}/*/s?.csv", f"{tmp_path}/**/*.csv"):
        assert verdicts(fleet.detect(data)) == expected


@pytest.mark.parametrize(
    ("partitions", "by", "named"),
    [
        (["sensor"], None, ("sensor",)),
        (["site", "sensor"], None, ("site", "sensor")),
        (["sensor", "day"], "Sensor", ("sensor",)),
        (["day"], "sensor", ("sensor",)),
        (["site"], "SENSOR", ("sensor",)),
        (["day", "site"], ["site", "sensor"], ("site", "sensor")),
    ],
)
def test_every_partitioning(tmp_path, expected, partitions, by, named):
    result = fleet.detect(dataset(tmp_path, partitions), by=by)
    assert (result.by, verdicts(result)) == (named, expected)


@pytest.mark.parametrize("census", [False, True])
def test_one_long_file_keeps_its_row_numbers(tmp_path, expected, monkeypatch, census):
    if census:
        monkeypatch.setattr("shiftline.fleet.sources._SMALL_PARQUET", 0)
    frame = FRAME[["time", "sensor", "value"]].copy()
    frame.loc[[8, 808], "sensor"] = "S0"
    write_parquet(frame, tmp_path / "long.parquet")
    result = fleet.detect(tmp_path / "long.parquet", by="sensor")
    assert verdicts(result) == expected
    for change in result.to_frame("changes").itertuples():
        assert list(frame.iloc[change.row - 1][:2]) == [change.time, change.sensor]


def test_numbered_and_blank_names_in_a_dataset(tmp_path):
    numbers = FRAME["sensor"].str[1].astype(float).where(lambda n: n != 7)
    assert fleet.detect(
        dataset(tmp_path, ["day"], FRAME.assign(sensor=numbers)), by="sensor"
    ).flagged == ["", "2"]


@pytest.mark.parametrize(("partitions", "by"), [(["sensor"], None), (["day"], "sensor")])
def test_partition_columns_that_the_files_repeat_are_no_signals(tmp_path, partitions, by):
    frame = FRAME.assign(sensor=FRAME["sensor"].str[1].astype(int))
    columns = {name: frame[name].to_numpy() for name in ("time", "sensor", "value", *partitions)}
    pl.DataFrame(columns).write_parquet(tmp_path, partition_by=partitions)
    p_values = fleet.detect(tmp_path, by=by).to_frame()["p_value"]
    assert list(p_values) == list(fleet.detect(SERIES).to_frame()["p_value"])


def test_long_files_are_split_one_by_one(tmp_path, expected):
    for site, part in FRAME.groupby("site"):
        part[["time", "sensor", "value"]].to_csv(tmp_path / f"{site}.csv", index=False)
    result = fleet.detect(tmp_path, by="sensor")
    assert (result.by, verdicts(result)) == (("file", "sensor"), expected)
    with pytest.raises(InputError, match="--by"):
        fleet.detect(tmp_path)


def test_two_sites_with_the_same_names_are_never_taken_for_one_series(tmp_path):
    twice = pd.concat([FRAME.assign(site="a"), FRAME.assign(site="b")])
    with pytest.raises(InputError, match="repeat from file to file"):
        fleet.detect(dataset(tmp_path, ["site"], twice), by="sensor")
    assert len(fleet.detect(tmp_path, by=["site", "sensor"]).flagged) == 4


@pytest.mark.parametrize(
    ("partitions", "by", "left"),
    [(["sensor"], None, 7), (["sensor", "day"], "sensor", 7), (["site"], "sensor", 4)],
)
def test_a_damaged_file_of_a_dataset_is_one_failure(tmp_path, partitions, by, left):
    damaged = min(dataset(tmp_path, partitions).rglob("*.parquet"))
    damaged.write_bytes(damaged.read_bytes()[:100])
    result = fleet.detect(tmp_path, by=by)
    assert ["Parquet" in error or "parquet" in error for error in result.failed.values()] == [True]
    assert (result.flagged[0], result.to_frame()["rank"].max()) == ("s7", left)


def test_nothing_to_read(tmp_path):
    for data, cause in ((tmp_path, "holds no tables"), (f"{tmp_path}/*.csv", "no file matches")):
        with pytest.raises(InputError, match=cause):
            fleet.detect(data)
    with pytest.raises(InputError, match="no column 'unit'"):
        fleet.detect(dataset(tmp_path, ["day"]), by="unit")


def test_a_file_that_is_named_twice_counts_once(tmp_path, expected):
    folder = write_files(tmp_path / "data", SERIES)
    assert verdicts(fleet.detect([folder, folder / "s7.csv", f"{folder}/../data"])) == expected


def test_chosen_partitions_stay_one_dataset(tmp_path, expected):
    dataset(tmp_path / "days", ["day"])
    assert verdicts(fleet.detect(f"{tmp_path}/days/day=*", by="sensor")) == expected
    for number, part in FRAME.groupby(["sensor", "day"]):
        path = tmp_path / "parts" / "sensor={}/part-{}.parquet".format(*number)
        write_parquet(part[["time", "value"]], path)
    assert verdicts(fleet.detect(sorted((tmp_path / "parts").iterdir()))) == expected
    one = fleet.detect(tmp_path / "parts" / "sensor=s7")
    assert (one.flagged, list(one.to_frame()["samples"])) == (["s7"], [200])


def test_other_files_beside_the_partitions_do_not_undo_a_dataset(tmp_path, expected):
    (dataset(tmp_path, ["day"]) / "README.txt").write_text("One folder a day.")
    for name in ("first.parquet", "second.csv", "third.csv"):
        assert verdicts(fleet.detect(tmp_path, by="sensor", output=tmp_path / name)) == expected


def test_a_dataset_in_a_zone_that_is_an_offset(tmp_path, monkeypatch):
    monkeypatch.delenv("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", raising=False)
    table = pl.DataFrame({name: FRAME[name].to_numpy() for name in ("time", "sensor", "value")})
    table = Table.from_arrow(table)
    times = table["time"].cast(DataType.timestamp("us", tz="+05:30"))
    arro3.io.write_parquet(table.set_column(0, "time", times), tmp_path / "a.parquet")
    assert fleet.detect(tmp_path, by="sensor").flagged == ["s7", "s2"]


def test_names_come_back_as_they_were_given():
    numbered = FRAME.assign(sensor=FRAME["sensor"].str[1].astype(int))[["sensor", "time", "value"]]
    assert fleet.detect(numbered.set_index(["sensor", "time"]), by="sensor").flagged == [7, 2]
    with pytest.raises(InputError, match="read alike"):
        fleet.detect({1: SERIES["s1"], "1": SERIES["s2"]})
    with pytest.raises(InputError, match="by="):
        fleet.detect(numbered.groupby("sensor"))
