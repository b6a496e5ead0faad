"""What scripts and terminals expect of every command."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from latent_cases import SWITCH, red

from shiftline.cli.main import COMMANDS, build_parser, main

OPTIONS = {"detect": [], "regimes": ["--nulls", "19", "--controls", "0", "--model", "ar"]}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"x": red(n=150)}).to_csv("calm.csv")
    pd.DataFrame({"x": red() + 30 * SWITCH}).to_csv("changed.csv")


@pytest.mark.parametrize(
    "command", [*COMMANDS, "classify train", "classify predict"], ids=lambda c: c.replace(" ", "-")
)
def test_each_help_has_an_example_that_parses(command, capsys):
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    manual = capsys.readouterr().out
    examples = re.findall(rf"^  (?:.*\| )?shiftline ({command}\b[^|>\n]*)", manual, re.M)
    assert examples
    for example in examples:
        build_parser().parse_args(shlex.split(example))


@pytest.mark.parametrize("command", OPTIONS)
def test_fail_on_change_sets_the_status(command):
    options = OPTIONS[command]
    assert main([command, "changed.csv", *options]) == 0
    assert main([command, "changed.csv", *options, "--fail-on-change"]) == 1
    assert main([command, "calm.csv", *options, "--fail-on-change"]) == 0
    assert main([command, "absent.csv", *options, "--fail-on-change"]) == 2


@pytest.mark.parametrize(
    "line",
    [
        "--help",
        "detect changed.csv --report out.html",
        "score changed.csv --window 20",
        "simulate",
        "watch changed.csv --once --algorithm page --threshold 5",
    ],
)
def test_a_closed_pipe_is_silent_and_costs_no_file(line):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "shiftline", *line.split()]
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, env=buffered)
    os.close(writer)
    assert done.returncode == 141
    assert not re.search("pipe|error|exception", done.stderr, re.I)
    assert Path("out.html").exists() == ("--report" in line)


def test_a_name_that_the_terminal_cannot_show_is_spelled_out():
    pd.DataFrame({"sensor": "温", "x": red()}).to_csv("named.csv")
    command = [sys.executable, "-m", "shiftline", "detect", "named.csv", "--by", "sensor"]
    out = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert out.startswith(b"== sensor \\u6e29 ==")


def test_plotting_libraries_load_only_when_asked_for():
    script = (
        "import sys; from shiftline.cli.main import main\n"
        "def loaded(): return sorted({'plotly', 'jinja2', 'matplotlib'} & set(sys.modules))\n"
        "main(['detect', 'changed.csv']); assert not loaded(), loaded()\n"
        "main(['detect', 'changed.csv', '--report', 'out.html'])\n"
        "assert loaded() == ['jinja2', 'plotly'], loaded()"
    )
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)
