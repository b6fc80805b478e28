# Written by tools/reference.py. Edit the source, and run that.

from collections.abc import Mapping, Sequence
from typing import Any

from cocoeval_lite._analysis.calibration import Calibration as Calibration
from cocoeval_lite._analysis.confusion import Confusion as Confusion
from cocoeval_lite._analysis.curves import Curve as Curve
from cocoeval_lite._analysis.curves import Curves as Curves
from cocoeval_lite._analysis.errors import Errors as Errors
from cocoeval_lite._analysis.intervals import Intervals as Intervals
from cocoeval_lite._analysis.presence import Presence as Presence
from cocoeval_lite._analysis.presence import Roc as Roc
from cocoeval_lite._analysis.slices import Slices as Slices
from cocoeval_lite._analysis.thresholds import Thresholds as Thresholds
from cocoeval_lite._base.errors import InputError as InputError
from cocoeval_lite._base.errors import InputWarning as InputWarning
from cocoeval_lite._batch import Leaderboard as Leaderboard
from cocoeval_lite._browser.server import Browser as Browser
from cocoeval_lite._data.columns import GroundTruth as GroundTruth
from cocoeval_lite._data.columns import Predictions as Predictions
from cocoeval_lite._data.option_kinds import PathLike
from cocoeval_lite._diff import Diff as Diff
from cocoeval_lite._evaluator import Evaluator as _Evaluator
from cocoeval_lite._result import Result as Result
from cocoeval_lite._segmentation.api import evaluate_panoptic as evaluate_panoptic
from cocoeval_lite._segmentation.api import evaluate_semantic as evaluate_semantic
from cocoeval_lite._segmentation.loop import PanopticEvaluator as PanopticEvaluator
from cocoeval_lite._segmentation.loop import SemanticEvaluator as SemanticEvaluator
from cocoeval_lite._segmentation.result import SegmentationResult as SegmentationResult
from cocoeval_lite._verification import Verification as Verification
from cocoeval_lite._views.diagnosis import Diagnosis as Diagnosis

__version__: str

class Evaluator(_Evaluator):
    """Collects predictions and targets batch by batch, and scores them as `evaluate` would.

    `box_format` is that of both sides: "xyxy", "xywh", "cxcywh" or "yxyx", in pixels. `names` is
    a list of class names, or a dict of them by label. `frequencies` gives LVIS's "r", "c" or "f"
    by label.
    """

    def __init__(
        self,
        box_format: str = "xyxy",
        *,
        names: PathLike | Sequence[str] | Mapping[int, str] | None = None,
        frequencies: Mapping[int, str] | None = None,
        drop_invalid: bool = False,
        threads: int | None = None,
        protocol: str = "coco",
        iou_type: str | None = None,
        iou: float | Sequence[float] | None = None,
        max_dets: int | Sequence[int] | None = None,
        area_ranges: Mapping[str, tuple[float, float]] | None = None,
        sigmas: Sequence[float] | None = None,
        dilation: float | None = None,
        count_difficult: bool = False,
        lrp: bool = False,
        class_map: PathLike | Mapping[Any, str | int | None] | None = None,
        classes: str | Sequence[str | int] | None = None,
        class_agnostic: bool = False,
        hierarchy: PathLike | Mapping[str, Any] | None = None,
        group_by: str | None = None,
    ) -> None: ...

def compare(
    truth: Any,
    checkpoints: Any,
    *,
    metric: str | None = None,
    resamples: int = 1000,
    seed: int = 0,
    out: PathLike | None = None,
    client: Any = None,
    threads: int | None = None,
    protocol: str = "coco",
    iou_type: str | None = None,
    iou: float | Sequence[float] | None = None,
    max_dets: int | Sequence[int] | None = None,
    area_ranges: Mapping[str, tuple[float, float]] | None = None,
    sigmas: Sequence[float] | None = None,
    dilation: float | None = None,
    count_difficult: bool = False,
    lrp: bool = False,
    gt_format: str | None = None,
    pred_format: str | None = None,
    score_column: str | None = None,
    drop_invalid: bool = False,
    box_format: str | None = None,
    gt_box_format: str | None = None,
    normalized: bool = False,
    input_size: int | tuple[int, int] | None = None,
    resize: str | None = None,
    names: PathLike | Sequence[str] | Mapping[int, str] | None = None,
    class_shift: int = 0,
    contiguous_classes: bool = False,
    coco_classes: bool = False,
    class_map: PathLike | Mapping[Any, str | int | None] | None = None,
    classes: str | Sequence[str | int] | None = None,
    class_agnostic: bool = False,
    hierarchy: PathLike | Mapping[str, Any] | None = None,
    image_labels: PathLike | None = None,
    images: PathLike | None = None,
    image_set: PathLike | None = None,
    metadata: PathLike | Mapping[str, Any] | Any | None = None,
    join_by: str | None = None,
    only_predicted_images: bool = False,
    group_by: str | None = None,
) -> Leaderboard:
    """Rank checkpoints by `metric`, and test their gaps with a paired bootstrap over images.

    `checkpoints` is a folder, a glob, a list of paths, or a dict from names to anything that
    `evaluate` takes as predictions. `metric` is AP, or mAP, unless it names another, one class's
    as in "AP:person", the best "F1", or the recall at a precision as in "recall@0.9". With `out`,
    the results for files are kept in that folder and used again. `client` is a Dask client or a
    scheduler's address.

    A checkpoint that cannot be scored is listed as failed, with an `InputWarning`.
    """

