"""CrowdHuman, CityPersons, KITTI, CrowdPose and COCO-WholeBody. Each side computes every metric.

The peers come from `pip install --no-deps mmdet mmdet3d xtcocotools mmengine mmcv-lite addict yapf
termcolor terminaltables`, beside torch and OpenCV. CityPersons' kit has no package, so the tests'
plain Python stands in.
"""

import contextlib
import importlib.util
import json
import runpy
import sys
from functools import partial
from pathlib import Path

import numpy as np

import cocoeval_lite as cl
from cocoeval_lite._protocols.crowdpose import SPREADS
from cocoeval_lite._protocols.wholebody import BODY, EXTREMITIES, SIGMAS, WHOLE
from kits import Row, people_files

TWINS = Path(__file__).resolve().parents[2] / "tests/people/people_twins.py"


def ours(protocol, folder, truth="gt.json", predictions="pred.json"):
    result = cl.evaluate(folder / truth, folder / predictions, protocol=protocol)
    return next(iter(result.metrics.values()))


def module_of(package, file):
    """Run one file of a package, whose other parts need compiled extensions."""
    if (spec := importlib.util.find_spec(package)) is None:
        raise ImportError(name=package)
    name = ".".join([package, *Path(file).with_suffix("").parts])
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, Path(spec.origin).parent / file)
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return sys.modules[name]


def mmdet(folder):
    import mmcv

    mmcv.__version__ = "2.1.0"  # mmdet refuses later ones, and this metric uses none of it.
    module_of("mmdet", "evaluation/functional/bbox_overlaps.py")
    port = module_of("mmdet", "evaluation/metrics/crowdhuman_metric.py")

    results = []
    for line in map(json.loads, (folder / "pred.odgt").read_text().splitlines()):
        rows = np.array([[*row["box"], row["score"]] for row in line["dtboxes"]])
        rows[:, 2:4] += rows[:, :2]
        results.append((line, rows))
    metric = port.CrowdHumanMetric(str(folder / "gt.odgt"), num_ji_process=2)
    return metric.compute_metrics(results)["mAP"]


def plain_citypersons(folder):
    score = runpy.run_path(str(TWINS))["citypersons"]
    return score(folder / "gt.json", folder / "pred.json")["MR_reasonable"]


def mmdet3d(folder):
    def read(path):
        fields = np.array([line.split() for line in path.read_text().splitlines()])
        numbers = fields[:, 1:].astype(float)
        columns = dict(zip(("truncated", "occluded", "alpha"), numbers.T, strict=False))
        return {"name": fields[:, 0], "bbox": numbers[:, 3:7], "score": numbers[:, -1], **columns}

    port = module_of("mmdet3d", "evaluation/functional/kitti_utils/eval.py")
    sides = [list(map(read, sorted((folder / side).iterdir()))) for side in ("label_2", "data")]
    metrics = port.kitti_eval(*sides, ["Car", "Pedestrian", "Cyclist"], ["bbox"])[1]
    return metrics["KITTI/Car_2D_AP40_moderate_strict"] / 100


def kitti_with_port_compiled(folder, scale):
    """The port compiles itself on first use, which is kept out of its time."""
    (folder / "few").mkdir()
    people_files.kitti(folder / "few", 0.03)
    with contextlib.suppress(ImportError):
        mmdet3d(folder / "few")
    return people_files.kitti(folder, scale)


def xtcocotools(folder, sigmas_by_type, **keywords):
    from pycocotools import _mask

    # Its own mask code is built for numpy 1, and keypoints make no use of it.
    sys.modules["xtcocotools._mask"] = _mask
    from xtcocotools.coco import COCO
    from xtcocotools.cocoeval import COCOeval

    truth = COCO(str(folder / "gt.json"))
    found = truth.loadRes(str(folder / "pred.json"))
    for iou_type, sigmas in sigmas_by_type.items():
        run = COCOeval(truth, found, iou_type, np.array(sigmas), **keywords)
        run.evaluate(), run.accumulate(), run.summarize()
    return run.stats[0]


def faster_coco_eval(folder):
    from faster_coco_eval import COCO, COCOeval_faster

    truth = COCO(str(folder / "gt.json"))
    found = truth.loadRes(str(folder / "pred.json"))
    sigmas = CROWD_SIGMAS["keypoints_crowd"]
    run = COCOeval_faster(truth, found, "keypoints_crowd", kpt_oks_sigmas=sigmas, use_area=False)
    run.evaluate(), run.accumulate(), run.summarize()
    return run.stats[0]


CROWD_SIGMAS = {"keypoints_crowd": [spread / 10 for spread in SPREADS]}
PART_SIGMAS = {
    "keypoints" if part == BODY else f"keypoints_{part.name}": SIGMAS[part.first : part.stop]
    for part in (BODY, *EXTREMITIES, WHOLE)
}

CROWDHUMAN = Row(
    people_files.crowdhuman,
    partial(ours, "crowdhuman", truth="gt.odgt", predictions="pred.odgt"),
    {"mmdet": mmdet},
    tolerance=1e-4,  # It rounds to four decimals.
)
CITYPERSONS = Row(
    people_files.citypersons, partial(ours, "citypersons"), {"plain Python": plain_citypersons}
)
KITTI = Row(
    kitti_with_port_compiled,
    partial(ours, "kitti", truth="label_2", predictions="data"),
    {"mmdet3d (numba)": mmdet3d},
)
CROWDPOSE = Row(
    people_files.crowdpose,
    partial(ours, "crowdpose"),
    {
        "xtcocotools": partial(xtcocotools, sigmas_by_type=CROWD_SIGMAS, use_area=False),
        "faster-coco-eval": faster_coco_eval,
    },
)
WHOLEBODY = Row(
    people_files.wholebody,
    partial(ours, "wholebody"),
    {"xtcocotools": partial(xtcocotools, sigmas_by_type=PART_SIGMAS)},
)
