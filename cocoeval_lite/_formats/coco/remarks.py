"""Where a COCO file says more than pycocotools heeds, or something that misleads it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cocoeval_lite._base.arrays import Floats
from cocoeval_lite._base.errors import InputWarning, counted, quote
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.records import Records
from cocoeval_lite._formats.request import Request


def remarks(
    source: str, oddities: Sequence[str], difficult: Floats | None
) -> Iterator[InputWarning]:
    if oddities:
        message = f"pycocotools would score {source} otherwise, as it has {' and '.join(oddities)}."
        yield InputWarning("pycocotools-differs", message)
    if difficult is not None and (count := np.count_nonzero(difficult > 0)):
        message = (
            f'The "difficult" flag on {counted(count, "object")} has no effect in COCO JSON. Set '
            '"iscrowd", which counts as difficult under this protocol.'
        )
        yield InputWarning("difficult-flag", message, count)


def by_class_name(records: Records, names: IdColumn | None, request: Request) -> Records:
    """Where ids and names clash, the ids are the model's own, as in SAHI's results."""
    truth = request.truth_classes
    options = request.options
    renumbered = (
        options.class_shift or options.contiguous_classes or options.coco_classes or options.names
    )
    if names is None or truth is None or renumbered or records.classes or records.unreadable:
        return records
    name_of = {str(id_): name for id_, name in zip(*truth[:2], strict=True)}
    place = {name: code for code, name in enumerate(names.values)}
    meant = np.array([place.get(name_of.get(str(id_), ""), -1) for id_ in records.label.values])
    known = np.array([name != "" and name in truth.names for name in names.values])
    clashes = np.flatnonzero(known[names.codes] & (meant[records.label.codes] != names.codes))
    if not len(clashes):
        return records
    row = int(clashes[0])
    message = (
        f"Classes were joined by category_name, since the category_id of {quote(names.at(row))} "
        f"is {quote(records.label.at(row))}, unlike the ground truth's. pycocotools would "
        "use the id."
    )
    notes = [InputWarning("classes-by-name", message, len(clashes))]
    is_stand_in = records.label.values == names.values
    return replace(records, label=names, label_key="name", warnings=[] if is_stand_in else notes)
