"""Semantic segmentation: every score follows from the confusion of pixels over all images."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Ints, Ints2D
from cocoeval_lite._base.errors import InputError, InputWarning, counted, quote, some
from cocoeval_lite._segmentation.result import SegmentationResult, mean, ratio
from cocoeval_lite._segmentation.runs import LabelMap, overlay

USUAL_IGNORE = 255
MAX_LABEL = 2**16 - 1
TRUE, PREDICTED, PIXELS = range(3)


class SemanticRules(NamedTuple):
    names: dict[int, str]  # If empty, any label is a class.
    ignore: tuple[int, ...]

    def tally(self, truth: LabelMap, prediction: LabelMap) -> Ints2D:
        """The image's confusion: rows of TRUE, PREDICTED and PIXELS."""
        pairs = overlay(truth, prediction)
        for ignored in self.ignore:
            pairs = pairs[pairs[:, TRUE] != ignored]
        for side, labelled in enumerate((truth, prediction)):
            labels = set(pairs[:, side].tolist()).difference(self.ignore)
            if self.names and (odd := labels - self.names.keys()):
                raise InputError(
                    f"{labelled.source} has labels with no name: {some(sorted(odd))}. The names "
                    f"go from {min(self.names)} to {max(self.names)}. Name every class, and give "
                    "--ignore for what is none."
                )
            if odd := {label for label in labels if not 0 <= label <= MAX_LABEL}:
                raise InputError(
                    f"{labelled.source} has the labels {some(sorted(odd))}, but classes go from 0 "
                    f"to the limit of {MAX_LABEL:,}. Give --ignore for what is no class."
                )
        return pairs

    def result(self, tallies: Sequence[Ints2D]) -> SegmentationResult:
        pairs = np.concatenate(tallies)
        true, predicted, pixels = pairs.T
        named = np.array(list(self.names), np.int64)
        ids = np.setdiff1d(np.concatenate([named, true, predicted]), self.ignore).astype(np.int64)

        def sums(labels: Ints, chosen: Any) -> list[int]:
            totals = np.bincount(ids.searchsorted(labels[chosen]), pixels[chosen], len(ids))
            return [int(total) for total in totals]

        wrong = true != predicted
        # A pixel predicted as an ignored label is missed, and is no class's false positive.
        counts = sums(true, ~wrong), sums(predicted, wrong & np.isin(predicted, ids))
        rows: list[dict[str, Any]] = [
            {"id": id_, "name": self.names.get(id_, str(id_)), "tp": tp, "fp": fp, "fn": fn}
            | {"IoU": ratio(tp, tp + fp + fn), "Dice": ratio(2 * tp, 2 * tp + fp + fn)}
            | {"Acc": ratio(tp, tp + fn)}
            for id_, tp, fp, fn in zip(ids.tolist(), *counts, sums(true, wrong), strict=True)
        ]
        total, present = int(pixels.sum()), [row for row in rows if row["tp"] + row["fn"]]
        weighted = math.fsum(row["IoU"] * (row["tp"] + row["fn"]) for row in present)
        metrics = {f"m{name}": mean(row[name] for row in rows) for name in ("IoU", "Dice", "Acc")}
        metrics |= {"aAcc": ratio(sum(counts[0]), total), "fwIoU": ratio(weighted, total)}
        scored = sum(not math.isnan(row["IoU"]) for row in rows)
        scope = (
            f"{counted(len(tallies), 'image')}, {counted(scored, 'class')}, "
            f"ignoring {', '.join(map(str, self.ignore)) or 'none'}"
        )
        warnings = list(self._suspicions([row["id"] for row in present]))
        return SegmentationResult("semantic", "segm", scope, metrics, rows, warnings)

    def _suspicions(self, present: Sequence[int]) -> Iterator[InputWarning]:
        if not present:
            yield InputWarning(
                "no-objects", "Every pixel of the ground truth is ignored. Check --ignore."
            )
        elif self.ignore == (USUAL_IGNORE,) and (
            present == [0] or max([*present, *self.names]) > USUAL_IGNORE
        ):
            finding = "the only other label is 0" if present == [0] else "there are higher labels"
            yield InputWarning(
                "ignored-label-may-be-class",
                f"The label {USUAL_IGNORE} is ignored, but may be a class, as {finding}. If it "
                "is one, give --ignore another label, or none.",
            )


def ignored_labels(given: Any) -> tuple[int, ...]:
    try:
        labels = () if given is None else np.ravel(given)
        return tuple(sorted({operator.index(label) for label in labels}))
    except (TypeError, ValueError):
        raise InputError(
            f"ignore is a label, a list of them or None, not {quote(given)}."
        ) from None
