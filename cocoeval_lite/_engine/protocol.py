"""A protocol is a frozen value, composed of the parts that make up the rules of scoring.

Protocols are compared, and sent to other processes. So a part is a module's function, or a frozen
value that holds its own settings, and never a closure.
"""

from __future__ import annotations

import typing
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Flags, Floats, Indexes, Ragged, blocks_of
from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._geometry.neighbours import Neighbours
from cocoeval_lite._geometry.shapes import OverlapRule

if TYPE_CHECKING:
    from cocoeval_lite._data.class_map import ClassMap
    from cocoeval_lite._engine.greedy import Word
    from cocoeval_lite._engine.integration import Integration
    from cocoeval_lite._engine.metrics import Metric
    from cocoeval_lite._engine.summary import Evaluation

MAX_LANES = 4096  # IoU thresholds times subsets.
ANY_AREA = 1e10  # A range that ends here is meant to be open.
# Thresholds that are made by adding steps, or in float32, miss their round values by less.
THRESHOLD_ROUNDING = 1e-6


class Subset(typing.Protocol):
    """A part of the data that is scored by itself, such as a range of sizes or some images."""

    @property
    def name(self) -> str: ...

    @property
    def needs_pixels(self) -> bool:
        """Whether it means nothing while boxes are fractions of unknown image sizes."""

    def objects(self, truth: GroundTruth) -> Flags:
        """Those to be found. The others are ignored, and so are the predictions that take them."""

    def predictions(self, predictions: Predictions) -> Flags:
        """Those that are false if they match nothing. The others are then ignored."""


class AreaRange(NamedTuple):
    name: str
    low: float  # Both ends are inside the range.
    high: float

    @property
    def needs_pixels(self) -> bool:
        return self.low > 0 or self.high < ANY_AREA

    def objects(self, truth: GroundTruth) -> Flags:
        return (truth.area >= self.low) & (truth.area <= self.high)

    def predictions(self, predictions: Predictions) -> Flags:
        inside = np.empty(len(predictions), bool)
        for block in blocks_of(len(inside)):
            area = predictions.area_of(block)
            inside[block] = (area >= self.low) & (area <= self.high)
        return inside


class Selection(NamedTuple):
    """Who takes part in matching, and in what role. Columns go by row."""

    predictions: Predictions  # With their truth, as they are scored. A protocol may remake both.
    label: Indexes  # Of each prediction. UNKNOWN leaves it out.
    object_label: Indexes  # Likewise.
    ignored: Flags  # Objects that need not be found, beside the difficult and the unscorable.
    crowd: Flags  # Objects whose overlap is the share of the prediction that they cover.
    reusable: Flags  # Objects that, where they are ignored, take any number of predictions.
    can_be_false: Flags | None = None  # The other predictions are ignored unless they match.
    # Each prediction's place under a limit that spans more than its image and class.
    rank: Indexes | None = None
    cut: int = 0  # How many predictions such a limit left out.
    # For each image, the classes known to be absent. None is all that have no object there.
    absent: Ragged | None = None
    warnings: tuple[InputWarning, ...] = ()  # What only these rules have cause to say.


class Matcher(NamedTuple):
    # Pairs predictions with objects, in the lanes of one word.
    settle: Callable[[Neighbours, Word], None]
    # The rows in the order that equal scores keep. Without it, that is file order.
    tie_order: Callable[[Predictions], Indexes] | None = None
    # The smallest overlap that matches at a threshold.
    least_overlap: Callable[[float], float] = float


class Step(NamedTuple):
    """One rule on the way from a protocol to another."""

    code: str
    undone: str  # What holds without it, in words.
    rules: Protocol  # With this step and all before it.
    protocol: str = ""  # The name of those rules, if they have one.


