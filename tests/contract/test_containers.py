"""pandas and polars objects keep their index and names, and results display in a notebook."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from IPython.core.formatters import DisplayFormatter
from numpy.testing import assert_array_equal

import shiftline
from shiftline.data.labeled import LabeledData
from shiftline.latent import latent_model, recover
from shiftline.latent.likelihoods import switching_ar
from shiftline.metrics import compare, plot_comparison
from shiftline.offline import Pelt
from shiftline.online import NoResetOnlineDetector, OnlineResetDetector, PageTwoSidedCusum
from shiftline.subspace import SST, tune

CLOCK = pd.date_range("2024-03-01", periods=600, freq="h", tz="Europe/Berlin", name="at")
VALUES = np.sin(np.cumsum(np.repeat([0.4, 1.1], 300))) + np.repeat([0, 6], 300)
VALUES += np.random.default_rng(0).normal(0, 0.1, 600)
SERIES = pd.Series(VALUES, CLOCK, name="<b>flow")
SAMPLING = {"model": switching_ar(), "draws": 200, "warmup": 200}


def test_a_detection_without_changes_has_an_empty_table():
    found = Pelt(n_changes=0).detect(SERIES)
    assert found.clock.equals(CLOCK)
    assert list(found.to_frame().columns) == ["index", "time"]


@pytest.mark.parametrize("scorer", [SST, PageTwoSidedCusum])
def test_scores_come_back_in_the_same_container(scorer):
    scores = scorer(20).transform(SERIES)
    assert scores.index.equals(CLOCK)
    assert scores.index.name == "at"
    polar = scorer(20).transform(pl.Series("flow", VALUES))
    assert isinstance(polar, pl.Series)
    assert_array_equal(polar.to_numpy(), scores.to_numpy())


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_names_and_a_time_column_are_kept(library):
    columns = {"at": CLOCK.tz_localize(None).to_numpy(), "flow": VALUES}
    table = pd.DataFrame(columns) if library == "pandas" else pl.DataFrame(columns)
    change = shiftline.detect(table).changes[0]
    assert (change.columns, change.time) == (("flow",), columns["at"][change.index])
    result = recover(shiftline.timeseries(table, "at"), **SAMPLING)
    assert set(result.effects()["column"]) == {"flow"}
    assert result.episodes()["start"].iloc[0] == columns["at"][0]


def test_rows_of_a_clock_with_gaps_keep_their_times():
    patchy = SERIES.drop(CLOCK[100:130])
    found = latent_model(**SAMPLING).detect(shiftline.timeseries(patchy))
    assert found.change_points[0] > 100
    assert found.times.equals(patchy.index[list(found.change_points)])


def test_laws_keep_the_index_of_their_series():
    from shiftline.laws import ALT

    rows = pd.DataFrame(VALUES.reshape(10, 60), index=list("abcdefghij"))
    transform = ALT(rows, [0] * 5 + [1] * 5, L=3)
    transform.train()
    assert transform.transform_set(rows).index.equals(rows.index)
    assert isinstance(transform.transform_set(pl.DataFrame(rows.to_numpy())), pl.DataFrame)


def test_labelled_series_keep_index_and_name():
    labelled = LabeledData(SERIES, [300])
    assert labelled.to_frame()[SERIES.name].equals(SERIES)
    assert labelled.cut(200, 399).clock.equals(CLOCK[200:400])
    assert LabeledData(pl.Series("flow", VALUES)).feature_names == ("flow",)
    trace = NoResetOnlineDetector(PageTwoSidedCusum(50)).detect(labelled)
    assert trace.cut(200, 399).clock.equals(CLOCK[200:400])


@pytest.fixture(scope="module")
def results():
    detector = OnlineResetDetector(PageTwoSidedCusum(50), threshold=10)
    return {
        "findings": shiftline.detect(SERIES.to_frame().assign(calm=np.cos(np.arange(600)))),
        "trace": detector.detect(SERIES),
        "latent": recover(SERIES, **SAMPLING),
        "tuning": tune(SERIES, windows=[10, 20], budget=0.1),
        "certificate": shiftline.certify(SERIES, model=Pelt(), n_null=5),
        "calibration": shiftline.calibrate(Pelt(), SERIES, n_controls=3),
    }


def shown(thing):
    """What a notebook receives, with no pyplot or `%matplotlib` before it."""
    return DisplayFormatter().format(thing)[0]


def test_results_display_as_a_short_summary(results):
    for result in (*results.values(), Pelt().detect(SERIES)):
        text = shown(result)["text/plain"]
        assert " at 0x" not in text
        assert "array(" not in text
        assert 20 < len(text) < 3000


def test_changes_display_as_a_table_in_which_names_stay_text(results):
    page = shown(results["findings"])["text/html"]
    assert "<table" in page
    assert "&lt;b&gt;flow" in page
    assert "<b>" not in page
    assert str(results["trace"].times[0]) in shown(results["trace"])["text/html"]


def test_figures_display_as_pictures(results):
    table = compare(
        OnlineResetDetector(PageTwoSidedCusum(50)), [(VALUES, [300])], [5, 10], max_delay=20
    )
    for figure in (*(result.plot() for result in results.values()), plot_comparison(table)):
        assert shown(figure)["image/png"]
