"""A list of cases, or the marks, as a table or as COCO JSON for a labelling tool."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._analysis.table import NONE, OUTCOMES
from cocoeval_lite._base.arrays import Array, Ints
from cocoeval_lite._base.output import csv_text, jsonable
from cocoeval_lite._browser.cases import ERRORS, SUSPICIONS
from cocoeval_lite._browser.listing import Listing
from cocoeval_lite._browser.marks import MARKS
from cocoeval_lite._browser.session import Session
from cocoeval_lite._verification.export import Numbering, coco_dataset

BOX = ("x", "y", "width", "height")
FINDINGS = ("model", "outcome", "error", "suspect", "mark", "labelled_as", "predicted_as", "iou")
COLUMNS = (
    *("image_id", "image", *FINDINGS, "score", "object"),
    *(f"label_{side}" for side in BOX),
    "prediction",
    *(f"prediction_{side}" for side in BOX),
)


class Batch(NamedTuple):
    """Some cases of one model."""

    model: int
    confidence: float
    rows: Ints


def listed(listing: Listing) -> list[Batch]:
    return [Batch(listing.model, listing.confidence, listing.in_order())]


def marked(listing: Listing) -> list[Batch]:
    """Every mark once, whichever model it was made with."""
    batches = []
    for model, confidence in enumerate(listing.confidences):
        codes = listing.session.marks.codes(model, confidence, model == listing.model)
        batches.append(Batch(model, confidence, np.flatnonzero(codes != NONE)))
    return batches


def as_csv(session: Session, batches: Sequence[Batch]) -> str:
    return csv_text(COLUMNS, [row for batch in batches for row in _rows(session, batch)])


def as_coco(session: Session, batches: Sequence[Batch], with_other_labels: bool) -> str:
    """An annotation for each case: its object, or the prediction if it has none of its own."""
    truth, ids = session.truth, Numbering.of(session.truth)
    labels: dict[int, dict[str, Any]] = {}
    predictions, images = [], set()
    for batch in batches:
        cases = session.models[batch.model]
        found = cases.outcomes.predictions
        images |= set(cases.image[batch.rows].tolist())
        for case, row in zip(batch.rows.tolist(), _rows(session, batch), strict=True):
            findings = {name: value for name in FINDINGS if (value := jsonable(row[name]))}
            if cases.own[case] != NONE:
                labels[row["object"]] = findings
            elif cases.label[case] >= 0:
                record = {
                    "image_id": ids.images[cases.image[case]],
                    "category_id": ids.classes[cases.label[case]],
                    "bbox": [row[f"prediction_{side}"] for side in BOX],
                    **found.shapes.coco_members(row["prediction"]),
                    "area": float(found.area[row["prediction"]]),
                    "iscrowd": 0,
                    "score": row["score"],
                    "attributes": {"source": "prediction", **findings},
                }
                predictions.append(record)
    objects = np.array(sorted(labels), np.int64)
    if with_other_labels:
        objects = np.flatnonzero(np.isin(truth.image, list(images)))
    dataset = coco_dataset(truth.take(objects), ids, None)
    for annotation, row_number in zip(dataset["annotations"], objects.tolist(), strict=True):
        annotation["attributes"] = {"source": "label", **labels.get(row_number, {})}
    dataset["annotations"] += [
        {"id": id_} | p for id_, p in enumerate(predictions, len(objects) + 1)
    ]
    dataset["images"] = [dataset["images"][image] for image in sorted(images)]
    return json.dumps(dataset)


def _rows(session: Session, batch: Batch) -> Iterator[dict[str, Any]]:
    cases, rows, truth = session.models[batch.model], batch.rows, session.truth
    found, objects, predictions = (
        cases.outcomes.predictions,
        cases.object[rows],
        cases.prediction[rows],
    )

    def named(codes: Array, names: Sequence[object]) -> list[Any]:
        column: list[Any] = np.array([*names, None], object)[codes].tolist()
        return column

    columns = {
        "image_id": named(cases.image[rows], truth.images.ids),
        "image": named(cases.image[rows], session.image_names),
        "model": [cases.name] * len(rows),
        "outcome": named(cases.outcome[rows], OUTCOMES),
        "error": named(cases.error[rows], list(ERRORS)),
        "suspect": named(cases.suspicions(batch.confidence)[rows], list(SUSPICIONS)),
        "mark": named(session.marks.codes(batch.model, batch.confidence)[rows], list(MARKS)),
        "labelled_as": named(np.append(truth.label, NONE)[objects], session.class_names),
        "predicted_as": named(np.append(found.label, NONE)[predictions], session.class_names),
        "iou": cases.overlap[rows].tolist(),
        "score": np.append(found.score, np.nan)[predictions].tolist(),
    }
    for name, prefix, side, chosen in (
        ("object", "label", truth, objects),
        ("prediction", "prediction", found, predictions),
    ):
        columns[name] = [None if row == NONE else row for row in chosen.tolist()]
        boxes = np.vstack([side.shapes.bounds.xywh(), np.full(4, np.nan)])[chosen]
        columns |= zip((f"{prefix}_{side}" for side in BOX), boxes.T.tolist(), strict=True)
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
