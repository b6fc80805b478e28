"""Cases as shapes over their image: the tiles of the grid, and the view of one image."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cocoeval_lite._analysis.table import NONE
from cocoeval_lite._base.arrays import Floats, Floats2D
from cocoeval_lite._browser.listing import Listing
from cocoeval_lite._browser.pictures import Window
from cocoeval_lite._browser.reasons import Words, in_words
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.shapes import Shapes
from cocoeval_lite._views.pages.crops import FRAME, MARGIN, MAX_RINGS

BLANK_MARGIN = 1.1
MIN_VIEW = 64  # Pixels across a crop.
MAX_IN_TILE, MAX_IN_IMAGE = 20, 500  # Cases that are drawn.
# Of COCO's 17 keypoints, those that are joined by a line.
LIMBS = ((3, 1, 0, 2, 4), (9, 7, 5, 6, 8, 10), (15, 13, 11, 12, 14, 16), (5, 11), (6, 12))
BODY_POINTS, WHOLE_BODY_POINTS = 17, 133


class Drawn(NamedTuple):
    case: int
    words: Words
    mark: str
    labelled: str  # SVG path data, in the image's pixels.
    predicted: str
    box: Window  # Around both.
    corner: tuple[float, float]  # Where its name goes.
    object: int
    subject: str  # Cases that have the same share their mark.


class Pane(NamedTuple):
    model: int
    drawn: list[Drawn]
    left_out: int = 0


class Scene:
    """One image, with a pane for each model."""

    def __init__(self, listing: Listing, image: int) -> None:
        self._listing, self._session, self.image = listing, listing.session, image
        self.name = self._session.image_names[image]
        self.has_picture = self._session.pictures.paths[image] is not None
        size, in_pixels = self._session.pictures.size(image), self._session.truth.in_pixels
        if np.isnan(size).any():
            size = self._extent() if in_pixels else FRAME * 2.0
        self._size, self._scale = size, np.ones(2) if in_pixels else size
        self.whole = self.window = Window(0, 0, *size.tolist())
        self.panes: list[Pane] = []

    def _extent(self) -> Floats:
        """A blank that holds every shape."""
        sides: list[GroundTruth | Predictions] = [self._session.truth]
        sides += [cases.outcomes.predictions for cases in self._session.models]
        boxes = [s.shapes.bounds.take(np.flatnonzero(s.image == self.image)) for s in sides]
        extent: Floats = np.concatenate([box.xyxy()[:, 2:] for box in boxes]).max(0, initial=1)
        return extent * BLANK_MARGIN

    @property
    def part(self) -> str:
        """The window in fractions of the image, as a picture's address has it."""
        return ",".join(f"{share:.6g}" for share in np.divide(self.window, np.tile(self._size, 2)))

    def with_cases(self, cases: Sequence[int]) -> Scene:
        """Beside them go the other model's cases for the same things."""
        listing, shown = self._listing, cases[:MAX_IN_TILE]
        self.panes = [self._pane(listing.model, shown)]
        if self._session.rivalry:
            others = dict.fromkeys(map(self.counterpart, shown))
            self.panes.append(self._pane(1 - listing.model, [c for c in others if c != NONE]))
        self.panes.sort()
        return self

    def counterpart(self, case: int) -> int:
        listing, rivalry = self._listing, self._session.rivalry
        return rivalry.counterpart(listing.model, case, listing.confidences) if rivalry else NONE

    def with_everything(self, chosen: int) -> Scene:
        """Errors come first, and the chosen case is there even if the confidence drops it."""
        for model, cases in enumerate(self._session.models):
            rows = np.flatnonzero(cases.image == self.image)
            rows = rows[cases.standing(self._listing.confidences[model])[rows]]
            group = np.array([2, 0, 1, 3])[cases.outcome[rows]]  # False, missed, found, ignored.
            shown = rows[np.lexsort((-cases.score[rows], group))][:MAX_IN_IMAGE].tolist()
            needed = chosen if model == self._listing.model else self.counterpart(chosen)
            if needed != NONE and needed not in shown:
                shown.append(needed)
            left_out = max(len(rows) - len(shown), 0)
            self.panes.append(self._pane(model, shown)._replace(left_out=left_out))
        return self

    def cropped(self) -> Scene:
        """Look closely at what is drawn."""
        boxes = np.array([drawn.box for pane in self.panes for drawn in pane.drawn])
        low = boxes[:, :2].min(axis=0).clip(0, self._size)
        high = (boxes[:, :2] + boxes[:, 2:]).max(axis=0).clip(0, self._size)
        zoom = max(((high - low) * MARGIN / FRAME).max(), MIN_VIEW / FRAME[0])
        view = np.minimum(FRAME * zoom, self._size)
        corner = ((low + high - view) / 2).clip(0, self._size - view)
        self.window = Window(*corner.tolist(), *view.tolist())
        return self

    def _pane(self, model: int, cases: Sequence[int]) -> Pane:
        return Pane(model, [self._drawn(model, case) for case in cases])

    def _drawn(self, model: int, case: int) -> Drawn:
        cases = self._session.models[model]
        row, prediction = int(cases.object[case]), int(cases.prediction[case])
        labelled, label_box = self._traced(cases.outcomes.truth.shapes, row)
        predicted, box = self._traced(cases.outcomes.predictions.shapes, prediction)
        corners = np.concatenate([label_box, box])
        low, high = corners.min(axis=0), corners.max(axis=0)
        # A miss is named below its shape, clear of any prediction that came near.
        x, y = label_box[[0, 1], [0, 1]] if case < cases.first_prediction else box[0]
        around = Window(*low.tolist(), *(high - low).tolist())
        words, marks = in_words(cases, case), self._session.marks
        mark, subject = marks.of(model, case), "{}/{}".format(*marks.subject(model, case))
        return Drawn(case, words, mark, labelled, predicted, around, (x, y), row, subject)

    def _traced(self, shapes: Shapes, row: int) -> tuple[str, Floats2D]:
        """A path, and the two corners of the box around it."""
        if row == NONE:
            return "", np.empty((0, 2))
        rings = shapes.outline(row)
        if GEOMETRIES[self._session.truth.iou_type].is_points:
            rings = [*rings[1:], *_limbs(shapes, row)] or rings
        scaled = (ring * self._scale for ring in sorted(rings, key=len)[-MAX_RINGS:] if len(ring))
        path = "".join(map(_path, scaled))
        return path, shapes.bounds.take(np.array([row])).xyxy().reshape(2, 2) * self._scale


def _path(ring: Floats2D) -> str:
    """A line is left open, or its way back would fill the gaps between its dashes."""
    return f"M{' '.join(map(str, ring.round(2).ravel().tolist()))}{'Z' * (len(ring) > 2)}"


def _limbs(shapes: Shapes, row: int) -> list[Floats2D]:
    members = shapes.coco_members(row)
    points = np.reshape(members["keypoints"], (-1, 3))
    if len(points) not in (BODY_POINTS, WHOLE_BODY_POINTS):
        return []
    pairs = (points[list(limb[at : at + 2])] for limb in LIMBS for at in range(len(limb) - 1))
    is_label = "num_keypoints" in members
    return [pair[:, :2] for pair in pairs if not is_label or pair[:, 2].all()]
