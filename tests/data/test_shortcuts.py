"""The reader's quick ways give what the long ways give."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from reading_samples import read_text, save

from shiftline.data.fixed_width import padded_dates
from shiftline.data.reading import read_table

TIMES = pd.date_range("2023-12-30 00:00:00.25", periods=700, freq="7777s")


def table_of(times):
    return "time,flow\n" + "".join(f"{time},{row % 7}.5\n" for row, time in enumerate(times))


@pytest.mark.parametrize("spelling", ["%d.%m.%Y %H:%M", "%m/%d/%Y", "%Y%m%d_%H%M%S"])
def test_padded_dates_equal_strptime_on_possible_and_impossible_cells(spelling):
    rng = np.random.default_rng(0)
    times = pd.to_datetime(rng.integers(-9e9, 9e9, 9000), unit="s")
    cells = [*times.strftime(spelling), pd.Timestamp("2000-02-29").strftime(spelling)]
    for row in range(0, len(cells), 2):
        place = rng.integers(len(cells[row]) + 1)
        cells[row] = cells[row][:place] + rng.choice(list("01239x")) + cells[row][place + 1 :]
    cells = np.array([*cells, np.nan], object)
    wanted = pd.to_datetime(cells, format=spelling, errors="coerce").to_numpy("M8[us]")
    found = padded_dates(cells, spelling)
    read = ~np.isnat(found)
    assert read[1:-1:2].all()
    assert_array_equal(found[read], wanted[read])


@pytest.mark.parametrize("length", [10, 16, 19, 22, 26])
@pytest.mark.parametrize("between", "T ")
def test_plain_times_are_dates_in_the_clock_and_text_in_the_table(length, between, tmp_path):
    written = [time.isoformat(between)[:length] for time in TIMES]
    recording = read_text(tmp_path, table_of(written[::-1]))
    assert list(recording.clock) == list(pd.to_datetime(written))
    assert list(recording.column("Time")) == written
    pd.testing.assert_frame_equal(
        recording.table.sort_index(), read_table(tmp_path / "sample.csv"), check_index_type=False
    )


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("2024-02-30 10:00:00", None),
        ("2024-13-01 10:00:00", None),
        ("NA", None),
        ("2024-02-21 24:00:00", "2024-02-22T00:00:00"),
        ("2024-02-22 00:10:47.123456789", "2024-02-22T00:10:47.123456789"),
        ("the logger was switched off for a while é" * 3, None),
    ],
)
def test_one_other_cell_far_down_a_plain_clock(cell, time, tmp_path):
    written = list(TIMES.strftime("%Y-%m-%d %H:%M:%S"))
    written[600] = cell
    recording = read_text(tmp_path, table_of(written))
    assert len(recording.values) == len(written)
    assert recording.time_at(600) == time
    assert recording.time_at(601) == written[601].replace(" ", "T")
    assert str(recording.table["time"].iloc[600]) == cell.replace("NA", "nan")


@pytest.mark.parametrize("lines", [3, 19, 20, 21, 119, 125, 400])
def test_a_title_of_any_length_above_a_long_table(lines, tmp_path):
    title = "".join(f"setting {line},{line}\n" for line in range(lines))
    table = read_table(save(tmp_path, title + "\n" + table_of(TIMES)))
    assert list(table.columns) == ["time", "flow"]
    assert list(table.index) == list(range(lines + 3, lines + 703))
