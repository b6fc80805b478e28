"""Plots of what a `Result`'s methods return.

Each draws on `ax`, or else on a new figure, and returns the axes. None shows anything or changes
a global setting.
"""

from cocoeval_lite._views.plots.curves import confidence, froc, precision_recall, roc
from cocoeval_lite._views.plots.tables import calibration, class_ap, confusion, errors, thresholds

__all__ = [
    "calibration",
    "class_ap",
    "confidence",
    "confusion",
    "errors",
    "froc",
    "precision_recall",
    "roc",
    "thresholds",
]
