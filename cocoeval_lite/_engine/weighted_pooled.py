"""The best point of one curve, all classes pooled, on DRAWS weighted draws side by side."""

from __future__ import annotations

from cocoeval_lite._base.arrays import Bytes, Flags, Floats, Indexes
from cocoeval_lite._engine.weighted import DRAWS
from cocoeval_lite._native import kernel


@kernel
def best_points(
    image: Indexes,
    is_true: Flags,
    ends_tie: Flags,
    weights: Bytes,
    objects: Floats,
    min_precision: float,
    found: Floats,
    kept: Floats,
    best: Floats,
) -> None:
    """Raise `best` to the best recall at `min_precision`, or if that is negative, the best F1.

    The predictions come best score first. The last four arrays are by draw, and `found` and `kept`
    start at 0.
    """
    has_risen = False
    for at in range(len(image)):
        weight = weights[image[at] * DRAWS : (image[at] + 1) * DRAWS]
        for draw in range(DRAWS):
            kept[draw] += weight[draw]
        if is_true[at]:
            has_risen = True
            for draw in range(DRAWS):
                found[draw] += weight[draw]
        if not (has_risen and ends_tie[at]):
            continue
        has_risen = False
        if min_precision < 0:
            for draw in range(DRAWS):
                best[draw] = max(best[draw], 2 * found[draw] / max(objects[draw] + kept[draw], 1.0))
        else:
            for draw in range(DRAWS):
                is_precise = found[draw] / max(kept[draw], 1.0) >= min_precision
                best[draw] = max(best[draw], is_precise * found[draw] / max(objects[draw], 1.0))
