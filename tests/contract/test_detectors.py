"""Every detector on every awkward input: the right answer or a clear error, as the table says."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from contract_inputs import (
    FORMS,
    UNITS,
    in_forked_child,
    in_threads,
    leaving_alone,
    refusal,
    replaced,
)
from contract_subjects import ALARMS, CHANGE, COSTS, LENGTH, OWN_DENSITY, SUBJECTS, planted

from shiftline import Detection, offline
from shiftline.online.saving import ALGORITHMS

IDENTICAL = "the plain signal's change and statistic, to the last digit"
SAME = "the plain signal's change, and its statistic but for rounding"
FOUND = "the planted change and no other"
CALM = "no change"


@dataclass(frozen=True)
class Refused:
    cause: str


GAPS = [0, 77, 78, 500, LENGTH - 1]
SHORT = Refused("1 samples?|too short|one sample")
INFINITE, MISSING = Refused("infinite"), Refused("missing|known|0 values")
ONE_CHANNEL = Refused("one channel")
# A stream cannot refuse a sample, and may yet grow.
STREAMS = ("online", "one-channel online", "joint online")
SEARCHES = ("search", "counts")

# Each case: how to make it, what is expected, and the families that promise something else.
CASES = {
    **{name: (form, IDENTICAL, {}) for name, form in FORMS.items()},
    "one column": (lambda x: x[:, None], IDENTICAL, {}),
    "masked": (
        lambda x: np.ma.masked_less(replaced(x, GAPS, -9999), 0),
        FOUND,
        {"shape": MISSING},
    ),
    # Counts have a unit and a zero, so the evidence changes with them.
    "all of int16": (UNITS["all of int16"], SAME, {"counts": Refused("negative")}),
    "offset 1e9": (UNITS["offset 1e9"], SAME, {"counts": FOUND}),
    "offset -1e9": (UNITS["offset -1e9"], SAME, {"counts": Refused("negative")}),
    "scale 1e-9": (UNITS["scale 1e-9"], SAME, {"counts": FOUND}),
    "magnitude 1e300": (
        UNITS["magnitude 1e300"],
        SAME,
        {"counts": Refused("largest count"), **dict.fromkeys(STREAMS, Refused("large|beyond"))},
    ),
    "magnitude 1e-300": (
        UNITS["magnitude 1e-300"],
        SAME,
        {"counts": Refused("largest count"), **dict.fromkeys(STREAMS, Refused("small|within"))},
    ),
    "empty": (lambda x: x[:0], Refused("empty|0 samples|no samples"), {}),
    "one sample": (lambda x: x[:1], SHORT, dict.fromkeys(STREAMS + SEARCHES, CALM)),
    "constant": (lambda x: np.full_like(x, 0.1), CALM, {"latent": Refused("constant")}),
    "zeros": (np.zeros_like, CALM, {"latent": Refused("constant")}),
    "NaN": (lambda x: replaced(x, GAPS, np.nan), FOUND, {"shape": MISSING}),
    "only NaN": (lambda x: x * np.nan, MISSING, dict.fromkeys(STREAMS, CALM)),
    "infinity": (lambda x: replaced(x, 77, np.inf), INFINITE, dict.fromkeys(STREAMS, FOUND)),
    "-infinity": (lambda x: replaced(x, -1, -np.inf), INFINITE, dict.fromkeys(STREAMS, FOUND)),
    "complex": (lambda x: x + 1j, Refused("real numbers|complex"), {}),
    "text": (lambda x: np.full(len(x), "high"), Refused("numbers"), {}),
    "three axes": (lambda x: x.reshape(-1, 2, 2), Refused("shape"), {}),
}
NARROW = dict.fromkeys(("one-channel score", "one-channel online"), ONE_CHANNEL)
WIDE = {3: NARROW, 500: NARROW | dict.fromkeys(("latent", "joint online"), Refused("500"))}

KNOWN = SUBJECTS | {"latent-own": OWN_DENSITY}
every = pytest.mark.parametrize("name", SUBJECTS)


@cache
def detector(name):
    return KNOWN[name].build()


@cache
def plain(name):
    return summary(detector(name).detect(planted(KNOWN[name].signal).copy()))


def summary(found):
    return found.change_points, found.statistic


def check(name, data, expected):
    if isinstance(expected, Refused):
        with leaving_alone(data), refusal(expected.cause):
            detector(name).detect(data)
        return
    with leaving_alone(data):
        found = detector(name).detect(data)
        points, statistic = summary(found)
    assert isinstance(found, Detection)
    assert all(type(point) is int for point in points)
    assert math.isfinite(statistic)
    if expected == CALM:
        assert points == ()
    elif expected == FOUND:
        assert points == pytest.approx((CHANGE,), abs=KNOWN[name].margin)
    elif expected == SAME:
        assert points == plain(name)[0]
        assert statistic == pytest.approx(plain(name)[1], rel=1e-3)
    else:
        assert (points, statistic) == plain(name)


def test_no_algorithm_or_cost_is_left_out():
    assert ALGORITHMS.keys() <= ALARMS.keys()
    exported = (getattr(offline, name) for name in offline.__all__)
    costs = {kind for kind in exported if isinstance(kind, type) and issubclass(kind, offline.Cost)}
    assert {cost.__name__.lower() for cost in costs} == {*COSTS, "cost"}


@pytest.mark.parametrize("name", KNOWN)
def test_the_plain_signal_gives_the_planted_change(name):
    check(name, planted(KNOWN[name].signal).copy(), FOUND)


OWN_CASES = ["int16", "read-only", "strided", "empty", "one sample", "constant", "NaN", "infinity"]


@pytest.mark.parametrize(
    ("name", "case"), [*product(SUBJECTS, CASES), *product(["latent-own"], OWN_CASES)]
)
def test_awkward_input(name, case):
    make, usual, exceptions = CASES[case]
    subject = KNOWN[name]
    check(name, make(planted(subject.signal).copy()), exceptions.get(subject.family, usual))


@every
def test_changes_stand_on_the_index(name):
    clock = pd.date_range("2024-03-01", periods=LENGTH, freq="h", tz="Europe/Berlin", name="at")
    x, points = planted(KNOWN[name].signal), plain(name)[0]
    for data in (pd.Series(x, clock), pd.DataFrame({"flow": x}, clock)):
        found = detector(name).detect(data)
        assert found.change_points == points
        assert found.times.equals(clock[list(points)])
        assert found.times.name == "at"
        assert list(found.to_frame()["time"]) == list(found.times)
    assert detector(name).detect(pl.DataFrame({"flow": x})).times == points


@pytest.mark.parametrize("channels", WIDE)
@every
def test_many_channels(name, channels):
    subject = KNOWN[name]
    check(name, planted(subject.signal, channels), WIDE[channels].get(subject.family, FOUND))


@pytest.mark.parametrize("form", ["column-major", "strided", "int16"])
@pytest.mark.parametrize("name", [n for n, s in SUBJECTS.items() if s.family not in NARROW])
def test_the_layout_of_channels_does_not_matter(name, form):
    x = planted(KNOWN[name].signal, 3)
    with leaving_alone(FORMS[form](x)) as data:
        points, statistic = summary(detector(name).detect(data))
    expected = detector(name).detect(x)
    assert (points, statistic) == (expected.change_points, pytest.approx(expected.statistic))


@every
def test_threads_can_share_a_detector(name):
    x = planted(KNOWN[name].signal)
    inputs = [x, x[64:], x, x[:-64]]  # With equal inputs, shared scratch space would not show.

    def run(data):
        return summary(detector(name).detect(data))

    assert in_threads(run, inputs) == list(map(run, inputs))


@pytest.mark.parametrize("name", KNOWN)
def test_a_forked_child_repeats_the_answer_at_another_thread_count(name, monkeypatch):
    expected, x = plain(name), planted(KNOWN[name].signal)
    monkeypatch.setenv("SHIFTLINE_THREADS", "3")
    assert summary(detector(name).detect(x)) == expected  # The parent has used its threads.
    assert in_forked_child(lambda: summary(detector(name).detect(x))) == expected
