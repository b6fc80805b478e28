"""What tests of several subjects share.

reference     pycocotools as the source of expected values
scenes        COCO documents, written out or random
grid          a hypothesis strategy for scenes full of ties
checkpoints   one data set in every geometry, and predictions of any quality for it
models        a scene with fields for every protocol, and grids of objects that are found or not
files         one scene, saved in each format
samples       the batches of a validation loop
shapes        shapes built from Python values
bands         the band along a mask's edge, made pixel by pixel
label_maps    random panoptic images, and their files
kernels       a kernel that compiles in a moment
interpreter   kernels run as Python
commands      every option of every command
people        scenes for the benchmarks of people and traffic
protocols     those that take any scene
drop_in       one client run on pycocotools and on the drop-in
"""

import json
import os
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def codes(outcome):
    return [warning.code for warning in outcome.warnings]


def save(folder, truth, predictions):
    """Write gt.json and pred.json, and give their paths as text."""
    paths = folder / "gt.json", folder / "pred.json"
    for path, document in zip(paths, (truth, predictions), strict=True):
        path.write_text(json.dumps(document))
    return tuple(map(str, paths))


def fuzz_rounds(least):
    """Seeded generators: a few, and more for as long as COCOEVAL_LITE_FUZZ_SECONDS says."""
    deadline = time.monotonic() + float(os.environ.get("COCOEVAL_LITE_FUZZ_SECONDS", "0"))
    seed = 0
    while seed < least or time.monotonic() < deadline:
        yield np.random.default_rng(seed)
        seed += 1
