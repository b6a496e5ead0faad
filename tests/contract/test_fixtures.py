"""What any released version saved opens whole, and gives what it gave then."""

import re
from pathlib import Path

import pytest
from saved_files import FIXTURES, SAVED, check, fixture, recorded, version_of

import shiftline
from shiftline.online.saving import ALGORITHMS


@pytest.mark.parametrize("file", recorded())
def test_a_fixture_gives_what_it_gave_when_it_was_written(file):
    path, expected = FIXTURES / file, recorded()[file]
    before = path.read_bytes()
    assert expected
    check(file, path, expected)
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", SAVED)
def test_every_version_up_to_todays_has_a_fixture(name, tmp_path):
    SAVED[name].write(fresh := tmp_path / name)
    for version in range(1, version_of(fresh) + 1):
        path = fixture(name, version)
        assert path.name in recorded(), "run `python tests/saved_files.py`, and commit its files"
        assert version_of(path) == version


def test_every_kind_of_archive_and_every_algorithm_has_a_fixture():
    for source in Path(shiftline.__file__).parent.rglob("*.py"):
        if re.search(r"(?<!def )save_archive\(", text := source.read_text("utf-8")):
            (kind,) = re.findall(r'KIND, _?VERSION = "(.+)"', text)
            assert kind.replace(" ", "-") in {name[: len(kind)] for name in SAVED}, source
    assert {f"online-detector-{name}.npz" for name in ALGORITHMS} <= SAVED.keys()
