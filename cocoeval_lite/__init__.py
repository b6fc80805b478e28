"""An exact, fast and helpful evaluator for object detectors."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from cocoeval_lite._errors import InputError, InputWarning

if TYPE_CHECKING:
    from cocoeval_lite._api import evaluate, load_ground_truth, load_predictions
    from cocoeval_lite._columns import GroundTruth, Predictions
    from cocoeval_lite._result import Result

__version__ = "0.1.0"
__all__ = [
    "GroundTruth",
    "InputError",
    "InputWarning",
    "Predictions",
    "Result",
    "evaluate",
    "load_ground_truth",
    "load_predictions",
]

# Each name is imported on first use, so that a command pays only for what it runs.
_HOMES = {
    "GroundTruth": "_columns",
    "Predictions": "_columns",
    "Result": "_result",
    "evaluate": "_api",
    "load_ground_truth": "_api",
    "load_predictions": "_api",
    "Evaluator": "_evaluator",
    "compare": "_batch",
    "Leaderboard": "_batch",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
