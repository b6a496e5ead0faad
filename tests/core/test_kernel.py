"""The cache of compiled code follows the source, and a first use explains its wait."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import shiftline

CALLEE = "from shiftline.core.kernel import kernel\n@kernel\ndef inner():\n    return {}\n"
CALLER = (
    "from shiftline.core.kernel import kernel\nfrom shiftline.engine.callee import inner\n"
    "@kernel\ndef outer():\n    return inner()\n"
)
PROGRAM = "from shiftline.engine.caller import outer; print(outer(), len(outer.stats.cache_hits))"


@pytest.fixture
def engine(tmp_path):
    """A package with one kernel that calls another, beside a copy of the real decorators."""
    root = tmp_path / "shiftline"
    for name in ("core", "engine"):
        (root / name).mkdir(parents=True)
    (root / "__init__.py").touch()
    shutil.copy(Path(shiftline.__file__).parent / "core" / "kernel.py", root / "core")
    (root / "engine" / "caller.py").write_text(CALLER)
    (root / "engine" / "callee.py").write_text(CALLEE.format(1))
    return root / "engine"


def run(engine, stderr=None):
    command = [sys.executable, "-B", "-c", PROGRAM]
    done = subprocess.run(command, cwd=engine.parents[1], stdout=subprocess.PIPE, stderr=stderr)
    return tuple(map(int, done.stdout.split()))


def test_an_upgraded_callee_reaches_its_cached_caller(engine):
    assert [run(engine), run(engine)] == [(1, 0), (1, 1)]
    (engine / "callee.py").write_text(CALLEE.format(2))
    assert run(engine) == (2, 0)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_is_told_once_why_it_waits(engine):
    screen, terminal = os.openpty()
    run(engine, terminal)
    run(engine, terminal)
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)
    assert shown.count(b"compiling on first use") == 1
