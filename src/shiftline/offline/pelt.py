"""The exact search."""

from shiftline.offline.by_number import best_with_changes
from shiftline.offline.partition import best_partition
from shiftline.offline.problem import Problem
from shiftline.offline.search import Search


class Pelt(Search):
    """The segmentation with the least total cost, exactly.

    The result's statistic is the cost that its changes save, less the penalty for all but the
    first. Without a change, it is what the best single one would save.

    Args:
        cost: A `Cost`, or its name in lower case.
        penalty: The price of a change, in the cost's units. If None, the cost's default.
        n_changes: Find exactly this many changes, in place of a penalty.
        min_size: The fewest samples in a segment, not counting empty rows. If None, the cost's.
    """

    def _by_penalty(self, problem: Problem, penalty: float, size: int) -> tuple[list[int], float]:
        points, gain = best_partition(problem, penalty, size)
        return points, gain - penalty * max(len(points) - 1, 0)

    def _by_number(self, problem: Problem, changes: int, size: int) -> tuple[list[int], float]:
        return best_with_changes(problem, changes, size)
