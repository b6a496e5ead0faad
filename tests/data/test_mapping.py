import errno
import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from arro3.core import Array, DataType, Table
from arro3.io import write_parquet
from long_cases import LENGTH, changing, parquet, seconds, shrink_chunks
from numpy.testing import assert_array_equal

from shiftline import InputError, detect, open_recording
from shiftline.core.chunks import is_long
from shiftline.data.instants import finest_unit, rows_at, written
from shiftline.data.reading import read_recording
from shiftline.data.writing import write_column, write_table
from shiftline.online import OnlineResetDetector, PageTwoSidedCusum
from shiftline.subspace import SST, PeakDetector

ROWS, X = np.arange(LENGTH), changing()
HOUR = np.timedelta64(1, "h")


def without(array, rows, blank=np.nan):
    array = array.copy()
    array[rows] = blank
    return array


IN_CHUNKS = {
    "plain": {"x": X},
    "types": {
        "time": seconds(),
        "a": X.astype("f4"),
        "b": (100 * X).astype("i2"),
        "note": ["ok"] * LENGTH,
    },
    "nulls": {"x": without(X, [5, 3000]), "n": pl.Series((9 * X).astype(int)).scatter(5000, None)},
    "infinite": {"x": without(X, 4000, np.inf)},
    "zone": {
        "t": pl.Series(seconds()).dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin"),
        "x": X,
    },
    "newest first": {"time": (seconds() + HOUR * (ROWS > 99))[::-1], "x": without(X, 17)},
    "gaps and repeats": {"time": seconds()[ROWS - (ROWS == 1000)] + HOUR * (ROWS // 3000), "x": X},
    "set back": {"time": seconds() - np.timedelta64(5, "m") * (ROWS >= 4000), "x": X},
    "set back, with a zone's name": {
        "time": seconds() - np.timedelta64(5, "m") * (ROWS >= 4000),
        "zone": np.where(ROWS < 4000, "CEST", "CET"),
        "x": X,
    },
    "coarse times": {"time": seconds()[ROWS // 4], "site": ["a"] * LENGTH, "x": X},
    "untimed": {"time": without(seconds(), [0, 2000], "NaT"), "x": X},
    "text dates": {"time": seconds().astype("M8[s]").astype(str), "x": X},
    "epoch": {"timestamp": 1_700_000_000 + ROWS, "x": X},
    "elapsed": {"elapsed": ROWS / 8, "x": X},
    "durations": {"time": seconds() - seconds()[0], "x": X},
    "count and label": {"id": ROWS, "x": X, "label": ROWS // 3600},
    "late signal": {"x": X, "late": without(X, ROWS < 5000), "never": X * np.nan},
    "only a late signal": {"id": ROWS, "late": without(X, ROWS < 5000)},
    "label at first": {"x": X, "state": ROWS // 2500},
    "blobs": {"raw": [b"\xff", None, b"ok"] * (LENGTH // 3) + [None] * (LENGTH % 3), "x": X},
    "late remarks": {"x": X, "remark": [None] * 5000 + ["ok"] * (LENGTH - 5000)},
    "nested": {"tags": [[1]] * LENGTH, "x": X},
}
WHOLE = {
    "shuffled": {"time": np.random.default_rng(0).permutation(seconds()), "x": X},
    "parts swapped": {"time": np.roll(seconds(), 3000), "x": X},
    "empty row": {"time": without(seconds(), 4000, "NaT"), "x": without(X, 4000)},
    "numbers as text": {"x": X.astype(str)},
    "late numbers as text": {"x": X, "y": [None] * 5000 + X[5000:].astype(str).tolist()},
    "several series": {
        "time": seconds()[ROWS // 2],
        "sensor": np.array(["a", "b"])[ROWS % 2],
        "x": X,
    },
    "one series after another": {
        "time": seconds()[ROWS % 1200],
        "sensor": np.array(list("abcdef"))[ROWS // 1200],
        "x": X,
    },
    "a second series later on": {
        "time": seconds()[np.where(ROWS < 1500, ROWS, 750 + ROWS // 2)],
        "sensor_id": ROWS % 2 * (ROWS >= 1500),
        "x": X,
    },
}


def assert_same(found, wanted):
    assert_array_equal(found.values, wanted.values, strict=True)
    assert (found.columns, found.time_column) == (wanted.columns, wanted.time_column)
    assert list(found.table.index) == list(wanted.table.index)
    assert (
        found.written_times()
        .reset_index(drop=True)
        .equals(wanted.written_times().reset_index(drop=True))
    )


@pytest.mark.parametrize("case", IN_CHUNKS)
def test_a_long_parquet_file_reads_as_a_short_one(tmp_path, monkeypatch, case):
    path = parquet(tmp_path / "[a].parquet", **IN_CHUNKS[case])
    wanted = read_recording(path)
    shrink_chunks(monkeypatch)
    found = open_recording(path)
    assert is_long(found.values)
    assert_same(found, wanted)
    assert found.note == wanted.note


@pytest.mark.parametrize("case", WHOLE)
def test_what_chunks_cannot_settle_is_read_whole(tmp_path, monkeypatch, case):
    path = parquet(tmp_path / "a.parquet", **WHOLE[case])
    shrink_chunks(monkeypatch)
    found = open_recording(path)
    assert_same(found, read_recording(path))
    assert "read whole, since" in found.note


@pytest.mark.parametrize(
    "array",
    [
        X,
        without(X, 9, np.inf),
        changing(3).astype(">f4"),
        np.asfortranarray(changing(2)),
        np.c_[ROWS / 4, X],
        np.rec.fromarrays([seconds(), X], names="time,x"),
    ],
)
def test_a_long_npy_file_reads_as_a_short_one(tmp_path, monkeypatch, array):
    np.save(path := tmp_path / "a.npy", array)
    wanted = read_recording(path)
    shrink_chunks(monkeypatch)
    found = open_recording(path)
    assert is_long(found.values)
    assert_same(found, wanted)
    assert found.note == wanted.note


def test_chosen_columns_and_mistakes(tmp_path, monkeypatch):
    path = parquet(tmp_path / "a.parquet", time=seconds()[::-1], a=X, b=-X, never=X * np.nan)
    shrink_chunks(monkeypatch)
    found = open_recording(path, time="none", columns=["B", "a"])
    assert_array_equal(found.values, np.c_[-X, X])
    assert found.clock is None
    for mistake, message in [({"columns": "c"}, "no column 'c'"), ({"time": "t"}, "no column")]:
        with pytest.raises(InputError, match=message):
            open_recording(path, **mistake)
    with pytest.raises(InputError, match="holds nothing"):
        open_recording(path, columns="never")


def test_a_damaged_page_is_one_clear_error(tmp_path, monkeypatch):
    path = parquet(tmp_path / "a.parquet", x=X)
    path.write_bytes(b"PAR1" + b"\xff" * 200 + path.read_bytes()[204:])
    shrink_chunks(monkeypatch)
    with pytest.raises(InputError, match="cannot open the Parquet file"):
        open_recording(path)


def test_tables_keep_their_types_across_parts(tmp_path):
    table = pd.DataFrame(
        {
            "=name": pd.array([None, None, "=1", "-2"], "str"),
            "count": pd.array([None, None, 3, 4], "Int64"),
            "flag": pd.array([True, None, False, True], "boolean"),
            "time": pd.date_range("2024-01-01", periods=4, tz="Asia/Tokyo", unit="s"),
            "x": [0.5, np.nan, 1e-9, 2],
        }
    )
    write_table([table[:2], table[2:]], tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().splitlines()[::3] == [
        "'=name,count,flag,time,x",
        "'=1,3,False,2024-01-03 00:00:00+09:00,1e-9",
    ]
    write_table([table[:2], table[2:]], tmp_path / "a.parquet")
    read = pl.read_parquet(tmp_path / "a.parquet")
    assert read.row(2) == ("=1", 3, False, table["time"][2], 1e-9)
    assert read["=name"].null_count() == 2


@pytest.mark.parametrize("name", ["a.npy", "a.parquet", "a.csv"])
@pytest.mark.parametrize("failure", [KeyboardInterrupt, InputError])
def test_an_interrupted_write_leaves_the_old_file(tmp_path, name, failure):
    def parts():
        yield X
        raise failure

    (tmp_path / name).write_text("old")
    with pytest.raises(failure):
        write_column(parts(), 2 * LENGTH, "x", tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("case", ["plain", "zone", "newest first", "elapsed", "text dates"])
@pytest.mark.parametrize("places", [[], list(range(3, LENGTH, 11))])
def test_scattered_rows_are_the_same_rows(tmp_path, monkeypatch, case, places):
    path = parquet(tmp_path / "a.parquet", **IN_CHUNKS[case])
    whole = read_recording(path)
    shrink_chunks(monkeypatch)
    few = rows_at(open_recording(path), places)
    assert_array_equal(few.values, whole.values[places])
    assert list(few.table.index) == [whole.row_at(place) for place in places]
    assert list(few.written_times().fillna("")) == list(whole.written_times(places).fillna(""))


@pytest.mark.parametrize("zone", [None, "America/St_Johns", "+05:30", "UTC"])
@pytest.mark.parametrize("step", ["0s", "1s", "20ms", "3us", "7ns"])
def test_times_are_written_as_pandas_writes_them(zone, step):
    days = pd.date_range("1969-01-01", periods=9, freq="100D", tz=zone, unit="ns")
    times = days.insert(9, days[-1] + pd.Timedelta(step)).insert(2, pd.NaT)
    assert pd.Index(written(times, finest_unit(times))).equals(times.astype("str"))


@pytest.mark.parametrize("long", [False, True])
def test_a_file_of_several_series_is_not_taken_for_one(tmp_path, monkeypatch, long):
    path = parquet(tmp_path / "a.parquet", **WHOLE["one series after another"])
    if long:
        shrink_chunks(monkeypatch)
    for call in (SST(20).transform, OnlineResetDetector(PageTwoSidedCusum(30), threshold=9).detect):
        with pytest.raises(InputError, match="once for each 'sensor'"):
            call(path)


@pytest.mark.parametrize("reader", [open_recording, read_recording])
def test_scores_never_replace_the_file_of_a_recording(tmp_path, monkeypatch, reader):
    before = parquet(tmp_path / "a.parquet", x=X).read_bytes()
    shrink_chunks(monkeypatch)
    monkeypatch.chdir(tmp_path)
    recording = reader("a.parquet")
    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(InputError, match="is the file being read"):
        SST(20, scoring_step=50).transform(recording, out=tmp_path / "a.parquet")
    assert (tmp_path / "a.parquet").read_bytes() == before


def test_peaks_in_a_file_carry_its_times_and_read_it_once(tmp_path, monkeypatch):
    path, opened = parquet(tmp_path / "a.parquet", time=seconds(), x=X), []
    monkeypatch.setattr(
        "shiftline.data.mapping.open_recording",
        lambda *arguments: opened.append(open_recording(*arguments)) or opened[-1],
    )
    table = PeakDetector(SST(scoring_step=20)).detect(path).to_frame()
    assert len(opened) == 1
    assert len(table)
    assert_array_equal(table["time"], seconds()[table["index"]])


def test_an_npy_header_that_is_cut_short_is_one_clear_error(tmp_path):
    np.save(path := tmp_path / "a.npy", X[:500])
    path.write_bytes(path.read_bytes().replace(b"(500,)", b"(500, "))
    with pytest.raises(InputError, match="cut short"):
        open_recording(path)


def test_narrow_numbers_count_at_their_size_in_memory(tmp_path, monkeypatch):
    np.save(path := tmp_path / "a.npy", X.astype("i2"))
    monkeypatch.setattr("shiftline.data.table.MOST_BYTES", 4 * LENGTH)
    with pytest.raises(InputError, match="read whole"):
        read_recording(path)
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=io.BytesIO(path.read_bytes())))
    with pytest.raises(InputError, match="read whole"):
        read_recording("-")


def test_room_is_checked_for_files_that_grow_together(tmp_path, monkeypatch):
    path = parquet(tmp_path / "a.parquet", time=seconds(), x=X)
    shrink_chunks(monkeypatch)
    recording = open_recording(path)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=8.5 * LENGTH))
    with pytest.raises(InputError, match="set TMPDIR"):
        open_recording(path)
    with pytest.raises(InputError, match="set TMPDIR"):
        OnlineResetDetector(PageTwoSidedCusum(30), threshold=9).detect(recording)


def test_a_disk_that_fills_up_names_the_remedy(tmp_path, monkeypatch):
    class Full(io.RawIOBase):
        def writable(self):
            return True

        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    path = parquet(tmp_path / "a.parquet", x=X)
    shrink_chunks(monkeypatch)
    monkeypatch.setattr("tempfile.TemporaryFile", lambda: io.BufferedWriter(Full()))
    with pytest.raises(OSError, match=r"No space left.*set TMPDIR"):
        open_recording(path)


@pytest.mark.parametrize("shape", [(10**12,), (10**7, 10**5)])
def test_detect_refuses_what_it_cannot_hold_before_copying_it(shape):
    with pytest.raises(InputError, match="PeakDetector or an online detector"):
        detect(np.broadcast_to(0.0, shape))


@pytest.mark.parametrize(
    ("zone", "first"), [("+05:30", "05:40:00+05:30"), ("Mars/Olympus", "00:10:00+00:00")]
)
def test_a_zone_that_polars_does_not_know(tmp_path, monkeypatch, zone, first):
    monkeypatch.delenv("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", raising=False)
    times = Array.from_numpy(seconds().view("i8")).cast(DataType.timestamp("ms", tz="+00:00"))
    times = times.cast(DataType.timestamp("ms", tz=zone))
    table = Table.from_pydict({"time": times, "x": Array.from_numpy(X)})
    write_parquet(table, path := tmp_path / "a.parquet")
    shrink_chunks(monkeypatch)
    for reader in (open_recording, read_recording):
        assert reader(path).time_at(0) == f"2024-03-31T{first}"


def test_integers_of_128_bits_are_read_whole_or_refused(tmp_path, monkeypatch):
    path = parquet(tmp_path / "a.parquet", x=pl.Series(ROWS % 5, dtype=pl.Int128))
    assert_array_equal(read_recording(path).values[:, 0], ROWS % 5)
    shrink_chunks(monkeypatch)
    with pytest.raises(InputError, match="cannot open the Parquet file"):
        open_recording(path)
