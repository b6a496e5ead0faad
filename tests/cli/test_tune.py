import numpy as np
import pytest

from shiftline.cli.main import main


@pytest.mark.parametrize(
    ("options", "advice"),
    [([], "nothing was saved; add --output"), (["-o", "mine.json"], "pass --config mine.json")],
)
def test_tune_says_how_to_use_its_result(options, advice, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("tone.npy", np.sin(np.cumsum(np.repeat([0.3, 0.5], 300))))
    assert main(["tune", "tone.npy", "--windows", "20", "--budget", "0.05", *options]) == 0
    assert advice in capsys.readouterr().err
