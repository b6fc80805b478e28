"""An exact, fast and helpful evaluator for object detectors."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from cocoeval_lite._base.errors import InputError, InputWarning

if TYPE_CHECKING:
    from cocoeval_lite._analysis.calibration import Calibration
    from cocoeval_lite._analysis.confusion import Confusion
    from cocoeval_lite._analysis.curves import Curve, Curves
    from cocoeval_lite._analysis.errors import Errors
    from cocoeval_lite._analysis.presence import Presence, Roc
    from cocoeval_lite._analysis.thresholds import Thresholds
    from cocoeval_lite._api import evaluate, load_ground_truth, load_predictions
    from cocoeval_lite._batch import Leaderboard, compare
    from cocoeval_lite._data.columns import GroundTruth, Predictions
    from cocoeval_lite._evaluator import Evaluator
    from cocoeval_lite._result import Result

__version__ = "0.1.0"
__all__ = [
    "Calibration",
    "Confusion",
    "Curve",
    "Curves",
    "Errors",
    "Evaluator",
    "GroundTruth",
    "InputError",
    "InputWarning",
    "Leaderboard",
    "Predictions",
    "Presence",
    "Result",
    "Roc",
    "Thresholds",
    "compare",
    "evaluate",
    "load_ground_truth",
    "load_predictions",
]

# Each name is imported on first use, so that a command pays only for what it runs.
_HOMES = {
    "Calibration": "_analysis.calibration",
    "Confusion": "_analysis.confusion",
    "Curve": "_analysis.curves",
    "Curves": "_analysis.curves",
    "Errors": "_analysis.errors",
    "Evaluator": "_evaluator",
    "GroundTruth": "_data.columns",
    "Leaderboard": "_batch",
    "Predictions": "_data.columns",
    "Presence": "_analysis.presence",
    "Result": "_result",
    "Roc": "_analysis.presence",
    "Thresholds": "_analysis.thresholds",
    "compare": "_batch",
    "evaluate": "_api",
    "load_ground_truth": "_api",
    "load_predictions": "_api",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
