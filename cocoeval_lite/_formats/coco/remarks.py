"""Where a COCO file says more than pycocotools heeds, or something that misleads it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from cocoeval_lite._base.arrays import Floats
from cocoeval_lite._base.errors import InputWarning, counted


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
