"""Files that were joined, typed or exported in ways that could be misread without a word."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from reading_samples import FRAME, NAMES, TIMES, VALUES, as_text, assert_clean, read_text, save

from shiftline.cli.main import main
from shiftline.core.errors import InputError
from shiftline.data.groups import read_groups

EARLIER = TIMES - pd.Timedelta(hours=1)  # Midnight belongs to the day that it ends.


@pytest.mark.parametrize("last", [11, 20, 119])
@pytest.mark.parametrize("place", [1, 3])
def test_a_stray_quote_cannot_hide_rows(tmp_path, last, place):
    frame = FRAME.copy()
    frame.insert(place, "remark", ["@open" if i in (10, last) else "ok" for i in range(120)])
    with pytest.raises(InputError, match="a quote in row 12 stays open"):
        read_text(tmp_path, as_text(frame).replace("@", '"').rstrip())


def test_a_cell_may_span_lines(tmp_path):
    assert_clean(read_text(tmp_path, as_text(FRAME.assign(remark="valve shut\n12, or 13\n5"))))


def test_a_second_header_is_no_sample(tmp_path):
    frame = FRAME[list(NAMES)]
    recording = read_text(tmp_path, as_text(frame[:50]) + as_text(frame[50:]))
    assert_array_equal(recording.values, VALUES)
    assert "1 repeated header (row 52)" in recording.note


def test_a_second_header_in_another_order_is_refused(tmp_path):
    with pytest.raises(InputError, match="row 52 is another header, with 'flow'"):
        read_text(tmp_path, as_text(FRAME[:50]) + as_text(FRAME.iloc[50:, [0, 2, 1]]))


def test_a_word_that_is_also_a_name_is_no_header(tmp_path):
    frame = FRAME.rename(columns={"flow": "error"}).astype({"error": object})
    frame.loc[7, "error"] = "error"
    assert_array_equal(read_text(tmp_path, as_text(frame)).values[:, 0], VALUES[:, 0])


@pytest.mark.parametrize("word", ["Total", "Subtotal", "Daily total:"])
def test_subtotals_are_no_samples(tmp_path, word):
    text = as_text(FRAME[:60]) + f"{word},1200,66000\n" + as_text(FRAME[60:], header=False)
    recording = read_text(tmp_path, text)
    assert_clean(recording)
    assert "row 62" in recording.note


def test_last_rows_without_a_time_stay_unless_they_are_sums(tmp_path):
    frame = FRAME.assign(timestamp=TIMES.where(np.arange(120) < 118), idle=0)
    assert_array_equal(read_text(tmp_path, as_text(frame)).values[:, :2], VALUES)
    assert_clean(read_text(tmp_path, as_text() + ",{:.0f},{:.0f}\n".format(*VALUES.sum(axis=0))))


@pytest.mark.parametrize("order", [(1, 2, 0), (0, 2, 1), (2, 1, 0)])
@pytest.mark.parametrize("way", [1, -1])
def test_parts_joined_in_the_wrong_order_are_sorted(tmp_path, order, way):
    joined = pd.concat([FRAME[40 * part : 40 * part + 40][::way] for part in order])
    assert_clean(read_text(tmp_path, as_text(joined)))


@pytest.mark.parametrize("stop", [61, 80, 120])
def test_a_clock_that_lost_its_date_keeps_the_order(tmp_path, stop):
    lost = (np.arange(120) >= 60) & (np.arange(120) < stop)
    times = TIMES.where(~lost, TIMES - pd.Timedelta(days=9000))
    assert_clean(read_text(tmp_path, as_text(FRAME.assign(timestamp=times))), times=times)


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d @:00", "%Y-%m-%dT@:00:00", "%d.%m.%Y @:00", "%d.%m.%Y @.00", "%Y%m%d@", "%Y%m%d@00"],
)
def test_a_day_may_end_at_24(tmp_path, spelling):
    written = [f"{time:{spelling}}".replace("@", f"{time.hour + 1:02}") for time in EARLIER]
    assert_clean(read_text(tmp_path, as_text(FRAME.assign(timestamp=written))))


@pytest.mark.parametrize("spelling", ["%Y%m%d%H", "%Y%m%d%H%M", "%Y-%m-%d %H.%M.%S", "%d/%b/%Y:%X"])
def test_packed_and_dotted_times(tmp_path, spelling):
    assert_clean(read_text(tmp_path, as_text(date_format=spelling)))


def test_epoch_seconds_that_spell_a_date_stay_seconds(tmp_path):
    text = "time,v\n" + "".join(f"{1701010100 + i},{i % 3}.5\n" for i in range(20))
    assert read_text(tmp_path, text).time_at(0) == "2023-11-26T14:48:20+00:00"


@pytest.mark.parametrize("time", [None, "hour ending,date"])
def test_a_date_and_an_hour(tmp_path, time):
    clock = pd.DataFrame({"Date": EARLIER.date, "Hour Ending": EARLIER.hour + 1})
    assert_clean(read_text(tmp_path, as_text(clock.join(FRAME[list(NAMES)])), time))


@pytest.mark.parametrize("marks", [".,", ",."])
def test_the_decimal_mark_may_change_halfway(tmp_path, marks):
    first = as_text(FRAME[:80], sep=";", decimal=marks[0])
    rest = as_text(FRAME[80:], sep=";", decimal=marks[1], header=False)
    assert_clean(read_text(tmp_path, first + rest))
    with pytest.raises(InputError, match="both decimal marks"):
        read_text(tmp_path, first + rest + f"2024-03-11 00:00:00;20{marks[1]}125;900\n")


def test_series_along_rows_are_refused(tmp_path):
    wide = FRAME.set_index("timestamp").T.rename_axis("sensor").reset_index()
    with pytest.raises(InputError, match="transpose the table"):
        read_text(tmp_path, as_text(wide))
    assert_array_equal(read_text(tmp_path, as_text(wide), "none").values, VALUES.T)


def test_a_json_object_of_columns_is_no_single_row(tmp_path):
    with pytest.raises(InputError, match="one JSON object of columns"):
        read_text(tmp_path, FRAME.to_json(date_format="iso"))


def test_labels_are_no_signals_unless_asked_for(tmp_path):
    flag = np.repeat([0.0, 1.0], 60)
    text = as_text(FRAME.assign(Anomaly=flag, changepoint=0, site="a"))
    recording = read_text(tmp_path, text)
    assert_clean(recording)
    assert "left out as labels: 'Anomaly', 'changepoint'" in recording.note
    assert_clean(read_groups(save(tmp_path, text), "site").recordings["a",])
    assert read_text(tmp_path, text, columns=["anomaly"]).columns == ("Anomaly",)
    measured = FRAME.assign(anomaly=flag - 0.3, valve=flag)
    assert read_text(tmp_path, as_text(measured)).columns == (*NAMES, "anomaly", "valve")
    assert read_text(tmp_path, as_text(pd.DataFrame({"state": flag}))).columns == ("state",)


@pytest.mark.parametrize("command", ["tune", "evaluate"])
def test_a_long_table_is_not_tuned_or_evaluated_as_one_series(tmp_path, capsys, command):
    long = FRAME.melt("timestamp", var_name="sensor").assign(change=0)
    assert main([command, str(save(tmp_path, as_text(long)))]) == 2
    assert "once for each 'sensor'" in capsys.readouterr().err


@pytest.mark.parametrize("typed", [slice(1, None), slice(0, None, 2), slice(5, 6)])
@pytest.mark.parametrize("decimal", [None, ","])
def test_a_sheets_numbers_do_not_depend_on_commas_typed_among_them(tmp_path, typed, decimal):
    values = (VALUES[:, 0] + 0.001).round(3)
    values[typed] = VALUES[typed, 0]
    cells = values.astype(object)
    cells[typed] = [str(value).replace(".", ",") for value in values[typed]]
    pd.DataFrame({"time": TIMES, "v": cells}).to_excel(book := io.BytesIO(), index=False)
    assert_array_equal(read_text(tmp_path, book.getvalue(), decimal=decimal).values[:, 0], values)


def test_a_date_an_hour_and_a_minute(tmp_path):
    times = pd.date_range("2024-03-01", periods=120, freq="15min")
    clock = pd.DataFrame({"date": times.date, "hour": times.hour, "minute": times.minute})
    assert_clean(read_text(tmp_path, as_text(clock.join(FRAME[list(NAMES)]))), times=times)


def test_an_hour_beside_daily_dates_is_a_signal(tmp_path):
    daily = pd.DataFrame({"date": pd.date_range("2024-03-01", periods=40), "hr": [3, 9, 0, 5] * 10})
    assert read_text(tmp_path, as_text(daily)).columns == ("hr",)


def test_words_in_a_clock_of_numbers_mark_subtotals_and_footers(tmp_path):
    frame = FRAME.assign(timestamp=np.arange(120) / 2)
    text = as_text(frame[:60]) + "Subtotal,1200,66000\n" + as_text(frame[60:], header=False)
    assert_array_equal(read_text(tmp_path, text + "Mittelwert,20,1100\n").values, VALUES)


def test_rows_may_stop_short_of_the_last_names(tmp_path):
    recording = read_text(tmp_path, as_text().replace("flow", "flow,remark,", 1))
    assert_clean(recording)
    assert "not used: 'remark'" in recording.note


def test_a_placeholder_date_among_nanoseconds_is_no_time(tmp_path):
    times = ["0001-01-01T00:00:00", *TIMES[1:].strftime("%Y-%m-%dT%H:%M:%S.0000001")]
    recording = read_text(tmp_path, as_text(FRAME.assign(timestamp=times)))
    assert_array_equal(recording.values, VALUES)
    assert recording.time_at(0) is None
    assert recording.time_at(1) == "2024-03-01T02:00:00.000000100"


def test_a_footer_under_a_long_table_is_no_group(tmp_path):
    text = as_text(FRAME.assign(sensor=["a", "b"] * 60)) + "Checked,20.5,7\n"
    groups = read_groups(save(tmp_path, text), "sensor")
    assert {key: len(found.values) for key, found in groups.recordings.items()} == {
        ("a",): 60,
        ("b",): 60,
    }


def test_a_group_whose_only_row_has_no_time_keeps_it(tmp_path):
    text = as_text(FRAME.assign(sensor="a")) + "unknown,20.5,7,b\n"
    lone = read_groups(save(tmp_path, text), "sensor").recordings["b",]
    assert lone.values.tolist() == [[20.5, 7]]
    assert "no readable time" in lone.note
