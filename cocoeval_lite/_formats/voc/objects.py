"""The objects of Pascal VOC XML files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from lxml import etree

from cocoeval_lite._base import progress
from cocoeval_lite._base.arrays import Floats2D, offsets_of
from cocoeval_lite._data.attributes import Attributes, Columns, columns_of_members, typed
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.records import ImageList, Places, Records, Unreadable
from cocoeval_lite._files.opening import contents
from cocoeval_lite._formats.registry import Request
from cocoeval_lite._formats.voc.annotations import Annotations, parse_annotations
from cocoeval_lite._formats.xml_text import Element, new_parser
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.outlines import Outlines

# Its other elements are attributes.
OF_AN_OBJECT = ("name", "bndbox", "robndbox", "difficult", "part")
BLOCK_FILES = 256
# Fewer files than this are parsed sooner than a kernel is loaded.
MIN_SCANNED = 200


def read_annotations(source: str, files: Mapping[str, Path], request: Request) -> Records:
    """`files` has the XML file of each image, by the image's stem."""
    stems, paths = list(files), list(files.values())
    texts: list[bytes] = []
    blocks = []
    for first in range(0, max(len(files), 1), BLOCK_FILES):
        progress.listener.working("Reading the XML files", first, len(files))
        block = slice(first, first + BLOCK_FILES)
        texts += map(contents, paths[block])
        scanned = _scanned(stems[block], texts[block]) if len(files) >= MIN_SCANNED else None
        some_files = dict(zip(stems[block], paths[block], strict=True))
        blocks.append(scanned or parse_annotations(some_files, texts[block], request))
    whole = _joined(blocks)
    of_images = Attributes(partial(_attributes, texts, ".", ("object", "filename", "size")))
    places = Places(paths, "object", offsets_of(whole.counts))
    return Records(
        source,
        "voc",
        places,
        IdColumn(places.files(), list(files)),
        whole.labels,
        whole.boxes,
        None if GEOMETRIES[request.iou_type].is_box else _outlines(whole.boxes, whole.turned),
        numbers={"difficult": whole.difficult},
        box_format="xyxy",
        image_key="name",
        label_key="name",
        images=ImageList(list(files), whole.names, whole.sizes, of_images),
        unreadable=whole.unreadable,
        attributes=Attributes(partial(_attributes, texts, "object", OF_AN_OBJECT)),
    )


def _scanned(stems: Sequence[str], texts: Sequence[bytes]) -> Annotations | None:
    from cocoeval_lite._formats.voc.plain import scan_annotations

    return scan_annotations(stems, texts)


def _joined(blocks: Sequence[Annotations]) -> Annotations:
    labels, boxes, difficult, counts, names, sizes, _, _ = zip(*blocks, strict=True)
    turned: dict[int, list[float]] = {}
    unreadable: list[Unreadable] = []
    for block, first in zip(blocks, offsets_of(list(map(len, boxes))).tolist(), strict=False):
        turned |= {first + row: corners for row, corners in block.turned.items()}
        unreadable += [fault._replace(row=first + fault.row) for fault in block.unreadable]
    return Annotations(
        IdColumn.concatenate(labels),
        np.concatenate(boxes),
        np.concatenate(difficult),
        np.concatenate(counts),
        [name for some_names in names for name in some_names],
        np.concatenate(sizes),
        turned,
        unreadable,
    )


def _outlines(boxes: Floats2D, turned: Mapping[int, list[float]]) -> Outlines | None:
    """Among roLabelImg's turned boxes, the upright ones have corners too."""
    if not turned:
        return None
    rectangles = Boxes(boxes, corners=True).rectangles()
    rectangles.values.reshape(-1, 8)[list(turned)] = list(turned.values())
    return Outlines.flat(rectangles)


def _attributes(texts: Sequence[bytes], owner: str, taken: Sequence[str]) -> Columns:
    """The other elements of each `owner`, such as an object's <pose> and <truncated>."""
    parser = new_parser()
    roots = (etree.fromstring(text.lstrip(), parser) for text in texts)
    return columns_of_members([_members(at, taken) for root in roots for at in root.findall(owner)])


def _members(element: Element, taken: Sequence[str] = ()) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for child in element:
        name, text = str(child.tag), child.text
        if name == "attribute" and len(child):  # As CVAT writes them.
            name, text = child.findtext("name", ""), child.findtext("value")
        elif len(child) and name not in taken:
            members[name] = _members(child)
        if name not in taken and name not in members and (text := (text or "").strip()):
            members[name] = typed(text)
    return members
