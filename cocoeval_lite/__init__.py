"""An exact, fast and helpful evaluator for object detectors."""

from __future__ import annotations

import importlib
from typing import Any

__version__ = "0.2.0"

# Each name is imported on first use, so that a command pays only for what it runs. Editors and
# type checkers read __init__.pyi instead, which tools/reference.py writes from this table.
_HOMES = {
    "Browser": "_browser.server",
    "Calibration": "_analysis.calibration",
    "Confusion": "_analysis.confusion",
    "Curve": "_analysis.curves",
    "Curves": "_analysis.curves",
    "Diagnosis": "_views.diagnosis",
    "Diff": "_diff",
    "Errors": "_analysis.errors",
    "Evaluator": "_evaluator",
    "GroundTruth": "_data.columns",
    "InputError": "_base.errors",
    "InputWarning": "_base.errors",
    "Intervals": "_analysis.intervals",
    "Leaderboard": "_batch",
    "PanopticEvaluator": "_segmentation.loop",
    "Predictions": "_data.columns",
    "Presence": "_analysis.presence",
    "Result": "_result",
    "Roc": "_analysis.presence",
    "SegmentationResult": "_segmentation.result",
    "SemanticEvaluator": "_segmentation.loop",
    "Slices": "_analysis.slices",
    "Thresholds": "_analysis.thresholds",
    "Verification": "_verification",
    "compare": "_batch",
    "diff": "_diff",
    "evaluate": "_api",
    "evaluate_panoptic": "_segmentation.api",
    "evaluate_semantic": "_segmentation.api",
    "load_ground_truth": "_api",
    "load_predictions": "_api",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
