"""The public functions, which score files."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cocoeval_lite._api import announce
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._data.option_kinds import PathLike, switch
from cocoeval_lite._data.wording import Wording
from cocoeval_lite._evaluator.settings import class_names
from cocoeval_lite._segmentation.panoptic import chosen_dilation
from cocoeval_lite._segmentation.panoptic_files import read_panoptic, score_panoptic
from cocoeval_lite._segmentation.result import SegmentationResult
from cocoeval_lite._segmentation.semantic import USUAL_IGNORE, SemanticRules, ignored_labels
from cocoeval_lite._segmentation.semantic_files import score_semantic


def evaluate_panoptic(
    truth: PathLike | Mapping[str, Any],
    predictions: PathLike | Mapping[str, Any],
    *,
    gt_folder: PathLike | None = None,
    pred_folder: PathLike | None = None,
    boundary: bool = False,
    dilation: float | None = None,
    only_predicted_images: bool = False,
    threads: int | None = None,
) -> SegmentationResult:
    """Panoptic quality of files in COCO's panoptic format, or with `boundary`, Boundary PQ.

    Each side is a JSON file or its parsed content. Its folder of PNGs is by default named as the
    file is, without ".json".
    """
    with Wording(truth, predictions, gt_folder, pred_folder) as wording:
        result = score_panoptic(
            read_panoptic(truth, gt_folder, "gt"),
            read_panoptic(predictions, pred_folder, "pred"),
            chosen_dilation(boundary, dilation),
            switch("only_predicted_images", only_predicted_images),
            thread_count(threads),
        )
    result.warnings = wording.warnings(result.warnings)
    announce(result.warnings)
    return result


def evaluate_semantic(
    truth: PathLike,
    predictions: PathLike,
    *,
    names: PathLike | Sequence[str] | Mapping[int, str] | None = None,
    ignore: int | Sequence[int] | None = USUAL_IGNORE,
    only_predicted_images: bool = False,
    threads: int | None = None,
) -> SegmentationResult:
    """mIoU of two folders of label maps, paired by name, or of two such files.

    Pixels whose true label is among `ignore` are left out. `names` is a list of class names, or a
    dict of them by label.
    """
    if not (isinstance(truth, str | os.PathLike) and isinstance(predictions, str | os.PathLike)):
        raise InputError("Give the paths of label maps. For arrays, use a SemanticEvaluator.")
    with Wording(truth, predictions, names) as wording:
        result = score_semantic(
            Path(truth),
            Path(predictions),
            SemanticRules(class_names(names), ignored_labels(ignore)),
            switch("only_predicted_images", only_predicted_images),
            thread_count(threads),
        )
    result.warnings = wording.warnings(result.warnings)
    announce(result.warnings)
    return result
