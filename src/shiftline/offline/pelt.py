"""The exact search."""

from shiftline.offline.partition import partition, trace_back
from shiftline.offline.problem import Problem
from shiftline.offline.search import Search


class Pelt(Search):
    """The segmentation with the least total cost, exactly.

    Args:
        cost: A `Cost`, or its name in lower case.
        penalty: The price of a change, in the cost's units. If None, log T for each parameter
            that a change adds.
        min_size: The fewest samples in a segment, not counting empty rows. If None, the cost's.
    """

    def _search(self, problem: Problem, penalty: float, min_size: int) -> tuple[list[int], float]:
        best, starts = partition(problem, penalty, min_size)
        if points := trace_back(starts):
            return points, problem.running_loss(0, len(problem))[0, -1] - best[-1] + penalty
        return [], problem.split_gains(0, len(problem))[0, min_size:-min_size].max()
