"""Checks that need only count what the files hold."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from cocoeval_lite._base.arrays import Array, Flags
from cocoeval_lite._base.errors import InputWarning, counted, quote, some
from cocoeval_lite._data.columns import UNKNOWN, GroundTruth, Predictions
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._geometry import GEOMETRIES

# A cautious detector leaves some images empty. One that fills every image it sees does not.
MANY_UNCOVERED, FEW_UNCOVERED, FULL_IMAGE = 0.4, 0.02, 30
SAMPLE = 2048


def about_truth(matches: Matches) -> Iterator[InputWarning]:
    truth, protocol = matches.truth, matches.protocol
    geometry = GEOMETRIES[protocol.iou_type]
    if not matches.positives[0].any():
        cause = "only objects that are ignored" if len(truth) else "no objects"
        yield InputWarning("no-objects", f"{truth.source} has {cause}, so AP is undefined.")
    if not truth.in_pixels and any(subset.needs_pixels for subset in protocol.subsets):
        yield InputWarning(
            "sizes-unknown",
            "Image sizes are unknown, so the metrics by object size are undefined. Point --images "
            "at the folder of images to get them.",
            len(truth.images.ids),
        )
    if truth.misleading_ids:
        yield InputWarning(
            "annotation-ids",
            f"{counted(truth.misleading_ids, 'annotation')} of {truth.source} with the id 0 or a "
            "repeated id would be scored wrongly by pycocotools, so its numbers may differ from "
            "these. Number annotations from 1 to make the two agree.",
            truth.misleading_ids,
        )
    marked = np.count_nonzero(truth.marked_ignore & matches.countable[0])
    if marked:
        yield InputWarning(
            "ignore-flag",
            f'The "ignore" flag on {counted(marked, "object")} has no effect under the '
            f'{protocol.name} protocol. Set "iscrowd" to have an object ignored.',
            marked,
        )
    # In COCO JSON, nobody expects the flag to count.
    marked = np.count_nonzero(truth.marked_difficult & matches.countable[0])
    if marked and not (truth.from_coco_json or protocol.count_difficult):
        yield InputWarning(
            "difficult-flag",
            f'The "difficult" flag on {counted(marked, "object")} has no effect under the '
            f'{protocol.name} protocol, as in COCO JSON. Set "iscrowd" to have an object ignored, '
            "or score under voc07 or voc12.",
            marked,
        )
    if geometry.is_box:
        yield from about_corners(truth)
    if not geometry.is_points:
        yield from _about_areas(truth, matches)


def about_predictions(matches: Matches) -> Iterator[InputWarning]:
    predictions, protocol = matches.predictions, matches.protocol
    if not len(predictions):
        yield InputWarning("no-predictions", f"{predictions.source} holds no predictions.")
        return
    if predictions.unknown_classes:
        yield _unknown_classes(predictions, protocol.objectless_class_scores_zero)
    uncovered = np.count_nonzero(uncovered_images(predictions))
    if uncovered:
        yield InputWarning(
            "few-images-covered",
            f"There are no predictions for {uncovered:,} of the "
            f"{counted(len(predictions.truth.images.ids), 'image')}, and their objects count as "
            "missed. If the model ran on a subset, add --only-predicted-images.",
            uncovered,
        )
    if copies := _repeated_predictions(predictions):
        yield InputWarning(
            "predictions-repeated",
            f"{copies:,} predictions are exact copies of others, and count as false positives. "
            "Some tools append to their files, so empty the folder between runs.",
            copies,
        )
    if matches.cut:
        yield InputWarning(
            "predictions-cut",
            f"The limit of {protocol.limit:,} for each {protocol.limit_scope} discards "
            f"{counted(matches.cut, 'prediction')}. That is the protocol's rule; for crowded "
            "scenes, raise it with --max-dets.",
            matches.cut,
        )
    score = predictions.score
    if len(score) > 1 and (score[:SAMPLE] == score[0]).all() and (score == score[0]).all():
        yield InputWarning(
            "equal-scores",
            f"All {len(score):,} predictions have the same score, {score[0]:g}, so AP depends on "
            "the order of the rows. Save the detector's confidences.",
            len(score),
        )


def uncovered_images(predictions: Predictions) -> Flags:
    """Images with objects that the model seems not to have been run on, if they are many."""
    truth, mentioned = predictions.truth, predictions.mentioned
    uncovered = np.zeros(len(truth.images.ids), bool)
    if mentioned is None or mentioned.all() or not mentioned.any():
        return uncovered
    uncovered[truth.image] = True
    labelled = np.count_nonzero(uncovered)
    uncovered &= ~mentioned
    if predictions.records is not None and predictions.records.names_every_image:
        return uncovered
    fills_images = len(predictions) >= FULL_IMAGE * np.count_nonzero(mentioned)
    least = max((FEW_UNCOVERED if fills_images else MANY_UNCOVERED) * labelled, 2)
    return uncovered & (np.count_nonzero(uncovered) >= least or _stops_early(uncovered, mentioned))


def _stops_early(uncovered: Flags, mentioned: Flags) -> bool:
    """Whether the last images are empty far too steadily for chance, as after a crash."""
    end = len(mentioned) - int(np.argmax(mentioned[::-1]))
    usual_share = (np.count_nonzero(uncovered[:end]) + 2) / (end + 2)
    return bool(usual_share ** np.count_nonzero(uncovered[end:]) < 1e-6)


def _repeated_predictions(side: Predictions) -> int:
    """How many rows are exact copies, if that is a good share. A few images show whether it is."""
    columns: list[Array] = [side.image, side.label, side.shapes.bounds.values, side.score]

    def copies(rows: Array) -> int:
        table = np.column_stack([*(column[rows] for column in columns), side.area_of(rows)])
        return len(table) - len(set(map(bytes, table)))

    first, middle = side.image[0], side.image[len(side) // 2]
    rows = np.flatnonzero((side.image == first) | (side.image == middle))[:SAMPLE]
    if copies(rows) < len(rows) / 4:
        return 0
    count = copies(np.arange(len(side)))
    return count if count >= max(len(side) / 4, 4) else 0


def about_corners(truth: GroundTruth) -> Iterator[InputWarning]:
    """Corners read as sizes inflate AP if the predictions have the same fault."""
    boxes, step = truth.shapes.bounds, len(truth) // SAMPLE + 1
    if not truth.in_pixels or not len(truth) or boxes.corners:
        return
    start, rest = boxes.values[::step, :2], boxes.values[::step, 2:]
    limits = 1.05 * truth.images.sizes[truth.image[::step]]
    outside = np.count_nonzero((start + rest > limits).any(axis=1))
    if outside > max(len(start) / 5, 2) and ((start <= rest) & (rest <= limits)).mean() > 0.99:
        yield InputWarning(
            "truth-box-format",
            f"The boxes of {truth.source} look like xyxy (two corners): read as sizes, many reach "
            "outside their images. If so, add --gt-box-format xyxy.",
            len(truth),
        )


def _about_areas(truth: GroundTruth, matches: Matches) -> Iterator[InputWarning]:
    boxed = truth.shapes.bounds.areas()
    countable = matches.countable[0]
    empty = np.count_nonzero((boxed == 0) & countable)
    if empty and not matches.protocol.overlap.inclusive_pixels:
        yield InputWarning(
            "zero-size-objects",
            f"Recall is lowered by {counted(empty, 'labelled object')} of zero width or height, "
            f"which nothing can match. The first is in image "
            f"{quote(truth.images.ids[truth.image[np.argmax((boxed == 0) & countable)]])}.",
            empty,
        )
    # A mask fills part of its box. A stated area far outside that is of something else.
    odd = np.count_nonzero(
        (boxed > 0)
        & ~truth.marked_difficult
        & ((truth.area > 2 * boxed + 16) | (truth.area < boxed / 500))
    )
    if odd > len(truth) / 10 and len(matches.protocol.area_ranges) > 1:
        yield InputWarning(
            "areas-unrelated",
            f'The "area" of {counted(odd, "object")} is unrelated to the box, so the metrics by '
            'size mean little. Fix it, or remove "area" to have it computed.',
            odd,
        )


def _unknown_classes(predictions: Predictions, scored_zero: bool) -> InputWarning:
    unknown, truth = predictions.unknown_classes, predictions.truth
    count = int(np.count_nonzero(predictions.label == UNKNOWN))
    effect = "each adds a zero to the mean" if scored_zero else "they are not scored"
    message = (
        f"The ground truth lacks the class of {counted(count, 'prediction')}, so {effect}: "
        f"{some(unknown)}."
    )
    spellings = {_letters(name): name for name in truth.classes.names}
    alike = [name for name in unknown if isinstance(name, str) and _letters(name) in spellings]
    if alike:
        message += f" It spells {quote(alike[0])} as {quote(spellings[_letters(alike[0])])}."
    if isinstance(unknown[0], str):
        message += " If the labels have other names for them, `diagnose` proposes a --class-map."
    elif not truth.classes.numbered:
        message += " Its names are numbered alphabetically; give your own order with --names."
    return InputWarning("unknown-classes", message, count)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
