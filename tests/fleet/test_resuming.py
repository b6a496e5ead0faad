"""The journal: what is done again, and what is not."""

import os
import shutil
import sqlite3
import warnings
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest
from fleet_cases import Jump, long_frame, sensors, timed, write_files, write_parquet

from shiftline import Detection, InputError, fleet
from shiftline.fleet.journal import FORMAT, Journal
from shiftline.fleet.running import Fleet


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path / "data", sensors(4))


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.csv"


def test_only_changed_new_and_failed_files_are_done_again(folder, output):
    jump = Jump(output.with_name("log"))

    def redone():
        jump.log.unlink(missing_ok=True)
        result = fleet.detect(folder, detector=jump, output=output)
        return len(jump.calls()), result.resumed, len(result.failed)

    (folder / "s4.csv").write_text("")
    assert redone() == (4, 0, 1)
    first = output.read_bytes()
    assert (redone(), output.read_bytes()) == ((0, 4, 1), first)
    edited = folder / "s1.csv"
    was = edited.stat()
    edited.write_text(edited.read_text().replace(",0.", ",9.", 1))
    os.utime(edited, ns=(was.st_atime_ns, was.st_mtime_ns))  # The same size and date.
    timed(sensors()["s4"]).to_csv(folder / "s4.csv", index=False)
    (folder / "s0.csv").unlink()
    assert redone() == (2, 2, 0)
    resumed = output.read_bytes()
    fleet.detect(folder, detector=jump, output=output.with_name("fresh.csv"))
    assert resumed == output.with_name("fresh.csv").read_bytes()


@pytest.mark.parametrize("other", [{"alpha": 0.01}, {"time": "none"}, {"columns": "value"}])
def test_other_settings_start_afresh(folder, output, other):
    fleet.detect(folder, output=output)
    assert [fleet.detect(folder, output=output, **other).resumed for _ in "12"] == [0, 4]


def test_another_versions_work_is_told_of_and_kept_until_it_is_replaced(output, monkeypatch):
    def run(version):
        monkeypatch.setattr("shiftline.fleet.running.__version__", version)
        return fleet.detect(
            sensors(4), detector=Jump(output.with_name("log")), output=output
        ).resumed

    def interrupt(*_):
        raise KeyboardInterrupt

    run("7.0")
    with monkeypatch.context() as patch:
        patch.setattr("shiftline.fleet.ranking.Ranking.write", interrupt)
        with pytest.raises(KeyboardInterrupt), pytest.warns(match="repeat it with 7.0"):
            run("8.0")
    with pytest.warns(match="work of shiftline 8.0") as told:
        assert run("7.0") == 4
    assert told[0].filename == __file__
    with pytest.warns(match="work of shiftline 7.0"):
        assert run("8.0") == 0
    with warnings.catch_warnings(action="error"):
        assert run("8.0") == 4


@pytest.mark.parametrize("written", range(1, FORMAT + 1))
def test_a_journal_of_each_format_opens_whole(tmp_path, written):
    """Each fixture is of `fleet.detect(sensors(4), detector=Jump(...), output=...)`."""
    path = shutil.copy(Path(__file__).parents[1] / f"fixtures/fleet-v{written}.journal", tmp_path)
    with closing(sqlite3.connect(path)) as db:
        stamps = [stamp for (stamp,) in db.execute("SELECT stamp FROM series")]
    for _ in "12":
        journal = Journal(Path(path), "99")
        entries = [entry for stamp in stamps for entry in journal.entries(stamp, 0)]
        found = {e.group["series"]: journal.outcome(e).found["changes"] for e in entries}
        journal.close(None)
        assert "holds work of shiftline 0." in journal.notes[0]
        for name, x in sensors(4).items():
            assert [change["index"] for change in found[name]] == [abs(x[1:] - x[:-1]).argmax() + 1]


def test_data_in_memory_is_known_by_its_content(output):
    series = sensors(4)
    edited = series | {"s0": series["s0"][::-1].copy()}
    assert [fleet.detect(x, output=output).resumed for x in (series, sensors(4), edited)] == [
        0,
        4,
        3,
    ]
    frames = map(long_frame, (series, series, edited))
    assert [fleet.detect(x, by="sensor", output=output).resumed for x in frames] == [0, 4, 0]


