import io
import json
import shutil
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from online_naive import Drift, shifted
from saved_files import FIXTURES, SIGNALS

from shiftline.cli.main import main
from shiftline.data.following import Bookmark, new_text
from shiftline.online import EWMA, OnlineResetDetector, PerChannel

X = np.round(np.tile(shifted(), 2), 4)
EWMA_FLAGS = ["--algorithm", "ewma", "--learn", "20", "--threshold", "3.5"]
ALARMS = OnlineResetDetector(EWMA(20), threshold=3.5).detect(X).detected_change_points
TIMES = pd.date_range("2024-01-01", periods=len(X), freq="min")
LINES = ["time,flow\n", *(f"{t},{x}\n" for t, x in zip(TIMES, X, strict=True))]


class Trickle(io.BytesIO):
    """A pipe that hands over a few bytes at a time."""

    def read(self, size=-1):
        return super().read(701)


@pytest.fixture
def watch(capsys, monkeypatch):
    def run(text, *flags, status=0):
        pipe = Trickle(text if isinstance(text, bytes) else "".join(text).encode())
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=pipe, isatty=lambda: False))
        code = main(["watch", *map(str, flags)])
        out, run.notes = capsys.readouterr()
        assert code == status, run.notes
        run.alarms = list(map(json.loads, out.splitlines()))
        return [alarm["index"] for alarm in run.alarms]

    return run


def test_an_alarm_says_where_when_and_why(watch):
    assert watch(LINES, *EWMA_FLAGS) == ALARMS
    first, at = watch.alarms[0], ALARMS[0]
    assert (first["line"], first["time"], first["values"]) == (
        at + 2,
        str(TIMES[at]),
        {"flow": X[at]},
    )
    assert first["statistic"] > first["threshold"] == 3.5


def test_weighted_names_the_weighted_sst(watch):
    flags = "--learn", 100, "--threshold", 1e-9
    found = watch(LINES, "--algorithm", "weighted:window_length=10", *flags)
    assert (
        found == watch(LINES, "--algorithm", "sst:window_length=10,method=weighted", *flags) != []
    )


def test_defaults_find_a_shift_and_leave_autocorrelation_alone(watch):
    from scipy.signal import lfilter

    x = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=1100))
    x[1000:] += 10
    (alarm,) = watch(f"{value}\n" for value in x)
    assert 1000 <= alarm < 1010


def test_defaults_leave_a_cycle_and_a_rounded_sensor_alone(watch):
    rng, t = np.random.default_rng(0), np.arange(10_000)
    cycle = 50 + 3 * np.sin(2 * np.pi * t / 1440) + rng.normal(size=len(t)) + 7 * (t >= 9000)
    rounded = np.round(50 + 0.25 * rng.normal(size=len(t)))
    found = watch(f"{a},{b}\n" for a, b in zip(cycle, rounded, strict=True))
    assert len(found) <= 3
    assert any(9000 <= alarm < 9005 for alarm in found)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{x}\n"),
        ("\ufeffflow\r\n", "{x}\r\n"),
        ("flow\r", "{x}\r"),
        ("flow\n", "{comma}\n\n"),
        ("Pump 7\n\nZeit;Fluss;\n", "{t:%d.%m.%Y %H:%M};{comma};\n"),
        ("date\ttime\tflow\n", "{t:%m/%d/%Y}\t{t:%H:%M}\t{x}\n"),
        ("n,,note,flow\n", '{i},,"ok, fine",{x}\n'),
        ("", "  {i}   {x}\n"),
        ("flow,state\n", "{x},idle \U0001f469\u200d\U0001f527\n"),
        ("", "{x},\n"),
        ("", '{{"time": "{t}", "flow": {x}}}\n'),
    ],
)
def test_rows_as_people_write_them(watch, tmp_path, header, row):
    rows = (
        row.format(i=i, t=t, x=x, comma=str(x).replace(".", ","))
        for i, (t, x) in enumerate(zip(TIMES, X, strict=True))
    )
    # With a state, the end of the input does not help to settle the format.
    assert watch([header, *rows], *EWMA_FLAGS, "--state", tmp_path / "state") == ALARMS
    assert "skipped" not in watch.notes


