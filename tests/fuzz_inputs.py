"""What the fuzzer's worker does with a table or a scenario, and what it holds to be right."""

import signal

import numpy as np
from numpy.testing import assert_array_equal

from shiftline.data.first_rows import find_format
from shiftline.data.groups import read_groups
from shiftline.data.reading import read_recording, read_table
from shiftline.data.table import Hints
from shiftline.scenarios import GenericSeriesGenerator, preset_scenario, scenarios_from_yaml


def table(path, expected):
    """`expected` is None, or the file's values and times if it can be read at all."""
    recording = read_recording(path)
    rows = len(recording.values)
    assert recording.values.shape == (len(recording.table), len(recording.columns))
    assert rows
    assert not np.isinf(recording.values).any()
    assert len(recording.written_times()) == rows
    times = [recording.time_at(index) for index in range(min(rows, 100))]
    if expected:
        assert_array_equal(recording.values, expected[0])
        assert times == expected[1]


def named_clock(path, _expected):
    recording = read_recording(path, time=read_table(path).columns[0])
    assert recording.time_column is not None


def groups(path, _expected):
    assert all(len(found.values) for found in read_groups(path, "sensor").recordings.values())


def stream(path, _expected):
    lines = path.read_bytes().splitlines()
    if any(map(bytes.strip, lines[:20])):
        layout, start = find_format(lines[:20], None, None, Hints())
        if lines[start:]:
            rows = layout.parse(lines[start:], range(start, len(lines)))
            assert len(rows.values) == len(rows.lines) <= len(lines) - start


def scenarios(path, _expected):
    for scenario in scenarios_from_yaml(path).values():
        if scenario.size <= 100_000:  # A larger one is valid, and merely needs its time.
            series = GenericSeriesGenerator(0).generate_from_scenario(scenario)
            assert series.data.size == scenario.size
            assert not np.isinf(series.data).any()
            assert len(series.labeled().to_frame()) == len(series.data)


def preset(_path, settings):
    preset_scenario("mean_shifts", **settings)


def misbehave(_path, how):
    if how == "raises":
        raise KeyError(how)
    if how == "allocates":
        bytearray(2 << 30)
    if how == "spins":
        assert signal.setitimer(signal.ITIMER_PROF, 0.01)[0], "no timer was running"
        while True:
            pass
