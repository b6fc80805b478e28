"""`Evaluator` inside the frameworks that people train with. None is imported until it is used."""

from cocoeval_lite.integrations._epochs import save_epoch
from cocoeval_lite.integrations._loggers import log

__all__ = ["log", "save_epoch"]
