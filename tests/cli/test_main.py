import os
import subprocess
import sys

import pytest

from shiftline import __version__
from shiftline.cli import detect
from shiftline.cli.main import COMMANDS, main


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command, capsys):
    with pytest.raises(SystemExit) as stop:
        main([command, "--help"])
    manual = capsys.readouterr().out
    assert stop.value.code == 0
    assert f"shiftline {command} " in manual.split("\n\n", 1)[1]


def test_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert __version__ in capsys.readouterr().out


def loaded_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_help_loads_nothing_heavy():
    loaded = loaded_after("from shiftline.cli.main import build_parser; build_parser()")
    assert not loaded & {"numpy", "pandas", "numba", "matplotlib"}


def test_reading_text_loads_no_other_formats_library(tmp_path):
    path = tmp_path / "x.csv"
    path.write_text("x\n3\n1\n4\n")
    loaded = loaded_after(f"from shiftline.data.reading import *; read_recording({str(path)!r})")
    assert not loaded & {"polars", "python_calamine", "numba", "matplotlib"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "COMMAND"),
        (["detetc"], "invalid choice"),
        (["detect"], "FILE"),
        (["detect", "x.csv", "--window", "wide"], "--window"),
        (["detect", "x.csv", "--json", "y.csv", "--alhpa"], "arguments: --alhpa;"),
        (["detect", "x.csv", "--json", "--", "-y.csv"], "x.csv: No such file"),
        (["evaluate", "no_shifts", "--series", "1", "others"], "no 'others'"),
        (["tune", "x.csv", "--json", "y.csv"], "arguments: y.csv;"),
        (["detect", "absent.csv"], "absent.csv: No such file"),
        (["detect", "."], "directory"),
    ],
)
def test_errors_are_one_line(arguments, cause, capsys):
    assert main(arguments) == 2
    out, err = capsys.readouterr()
    assert not out
    assert err.count("\n") == 1
    assert cause in err


def test_interrupt_is_quiet(monkeypatch, capsys):
    def interrupted(args):
        raise KeyboardInterrupt

    monkeypatch.setattr(detect, "run", interrupted)
    assert main(["detect", "x.csv"]) == 130
    assert capsys.readouterr() == ("", "")


def test_closed_pipe_is_quiet():
    script = (
        "from shiftline.cli import main, score\n"
        "score.run = lambda args: print('1,2') or 0\n"
        "raise SystemExit(main.main(['score', 'x.csv']))"
    )
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-c", script], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
