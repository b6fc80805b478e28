"""Which protocols the tests that loop over them can give any scene."""

from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._protocols import PROTOCOLS

# These have one geometry, and classes or members of their own. tests/people has their scenes.
OF_PEOPLE = ("kitti", "crowdhuman", "citypersons", "crowdpose", "wholebody")
FOR_ANY_SCENE = [name for name in PROTOCOLS if name not in OF_PEOPLE]
WITH_EACH_GEOMETRY = [
    (name, iou_type)
    for name in FOR_ANY_SCENE
    for iou_type in (["bbox"] if name == "openimages" else GEOMETRIES)
]
