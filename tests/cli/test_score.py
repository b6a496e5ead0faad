import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reading_samples import changing_step

from shiftline.cli.main import main
from shiftline.data.writing import csv_text, write_csv
from shiftline.subspace import SST, PeakDetector

SETTINGS = ["--method", "sst", "--window", "30"]


def test_scores_match_the_library(tmp_path, capsys):
    frame = changing_step(tmp_path / "pump.csv", flow=lambda f: f["flow"].mask(f.index == 200))
    assert main(["score", str(tmp_path / "pump.csv"), *SETTINGS, "--step", "3"]) == 0
    out, err = capsys.readouterr()
    table = pd.read_csv(io.StringIO(out), parse_dates=["time"])
    scorer, signal = SST(30, scoring_step=3), frame["flow"].to_numpy()
    assert_allclose(table["score"], scorer.transform(signal))
    known, bridged = table["aligned_score"].notna(), PeakDetector(scorer).detect(signal).scores
    assert_allclose(table["aligned_score"][known], bridged[known])
    assert known.sum() == table["score"].count() < len(table)
    assert list(table["time"]) == list(frame["time"])
    assert list(table["row"]) == list(table["index"] + 2)
    assert "SST, window 30, step 3" in err


def test_output_file_equals_standard_output(tmp_path, capsys):
    changing_step(tmp_path / "pump.csv")
    command = ["score", str(tmp_path / "pump.csv"), *SETTINGS]
    assert main([*command, "--output", str(tmp_path / "scores.csv")]) == 0
    assert not capsys.readouterr().out
    main(command)
    assert capsys.readouterr().out == (tmp_path / "scores.csv").read_text()


def test_input_is_never_overwritten(tmp_path, capsys):
    path = tmp_path / "pump.csv"
    changing_step(path)
    before = path.read_bytes()
    assert main(["score", str(path), "--output", str(path)]) == 2
    assert "being read" in capsys.readouterr().err
    assert path.read_bytes() == before


def test_time_written_as_text_stays_text(tmp_path, capsys):
    changing_step(tmp_path / "pump.csv", time=[f"=A{i}" for i in range(1200)])
    main(["score", str(tmp_path / "pump.csv"), *SETTINGS])
    assert capsys.readouterr().out.split("\n")[1].startswith("0,2,'=A0,")


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1"])
def test_formulas_are_disarmed(text):
    assert csv_text(text) == f"'{text}"


def test_line_break_cannot_start_a_formula(tmp_path):
    write_csv([pd.DataFrame({"a": ["x\r=1+1"], "b": [1]})], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == b'a,b\n"x\n=1+1",1\n'


def test_written_csv_changes_only_formulas(tmp_path):
    frame = pd.DataFrame({"=1+1": ["=a", "-1.5", None], "x": [-1.0, np.nan, 2.0]})
    write_csv([frame], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "'=1+1,x\n'=a,-1.0\n-1.5,\n,2.0\n"
    assert frame["=1+1"][0] == "=a"
