"""Segment a whole series under a model that you choose."""

from shiftline.offline.costs import Autoregressive, Cost, Count, Linear, Mean, Variance
from shiftline.offline.pelt import Pelt

__all__ = ["Autoregressive", "Cost", "Count", "Linear", "Mean", "Pelt", "Variance"]
