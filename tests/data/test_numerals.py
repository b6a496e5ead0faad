import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reading_samples import FRAME, NAMES, as_text, assert_clean, read_text

from shiftline import InputError
from shiftline.data.reading import read_recording


def column(cells, separator=";"):
    return f"name{separator}x\n" + "".join(f'a{separator}"{cell}"\n' for cell in cells)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    ("thousands", "decimal"), [("", ","), (",", "."), (".", ","), ("\xa0", ","), ("'", ".")]
)
def test_marks(tmp_path, separator, thousands, decimal):
    marks = str.maketrans({",": thousands, ".": decimal})
    frame = FRAME.assign(**{n: [f"{v:,}".translate(marks) for v in FRAME[n]] for n in NAMES})
    assert_clean(read_text(tmp_path, as_text(frame, sep=separator)))


@pytest.mark.parametrize("header", ["x\n", ""])
def test_one_column_with_decimal_commas(tmp_path, header):
    recording = read_text(tmp_path, header + "12,5\n13,05\n11\n12,75\n9,5\n")
    assert_array_equal(recording.values[:, 0], [12.5, 13.05, 11, 12.75, 9.5])


def test_two_columns_of_whole_numbers(tmp_path):
    text = "12,5\n13,15\n11,2\n"
    assert read_text(tmp_path, "a,b\n" + text).values.shape == (3, 2)
    assert read_text(tmp_path, text).values.shape == (3, 2)
    assert_array_equal(read_text(tmp_path, text, decimal=",").values[:, 0], [12.5, 13.15, 11.2])


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("lead", [0, 3000])
def test_open_mark_stops_and_the_hint_settles_it(tmp_path, mark, lead):
    text = column([7] * lead + [f"1{mark}234", f"2{mark}345", "12"])
    with pytest.raises(InputError, match=rf"row {lead + 2}.*--decimal"):
        read_text(tmp_path, text)
    for decimal in ".,":
        expected = 1.234 if decimal == mark else 1234
        assert read_text(tmp_path, text, decimal=decimal).values[lead, 0] == expected


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["1,234"] * 3000 + ["0,5"], 1.234),
        (["1,234", "1,234,567"], 1234),
        (["1.234", "0.125"], 1.234),
        (["1.470", "987", "650", "702"], 1470),
        (["(1,200.50)", "3.5"], -1200.5),
        (["12.5-", "3.5"], -12.5),
        (["−１２.５", "3.5"], -12.5),
        (["$1,200.50", "$3.50"], 1200.5),
        (["12,5 %", "3,5 %"], 12.5),
        (["1,5E-03", "2,5E-03"], 0.0015),
    ],
)
def test_the_column_settles_its_own_spelling(tmp_path, cells, first):
    assert read_text(tmp_path, column(cells)).values[0, 0] == first


def test_another_column_settles_the_mark(tmp_path):
    recording = read_text(tmp_path, "a;b\n1.234;0,5\n2.345;0,25\n12;0,1\n")
    assert_array_equal(recording.values[:, 0], [1234, 2345, 12])


def test_each_column_may_have_its_own_mark(tmp_path):
    recording = read_text(tmp_path, "a;b\n1.5;0,5\n2.125;7,125\n1.25;0,1\n")
    assert_array_equal(recording.values[1], [2.125, 7.125])


@pytest.mark.parametrize("cell", ["", "NA", "-", "#N/A", "n/a", "inf", "#DIV/0!", "about 3"])
def test_missing_cell_keeps_its_row(tmp_path, cell):
    recording = read_text(tmp_path, column([0.5, 2.5, cell, 1.5], ","))
    assert_array_equal(recording.values[:, 0], [0.5, 2.5, np.nan, 1.5])
    assert "1 missing value (row 4)" in recording.note


def test_stray_word_far_down_a_long_file(tmp_path):
    recording = read_text(tmp_path, "a;b\n" + "0,5;2\n" * 300_000 + "offline;3\n1,5;4\n")
    assert_array_equal(recording.values[-3:, 0], [0.5, np.nan, 1.5])
    assert "'offline' in row 300002" in recording.note


def test_sensor_that_was_mostly_offline_is_still_a_signal(tmp_path):
    cells = ["offline"] * 300 + [0.5, 2.5, 1.5] * 100
    text = "y,x\n" + "".join(f"{i % 7},{cell}\n" for i, cell in enumerate(cells))
    assert_array_equal(read_text(tmp_path, text).values[299:302, 1], [np.nan, 0.5, 2.5])


def test_every_digit_survives(tmp_path):
    values = np.random.default_rng(0).normal(size=200) * np.logspace(-30, 30, 200)
    for cells in (values, [*values, "broken"]):
        assert_array_equal(read_text(tmp_path, column(cells, ",")).values[:200, 0], values)


def test_true_and_false_can_be_a_signal(tmp_path):
    recording = read_text(tmp_path, column(["TRUE", "", "false"]), columns=["x"])
    assert_array_equal(recording.values[:, 0], [1, np.nan, 0])


def test_text_column_cannot_be_a_signal(tmp_path):
    with pytest.raises(InputError, match="'name' holds cells like 'a'"):
        read_text(tmp_path, column([1, 5, 2]), columns=["name"])


def test_one_decimal_comma_among_points_keeps_its_value(tmp_path):
    recording = read_text(tmp_path, 'v,w\n0.5,1\n2.5,7\n"3,5",2\n1.5,9\n')
    assert_array_equal(recording.values[:, 0], [0.5, 2.5, 3.5, 1.5])


def test_a_column_of_dates_is_quoted_as_written(tmp_path):
    rows = [f"2024-01-01T10:{minute:02},{minute % 7}" for minute in range(60)]
    (tmp_path / "x.csv").write_text("\n".join(["time,x", *rows]))
    with pytest.raises(InputError, match="cells like '2024-01-01T10:00';"):
        read_recording(tmp_path / "x.csv", columns=["time"])
