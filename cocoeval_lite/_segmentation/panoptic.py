"""Panoptic quality, as panopticapi scores it."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cocoeval_lite._base.errors import InputError, InputWarning, counted, quote, some
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.option_kinds import RATIO, switch
from cocoeval_lite._formats.coco.values import as_id, as_number
from cocoeval_lite._geometry.shapes import OverlapRule
from cocoeval_lite._segmentation.bands import band_overlaps
from cocoeval_lite._segmentation.result import SegmentationResult, mean, ratio
from cocoeval_lite._segmentation.runs import LabelMap, overlay

VOID = 0
_ADVICE = {
    "segments-unlisted": "They count as neither segments nor void. List them, or paint them 0.",
    "segment-areas-differ": "IoU uses the stated area, as the official code does. If the maps "
    'were resized, remove "area", and it is counted.',
    "segment-classes-unknown": "They are not scored. List their classes.",
}


class Category(NamedTuple):
    name: str
    is_thing: bool


class Segment(NamedTuple):
    category: Id
    is_crowd: bool
    area: float  # NaN where none is stated.


class Panoptic(NamedTuple):
    """One side of one image."""

    pixels: LabelMap
    segments: dict[int, Segment]
    listing: str  # Where the segments are listed, for messages.


class Tally(NamedTuple):
    """What one image adds."""

    matches: list[tuple[Id, float]]  # The class and the IoU.
    false: list[Id]
    missed: list[Id]
    oddities: dict[str, str]  # By warning code.


class PanopticRules(NamedTuple):
    categories: dict[Id, Category]
    dilation: float | None  # With one, the quality is Boundary PQ.

    def tally(self, truth: Panoptic, prediction: Panoptic) -> Tally:
        shared: dict[tuple[int, int], int] = {}
        true_areas: dict[int, int] = defaultdict(int)
        areas: dict[int, int] = defaultdict(int)
        for true, predicted, pixels in overlay(truth.pixels, prediction.pixels).tolist():
            shared[true, predicted] = pixels
            true_areas[true] += pixels
            areas[predicted] += pixels
        self._check_prediction(prediction, areas)

        matches = {}
        for (true, predicted), pixels in shared.items():
            segment = truth.segments.get(true)
            if not segment or segment.is_crowd or predicted == VOID:
                continue
            if segment.category == prediction.segments[predicted].category:
                area = true_areas[true] if math.isnan(segment.area) else segment.area
                union = areas[predicted] + area - pixels - shared.get((VOID, predicted), 0)
                if union <= 0:
                    raise InputError(
                        f"{truth.listing}: segment {true} has the area {area:g}, but covers "
                        f'{counted(true_areas[true], "pixel")}. Correct "area", or remove it.'
                    )
                if pixels / union > 0.5:
                    matches[true, predicted] = pixels / union
        if self.dilation is not None and matches:
            bands = band_overlaps(truth.pixels, prediction.pixels, [*matches], VOID, self.dilation)
            both = zip(matches.items(), bands, strict=True)
            matches = {pair: min(iou, band) for (pair, iou), band in both if band > 0.5}

        found, right = ({pair[side] for pair in matches} for side in (0, 1))
        # Of several crowds of one class, the official code keeps only the last.
        crowds = {one.category: id_ for id_, one in truth.segments.items() if one.is_crowd}

        def is_excused(id_: int, category: Id) -> bool:
            regions = {VOID, crowds.get(category, VOID)}
            return 2 * sum(shared.get((region, id_), 0) for region in regions) > areas[id_]

        return Tally(
            [(truth.segments[true].category, iou) for (true, _), iou in matches.items()],
            [
                segment.category
                for id_, segment in prediction.segments.items()
                if id_ not in right and not is_excused(id_, segment.category)
            ],
            [s.category for id_, s in truth.segments.items() if not (id_ in found or s.is_crowd)],
            self._oddities(truth, true_areas),
        )

    def _check_prediction(self, prediction: Panoptic, areas: Mapping[int, int]) -> None:
        listing, segments = prediction.listing, prediction.segments
        source = prediction.pixels.source
        if unlisted := sorted(areas.keys() - segments.keys() - {VOID}):
            raise InputError(
                f'{listing}: "segments_info" lacks ids that {source} has: {some(unlisted)}. List '
                "every segment. In a PNG, an id is R + 256 G + 65536 B, and resizing must be by "
                "nearest neighbour."
            )
        if unpainted := sorted(segments.keys() - areas.keys()):
            raise InputError(
                f'{listing}: "segments_info" has ids that no pixel of {source} has: '
                f"{some(unpainted)}. Leave out segments that others have covered."
            )
        for id_, segment in segments.items():
            if segment.category not in self.categories:
                raise InputError(
                    f"{listing}: segment {id_} has the class {quote(segment.category)}, but the "
                    f"classes are {some(list(self.categories))}. Convert the model's class "
                    "numbers to the ground truth's ids."
                )

    def _oddities(self, truth: Panoptic, areas: Mapping[int, int]) -> dict[str, str]:
        found = {}
        if unlisted := areas.keys() - truth.segments.keys() - {VOID}:
            found["segments-unlisted"] = f'"segments_info" lacks the ids {some(sorted(unlisted))}'
        for id_, (category, _, area) in truth.segments.items():
            if abs(area - (pixels := areas.get(id_, 0))) >= 1:
                finding = f"segment {id_} has the area {area:.0f}, but {counted(pixels, 'pixel')}"
                found["segment-areas-differ"] = finding
            if category not in self.categories:
                finding = f"segment {id_} has the unknown class {quote(category)}"
                found["segment-classes-unknown"] = finding
        return {code: f"{truth.listing}: {finding}" for code, finding in found.items()}

    def result(self, tallies: Sequence[Tally]) -> SegmentationResult:
        ious = defaultdict(list)
        for tally in tallies:
            for category, iou in tally.matches:
                ious[category].append(iou)
        false = Counter(category for tally in tallies for category in tally.false)
        missed = Counter(category for tally in tallies for category in tally.missed)
        rows: list[dict[str, Any]] = [
            {"id": id_, "name": name, "isthing": is_thing}
            | _quality(ious[id_], false[id_], missed[id_])
            for id_, (name, is_thing) in self.categories.items()
        ]
        metrics = {
            name + suffix: mean(row[name] for row in rows if row["isthing"] in kinds)
            for suffix, kinds in {"": (True, False), "_things": (True,), "_stuff": (False,)}.items()
            for name in ("PQ", "SQ", "RQ")
        }
        warnings = []
        for code, advice in _ADVICE.items():
            if found := [tally.oddities[code] for tally in tallies if code in tally.oddities]:
                message = f"{found[0]} ({counted(len(found), 'image')} like this). {advice}"
                warnings.append(InputWarning(code, message, len(found)))
        scored = Counter(row["isthing"] for row in rows if not math.isnan(row["PQ"]))
        scope = (
            f"{counted(len(tallies), 'image')}, {counted(scored[True], 'thing class')}, "
            f"{counted(scored[False], 'stuff class')}"
        )
        iou_type = "segm" if self.dilation is None else "boundary"
        return SegmentationResult("panoptic", iou_type, scope, metrics, rows, warnings)


def _quality(ious: Sequence[float], fp: int, fn: int) -> dict[str, Any]:
    """The exact sum makes the result the same in any order of images."""
    total, tp = math.fsum(ious), len(ious)
    weight = tp + fp / 2 + fn / 2
    sq = total / max(tp, 1) if weight else math.nan
    scores = {"PQ": ratio(total, weight), "SQ": sq, "RQ": ratio(tp, weight)}
    return {"tp": tp, "fp": fp, "fn": fn, **scores}


def chosen_dilation(boundary: bool, dilation: float | None) -> float | None:
    if switch("boundary", boundary):
        return OverlapRule().dilation if dilation is None else RATIO.parse("dilation", dilation)
    if dilation is not None:
        raise InputError("A dilation is for Boundary PQ. Add --boundary, or leave it out.")
    return None


def segments_of(entry: Any, listing: str) -> dict[int, Segment]:
    """An image's "segments_info". A segment that is merely repeated counts once."""
    listed = entry.get("segments_info") if isinstance(entry, Mapping) else None
    if not isinstance(listed, list | tuple):
        raise InputError(f'{listing} needs a list under "segments_info", but is {quote(entry)}.')
    segments: dict[int, Segment] = {}
    for info in listed:
        try:
            id_, category = as_id(info["id"]), as_id(info.get("category_id", info.get("label_id")))
            is_crowd, area = as_number(info.get("iscrowd")) == 1, as_number(info.get("area"))
        except (TypeError, KeyError, IndexError, ValueError, OverflowError):
            id_ = category = None
        if not isinstance(id_, int) or category is None:
            raise InputError(
                f'{listing}: a segment is {quote(info)}. Give each a whole number as its "id", a '
                '"category_id", and numbers for any "area" and "iscrowd".'
            )
        if id_ <= VOID:
            raise InputError(f"{listing}: a segment has the id {id_}. Number from 1, as 0 is void.")
        if id_ in segments and segments[id_].category != category:
            raise InputError(f"{listing}: two segments have the id {id_}. Give each its own.")
        segments[id_] = Segment(category, is_crowd, area)
    return segments
