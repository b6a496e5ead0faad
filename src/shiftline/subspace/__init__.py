"""Change scores that compare the signal's dominant patterns before and after each sample."""

from shiftline.core.peaks import PeakDetector
from shiftline.subspace.base import SingularSubspaceAlgorithm
from shiftline.subspace.scorers import ESST, MESST, MSST, SST
from shiftline.subspace.tuning import Tuning, load_detector, tune

__all__ = [
    "ESST",
    "MESST",
    "MSST",
    "SST",
    "PeakDetector",
    "SingularSubspaceAlgorithm",
    "Tuning",
    "load_detector",
    "tune",
]
