"""The real faster-coco-eval beside the stand-in, and the calls that their clients make."""

import contextlib
import copy
import importlib
import pickle
import re

import numpy as np
import pytest

from cocoeval_lite import compat

from support.drop_in import CLASSES, REAL, make_scene


@contextlib.contextmanager
def standing_in():
    compat.install()
    try:
        yield importlib.import_module("faster_coco_eval")
    finally:
        compat.uninstall()


def on_both(client):
    """What a client gets from the stand-in, and from the real package."""
    theirs = client(pytest.importorskip("faster_coco_eval"))
    with standing_in() as package:
        return client(package), theirs


def assert_agree(ours, theirs):
    """We add pycocotools' 2e-16 to precision's denominator, and faster-coco-eval does not."""
    assert list(ours) == list(theirs)
    for name, due in theirs.items():
        if isinstance(due, np.ndarray):
            np.testing.assert_allclose(ours[name], due, rtol=0, atol=1e-15, err_msg=name)
        else:
            assert ours[name] == due, name


def numbers(run):
    arrays = {name: run.eval[name] for name in ("counts", "precision", "recall")}
    named = run.stats_as_dict
    return arrays | {"stats": run.stats, "names": list(named), "all": np.array([*named.values()])}


def validate(package, truth, results, iou_type="bbox", params=(), **options):
    """As Ultralytics does. Gives the numbers and what was logged."""
    lines = []
    truth = package.COCO(copy.deepcopy(truth))
    found = truth.loadRes(copy.deepcopy(results))
    run = package.COCOeval_faster(
        truth, found, iouType=iou_type, print_function=lines.append, **options
    )
    run.params.imgIds = truth.getImgIds()[:-1]
    vars(run.params).update(params)
    run.evaluate(), run.accumulate(), run.summarize()
    return numbers(run) | {"lines": [re.sub("t=.*", "", line) for line in lines]}


def in_ranks(package, dataset, results, shares, **options):
    """As D-FINE and DEIM do: the entries stay in the ranks' order, and the ids are sorted."""
    truth = copy.deepcopy(package.COCO(copy.deepcopy(dataset)))
    run = package.COCOeval_faster(truth, iouType="bbox", separate_eval=True, **options)
    blocks = []
    for share in shares:
        for start in range(0, len(share), 2):
            batch = list(np.unique(share[start : start + 2]))
            found = [dict(result) for result in results if result["image_id"] in batch]
            run.cocoDt = truth.loadRes(found) if found else package.COCO()
            run.params.imgIds = batch
            run.evaluate()
            shape = len(run.params.catIds), len(run.params.areaRng), len(batch)
            blocks.append(pickle.loads(pickle.dumps(np.array(run._evalImgs_cpp).reshape(shape))))
    run.params.imgIds = np.unique(np.concatenate(shares)).tolist()
    run._paramsEval = copy.deepcopy(run.params)
    run._evalImgs_cpp = np.concatenate(blocks, axis=2).ravel().tolist()
    run.accumulate(), run.summarize()
    return run


def lvis_scene(iou_type="bbox"):
    """It has no iscrowd, as LVIS has none."""
    dataset, results = make_scene(iou_type, seed=3, images=12)
    for annotation in dataset["annotations"]:
        del annotation["iscrowd"]
    for place, image in enumerate(dataset["images"]):
        image["neg_category_ids"] = list(CLASSES[: place % 3])
        image["not_exhaustive_category_ids"] = list(CLASSES[place % 4 :][:1])
    for category, band in zip(dataset["categories"], "fcr", strict=True):
        category["frequency"] = band
    strays = [result | {"category_id": CLASSES[at % 3]} for at, result in enumerate(results)]
    return dataset, results + strays


def outputs_of(results, images):
    """A detector's tensors for each image."""
    torch = pytest.importorskip("torch")
    outputs = {}
    for image in images:
        own = [result for result in results if result["image_id"] == image]
        outputs[image] = found = (
            {}
            if not own
            else {
                "labels": torch.tensor([each["category_id"] for each in own]),
                "scores": torch.tensor([each["score"] for each in own]),
            }
        )
        if own and "bbox" in own[0]:
            found["boxes"] = torch.tensor([each["bbox"] for each in own])
            found["boxes"][:, 2:] += found["boxes"][:, :2]
        elif own and "keypoints" in own[0]:
            found["keypoints"] = torch.tensor([each["keypoints"] for each in own]).view(-1, 17, 3)
        elif own:
            pixels = np.stack([REAL.mask.decode(each["segmentation"]) for each in own])
            found["masks"] = torch.tensor(pixels)[:, None] * 0.9
    return outputs
