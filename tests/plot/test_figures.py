from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import date2num
from numpy.testing import assert_allclose

from shiftline.plot.changes import changes_figure
from shiftline.plot.findings import Mark, findings_figure
from shiftline.plot.online import trace_figure
from shiftline.plot.regimes import regimes_figure
from shiftline.plot.timeline import Timeline

NOISE = np.random.default_rng(0).normal(size=(1000, 1))
DAYS = pd.date_range("2024-03-01", periods=3)


@pytest.mark.parametrize(
    ("times", "x", "label"),
    [
        (None, [0, 1, 2], "index"),
        (DAYS, date2num(DAYS), "time"),
        (DAYS.to_numpy(), date2num(DAYS), "time"),
        (DAYS.to_period(), date2num(DAYS), "time"),
        (DAYS.tz_localize("Asia/Tokyo"), date2num(DAYS), "time (Asia/Tokyo)"),
        (DAYS.where([False, True, False]), date2num(DAYS[[1, 1, 1]]), "time"),
        (DAYS - DAYS[0], [0, 86400, 172800], "seconds"),
        (pd.Index([1871, 1872, 1875], name="year"), [1871, 1872, 1875], "year"),
        (pd.Index(["a", "b", "c"]), [0, 1, 2], "index"),
    ],
)
def test_any_clock_places_the_samples(times, x, label):
    timeline = Timeline(3, ["flow"], times=times)
    assert_allclose(timeline.x, x)
    assert timeline.panels[0].get_xlabel() == label


def labels_of(indices):
    marks = [Mark("change", i, i, i, ("x",), "level", "level rose from 1 to 2") for i in indices]
    figure = findings_figure(NOISE, ["x"], marks, [])
    figure.draw_without_rendering()
    return figure.axes[0]


@pytest.mark.parametrize("indices", [[500], [990], [10, 60, 500, 540, 995], range(5, 1000, 10)])
def test_labels_stay_inside_and_apart(indices):
    panel = labels_of(indices)
    boxes = [text.get_window_extent() for text in panel.texts]
    assert all(panel.bbox.x0 <= box.x0 and box.x1 <= panel.bbox.x1 for box in boxes)
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert boxes or len(indices) == 100


def test_a_crowded_change_is_labelled_with_its_kind():
    texts = [text.get_text() for text in labels_of([60, 120]).texts]
    assert texts == ["level", "level rose from 1 to 2"]


def test_regimes_are_a_band_and_gaps_are_shaded():
    regimes = [(0, 300, "A"), (300, 600, "B"), (600, 1000, "A")]
    figure = findings_figure(NOISE, ["x"], [Mark("gap", 10, 9, 50, ("x",), "gap")], regimes)
    assert [text.get_text() for text in figure.axes[-1].texts] == ["A", "B", "A"]
    assert [text.get_text() for text in figure.legends[0].texts] == ["missing"]


def test_each_stay_in_a_state_is_shaded():
    states = np.repeat([0, 1, 0, 1], 250)
    figure = regimes_figure(pd.RangeIndex(1000), NOISE, ["x"], states, np.eye(2)[states], "")
    shades = [path.get_extents() for path in figure.axes[0].collections[0].get_paths()]
    assert [(shade.x0, shade.x1) for shade in shades] == [(250, 500), (750, 999)]


def test_a_long_trace_is_thinned():
    statistic = np.zeros(200_000)
    statistic[123_456] = 9
    x, y = trace_figure(statistic, 5, [123_456], []).axes[0].lines[0].get_data()
    assert len(x) < 10_000
    assert list(x[y > 0]) == [123_456]


def test_users_text_is_never_read_as_mathematics():
    text = r"$\nonsense$ and $^^$"
    clock = pd.RangeIndex(len(NOISE), name=text)
    figure = changes_figure(NOISE, [5], names=[text], times=clock, title=f"{text} " * 9)
    figure.draw_without_rendering()
    assert figure.texts[0].get_window_extent().x1 <= figure.bbox.x1


def test_an_event_is_ringed_at_its_extreme():
    values = NOISE.copy()
    values[[402, 403], 0] = np.nan, -30
    figure = findings_figure(values, ["x"], [Mark("event", 400, 400, 420, ("x",), "excursion")], [])
    assert figure.axes[0].lines[1].get_xydata().tolist() == [[403, -30]]


@pytest.mark.parametrize(
    "draw",
    [
        lambda y: findings_figure(y, ["x"], [Mark("event", 400, 400, 400, ("x",), "outlier")], []),
        lambda y: changes_figure(y, []),
        lambda y: trace_figure(np.zeros(len(y)), 5, [], [], y),
        lambda y: regimes_figure(None, y, ["x"], None, np.full((len(y), 2), 0.5), ""),
    ],
)
def test_overload_codes_are_named_and_do_not_flatten_the_signal(draw):
    values = 1200 + NOISE
    values[[400, 700, 701], 0] = -9999, 32767, np.nan
    panel = draw(values).axes[0]
    assert panel.get_ylim() == pytest.approx((1200, 1200), abs=6)
    assert [text.get_text() for text in panel.texts] == ["off the scale, to -9999 and 32767"]


def test_a_lasting_level_a_flat_line_and_a_score_keep_their_whole_range():
    lasting, flat, score = NOISE[:, 0].copy(), np.zeros(1000), NOISE[:, 0].copy()
    lasting[500:550] = flat[500] = score[500] = 9999
    figure = changes_figure(np.column_stack([lasting, flat]), [], score)
    assert all(panel.get_ylim()[1] > 9999 for panel in figure.axes)


@pytest.mark.parametrize("length", [1000, 100_000])
def test_no_line_crosses_a_hole_in_the_clock(length):
    times = np.arange(length) + length * (np.arange(length) >= 600)
    x, _ = changes_figure(np.sin(times), [], times=times).axes[0].lines[0].get_data()
    (hole,) = np.flatnonzero(np.isnan(x))
    assert (x[hole - 1], x[hole + 1]) == (599, 600 + length)


def test_a_slower_pace_keeps_its_line():
    times = np.cumsum(np.repeat([1, 60], [950, 50]))
    assert not np.isnan(changes_figure(NOISE, [], times=times).axes[0].lines[0].get_xdata()).any()


def test_ticks_seconds_apart_give_the_whole_time():
    figure = changes_figure(
        NOISE, [], times=pd.date_range("2024-03-01 09:59:30", None, 1000, "50ms")
    )
    figure.draw_without_rendering()
    ticks = [tick.get_text() for tick in figure.axes[0].get_xticklabels()]
    assert {"09:59:50", "10:00:00", "10:00:10"} <= set(ticks)
