"""Point at a benchmark's protocol when its own files are scored under the default one."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._protocols import PROTOCOLS

GLANCE = 2**15  # Bytes at each end of a file.


class Sign(NamedTuple):
    """How a benchmark's ground truth shows. Any one of these is enough."""

    title: str
    format: str = ""
    member: str = ""  # One that plain COCO JSON lacks.
    classes: frozenset[str] = frozenset()  # Names that are all among its classes.
    federated: bool = False


SIGNS = {
    "voc12": Sign("Pascal VOC", format="voc"),
    "dota": Sign("DOTA", format="dota"),
    "ultralytics": Sign("Ultralytics", format="yolo"),
    "openimages": Sign("Open Images", format="openimages"),
    "kitti": Sign("KITTI", format="kitti"),
    "crowdhuman": Sign("CrowdHuman", format="crowdhuman"),
    "lvis": Sign("LVIS", federated=True),
    "citypersons": Sign("CityPersons", member="vis_ratio"),
    "crowdpose": Sign("CrowdPose", member="crowdIndex"),
    "wholebody": Sign("COCO-WholeBody", member="foot_kpts"),
    "aitod": Sign("AI-TOD", classes=frozenset({"storage-tank", "swimming-pool", "wind-mill"})),
}


def protocol_hint(truth: GroundTruth) -> str | None:
    ends = _ends(Path(truth.source)) if truth.from_coco_json else b""
    for name, sign in SIGNS.items():
        if name in PROTOCOLS and (
            truth.format == sign.format
            or (sign.federated and truth.federation)
            or (sign.member and f'"{sign.member}"'.encode() in ends)
            or (sign.classes and sign.classes.issubset(truth.classes.names))
        ):
            return (
                f"hint: These are COCO's rules. For those of {sign.title}, add --protocol {name}."
            )
    return None


def _ends(path: Path) -> bytes:
    """Images and annotations come first or last, and reading every member would take long."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        start = file.read(GLANCE)
        file.seek(max(file.seek(0, os.SEEK_END) - GLANCE, 0))
        return start + file.read()
