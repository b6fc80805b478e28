"""What the columns of a table hold, going by their names."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import count, takewhile
from typing import NamedTuple

from cocoeval_lite._base.errors import InputError, quote, some
from cocoeval_lite._formats.registry import SWAPPED, Request
from cocoeval_lite._geometry import GEOMETRIES

# Names are compared in lower case, and with letters and digits only.
SYNONYMS = {
    "image_id": "imageid imgid",
    "image_name": "filename file filepath path imagename imgname imagefile imagepath imgpath",
    "image": "image img",
    "class_id": "categoryid classid labelid catid clsid classindex classidx",
    "class_name": "categoryname classname labelname name",
    "class": "class label category cls classes labels",
    "score": "score scores confidence conf probability prob confidencescore",
}
BOX_COLUMNS = ("bbox", "box", "bboxes", "boxes", "boundingbox")
CORNERS = ("xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1", "left top right bottom")
ANCHORS = {
    "xywh": ("x y", "xmin ymin", "x1 y1", "left top"),
    "cxcywh": ("cx cy", "xc yc", "xcenter ycenter", "centerx centery", "xcentre ycentre"),
}
SIZES = ("w h", "width height")
IMAGE_SIZES = ("imagewidth imageheight", "imgwidth imgheight", "imgw imgh", "width height")
ANGLES = ("angle", "theta")
OPEN_IMAGES = {"imageid", "labelname", "xmin", "xmax", "ymin", "ymax"}


class Header(NamedTuple):
    """Positions of columns. Images and classes have theirs by their keys in SYNONYMS."""

    labels: dict[str, int]
    score: int | None
    box: list[int]  # Four columns, those of an outline's points, or one that holds lists.
    box_format: str
    copies: list[tuple[list[int], str]]  # Further columns that could be the box, and their format.
    is_open_images: bool
    has_groups: bool
    is_vague: bool  # A plain x and y, which in fractions are as often the centre as the corner.
    # Only for ground truth: the image's width and height, and all further columns by name.
    size: list[int]
    others: dict[str, int]

    @property
    def numeric(self) -> list[int]:
        scores = [] if self.score is None else [self.score]
        return [*scores, *(at for box in self.boxes if len(box) > 1 for at in box), *self.size]

    @property
    def boxes(self) -> list[list[int]]:
        return [self.box, *(columns for columns, _ in self.copies)]

    @property
    def used(self) -> list[int]:
        boxes = (at for box in self.boxes for at in box)
        return sorted({*self.labels.values(), *self.numeric, *boxes, *self.others.values()})


def simplified(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def known_names(names: Sequence[str]) -> int:
    known = {word for words in (*SYNONYMS.values(), *CORNERS) for word in words.split()}
    return len({simplified(name) for name in names} & {*known, *BOX_COLUMNS})


def has_box_columns(names: Sequence[object]) -> bool:
    return bool(_box_columns(list(map(simplified, names))))


def read_header(source: str, names: Sequence[object], request: Request) -> Header:
    keys = [simplified(name) for name in names]
    found = f"Its columns are {some(names, 16)}."
    _check_is_scored_here(source, request)
    roles: dict[str, int] = {}
    for role, words in SYNONYMS.items():
        columns = [at for at, key in enumerate(keys) if key in words.split()]
        if len(columns) > 1:
            raise InputError(
                f"{source} has several columns for the {role.replace('_', ' ')}: "
                f"{some([names[at] for at in columns])}. Keep one of them."
            )
        roles |= {role: columns[0]} if columns else {}
    needs = [("image", "image_id or file_name"), ("class", "category_id or class")]
    for need, example in needs[:1] if request.is_truth else needs:  # It may have only one class.
        if not any(role.startswith(need) for role in roles):
            raise InputError(f"{source} has no column for the {need}. {found} Name one {example}.")
    if "score" not in roles and not request.is_truth:
        raise InputError(
            f"{source} has no column for the score, and AP ranks predictions by their scores. "
            f"{found} Name one score or confidence. {SWAPPED}"
        )
    boxes = _box_columns(keys)
    if len(boxes) > 1:
        stated = request.options.gt_box_format if request.is_truth else request.options.box_format
        boxes = [box for box in boxes if box[1] == stated] or boxes
    if not boxes or any(keys.count(keys[at]) > 1 for at in boxes[0][0]):
        raise InputError(
            f"{source} has {'several sets of' if boxes else 'no'} columns for the box. {found} "
            "Give it one of x,y,w,h or xmin,ymin,xmax,ymax or cx,cy,w,h or bbox."
        )
    angle = next((name for name, key in zip(names, keys, strict=True) if key in ANGLES), None)
    if angle and boxes[0][1] == "cxcywh":
        raise InputError(
            f"{source} has the column {quote(angle)} beside a centre and a size, but only upright "
            "boxes are read from tables. Give turned boxes as COCO JSON, or remove that column."
        )
    score = roles.pop("score", None)
    is_vague = len(boxes) == 1 and keys[boxes[0][0][0]] == "x"
    traits = {*keys} >= OPEN_IMAGES, "isgroupof" in keys, is_vague
    header = Header(roles, score, *boxes[0], boxes[1:], *traits, [], {})
    if not request.is_truth:
        return header
    used = set(header.used)
    free = {key: at for at, key in enumerate(keys) if at not in used}
    sizes = [[free[key] for key in pair.split() if key in free] for pair in IMAGE_SIZES]
    size = next((pair for pair in sizes if len(pair) == 2), [])
    taken = {*used, *size}
    others = {str(name): at for at, name in enumerate(names) if keys[at] and at not in taken}
    return header._replace(size=size, others=others)


def _check_is_scored_here(source: str, request: Request) -> None:
    if not GEOMETRIES[request.iou_type].is_box:
        raise InputError(
            f"{source} is a table, from which only boxes are read. "
            f"Give {request.iou_type} {request.noun} as COCO JSON."
        )


def _box_columns(keys: Sequence[str]) -> list[tuple[list[int], str]]:
    """Each set of columns that could be the box, with its format."""
    # Beside bbox_width, a plain width or w is the image's.
    own = {re.sub(r"^b?box", "", key): at for at, key in enumerate(keys) if re.match("b?box", key)}
    place = {key: at for at, key in enumerate(keys)} | own

    def present(choices: Sequence[str]) -> list[list[int]]:
        groups = [choice.split() for choice in choices]
        return [[place[key] for key in group] for group in groups if set(group) <= place.keys()]

    points = takewhile(bool, (present([f"x{number} y{number}"]) for number in count(1)))
    outline = [at for (point,) in points for at in point]
    outline = outline if len(outline) > 4 else []
    boxes = [(columns, "xyxy") for columns in present(CORNERS) if columns[-1] not in outline]
    corners = {*outline, *(at for columns, _ in boxes for at in columns)}
    # Beside a pair of corners, or beside w and h, the width and the height are the image's.
    for size in sorted(present(SIZES), key=lambda pair: pair[0] not in own.values())[:1]:
        for box_format, anchors in ANCHORS.items():
            starts = [start for start in present(anchors) if corners.isdisjoint(start)]
            boxes += [(start + size, box_format) for start in starts]
    boxes += [([at], "xywh") for at, key in enumerate(keys) if key in BOX_COLUMNS]
    return boxes or ([(outline, "xyxy")] if outline else [])  # Beside a box, they may be landmarks.
