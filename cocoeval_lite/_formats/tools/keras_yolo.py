"""keras-yolo3's list: a line for each image, with its path and then `x1,y1,x2,y2,class` boxes."""

from __future__ import annotations

import re

from cocoeval_lite._base.errors import quote
from cocoeval_lite._data.records import Records
from cocoeval_lite._files.class_lists import by_position, classes_beside, read_names
from cocoeval_lite._files.opening import read_text
from cocoeval_lite._formats.collecting import Collector, Item
from cocoeval_lite._formats.drawn import Malformed, Shape
from cocoeval_lite._formats.registry import Request, Source

# A path may have spaces, but no word of it begins as a box does.
FIRST_BOX = re.compile(r"\s(?=-?[0-9.]+,)")
LINE = re.compile(r"\.[a-z]{3,4}\s+(-?[0-9.]+, ?){4}[0-9]+(\s|$)", re.IGNORECASE)


def claims(source: Source, request: Request) -> bool:
    return len(source.files) == 1 and source.is_text and bool(LINE.search(source.start or ""))


def read(source: Source, request: Request) -> Records:
    path = source.files[0]
    found = Collector(path, "keras-yolo", request)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if line.strip():
            name, *boxes = FIRST_BOX.split(line.strip(), maxsplit=1)
            found.add(
                f"{path}, line {number}",
                name.strip(),
                "".join(boxes).replace(", ", ",").split(),
                _item,
            )
    if request.options.names is not None:
        return found.records()
    listing = path.with_name("_classes.txt")  # Roboflow's name for it.
    classes = by_position(read_names(listing)) if listing.is_file() else classes_beside(path.parent)
    return found.records(classes=classes)


def _item(word: str) -> Item:
    *box, label = word.split(",")
    if len(box) != 4 or not label.isdecimal():
        raise Malformed(f"{quote(word)} is not `x1,y1,x2,y2,class`", "Fix the line")
    return Item(int(label), Shape(box))
