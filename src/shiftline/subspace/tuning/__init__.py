"""Choose a subspace detector's settings from a signal."""

from shiftline.subspace.tuning.result import Tuning, load_detector
from shiftline.subspace.tuning.search import tune

__all__ = ["Tuning", "load_detector", "tune"]
