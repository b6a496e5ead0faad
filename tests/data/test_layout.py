"""Separators, headers, and rows that are not samples."""

import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from reading_samples import FRAME, NAMES, VALUES, as_text, assert_clean, read_text, save
from shared import shared_path

from shiftline import InputError
from shiftline.data.reading import read_recording, read_table

CLEAN = as_text()
HEADER, BODY = CLEAN.split("\n", 1)


def with_line(position, line, text=CLEAN):
    lines = text.split("\n")
    return "\n".join([*lines[:position], line, *lines[position:]])


# The text, and the row of the file that holds sample 100.
SPELLINGS = {
    "clean": (CLEAN, 102),
    "semicolons": (as_text(sep=";"), 102),
    "tabs": (as_text(sep="\t"), 102),
    "bars": (as_text(sep="|"), 102),
    "quoted": (as_text(quoting=csv.QUOTE_ALL), 102),
    "padded": (CLEAN.replace(",", " , "), 102),
    "windows": (CLEAN.replace("\n", "\r\n"), 102),
    "old mac": (CLEAN.replace("\n", "\r"), 102),
    "trailing separator": (CLEAN.replace("\n", ",\n"), 102),
    "trailing separator on data": (HEADER + "\n" + BODY.replace("\n", ",\n"), 102),
    "row numbers": (as_text(index=True), 102),
    "named row numbers": (as_text(FRAME.set_axis(range(7, 127)), index=True, index_label="#"), 102),
    "title": ("Boiler 3\n" + CLEAN, 103),
    "title with a comma": ("Boiler 3, north hall, week 9\n" + CLEAN, 103),
    "title with a quote": ('Pipe 3" north\n' + CLEAN, 103),
    "padded title": ("Boiler 3,,\n,,\n" + CLEAN, 104),
    "dated title": ("2024-04-01,,\n" + CLEAN, 103),
    "settings": ("Site,North\nRate,100\nExported,2024-04-01\n" + CLEAN, 105),
    "long preamble": ("".join(f"setting {i}: on\n" for i in range(400)) + CLEAN, 502),
    "comments": ("# made by a logger\n# 2024-04-01\n" + CLEAN, 104),
    "separator line": ("sep=;\n" + as_text(sep=";"), 103),
    "group names": (",Boiler,\n" + CLEAN, 103),
    "units": (with_line(1, ",°C,l/min"), 103),
    "full units": (with_line(1, "UTC,degC,litres per minute"), 103),
    "dashes for units": (with_line(1, ",-,-"), 103),
    "blank rows": ("\n" + with_line(1, "", with_line(9, "  ", with_line(20, ",,"))) + "\n\n", 106),
    "header again": (with_line(50, HEADER), 103),
    "comment inside": (with_line(50, "# restarted"), 103),
    "totals": (CLEAN + "Total,2400,132000\n", 102),
    "totals in any language": (CLEAN + "Yhteensä,2400,132000\n", 102),
    "footer": (CLEAN + "\nExported by a logger\n", 102),
    "footer with commas": (CLEAN + "Source: north, south, east, and west halls\n", 102),
    "newest first": (as_text(FRAME[::-1]), 21),
    "newest first, numbered": (as_text(FRAME[::-1], index=True), 21),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_spelling_gives_the_clean_result_and_the_files_row(tmp_path, name):
    text, row = SPELLINGS[name]
    recording = read_text(tmp_path, text)
    assert_clean(recording)
    assert recording.row_at(100) == row


@pytest.mark.parametrize("title", ["", "Boiler 3\n", "Boiler 3,,\n\n"])
def test_no_header(tmp_path, title):
    recording = read_text(tmp_path, title + BODY)
    assert_clean(recording, names=("2", "3"))
    assert "no header" in recording.note


@pytest.mark.parametrize("options", [{}, {"header": "a b"}, {"delimiter": ",", "header": "a,b"}])
def test_numpy_text(tmp_path, options):
    np.savetxt(tmp_path / "x.txt", VALUES, **options)
    recording = read_recording(tmp_path / "x.txt")
    assert_array_equal(recording.values, VALUES)
    assert recording.columns == (("a", "b") if options else ("1", "2"))


def test_aligned_columns(tmp_path):
    text = FRAME.set_axis(["time", "a", "b"], axis=1).to_string(index=False)
    assert_clean(read_text(tmp_path, text), names=("a", "b"))


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("width", [1, 2])
def test_pandas_default_names_are_a_header(tmp_path, index, width):
    text = as_text(pd.DataFrame(VALUES[:, :width]), index=index)
    assert_array_equal(read_text(tmp_path, text).values, VALUES[:, :width])


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x\n3\n1\n4\n1\n", [3, 1, 4, 1]),
        ("0\n1\n4\n1\n", [0, 1, 4, 1]),
        ("x\n7\n", [7]),
        ("x\nNA\n1\n4\n1\n", [np.nan, 1, 4, 1]),
        ("x\n#DIV/0!\n1\n4\n1\n", [np.nan, 1, 4, 1]),
        ("NA\n1\n4\n1\n", [np.nan, 1, 4, 1]),
        ('x\n3\n""\n4\n1\n', [3, np.nan, 4, 1]),
        ("x\n3\n\n4\n1\n", [3, 4, 1]),
        ("x\n3\nerr\n4\n1\n5\n", [3, np.nan, 4, 1, 5]),
        ("Boiler 3\nflow rate\n3\n1\n4\n", [3, 1, 4]),
        ("x\n1\n2\n3\n4\n", [1, 2, 3, 4]),
        ("x\n3\n1\n4\n1\nTotal\n", [3, 1, 4, 1]),
    ],
)
def test_one_column(tmp_path, text, values):
    assert_array_equal(read_text(tmp_path, text).values[:, 0], values)


