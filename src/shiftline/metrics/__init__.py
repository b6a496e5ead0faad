"""How good a detector is: counts, delays, run lengths, segmentation scores and comparisons."""

from shiftline.data.labeled import LabeledData
from shiftline.metrics.comparison import compare, plot_comparison
from shiftline.metrics.multiple_run import (
    ARLMetric,
    ClassificationReport,
    FScoreMetric,
    IMultipleRunMetric,
    MeanDelayMetric,
    MedianDelayMetric,
    PrecisionMetric,
    RecallMetric,
    TotalFN,
    TotalFP,
    TotalTP,
)
from shiftline.metrics.run import SingleRun
from shiftline.metrics.segmentation import AnnotatedF1, Covering, annotated_f1, covering
from shiftline.metrics.single_run import (
    ClassificationPrimitive,
    Delays,
    FalseNegativeCount,
    FalsePositiveCount,
    ISingleRunMetric,
    RunLengths,
    TruePositiveCount,
)
from shiftline.metrics.sweeping import NoResetPolicyKind, sweep

__all__ = [
    "ARLMetric",
    "AnnotatedF1",
    "ClassificationPrimitive",
    "ClassificationReport",
    "Covering",
    "Delays",
    "FScoreMetric",
    "FalseNegativeCount",
    "FalsePositiveCount",
    "IMultipleRunMetric",
    "ISingleRunMetric",
    "LabeledData",
    "MeanDelayMetric",
    "MedianDelayMetric",
    "NoResetPolicyKind",
    "PrecisionMetric",
    "RecallMetric",
    "RunLengths",
    "SingleRun",
    "TotalFN",
    "TotalFP",
    "TotalTP",
    "TruePositiveCount",
    "annotated_f1",
    "compare",
    "covering",
    "plot_comparison",
    "sweep",
]
