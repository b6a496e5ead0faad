"""Segment a whole series under a model that you choose."""

from shiftline.offline.costs import Autoregressive, Cost, Count, Kernel, Linear, Mean, Variance
from shiftline.offline.pelt import Pelt
from shiftline.offline.seeded import SeededBinseg
from shiftline.offline.shape import ShapeSplitter

__all__ = [
    "Autoregressive",
    "Cost",
    "Count",
    "Kernel",
    "Linear",
    "Mean",
    "Pelt",
    "SeededBinseg",
    "ShapeSplitter",
    "Variance",
]