def test_a_detector_from_a_script_is_known_by_its_code(output):
    def detector(at):
        class Fixed:
            def detect(self, x):
                return Detection((at,), 1.0)

        return Fixed()

    runs = (fleet.detect(sensors(2), detector=detector(at), output=output) for at in (5, 5, 6))
    assert [(run.resumed, run.to_frame()["index"][0]) for run in runs] == [(0, 5), (2, 5), (0, 6)]


def test_the_journal_is_as_private_as_the_output(folder, output):
    output.touch(0o600)
    fleet.detect(folder, output=output)
    assert output.with_name("out.csv.journal").stat().st_mode & 0o777 == 0o600


def test_an_output_among_the_inputs(folder):
    assert [fleet.detect(folder, output=folder / "out.csv").resumed for _ in "12"] == [0, 4]
    before = (folder / "s1.csv").read_bytes()
    with pytest.raises(InputError, match="being read"):
        fleet.detect(folder, output=folder / "s1.csv")
    assert (folder / "s1.csv").read_bytes() == before


@pytest.mark.filterwarnings("ignore:.*was damaged")
@pytest.mark.parametrize("kept", [0, 30, 5000, -100])
def test_a_journal_that_was_cut_short_costs_only_time(folder, output, kept):
    fleet.detect(folder, output=output)
    whole, journal = output.read_bytes(), output.with_name("out.csv.journal")
    journal.write_bytes(journal.read_bytes()[:kept])
    fleet.detect(folder, output=output)
    assert output.read_bytes() == whole


def test_a_busy_newer_or_foreign_journal_is_left_alone(folder, output):
    fleet.detect(folder, output=output)
    journal = output.with_name("out.csv.journal")
    with closing(sqlite3.connect(journal)) as db:
        db.execute("BEGIN EXCLUSIVE")
        with pytest.raises(InputError, match="another run"):
            fleet.detect(folder, output=output)
        db.executescript("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="format 99"):
        fleet.detect(folder, output=output)
    journal.write_text("Dear diary")
    with pytest.raises(InputError, match="no shiftline journal"):
        fleet.detect(folder, output=output)
    assert journal.read_text() == "Dear diary"


def test_results_among_the_inputs_are_known_by_their_columns(folder):
    fleet.score(folder, output=folder / "scores.parquet")
    for _ in "12":
        for data in (folder, f"{folder}/*"):
            result = fleet.detect(data, output=folder / "out.csv")
            assert (len(result.to_frame()), result.failed) == (4, {})
        (folder / "out.csv.journal").unlink()
    fleet.detect(folder, output=folder / "out.csv")
    data = (folder / "s1.csv").read_bytes()
    (folder / "out.csv").write_bytes(data)  # Its journal is still there.
    with pytest.raises(InputError, match="being read"):
        fleet.detect(folder, output=folder / "out.csv")
    assert (folder / "out.csv").read_bytes() == data


def test_detectors_that_are_named_tuples_are_told_apart(output):
    class Early(NamedTuple):
        at: int

        def detect(self, x):
            return Detection((self.at,), 1.0)

    class Late(Early):
        def detect(self, x):
            return Detection((len(x) - self.at,), 1.0)

    runs = (fleet.detect(sensors(2), detector=k(5), output=output) for k in (Early, Early, Late))
    assert [(run.resumed, run.to_frame()["index"][0]) for run in runs] == [(0, 5), (2, 5), (0, 195)]


def test_a_file_that_grew_after_its_rows_were_counted_is_done_again(tmp_path, output, monkeypatch):
    frame, path, run = long_frame(sensors(2)), tmp_path / "data" / "a.parquet", Fleet.run
    write_parquet(frame[:200], path)

    def late(*arguments):
        write_parquet(frame, path)
        return run(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Fleet, "run", late)
        fleet.detect(path.parent, by="sensor", output=output)
    again = fleet.detect(path.parent, by="sensor", output=output)
    assert list(again.to_frame()["samples"]) == [200, 200]