@pytest.mark.parametrize("place", [2, 200])
@pytest.mark.parametrize(
    "junk", [b"oops", b"t,ERR", b"1,2,3", b"Total,99", b'"open,1', b"\xff\x81\x1b[2J,\x8d"]
)
def test_a_malformed_row_is_reported_and_skipped(watch, junk, place):
    text = "".join(LINES[:place]).encode() + junk + b"\n" + "".join(LINES[place:]).encode()
    assert watch(text, *EWMA_FLAGS) == ALARMS
    assert watch.notes.count("skipped") == watch.notes.count(f"skipped line {place + 1}:") == 1
    assert "\x1b" not in watch.notes


def test_missing_values_keep_their_place_even_at_the_start(watch):
    blanks = [f"2023-12-31 22:{minute:02}:00,{'NA' * (minute % 2)}\n" for minute in range(50)]
    assert watch([LINES[0], *blanks, *LINES[1:]], *EWMA_FLAGS) == [a + 50 for a in ALARMS]


@pytest.mark.parametrize("flags", [[], ["--columns", "late"], ["--columns", "flat,late"]])
def test_a_sensor_that_starts_late_is_watched(watch, tmp_path, flags):
    rows = [f"{t},7,{x}\n" for t, x in zip(TIMES, X, strict=True)]
    blanks = [f"2023-12-31 22:{minute:02}:00,7,\n" for minute in range(50)]
    flags = *EWMA_FLAGS, *flags, "--state", tmp_path / "state"
    assert watch(["time,flat,late\n", *blanks], *flags) == []
    assert watch(rows, *flags) == [a + 50 for a in ALARMS]
    assert watch.alarms[0]["values"]["late"] == X[ALARMS[0]]


def test_a_column_of_rare_remarks_changes_nothing(watch):
    flags = "--algorithm", "ewma", "--run-length", 300
    watch(LINES, *flags)
    expected = watch.alarms
    remarks = ["remark", *[""] * 59, *["valve open"] * (len(LINES) - 60)]
    watch([f"{line[:-1]},{remark}\n" for line, remark in zip(LINES, remarks, strict=True)], *flags)
    assert watch.alarms == expected != []


@pytest.mark.parametrize("stop", [1, 9, 81, 300])
@pytest.mark.parametrize("again", ["the rest", "header and rest", "everything"])
def test_a_pipe_resumes_whether_it_goes_on_or_replays(watch, tmp_path, stop, again):
    state = "--state", tmp_path / "state"
    found = watch(LINES[:stop], *EWMA_FLAGS, *state)
    rest = {"the rest": LINES[stop:], "header and rest": [LINES[0], *LINES[stop:]]}
    assert found + watch(rest.get(again, LINES), *state) == ALARMS


def test_a_half_written_line_waits_and_a_new_file_may_reorder_its_columns(watch, tmp_path):
    path, text = tmp_path / "log.csv", "".join(LINES[:200])
    flags = path, "--once", "--state", tmp_path / "state", *EWMA_FLAGS
    path.write_text(text[:-4])
    found = watch("", *flags)
    assert "no line end yet" in watch.notes
    path.write_text(text)
    found += watch("", *flags) + watch("", *flags)
    pd.DataFrame({"flow": X, "time": TIMES})[199:].to_csv(path, index=False)
    assert found + watch("", *flags) == ALARMS


def test_a_state_refuses_other_settings_and_other_files(watch, tmp_path):
    state = tmp_path / "state"
    watch(LINES, *EWMA_FLAGS, "--state", state)
    watch(LINES, "--threshold", 9, "--state", state, status=2)
    assert "was started with --threshold 3.5" in watch.notes
    state.write_text("my notes")
    watch(LINES, "--state", state, status=2)
    assert state.read_text() == "my notes"