@dataclass(frozen=True)
class Protocol:
    name: str
    iou_type: str
    iou_thresholds: tuple[float, ...]
    max_dets: tuple[int, ...]  # Rising.
    subsets: tuple[Subset, ...]  # Headline numbers and analyses use the first.
    select: Callable[[Predictions, Protocol], Selection]
    matcher: Matcher
    integration: Integration
    list_metrics: Callable[[Protocol], dict[str, Metric]]
    overlap: OverlapRule = OverlapRule()  # noqa: RUF009 (it is immutable)
    count_difficult: bool = False
    count_unscorable: bool = False  # Whether objects that nothing can match are misses.
    objectless_class_scores_zero: bool = False  # If it has predictions. Otherwise it is left out.
    limit_scope: str = "image and class"  # What `select` applies `max_dets` to, in words.
    # Where only some classes are checked in each image: the lists that a loop's targets need.
    federated: tuple[str, ...] = ()
    own_warnings: tuple[str, ...] = ()  # Codes of the warnings that not every protocol has.
    muted_warnings: tuple[str, ...] = ()  # Codes of those that its rules make needless.
    # Classes, by name in any case, that need more overlap than the one threshold.
    class_thresholds: tuple[tuple[str, float], ...] = ()
    # The rules for analyses, where the headline is not an AP that the match table gives.
    analysed_as: Callable[[Protocol], Protocol] | None = None
    # Suits the overlap to a data set, as to its skeleton. `score` applies it.
    fit_overlap: Callable[[OverlapRule, GroundTruth], OverlapRule] | None = None
    # Columns of the table of classes, by name, that have no summary number.
    class_columns: tuple[tuple[str, Callable[[Evaluation], Floats]], ...] = ()
    # For `verify`: COCO's rules, and then the changes that lead from them to these.
    steps_from_coco: Callable[[Protocol], list[Step]] | None = None
    class_map: ClassMap | None = None  # `score` applies it, before the engine starts.
    group_by: str | None = None  # The field whose images are resampled together.

    @property
    def metrics(self) -> dict[str, Metric]:
        """By name, the headline first."""
        return self.list_metrics(self)

    @property
    def limit(self) -> int:
        return self.max_dets[-1]

    @property
    def lanes(self) -> int:
        """Lane number subset * len(iou_thresholds) + threshold is one subset at one threshold."""
        return len(self.subsets) * len(self.iou_thresholds)

    @property
    def recall_levels(self) -> tuple[float, ...]:
        return self.integration.levels

    @property
    def area_ranges(self) -> tuple[AreaRange, ...]:
        return tuple(subset for subset in self.subsets if isinstance(subset, AreaRange))

    @property
    def pixel_rule(self) -> str | None:
        """What, if anything, leaves no headline number unless the boxes are in pixels."""
        if self.overlap.inclusive_pixels:
            return f"The {self.name} protocol"
        return f'The range "{self.subsets[0].name}"' if self.subsets[0].needs_pixels else None

    @property
    def exceptions(self) -> str:
        """The classes' own thresholds, to follow the usual one in a text. Such as " (Car 0.7)"."""
        own = ", ".join(f"{name} {value:g}" for name, value in self.class_thresholds)
        return own and f" ({own})"

    def least_overlaps(self) -> list[float]:
        return [self.matcher.least_overlap(value) for value in self.iou_thresholds]

    def thresholds_by_class(self, truth: GroundTruth) -> Floats:
        """The lowest threshold of each class."""
        own = {name.lower(): value for name, value in self.class_thresholds}
        usual = min(self.iou_thresholds)
        return np.array([own.get(name.lower(), usual) for name in truth.class_names], float)

    def least_by_class(self, truth: GroundTruth) -> Floats:
        """The smallest overlap that matches in each class."""
        thresholds = self.thresholds_by_class(truth).tolist()
        return np.array([self.matcher.least_overlap(value) for value in thresholds], float)

    def thresholds_at(self, iou: float | None) -> Flags:
        """The thresholds that are `iou`, or else the nearest if only rounding parts them.

        None stands for all.
        """
        if iou is None:
            return np.ones(len(self.iou_thresholds), bool)
        distance = np.abs(np.array(self.iou_thresholds) - iou)
        chosen: Flags = distance <= min(distance.min(), THRESHOLD_ROUNDING)
        return chosen

    def with_levels(self, levels: tuple[float, ...]) -> Protocol:
        return replace(self, integration=self.integration._replace(levels=levels))

    def at(self, iou: float) -> Protocol:
        """The same rules for one threshold and the first subset. Another threshold is for all."""
        by_class = self.class_thresholds if iou in self.iou_thresholds else ()
        rules = replace(
            self, iou_thresholds=(float(iou),), subsets=self.subsets[:1], class_thresholds=by_class
        )
        return self.analysed_as(rules) if self.analysed_as else rules


def evenly_spaced(first: float, last: float, count: int) -> tuple[float, ...]:
    """As numpy rounds them, which the references rely on."""
    return tuple(np.linspace(first, last, count).tolist())