def diff(
    truth: Any,
    a: Any,
    b: Any,
    *,
    metric: str | None = None,
    at: float | tuple[float, float] | None = None,
    by: str | Sequence[str] | None = None,
    resamples: int = 1000,
    seed: int = 0,
    threads: int | None = None,
    protocol: str = "coco",
    iou_type: str | None = None,
    iou: float | Sequence[float] | None = None,
    max_dets: int | Sequence[int] | None = None,
    area_ranges: Mapping[str, tuple[float, float]] | None = None,
    sigmas: Sequence[float] | None = None,
    dilation: float | None = None,
    count_difficult: bool = False,
    lrp: bool = False,
    gt_format: str | None = None,
    pred_format: str | None = None,
    score_column: str | None = None,
    drop_invalid: bool = False,
    box_format: str | None = None,
    gt_box_format: str | None = None,
    normalized: bool = False,
    input_size: int | tuple[int, int] | None = None,
    resize: str | None = None,
    names: PathLike | Sequence[str] | Mapping[int, str] | None = None,
    class_shift: int = 0,
    contiguous_classes: bool = False,
    coco_classes: bool = False,
    class_map: PathLike | Mapping[Any, str | int | None] | None = None,
    classes: str | Sequence[str | int] | None = None,
    class_agnostic: bool = False,
    hierarchy: PathLike | Mapping[str, Any] | None = None,
    image_labels: PathLike | None = None,
    images: PathLike | None = None,
    image_set: PathLike | None = None,
    metadata: PathLike | Mapping[str, Any] | Any | None = None,
    join_by: str | None = None,
    only_predicted_images: bool = False,
    group_by: str | None = None,
) -> Diff:
    """Say what model `b` broke and fixed against model `a`, with a paired bootstrap over images.

    Each is anything that `evaluate` takes as predictions, and `metric` is as for `compare`.
    Objects are counted at the confidence `at`, which may be a pair, or else at each model's best
    F1. `by` names the fields to slice by, in place of all.
    """

def evaluate(
    truth: Any,
    predictions: Any,
    *,
    threads: int | None = None,
    protocol: str = "coco",
    iou_type: str | None = None,
    iou: float | Sequence[float] | None = None,
    max_dets: int | Sequence[int] | None = None,
    area_ranges: Mapping[str, tuple[float, float]] | None = None,
    sigmas: Sequence[float] | None = None,
    dilation: float | None = None,
    count_difficult: bool = False,
    lrp: bool = False,
    gt_format: str | None = None,
    pred_format: str | None = None,
    score_column: str | None = None,
    drop_invalid: bool = False,
    box_format: str | None = None,
    gt_box_format: str | None = None,
    normalized: bool = False,
    input_size: int | tuple[int, int] | None = None,
    resize: str | None = None,
    names: PathLike | Sequence[str] | Mapping[int, str] | None = None,
    class_shift: int = 0,
    contiguous_classes: bool = False,
    coco_classes: bool = False,
    class_map: PathLike | Mapping[Any, str | int | None] | None = None,
    classes: str | Sequence[str | int] | None = None,
    class_agnostic: bool = False,
    hierarchy: PathLike | Mapping[str, Any] | None = None,
    image_labels: PathLike | None = None,
    images: PathLike | None = None,
    image_set: PathLike | None = None,
    metadata: PathLike | Mapping[str, Any] | Any | None = None,
    join_by: str | None = None,
    only_predicted_images: bool = False,
    group_by: str | None = None,
) -> Result:
    """Score predictions against ground truth.

    Each is a loaded object, or anything that `load_ground_truth` or `load_predictions` takes.
    `threads` is by default the number of cores that this process may use.

    Bad input raises `InputError`. Suspicious input is scored as given, with an `InputWarning`.
    """

def load_ground_truth(
    source: Any,
    *,
    iou_type: str = "bbox",
    threads: int | None = None,
    gt_format: str | None = None,
    drop_invalid: bool = False,
    gt_box_format: str | None = None,
    names: PathLike | Sequence[str] | Mapping[int, str] | None = None,
    hierarchy: PathLike | Mapping[str, Any] | None = None,
    image_labels: PathLike | None = None,
    images: PathLike | None = None,
    image_set: PathLike | None = None,
    metadata: PathLike | Mapping[str, Any] | Any | None = None,
) -> GroundTruth:
    """Read, check and index labelled objects once, from a file, a folder or parsed COCO JSON.

    `iou_type` is the kind of shape to hold. `threads` is by default the number of cores that
    this process may use.
    """

def load_predictions(
    source: Any,
    truth: Any,
    *,
    threads: int | None = None,
    pred_format: str | None = None,
    score_column: str | None = None,
    drop_invalid: bool = False,
    box_format: str | None = None,
    normalized: bool = False,
    input_size: int | tuple[int, int] | None = None,
    resize: str | None = None,
    names: PathLike | Sequence[str] | Mapping[int, str] | None = None,
    class_shift: int = 0,
    contiguous_classes: bool = False,
    coco_classes: bool = False,
    images: PathLike | None = None,
    join_by: str | None = None,
    only_predicted_images: bool = False,
) -> Predictions:
    """Read and check predictions, and join them to the images and classes of `truth`.

    `source` is a file, a folder, a glob, a list of paths, a list of dicts, a data frame or an
    N x 7 array. `truth` is a `GroundTruth`, or anything that `load_ground_truth` takes.
    """
