"""Local processes and a real cluster on loopback: the same results, whatever happens to workers."""

import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from fleet_cases import Jump, long_frame, sensors, write_files, write_parquet
from pandas.testing import assert_frame_equal

import shiftline
from shiftline import InputError, fleet
from shiftline.cli.main import main
from shiftline.core import cluster as clusters
from shiftline.metrics import compare
from shiftline.offline import Pelt
from shiftline.online import OnlineResetDetector, ShewhartControlChart
from shiftline.scenarios import preset_dataset

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
LOOPBACK["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # Its status port.


@pytest.fixture(scope="module")
def client():
    # Each death costs a fresh interpreter, so the scheduler allows a task one and not three.
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_every_route_writes_the_same_bytes(tmp_path, client, monkeypatch):
    frame, written = long_frame(sensors(24)), set()
    for day, part in frame.groupby(frame["time"].dt.day):
        write_parquet(part, tmp_path / "data" / f"day={day}" / "part.parquet")
    routes = [("1", {}), ("2", {}), ("2", {"processes": True}), ("2", {"client": client})]
    for number, (threads, options) in enumerate(routes):
        monkeypatch.setenv("SHIFTLINE_THREADS", threads)
        output = tmp_path / f"{number}.csv"
        assert fleet.detect(tmp_path / "data", by="sensor", output=output, **options).resumed == 0
        written.add(output.read_bytes())
    assert len(written) == 1


@pytest.mark.parametrize(
    "command",
    [
        "detect . --json",
        "score . --window 20",
        "regimes s2.csv s3.csv --model ar --nulls 19 --controls 1 --json",
        "evaluate mean_shifts --series 4 --algorithm page -o -",
    ],
)
def test_commands_print_the_same_on_a_cluster(tmp_path, client, capsys, monkeypatch, command):
    monkeypatch.chdir(write_files(tmp_path, sensors(4, 120)))
    assert main(command.split()) == 0
    here = capsys.readouterr().out
    assert main([*command.split(), "--scheduler", client.scheduler.address]) == 0
    assert capsys.readouterr().out == here


def test_null_worlds_and_comparisons_are_the_same_on_a_cluster(client):
    x, data = sensors()["s0"], preset_dataset("mean_shifts", 3, 0)
    chart = OnlineResetDetector(ShewhartControlChart(50, 10), threshold=3)
    for call in (
        lambda **o: shiftline.certify(x, model=Pelt(), n_null=19, stop_after=5, **o).to_frame(),
        lambda **o: shiftline.calibrate(chart, x, n_controls=9, **o).to_frame(),
        lambda **o: compare(chart, data, 4, max_delay=30, **o),
    ):
        assert_frame_equal(call(client=client), call(), check_exact=True)


@pytest.mark.parametrize("where", ["processes", "cluster"])
def test_a_worker_killed_in_mid_run_loses_nothing(tmp_path, client, where):
    series, jump = sensors(24), Jump(tmp_path / "log", pause=0.03)
    options = {"client": client} if where == "cluster" else {"processes": True}
    with ThreadPoolExecutor(1) as background:
        run = background.submit(fleet.detect, series, detector=jump, **options)
        while len(jump.calls()) < 5 and not run.done():
            time.sleep(0.005)
        os.kill(victim := jump.calls()[-1][0], signal.SIGKILL)
        table = run.result().to_frame()
    assert {pid for pid, _ in jump.calls()} > {victim}
    assert_frame_equal(table, fleet.detect(series, detector=Jump(tmp_path / "other")).to_frame())


@pytest.mark.parametrize("where", ["processes", "cluster"])
def test_a_series_that_ends_its_worker_fails_alone(tmp_path, client, where):
    series = sensors(12) | {"s5": np.full(200, 666.0)}
    options = {"client": client} if where == "cluster" else {"processes": True}
    result = fleet.detect(
        long_frame(series), by="sensor", detector=Jump(tmp_path / "log"), **options
    )
    assert list(result.failed) == ["s5"]
    assert "ended its worker" in result.failed["s5"]
    assert len(result.flagged) == 11


def test_a_script_needs_no_main_guard_and_survives_what_killed_its_last_run(tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, shiftline.fleet\n"
        "class Fragile:\n"
        "    def detect(self, x):\n"
        "        return os._exit(9) if x[0] else shiftline.Detection((), 0.0)\n"
        "series = {'good': [0] * 20, 'bad': [1] * 20}\n"
        "print(*shiftline.fleet.detect(series, detector=Fragile(), output='out.csv').failed)\n"
    )
    runs = [
        subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True)
        for _ in "123"
    ]
    assert [(run.returncode, run.stdout) for run in runs] == [(9, b""), *[(0, b"bad\n")] * 2]


@pytest.mark.parametrize(("blow", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_the_command_resumes_after_an_interruption(tmp_path, capsys, blow, status):
    """A pipe among the files holds the run up, once those before it are finished."""
    files = sorted(write_files(tmp_path / "data", sensors(9)).iterdir())
    content, output = files[-1].read_bytes(), tmp_path / "out.csv"
    arguments = ["detect", *map(str, files), "--output", str(output)]
    assert main([*arguments[:-1], str(tmp_path / "whole.csv")]) == 0
    files[-1].unlink()
    os.mkfifo(files[-1])
    command = [sys.executable, "-m", "shiftline", *arguments]
    with (
        subprocess.Popen(command, env=os.environ | {"SHIFTLINE_THREADS": "1"}) as run,
        files[-1].open("wb"),  # Returns when the run opens it.
    ):
        run.send_signal(blow)
        assert run.wait(60) == status
    assert not output.exists()
    files[-1].unlink()
    files[-1].write_bytes(content)
    capsys.readouterr()
    assert main(arguments) == 0
    finished = int(capsys.readouterr().err.split("resumed: ")[1].split()[0])
    assert 6 <= finished <= 8
    assert output.read_bytes() == (tmp_path / "whole.csv").read_bytes()


def test_workers_with_another_version_or_none_are_refused(client, monkeypatch):
    monkeypatch.setattr(shiftline, "__version__", "99")
    with pytest.raises(InputError, match=r"the worker has shiftline \d.*this is 99"):
        fleet.detect(sensors(2), client=client)
    # What travels to a worker must load where shiftline does not.
    guard = distributed.protocol.pickle.dumps(clusters._guard("1"))
    script = f"import pickle, sys; sys.modules['shiftline'] = None; pickle.loads({guard!r})(None)"
    assert (
        b"has no shiftline"
        in subprocess.run([sys.executable, "-c", script], capture_output=True).stderr
    )


def test_no_scheduler_no_workers_and_no_dask(capsys, monkeypatch):
    def error(address):
        assert main(["detect", str(Path(__file__)), "--scheduler", address]) == 2
        return capsys.readouterr().err

    monkeypatch.setattr(clusters, "_CONNECTING", 0.3)
    monkeypatch.setattr(clusters, "_STARTING", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "no Dask scheduler answers" in error(f"127.0.0.1:{closed.getsockname()[1]}")
    with (
        distributed.LocalCluster(n_workers=0, **LOOPBACK) as empty,
        distributed.Client(empty, set_as_default=False) as idle,
        pytest.raises(InputError, match="no workers"),
    ):
        fleet.detect(sensors(2), client=idle)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install 'shiftline[dask]'" in error("127.0.0.1")
