import numpy as np

from shiftline.report.closeups import close_up_of
from shiftline.report.parts import Mark
from shiftline.report.source import Source


def test_an_overload_code_is_left_out_of_the_means():
    values = np.repeat([10.0, 20.0], 100) + np.tile([-1.0, 1.0], 100)
    values[[50, 51]] = -9999
    source = Source(values[:, None], ["flow"])
    table = close_up_of(source, Mark("change", 100, 100, 100), [100]).table
    assert [row.cells[1:] for row in table.rows[:2]] == [["10", "20"], ["1", "1"]]
