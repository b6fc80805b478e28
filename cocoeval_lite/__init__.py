"""An exact, fast and helpful evaluator for object detectors."""

from cocoeval_lite._errors import InputError, InputWarning

__version__ = "0.1.0"
__all__ = ["InputError", "InputWarning"]
