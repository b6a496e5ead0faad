import io

import pandas as pd
import pytest

from shiftline.cli.main import main
from shiftline.scenarios import preset_dataset

PAGE = ["--algorithm", "page", "--thresholds", "3", "8"]


def table(capsys, *arguments):
    assert main(["evaluate", *map(str, arguments), "-o", "-"]) == 0
    return pd.read_csv(io.StringIO(capsys.readouterr().out))


def test_without_changes_it_prints_every_run_length_and_no_area(capsys):
    assert main(["evaluate", "no_shifts", "--series", "3", *PAGE]) == 0
    header, *rows = map(str.split, capsys.readouterr().out.splitlines())
    assert (header[2:], [row[1] for row in rows]) == (["run_length"], ["3", "8"])
    assert table(capsys, "no_shifts", "--series", 3, *PAGE).auc.isna().all()


def test_it_prints_the_best_row_of_each_detector_and_draws_the_curves(tmp_path, capsys):
    names = ["page", "variance", "online_naive.Drift:learning=30"]
    arguments = [f"--algorithm={name}" for name in names] + ["--plot", str(tmp_path / "a.png")]
    assert main(["evaluate", "mean_shifts", "--series", "5", "--length", "450", *arguments]) == 0
    header, *rows = map(str.split, capsys.readouterr().out.splitlines())
    assert header[:3] == ["detector", "threshold", "f1"]
    assert (rows[0][0], float(rows[0][2]), len(rows)) == ("page", 1.0, 3)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("edit", "flags"),
    [
        (lambda f: f, []),
        (lambda f: f.drop(columns="change"), []),
        (
            lambda f: f.assign(state=1 * (f.state == "changed"), change=1.0 * f.change).rename(
                columns={"state": "Anomaly", "change": "ChangePoint"}
            ),
            [],
        ),
        (lambda f: f.drop(columns="state").rename(columns={"change": "y"}), ["--changes", "y"]),
        (lambda f: f.drop(columns="change").rename(columns={"state": "y"}), ["--states", "Y"]),
    ],
)
def test_a_labelled_file_scores_as_its_scenario_does(edit, flags, tmp_path, capsys):
    path = tmp_path / "series.csv"
    edit(preset_dataset("mean_shifts", 1, 0)[0].to_frame()).to_csv(path, index=False, sep=";")
    expected = table(capsys, "mean_shifts", "--series", 1, *PAGE)
    pd.testing.assert_frame_equal(table(capsys, path, *PAGE, *flags), expected)
    assert expected.tp.tolist()[1] == 2


def test_run_length_and_transitions(capsys):
    quiet = table(capsys, "no_shifts", "--length", 5000, "--algorithm", "ewma", "--run-length", 300)
    assert quiet.run_length.item() == pytest.approx(300, 0.2)
    split = table(capsys, "mean_shifts", "--series", 2, "--no-reset", "--by", "transition", *PAGE)
    assert split.transition.unique().tolist() == ["baseline → changed", "changed → baseline"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "has no labels"),
        (["--changes", "b"], "mark changes with 1"),
        (["--max-delay", "-1"], "--max-delay"),
        (["--algorithm", "pag"], "no algorithm 'pag'"),
        (["--algorithm", "page:slack=1"], "its settings are"),
    ],
)
def test_errors_name_their_cause(flags, message, tmp_path, capsys):
    (path := tmp_path / "plain.csv").write_text("a,b\n1.5,7\n2.5,3\n0.5,9\n")
    assert main(["evaluate", str(path), *flags]) == 2
    assert message in capsys.readouterr().err
