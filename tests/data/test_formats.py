import datetime
import gzip
import io
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from reading_samples import FRAME, NAMES, TIMES, VALUES, as_text, assert_clean, read_text

from shiftline import InputError
from shiftline.data.reading import read_recording


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def parquet(zone=None):
    frame = pl.DataFrame({name: column.to_numpy() for name, column in FRAME.items()})
    return written(frame.with_columns(pl.col("timestamp").dt.replace_time_zone(zone)).write_parquet)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings(tmp_path, encoding, pack):
    assert_clean(read_text(tmp_path, pack(as_text().encode(encoding))))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["°C", "µg/m³", "Größe", "débit (m³/h)", "€", "año"])
@pytest.mark.parametrize("repeats", [1, 2000])
def test_one_short_name_shows_the_encoding(tmp_path, encoding, name, repeats):
    text = name + "\n" + "1\n5\n2\n" * repeats
    assert read_text(tmp_path, text.encode(encoding)).columns == (name,)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(as_text().encode("utf-16"))))
    assert_clean(read_recording("-"))


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_parquet(tmp_path, zone):
    assert_clean(read_text(tmp_path, parquet(zone)), times=TIMES.tz_localize(zone))


@pytest.mark.parametrize("lines", [True, False])
def test_json(tmp_path, lines):
    text = FRAME.to_json(orient="records", lines=lines, date_format="iso")
    assert_clean(read_text(tmp_path, text))


def test_json_with_nesting_nulls_and_blank_lines(tmp_path):
    text = '{"m": {"a": 1.5}, "tags": [1]}\n\n{"m": {"a": null}}\n{"m": {"a": "2.5"}}\n'
    recording = read_text(tmp_path, text)
    assert recording.columns == ("m.a",)
    assert_array_equal(recording.values[:, 0], [1.5, np.nan, 2.5])
    assert recording.row_at(2) == 4


@pytest.mark.parametrize("array", [VALUES, VALUES[:, 0], VALUES.astype(">f4")])
def test_npy(tmp_path, array):
    recording = read_text(tmp_path, written(lambda file: np.save(file, array)))
    assert_array_equal(recording.values, array.reshape(120, -1))


def test_excel(tmp_path):
    def write(file):
        with pd.ExcelWriter(file, engine="openpyxl") as book:
            pd.DataFrame({"x": [3, 1, 4]}).to_excel(book, sheet_name="Cover", index=False)
            FRAME.to_excel(book, sheet_name="Log", startrow=2, startcol=1, index=False)
            book.sheets["Log"]["B1"] = "Boiler 3"

    recording = read_text(tmp_path, written(write))
    assert_clean(recording)
    assert recording.row_at(0) == 4
    assert "'Log'" in recording.note
    assert_array_equal(read_text(tmp_path, written(write), sheet="cover").values[:, 0], [3, 1, 4])


def test_excel_date_and_time_cells(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["Date", "Time", *NAMES])
    for time, values in zip(TIMES, VALUES, strict=True):
        book.active.append([time.date(), datetime.time(time.hour), *values])
    assert_clean(read_text(tmp_path, written(book.save)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(as_text().encode())[:-20], "gzip"),
        (b"PAR1 and nothing more", "Parquet"),
        (b"PK\x03\x04 and nothing more", "workbook"),
        (written(lambda file: np.save(file, np.array([{}]))), "never unpickled"),
        (written(lambda file: np.save(file, np.zeros((2, 2, 2)))), "shape"),
        (b'{"a": 1}\n{"a": 2}\n{"a"', "line 3"),
        (b'// exported\n{"a": 1}\n{"a": 2}\n', "line 1 is not whole JSON"),
        (np.random.default_rng(0).bytes(2000), "not a table in UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_files_name_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path, content)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_size_limit(tmp_path, monkeypatch, pack):
    monkeypatch.setattr("shiftline.data.table.MOST_BYTES", 3000)
    with pytest.raises(InputError, match=r"`detect --method` and `watch` .* split it"):
        read_text(tmp_path, pack(as_text().encode()))


def test_a_file_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    with (path := tmp_path / "sparse.npy").open("wb") as file:
        file.truncate(4 * 2**30 + 1)
    monkeypatch.delattr("pathlib.Path.read_bytes")
    with pytest.raises(InputError, match="over 4 GiB"):
        read_recording(path)
