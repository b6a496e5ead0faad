import pickle

import numpy as np
import pytest

from shiftline import InputError
from shiftline.core.archives import load_archive, save_archive
from shiftline.core.files import atomic_write


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "result.csv"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), atomic_write(path) as file:
        file.write(b"new")
        raise OSError("the disk is full")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("result.csv", "old")]


def test_a_write_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "private", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    with atomic_write(link) as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_archives_round_trip_and_refuse_what_they_are_not(tmp_path):
    path = tmp_path / "model.pkl"
    save_archive(path, "model", 2, {"size": 3}, {"x": np.arange(3)})
    settings, arrays = load_archive(path, "model", 2)
    assert (settings, arrays["x"].tolist()) == ({"size": 3}, [0, 1, 2])
    with pytest.raises(InputError, match="upgrade"):
        load_archive(path, "model", 1)
    with pytest.raises(InputError, match="not a 'state'"):
        load_archive(path, "state", 2)
    for content in (path.read_bytes()[:-30], b"", pickle.dumps([1])):
        path.write_bytes(content)
        with pytest.raises(InputError, match="not a whole"):
            load_archive(path, "model", 2)