@pytest.mark.parametrize("units", ["bar,l/min", "pascals,litres", "[Pa],[l]"])
def test_units_without_a_clock(tmp_path, units):
    recording = read_text(tmp_path, f"pressure,flow\n{units}\n,NA\n3,9\n1,4\n8,5\n")
    assert recording.columns == ("pressure", "flow")
    assert_array_equal(recording.values[:, 0], [np.nan, 3, 1, 8])


def test_dates_may_name_columns(tmp_path):
    table = read_table(save(tmp_path, "shop,2024-01,2024-02\na,3,9\nb,1,4\n"))
    assert list(table) == ["shop", "2024-01", "2024-02"]


def test_stray_word_in_the_first_row_is_not_a_header(tmp_path):
    recording = read_text(tmp_path, "a,b\nerr,2\n3,9\n1,4\n8,5\n")
    assert_array_equal(recording.values, [[np.nan, 2], [3, 9], [1, 4], [8, 5]])
    assert "'err' in row 2" in recording.note


def test_separator_inside_text_does_not_split(tmp_path):
    assert_clean(read_text(tmp_path, as_text(FRAME.assign(tags="a;b|c d"))))


def test_extra_cell_is_refused_not_misread(tmp_path):
    with pytest.raises(InputError, match="row 51 has more cells"):
        read_text(tmp_path, with_line(50, "2024-03-05 01:00:00,20,5,1100"))


def test_unclosed_quote(tmp_path):
    with pytest.raises(InputError, match="quote"):
        read_text(tmp_path, with_line(100, '2024-03-05 01:00:00,"20,1100'))


def test_header_hint(tmp_path):
    text = "400,500\n3,1\n4,1\n8,9\n"
    assert read_text(tmp_path, text, header=1).columns == ("400", "500")
    assert len(read_text(tmp_path, text, header=0).values) == 4
    with pytest.raises(InputError, match="--header"):
        read_text(tmp_path, text, header=9)


@pytest.mark.parametrize(
    "text", ["", "\n\n", "a,b\n\n\n", HEADER, HEADER + "\n,,\n", "a,b\nx,y\nz,w\n"]
)
def test_nothing_to_read(tmp_path, text):
    with pytest.raises(InputError, match=r"empty|no rows|no column of numbers"):
        read_text(tmp_path, text)


def test_names_forgive_case_and_may_hold_commas(tmp_path):
    text = as_text(FRAME.rename(columns={"flow": "flow, in"}))
    recording = read_text(tmp_path, text, "TIMESTAMP", "FLOW, IN,température °c".split(","))  # noqa: SIM905
    assert recording.columns == ("flow, in", NAMES[0])
    with pytest.raises(InputError, match="no column 'flux'; choose from 'timestamp'"):
        read_text(tmp_path, text, columns=["flux"])


def test_repeated_names_stay_apart(tmp_path):
    assert read_text(tmp_path, "a,a,A\n1,5,2\n7,2,9\n3,3,1\n").columns == ("a", "a (2)", "A")


def test_labels_are_no_signals_and_keep_their_words(tmp_path):
    frame = FRAME.assign(Label=[1, 2] * 59 + ["odd", 1], state=["None", "-", " on "] * 40)
    recording = read_text(tmp_path, as_text(frame), ignore=["label"])
    assert_clean(recording)
    assert list(recording.table["label"])[-3:] == [2, "odd", 1]
    assert list(recording.column("STATE"))[:3] == ["None", "-", "on"]


@pytest.mark.parametrize("header", ["", "label,0,1,2,3\n", "kind,a,b,c,d\n"])
def test_table_of_one_series_per_row(tmp_path, header):
    table = read_table(save(tmp_path, header + "up,1.5,2,3,4\ndown,4.5,3,2,1\nup,2.5,3,4,5\n"))
    assert list(table.iloc[:, 0]) == ["up", "down", "up"]
    assert list(table.iloc[:, 1]) == [1.5, 4.5, 2.5]
    assert table.index[0] == 1 + bool(header)


def test_table_with_a_longer_row_far_down(tmp_path):
    table = read_table(save(tmp_path, "1.5,2,3\n" * 5000 + "1.5,2,3,4,5\n"))
    assert table.shape == (5001, 5)
    assert list(table.iloc[-1]) == [1.5, 2, 3, 4, 5]


def test_real_files_keep_every_row_in_order():
    for name, separator in [("valve.csv", ";"), ("machine_temperature.csv", ",")]:
        path = shared_path(f"data/real/{name}")
        recording = read_recording(path)
        plain = pd.read_csv(path, sep=separator, index_col=0)
        plain = plain.drop(columns=["anomaly", "changepoint"], errors="ignore")
        assert_array_equal(recording.values, plain)
        assert list(recording.clock.astype(str)) == list(plain.index)
    assert f"steps back 55 min at row {recording.row_at(10149)}" in recording.note
