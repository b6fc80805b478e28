"""An epoch's predictions as files that `batch --watch` ranks."""

from __future__ import annotations

import json
import os
import warnings
from pathlib import Path
from typing import Any

from cocoeval_lite._base.errors import InputError, InputWarning, quote
from cocoeval_lite._base.inputs import guarding
from cocoeval_lite._base.output import write_atomically
from cocoeval_lite._result import Result
from cocoeval_lite._verification.export import Numbering, coco_dataset, coco_results

TRUTH_FILE, PREDICTIONS_FOLDER = "gt.json", "predictions"


def save_epoch(result: Result, folder: str | os.PathLike[str], epoch: int | None = None) -> Path:
    """Write `folder/predictions/epoch_N.json`, and the first time `folder/gt.json`, as COCO JSON.

    `epoch` is by default one more than the last that is there. Returns the predictions' path.
    Raises `InputError` if the folder is for other ground truth.
    """
    predictions = result._evaluation.matches.predictions
    if not predictions.truth.in_pixels:
        raise InputError("COCO JSON holds pixels, and image sizes are unknown. Give `images`.")
    ids = Numbering.of(predictions.truth, predictions.tie_order)
    dataset = coco_dataset(predictions.truth, ids, None)
    truth, epochs = Path(folder, TRUTH_FILE), Path(folder, PREDICTIONS_FOLDER)
    if truth.exists() and not _holds(truth, dataset):
        raise InputError(
            f"{quote(str(truth))} holds other images or objects than these, so the epochs could "
            "not be compared. Use another folder. If the images are shuffled, give each an "
            "image_id."
        )
    epochs.mkdir(parents=True, exist_ok=True)
    if not truth.exists():
        write_atomically(truth, json.dumps(dataset))
    if epoch is None:
        numbers = [path.stem.removeprefix("epoch_") for path in epochs.glob("epoch_*.json")]
        epoch = max((int(number) for number in numbers if number.isdecimal()), default=0) + 1
    path = epochs / f"epoch_{epoch}.json"
    with guarding([path], predictions._input_files()):
        write_atomically(path, json.dumps(coco_results(predictions, ids)[0]))
    return path


def save_or_warn(result: Result, folder: str | os.PathLike[str], epoch: int | None = None) -> None:
    """For a framework's callback, where an error would end the training."""
    try:
        save_epoch(result, folder, epoch)
    except (InputError, OSError) as error:
        warning = InputWarning("epoch-not-saved", f"The predictions were not saved. {error}", 1)
        warnings.warn(warning, stacklevel=2)


def _holds(path: Path, dataset: dict[str, Any]) -> bool:
    """The classes may differ, since they include whichever labels an epoch predicts."""

    def essence(coco: dict[str, Any]) -> object:
        images = [(image["id"], image.get("file_name")) for image in coco["images"]]
        return images, coco["annotations"]

    try:
        return essence(json.loads(path.read_bytes())) == essence(dataset)
    except (ValueError, LookupError, TypeError):
        return False