@pytest.mark.parametrize("flags", [[], ["--algorithm", "autoregressive"]])
def test_a_state_of_the_old_default_goes_on_with_it(watch, tmp_path, flags):
    """0.3.0 wrote the state after 300 rows, with no options, and went on to these statistics."""
    state = shutil.copy(FIXTURES / "watch-default-0.3.0.npz", tmp_path)
    lines = SIGNALS.read_text().splitlines(True)
    assert watch(lines[:401], "--state", state, *flags) == [320]
    assert watch.alarms[0]["statistic"] == pytest.approx(17.271324613564758, rel=1e-12)
    assert watch(lines, "--state", state, *flags) == [469]
    assert watch.alarms[0]["statistic"] == pytest.approx(9.592989027548423, rel=1e-12)
    watch(lines, "--state", state, "--algorithm", "tracking", status=2)
    assert "was started with --algorithm autoregressive" in watch.notes


def test_a_users_class_runs_and_resumes(watch, tmp_path):
    flags = "--algorithm", "online_naive.Drift", "--threshold", 5, "--state", tmp_path / "state"
    expected = OnlineResetDetector(Drift(), threshold=5).detect(X).detected_change_points
    assert watch(LINES[:70], *flags) + watch(LINES[70:], *flags) == expected


def test_several_columns_calibrated_on_quiet_rows(watch, tmp_path):
    quiet = np.random.default_rng(0).normal(size=(6000, 2)).round(4)
    rows = np.column_stack([X, quiet[: len(X), 0]])
    pd.DataFrame(quiet, columns=["a", "b"]).to_csv(tmp_path / "quiet.csv", index=False)
    text = pd.DataFrame(rows, columns=["a", "b"]).to_csv(index=False)
    found = watch(
        text, "--algorithm", "ewma", "--run-length", 200, "--quiet", tmp_path / "quiet.csv"
    )
    detector = OnlineResetDetector(PerChannel(EWMA(50)), run_length=200, noise=quiet)
    assert found == detector.detect(rows).detected_change_points


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("", [], "without a row"),
        ("a,b\n\n\n", [], "error"),
        ("a\nb\nc\n", [], "no column of numbers"),
        (LINES, ["--columns", "heat"], "no column 'heat'"),
        (LINES, ["--algorithm", "sst"], "--threshold or --noise"),
        ("".join(LINES).encode("utf-16"), [], "UTF-8"),
    ],
    ids=range(6),
)
def test_errors_name_their_cause(watch, text, flags, message):
    watch(text, *flags, status=2)
    assert message in watch.notes


@pytest.mark.parametrize("how", ["truncated", "rewritten", "replaced"])
def test_following_ends_when_the_file_is_another(tmp_path, how):
    (path := tmp_path / "log").write_bytes(b"1\n2")
    mark = Bookmark()
    with path.open("rb", buffering=0) as stream:
        blocks = new_text(stream, mark, follow=True, finish=False)
        assert mark.take(next(blocks)) == (1, [b"1"])
        with path.open("ab") as file:
            file.write(b"5\n")
        assert mark.take(next(blocks)) == (2, [b"25"])
        if how == "replaced":
            path.rename(tmp_path / "old")
        path.write_bytes(b"" if how == "truncated" else b"7\n8\n9\n")
        assert list(blocks) == []


def test_it_follows_a_file_and_loses_no_alarm_when_killed(watch, tmp_path):
    path, flags = tmp_path / "log.csv", ["--state", str(tmp_path / "state"), *EWMA_FLAGS]
    path.write_text("".join(LINES[: ALARMS[0] + 2]))
    command = [sys.executable, "-m", "shiftline", "watch", str(path), *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process, path.open("a") as log:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        try:
            found = [json.loads(process.stdout.readline())["index"]]
            log.writelines(LINES[ALARMS[0] + 2 : ALARMS[1] + 2])
            log.flush()
            found.append(json.loads(process.stdout.readline())["index"])
        finally:
            process.kill()
            watchdog.cancel()
        log.writelines(LINES[ALARMS[1] + 2 :])
    assert found == ALARMS[:2]
    # The kill may fall between printing an alarm and saving, and then that alarm comes again.
    assert watch("", path, "--once", *flags) in (ALARMS[1:], ALARMS[2:])
