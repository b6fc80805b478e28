"""What the columns of a table hold, going by their names."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from cocoeval_lite._base.errors import InputError, some
from cocoeval_lite._formats.registry import Request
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


class Header(NamedTuple):
    """Positions of columns. Images and classes have theirs by their keys in SYNONYMS."""

    labels: dict[str, int]
    score: int
    box: list[int]  # Four columns, or one that holds lists.
    box_format: str


def simplified(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def looks_like_header(names: Sequence[str]) -> bool:
    known = {word for words in (*SYNONYMS.values(), *CORNERS) for word in words.split()}
    return len({simplified(name) for name in names} & {*known, *BOX_COLUMNS}) >= 2


def read_header(source: str, names: Sequence[object], request: Request) -> Header:
    keys = [simplified(name) for name in names]
    found = f"Its columns are {some(names, 16)}."
    _check_is_scored_here(source, keys, request)
    roles: dict[str, int] = {}
    for role, words in SYNONYMS.items():
        columns = [at for at, key in enumerate(keys) if key in words.split()]
        if len(columns) > 1:
            raise InputError(
                f"{source} has several columns for the {role.replace('_', ' ')}: "
                f"{some([names[at] for at in columns])}. Keep one of them."
            )
        roles |= {role: columns[0]} if columns else {}
    for need, example in (("image", "image_id or file_name"), ("class", "category_id or class")):
        if not any(role.startswith(need) for role in roles):
            raise InputError(f"{source} has no column for the {need}. {found} Name one {example}.")
    if "score" not in roles:
        raise InputError(
            f"{source} has no column for the score, and AP ranks predictions by their scores. "
            f"{found} Name one score or confidence."
        )
    boxes = _box_columns(keys)
    if len(boxes) > 1:
        boxes = [box for box in boxes if box[1] == request.options.box_format] or boxes
    if len(boxes) != 1 or any(keys.count(keys[at]) > 1 for at in boxes[0][0]):
        raise InputError(
            f"{source} has {'several sets of' if boxes else 'no'} columns for the box. {found} "
            "Give it one of x,y,w,h or xmin,ymin,xmax,ymax or cx,cy,w,h or bbox."
        )
    score = roles.pop("score")
    return Header(roles, score, *boxes[0])


def _check_is_scored_here(source: str, keys: Sequence[str], request: Request) -> None:
    if "isgroupof" in keys:
        raise InputError(
            f"{source} is an Open Images table, which is not read: its groups and its class "
            "hierarchy need a protocol of their own. Convert it to COCO JSON."
        )
    if not GEOMETRIES[request.iou_type].is_box:
        raise InputError(
            f"{source} is a table, from which only boxes are read. "
            f"Give {request.iou_type} predictions as COCO JSON or JSON Lines."
        )


def _box_columns(keys: Sequence[str]) -> list[tuple[list[int], str]]:
    """Each set of columns that could be the box, with its format."""
    place = {re.sub(r"^b?box(?=[^e])", "", key): at for at, key in enumerate(keys)}

    def present(choices: Sequence[str]) -> list[list[int]]:
        groups = [choice.split() for choice in choices]
        return [[place[key] for key in group] for group in groups if set(group) <= place.keys()]

    boxes = [(columns, "xyxy") for columns in present(CORNERS)]
    corners = {at for columns, _ in boxes for at in columns}
    # Beside a pair of corners, or beside w and h, the width and the height are the image's.
    for size in present(SIZES)[:1]:
        for box_format, anchors in ANCHORS.items():
            starts = [start for start in present(anchors) if corners.isdisjoint(start)]
            boxes += [(start + size, box_format) for start in starts]
    return boxes + [([at], "xywh") for at, key in enumerate(keys) if key in BOX_COLUMNS]
