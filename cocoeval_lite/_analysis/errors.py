"""What goes wrong, how much it costs, and where to look."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from cocoeval_lite._analysis.error_types import (
    BACKGROUND_OVERLAP,
    BKG,
    MEANINGS,
    MISS,
    average_precision,
    classify,
    mended,
)
from cocoeval_lite._analysis.listings import Columns, object_columns, prediction_columns
from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._base.arrays import Ints
from cocoeval_lite._base.output import fraction
from cocoeval_lite._base.text import text_table
from cocoeval_lite._engine.matching import NO_PARTNER


class Errors:
    """The errors at one IoU.

    `types` gives the `count` and `dAP` of Cls, Loc, Both, Dupe, Bkg and Miss. Like `AP`, from
    which they are measured, they cover every score. `worst_images` and `label_errors` are about
    the predictions at or above `confidence`.
    """

    def __init__(self, outcomes: Outcomes, confidence: float) -> None:
        self._outcomes, self._verdicts = outcomes, classify(outcomes)
        self.confidence, self.iou = confidence, outcomes.iou
        self.AP = average_precision(outcomes.matches, outcomes.threads)
        self.types: dict[str, dict[str, Any]] = {
            name: self._measured(kind) for kind, name in enumerate(MEANINGS)
        }

    def _measured(self, kind: int) -> dict[str, Any]:
        outcomes, verdicts = self._outcomes, self._verdicts
        count = np.count_nonzero(
            (verdicts.object_error if kind == MISS else verdicts.error) == kind
        )
        after = self.AP
        if count:
            after = average_precision(mended(outcomes, verdicts, kind), outcomes.threads)
        gain = after - self.AP
        return {"count": int(count), "dAP": gain if math.isnan(gain) else max(gain, 0.0)}

    def worst_images(self, count: int = 10) -> list[dict[str, Any]]:
        """The images with the most false positives and misses together, worst first."""
        outcomes, ids = self._outcomes, self._outcomes.truth.images.ids
        kept = outcomes.score >= self.confidence
        tp, fp, fn = (
            np.bincount(images, minlength=len(ids))
            for images in (
                outcomes.image[kept & outcomes.is_true],
                outcomes.image[kept & ~outcomes.is_true],
                outcomes.truth.image[outcomes.missed(self.confidence)],
            )
        )
        return [
            {
                "image_id": ids[image],
                "image": outcomes.image_names[image],
                "tp": int(tp[image]),
                "fp": int(fp[image]),
                "fn": int(fn[image]),
            }
            for image in np.lexsort((tp, -(fp + fn)))[:count].tolist()
            if fp[image] + fn[image]
        ]

    def label_errors(self, count: int = 10) -> list[dict[str, Any]]:
        """The most confident predictions where nothing is labelled, not even a crowd."""
        outcomes = self._outcomes
        entries = np.flatnonzero(
            (self._verdicts.error == BKG) & (outcomes.score >= self.confidence)
        )
        entries = entries[self._ignored_near(entries) == NO_PARTNER]
        entries = entries[np.argsort(-outcomes.score[entries], kind="stable")[:count]]
        boxes = outcomes.predictions.shapes.bounds.take(outcomes.row[entries]).xywh()
        return [
            {
                "row": int(outcomes.row[entry]),
                "image_id": outcomes.truth.images.ids[outcomes.image[entry]],
                "image": outcomes.image_names[outcomes.image[entry]],
                "class_id": outcomes.truth.classes.ids[outcomes.label[entry]],
                "class_name": outcomes.class_names[outcomes.label[entry]],
                "score": float(outcomes.score[entry]),
                "bbox": box,
            }
            for entry, box in zip(entries.tolist(), boxes.tolist(), strict=True)
        ]

    def _ignored_near(self, entries: Ints) -> Ints:
        """For each entry, a crowd or other ignored object that it lies on, or NO_PARTNER."""
        outcomes, objects = self._outcomes, np.full(len(entries), NO_PARTNER)
        ignored = ~outcomes.countable
        for near in outcomes.neighbours(entries, ignored, BACKGROUND_OVERLAP, crowds=True):
            np.maximum.at(objects, near.predictions, near.objects)
        return objects

    def predictions(self) -> Columns:
        """How each prediction fared, as columns that a pandas or polars DataFrame takes."""
        return prediction_columns(self._outcomes, self._verdicts)

    def objects(self) -> Columns:
        """How each labelled object fared, likewise."""
        return object_columns(self._outcomes, self._verdicts)

    @property
    def _ap_name(self) -> str:
        return f"AP{100 * self.iou:g}"

    def __repr__(self) -> str:
        return f"<Errors at {self._outcomes.overlap_name} {self.iou:g}>"

    def __str__(self) -> str:
        rows = [
            [name, MEANINGS[name], f"{measured['count']:,}", fraction(measured["dAP"])]
            for name, measured in self.types.items()
        ]
        return (
            f"Errors at {self._outcomes.overlap_name} {self.iou:g} and any confidence, "
            f"where {self._ap_name} is {fraction(self.AP)}\n\n"
            + text_table(["Type", "Meaning", "Count", f"{self._ap_name} lost"], rows, left=2)
        )
