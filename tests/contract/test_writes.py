"""A full disk or a kill during any write leaves the old file whole, and nothing beside it."""

import ast
import errno
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import pytest
from saved_files import SAVED, SIGNALS, command

import shiftline
from shiftline import InputError
from shiftline.core import files
from shiftline.laws import ALT

resource = pytest.importorskip("resource")
ROOM = 40


def features(path):
    series = pd.read_csv(SIGNALS)["rhythm"].to_numpy().reshape(20, 32)
    model = ALT(series, [0, 1] * 10, L=3)
    model.train()
    model.transform_set(series, save_file_name=path)


def run(name, flag, *options):
    return lambda path: command(name, SIGNALS, "--columns", "level", *options, flag, path)


QUICK = "--nulls", 19, "--controls", 0, "--model", "ar"
WRITERS = {
    **{
        name: SAVED[name].write
        for name in ("law-transform.npz", "law-classifier.npz", "tuned.json")
    },
    "state.npz": SAVED["online-detector-page.npz"].write,
    "features.csv": features,
    "simulated.csv": lambda path: command("simulate", "--output", path),
    "changes.csv": run("detect", "--output"),
    "changes.png": run("detect", "--plot"),
    "changes.svg": run("detect", "--plot"),
    "changes.pdf": run("detect", "--plot"),
    "report.html": run("detect", "--report"),
    "scores.csv": run("score", "--output"),
    "scores.npy": run("score", "--output"),
    "scores.parquet": run("score", "--output"),
    "states.csv": run("regimes", "--output", *QUICK),
}


@pytest.fixture
def full_disk(monkeypatch):
    """Files stop growing at `ROOM` bytes, from when a draft is opened until it is given up.

    A limit for the whole test would hit pytest's capture files and Numba's cache too.
    """
    draft = files._Draft

    @contextmanager
    def cramped(path):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        with draft(path) as opened:
            write = opened.write

            def limited(data):
                resource.setrlimit(resource.RLIMIT_FSIZE, (ROOM, before[1]))
                try:
                    return write(data)
                finally:
                    resource.setrlimit(resource.RLIMIT_FSIZE, before)

            opened.write = limited
            yield opened

    return lambda: monkeypatch.setattr(files, "_Draft", cramped)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_names_the_file_and_leaves_it_whole(name, tmp_path, full_disk):
    (path := tmp_path / name).write_bytes(b"old")
    full_disk()
    with pytest.raises((OSError, InputError), match="left as it was; ") as caught:
        WRITERS[name](path)
    assert str(path) in str(caught.value)
    assert contents(tmp_path) == {name: b"old"}


def test_watch_keeps_its_last_state_on_a_full_disk(tmp_path, full_disk):
    SAVED["watch-state.npz"].write(state := tmp_path / "state")
    before = contents(tmp_path)
    full_disk()
    with pytest.raises(InputError, match=r"state: .*left as it was"):
        command("watch", SIGNALS, "--once", "--state", state)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("unnamed", [True, False], ids=["as on Linux", "as elsewhere"])
def test_a_disk_that_reports_late(unnamed, tmp_path, monkeypatch):
    def refuse(_file):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    if not unnamed:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    with files.atomic_write(path := tmp_path / "result") as file:
        file.write(b"old")
    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(OSError, match="left as it was") as caught, files.atomic_write(path) as file:
        file.write(b"new")
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, str(path))
    assert contents(tmp_path) == {"result": b"old"}


def test_a_writer_that_hides_the_failure_publishes_nothing(tmp_path, full_disk):
    full_disk()
    failure = pytest.raises(OSError, match="left as it was")
    with failure, files.atomic_write(tmp_path / "result") as file, suppress(OSError):
        file.write(bytes(10**6))
    assert contents(tmp_path) == {}


STALLS = """
import sys, time
from shiftline.core.files import atomic_write
with atomic_write(sys.argv[1]) as file:
    file.write(bytes(10**6))
    print("writing", flush=True)
    time.sleep(600)
"""


def test_a_kill_in_mid_write(tmp_path):
    (path := tmp_path / "result").write_bytes(b"old")
    with subprocess.Popen([sys.executable, "-c", STALLS, path], stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline() == b"writing\n"
        writer.kill()
    assert writer.returncode == -signal.SIGKILL
    assert path.read_bytes() == b"old"
    if (probe := files._unnamed_file(tmp_path)) is not None:
        os.close(probe)
        assert contents(tmp_path) == {"result": b"old"}


# Calls that write straight to a path if they are given one.
WRITING = {"write_text", "write_bytes", "tofile", "open_memmap", "savez", "savetxt", "savefig"}
WRITING |= {"to_csv", "to_parquet", "to_excel", "write_parquet", "sink_parquet", "sink_csv"}
WRITING |= {"write_html", "connect"}
# By habit, `file` is what `atomic_write` gave, and the Parquet writer's `Sink` passes on to it.
STREAMS = {"file", "Sink", "picture", "sys.stdout"}
DIRECT = {
    "core/files.py": "is the atomic writer",
    "core/archives.py": "opens members of the zip that the atomic writer holds",
    "data/first_rows.py": "puts a stream's first lines in a temporary folder",
    "fleet/journal.py": "has SQLite's transactions",
}


def writes_directly(call):
    name = ast.unparse(call.func).rpartition(".")[2]
    words = [ast.unparse(a) for a in (*call.args, *(keyword.value for keyword in call.keywords))]
    if name == "open":
        return any(set(word) <= set("'rwaxbt+") and set(word) & set("wax+") for word in words)
    used = {node.id for node in ast.walk(call) if isinstance(node, ast.Name)}
    return name in WRITING and words and not STREAMS & {*used, *words}


def test_nothing_else_writes_to_a_path():
    root = Path(shiftline.__file__).parent
    direct = {
        source.relative_to(root).as_posix()
        for source in root.rglob("*.py")
        for node in ast.walk(ast.parse(source.read_bytes()))
        if isinstance(node, ast.Call) and writes_directly(node)
    }
    assert "core/files.py" in direct
    assert direct <= DIRECT.keys()
