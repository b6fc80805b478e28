"""`check`: find the faults of a ground truth by itself, each with its place in the file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from cocoeval_lite._checks.audit.images import about_images, in_both
from cocoeval_lite._checks.audit.objects import about_classes, about_objects
from cocoeval_lite._checks.audit.split import Finding, Split
from cocoeval_lite._data.repeats import region_copies
from cocoeval_lite._engine.protocol import AreaRange


def findings_in(splits: Sequence[Split]) -> list[Finding]:
    found: list[Finding] = []
    for split in splits:
        found += [*split.unread, *about_objects(split), *about_classes(split)]
        found += about_images(split, splits)
    return [*found, *(in_both(*splits) if len(splits) > 1 else ())]


def counts_of(split: Split, sizes: Sequence[AreaRange]) -> dict[str, Any]:
    """How many images and objects there are, in all and by class and size."""
    truth = split.truth
    if region_copies(truth, truth.crowd):  # Such regions are objects of no class.
        truth = truth.take(np.flatnonzero(~truth.crowd))
    classes, images = len(truth.classes.ids), len(truth.images.ids)
    labels = np.unique(truth.label.astype(np.int64) * images + truth.image) // images
    columns = {"images": labels, "objects": truth.label}
    if truth.in_pixels:
        columns |= {size.name: truth.label[size.objects(truth)] for size in sizes}
    table = {name: np.bincount(rows, minlength=classes).tolist() for name, rows in columns.items()}
    table = {"id": truth.classes.ids, "name": truth.class_names, **table}
    return {
        "source": truth.source,
        "images": images,
        "objects": len(truth),
        "empty_images": [split.image_name(row) for row in split.empty_images()],
        "per_class": [
            dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)
        ],
    }
