"""The quick way through VOC's XML as most tools write it. Any other is left to lxml."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

import numpy as np

from cocoeval_lite._base.arrays import Array, Floats, Indexes
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._files.paths import image_stem
from cocoeval_lite._formats.drawn import Malformed
from cocoeval_lite._formats.voc.annotations import CORNERS, Annotations, flag_of, known_sizes
from cocoeval_lite._formats.xml_text import MAX_NODES, garbled_gbk
from cocoeval_lite._scanner.elements import scan

ROOT, OBJECT = "annotation", "annotation/object"
OF_A_FILE = ("filename", "size", "size/width", "size/height")
OF_AN_OBJECT = ("name", "difficult", "robndbox", "bndbox", *(f"bndbox/{tag}" for tag in CORNERS))
PATHS = [
    *(f"{OBJECT}/{path}" for path in OF_AN_OBJECT),
    *(f"{ROOT}/{path}" for path in OF_A_FILE),
    *(OBJECT, ROOT),
]
# What may stand for the first tag. labelImg marks the files that somebody has checked.
OPENING = re.compile(
    rb"""(\xef\xbb\xbf)?(<\?xml version=(["'])1\.0\3( encoding=(["'])(utf|UTF)-8\5)? ?\?>)?"""
    rb"""[ \t\r\n]*<annotation( verified="(yes|no)")?>"""
)


def scan_annotations(stems: Sequence[str], texts: Sequence[bytes]) -> Annotations | None:
    """What `parse_annotations` gives, or None."""
    try:
        return _annotations(stems, list(map(_bare, texts)))
    except (ValueError, Malformed):
        return None


def _bare(text: bytes) -> bytes:
    """A file from its first tag to its last."""
    if len(text) > MAX_NODES:
        raise ValueError("It may be past the limits.")
    if not text.isascii() and (re.search("[\ufffe\uffff]", text.decode()) or garbled_gbk(text)):
        raise ValueError("Some of its characters are none.")
    if not text.startswith(b"<annotation>") and (opening := OPENING.match(text)):
        text = b"<annotation>" + text[opening.end() :]
    return text.rstrip(b" \t\r\n")


def _annotations(stems: Sequence[str], documents: Sequence[bytes]) -> Annotations:
    if (elements := scan(documents, PATHS)) is None:
        raise ValueError("It is not plain XML.")
    texts = [*(text.decode() for text in elements.texts), ""]
    rows = {path: np.flatnonzero(elements.kinds == kind) for kind, path in enumerate(PATHS)}

    def column(owner: str, path: str) -> Indexes:
        """The text of that element in each owner, which is empty where there is none."""
        found = rows[f"{owner}/{path}"]
        owners = np.searchsorted(rows[owner], found) - 1
        if (owners[1:] == owners[:-1]).any():
            raise ValueError("An element is repeated.")
        codes = np.full(len(rows[owner]), len(texts) - 1, np.int32)
        codes[owners] = elements.codes[found]
        return codes

    def numbers(codes: Array, read: Callable[[str], float]) -> Floats:
        used, values = np.flatnonzero(np.bincount(codes.ravel())), np.empty(len(texts))
        values[used] = [read(texts[code]) for code in used.tolist()]
        return values.take(codes)

    names, flags, _, _, *corners = (column(OBJECT, path) for path in OF_AN_OBJECT)
    file_names, _, *sizes = (column(ROOT, path) for path in OF_A_FILE)
    labels = IdColumn(names, list(texts)).without_unused()
    labels = labels.renamed(str(label).strip() for label in labels.values)
    written = [texts[code].strip() for code in file_names.tolist()]
    counts = np.diff(np.searchsorted(rows[OBJECT], rows[ROOT]), append=len(names))
    without_objects = b"".join(documents[at] for at in np.flatnonzero(counts == 0).tolist())
    if "" in labels.values or "\r" in "".join([*map(str, labels.values), *written]):
        raise ValueError("A name is empty, or has a line break.")
    if len(rows[f"{OBJECT}/robndbox"]) or re.search(rb"(?i)<(object|bndbox)", without_objects):
        raise ValueError("An object is turned, or out of its place.")
    return Annotations(
        _in_order_of_use(labels),
        numbers(np.column_stack(corners), float),
        numbers(flags, flag_of),
        counts,
        [
            name if image_stem(name) == stem else stem
            for name, stem in zip(written, stems, strict=True)
        ],
        known_sizes(numbers(np.column_stack(sizes), lambda text: float(text or 0))),
    )


def _in_order_of_use(column: IdColumn) -> IdColumn:
    order = np.argsort(np.unique(column.codes, return_index=True)[1])
    codes = np.argsort(order).astype(np.int32)[column.codes]
    return IdColumn(codes, [column.values[code] for code in order.tolist()])
