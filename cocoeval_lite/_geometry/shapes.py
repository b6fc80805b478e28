"""What the engine asks of any geometry."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from cocoeval_lite._base.arrays import Array, Flags, Floats, Floats2D, Indexes
from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._base.faults import Faults

if TYPE_CHECKING:
    from typing_extensions import Self

    from cocoeval_lite._geometry.boxes import Boxes
    from cocoeval_lite._geometry.outlines import Outlines

# Past this, a coordinate is no position in any image.
MAX_COORDINATE = 1e12
# Leeway for an estimate that takes another route than the overlap itself.
ROUNDING = 1e-9


class OverlapRule(NamedTuple):
    inclusive_pixels: bool = False  # A box from 1 to 3 is 3 wide, as in Pascal VOC.
    sigmas: tuple[float, ...] = ()  # How precisely each keypoint can be placed.
    # A reference's own arithmetic for the overlaps of predicted and labelled boxes, quadrilaterals
    # or skeletons. For boxes it may stray only a little from the usual one, which finds the pairs.
    formula: Callable[[Any, Any, Pairs], Floats] | None = None
    dilation: float = 0.02  # The width of a mask's band, as a share of the image's diagonal.


class Pairs(NamedTuple):
    """Predictions and objects to compare, by row. A prediction's pairs stand together."""

    predictions: Indexes
    objects: Indexes
    crowd: Flags  # Where set, the overlap is the share of the prediction that is covered.
    floor: float  # Any overlap below this may be reported as 0.
    rule: OverlapRule


class Shapes(Protocol):
    """A column of shapes of one geometry."""

    # Whether shapes overlap only where their bounds do.
    confined: ClassVar[bool]

    @property
    def bounds(self) -> Boxes: ...

    def areas(self) -> Floats: ...

    def take(self, rows: Array) -> Self: ...

    @classmethod
    def concatenate(cls, pieces: Sequence[Self]) -> Self: ...

    def overlaps(self, objects: Self, pairs: Pairs) -> Floats:
        """The overlap of each pair, these shapes being the predictions."""

    def outline(self, row: int) -> list[Floats2D]:
        """Closed paths of x and y that show one shape in an image."""

    def coco_members(self, row: int) -> dict[str, Any]:
        """One shape as the members of a COCO record."""


class RawShapes(NamedTuple):
    """What a file says about its shapes, in pixels."""

    boxes: Boxes | None  # NaN in the rows that have none.
    outlines: Outlines | None
    image: Indexes
    image_sizes: Floats2D  # Width and height of each image, NaN where unknown.
    faults: Faults
    is_truth: bool
    threads: int
    stated_areas: Floats | None = None  # The ground truth's own, NaN in the rows that have none.


class BuiltShapes(NamedTuple):
    shapes: Shapes
    areas: Floats
    warnings: Sequence[InputWarning] = ()
    unscorable: Flags | None = None  # Objects that the geometry itself says to ignore.
