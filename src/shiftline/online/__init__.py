"""Detectors that take one sample at a time, or millions at once, with the same alarms."""

from shiftline.data.labeled import LabeledData
from shiftline.online.autoregressive import AutoregressiveCUSUM
from shiftline.online.bayesian import BayesianCPFType, UnivariateGaussianConjugateBOCPD
from shiftline.online.calibration import Calibration, calibrate_threshold
from shiftline.online.crosier import CrosierCusum
from shiftline.online.cusum import PageTwoSidedCusum, VarianceTwoSidedCUSUM
from shiftline.online.detector import OnlineResetDetector
from shiftline.online.ewma import EWMA
from shiftline.online.focus import FOCuS
from shiftline.online.per_channel import PerChannel
from shiftline.online.scorer import OnlineScorer
from shiftline.online.shewhart import ShewhartControlChart
from shiftline.online.stream import Alarm
from shiftline.online.trace import DetectionTrace, OnlineDetectionTrace
from shiftline.online.tracing import BisegmentCut, NoResetOnlineDetector
from shiftline.online.tracking import TrackingCUSUM
from shiftline.online.wrappers import Batching, Skipping

__all__ = [
    "EWMA",
    "Alarm",
    "AutoregressiveCUSUM",
    "Batching",
    "BayesianCPFType",
    "BisegmentCut",
    "Calibration",
    "CrosierCusum",
    "DetectionTrace",
    "FOCuS",
    "LabeledData",
    "NoResetOnlineDetector",
    "OnlineDetectionTrace",
    "OnlineResetDetector",
    "OnlineScorer",
    "PageTwoSidedCusum",
    "PerChannel",
    "ShewhartControlChart",
    "Skipping",
    "TrackingCUSUM",
    "UnivariateGaussianConjugateBOCPD",
    "VarianceTwoSidedCUSUM",
    "calibrate_threshold",
]
