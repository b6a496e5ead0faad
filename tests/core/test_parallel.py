import threading

import pytest

from shiftline.core.parallel import parallel_map, stop_if_cancelled


def test_results_keep_their_order_and_nested_maps_stay_in_their_thread(monkeypatch):
    monkeypatch.setenv("SHIFTLINE_THREADS", "3")

    def task(number):
        return (
            number,
            parallel_map(lambda _: threading.get_ident(), range(4)),
            threading.get_ident(),
        )

    results = parallel_map(task, range(9))
    assert [number for number, _, _ in results] == list(range(9))
    assert all(inner == [outer] * 4 for _, inner, outer in results)


def test_an_error_ends_the_tasks_that_are_running(monkeypatch):
    monkeypatch.setenv("SHIFTLINE_THREADS", "2")
    running, finished = threading.Event(), []

    def task(number):
        if number == 0:
            running.wait()
            raise KeyError("first")
        running.set()
        for _ in range(3000):
            stop_if_cancelled()
            threading.Event().wait(0.01)
        finished.append(number)

    with pytest.raises(KeyError, match="first"):
        parallel_map(task, range(2))
    assert not finished
