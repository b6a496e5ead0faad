import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from shiftline.cli.main import main
from shiftline.scenarios import preset_dataset

ONE = "{segments: [{plan_name: '=A1', length: 3}], plans: {'=A1': {distribution: {kind: normal}}}}"


def test_it_writes_the_series_that_the_library_draws(tmp_path):
    path = tmp_path / "series.csv"
    assert (
        main(["simulate", "messy_shifts", "--seed", "3", "--length", "300", "-o", str(path)]) == 0
    )
    table = pd.read_csv(path, converters={"value": lambda cell: float(cell or "nan")})
    assert_array_equal(table.value, preset_dataset("messy_shifts", 1, 3, 300)[0].data)
    assert table.index[table.change].tolist() == [100, 200]
    assert table.state[[0, 100]].tolist() == ["baseline", "changed"]


def test_one_of_several_scenarios_with_labels_that_stay_text(tmp_path, capsys):
    (path := tmp_path / "s.yaml").write_text(f"scenarios: {{a: {ONE}, b: {ONE}}}")
    assert main(["simulate", str(path)]) == 2
    assert "holds a, b; pick one" in capsys.readouterr().err
    assert main(["simulate", str(path), "--scenario", "b"]) == 0
    assert capsys.readouterr().out.count(",'=A1,") == 3


@pytest.mark.parametrize(
    ("arguments", "message"), [(["nope"], "mean_shifts"), (["--length", "2"], "at least 3")]
)
def test_errors_are_one_line(arguments, message, capsys):
    assert main(["simulate", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
