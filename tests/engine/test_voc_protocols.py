"""The devkit's rules, against a slow and obvious reading of them."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings

import cocoeval_lite as cl

from support.grid import scenes
from support.reference import assert_identical, pycocotools_run
from support.scenes import dataset


def inclusive_overlap(one, other):
    (a, b, c, d), (e, f, g, h) = ([x, y, x + w, y + h] for x, y, w, h in (one, other))
    width, height = min(c, g) - max(a, e) + 1, min(d, h) - max(b, f) + 1
    if width <= 0 or height <= 0:
        return 0
    shared = width * height
    return shared / ((c - a + 1) * (d - b + 1) + (g - e + 1) * (h - f + 1) - shared)


def obvious_ap(objects, results, eleven_points):
    """A crowd stands for a difficult object."""
    positives = sum(not row["iscrowd"] for row in objects)
    if not positives:
        return math.nan
    taken, false, curve = set(), 0, []
    for result in sorted(results, key=lambda row: -row["score"]):
        here = [row for row in objects if row["image_id"] == result["image_id"]]
        overlaps = [inclusive_overlap(result["bbox"], row["bbox"]) for row in here]
        best = here[np.argmax(overlaps)] if max(overlaps, default=0) >= 0.5 else None
        if best and best["iscrowd"]:
            continue
        if best and best["id"] not in taken:
            taken.add(best["id"])
        else:
            false += 1
        curve.append((len(taken) / positives, len(taken) / (len(taken) + false)))

    def best_precision(level):
        return max((precision for recall, precision in curve if recall >= level), default=0)

    if eleven_points:
        return sum(best_precision(level) / 11 for level in np.arange(0, 1.1, 0.1))
    return sum(best_precision(found / positives) / positives for found in range(1, positives + 1))


@pytest.mark.parametrize("protocol", ["voc07", "voc12"])
@settings(max_examples=120)
@given(scene=scenes())
def test_against_the_obvious_reading(protocol, scene):
    truth, results = scene
    for row in cl.evaluate(truth, results, protocol=protocol).per_class:
        sides = (
            [record for record in side if record["category_id"] == row["id"]]
            for side in (truth["annotations"], results)
        )
        expected = obvious_ap(*sides, eleven_points=protocol == "voc07")
        assert row["AP"] == pytest.approx(expected, abs=1e-14, nan_ok=True)


def test_recall_of_three_tenths_misses_numpys_level():
    boxes = [[50 * column, 0, 20, 20] for column in range(10)]
    found = [{"image_id": 1, "category_id": 1, "bbox": box, "score": 1} for box in boxes[:3]]
    result = cl.evaluate(dataset([{"bbox": box} for box in boxes]), found, protocol="voc07")
    assert result.metrics["mAP"] == pytest.approx(3 / 11)


@pytest.mark.parametrize(
    ("protocol", "expected"), [("voc07", 0.6075105147322852), ("voc12", 0.6138747922842811)]
)
def test_voc100(shared_data, protocol, expected):
    folder = shared_data / "voc100"
    result = cl.evaluate(folder, folder / "results", protocol=protocol)
    assert result.metrics["mAP"] == expected
    devkit = json.loads((folder / "expected.json").read_bytes())["voc"]["per_class"]
    expected_by_class = {name: row[f"AP{protocol[3:]}"] for name, row in devkit.items()}
    assert {row["name"]: row["AP"] for row in result.per_class} == expected_by_class


@pytest.mark.parametrize("count_difficult", [False, True])
def test_difficult_objects_under_coco_are_out_of_range(example, count_difficult):
    truth = json.loads((example / "coco" / "gt.json").read_bytes())
    difficult = [row["area"] < 200 for row in truth["annotations"]]
    assert any(difficult)
    names = sorted(truth["categories"], key=lambda category: category["name"])
    renumbered = {category["id"]: number for number, category in enumerate(names, 1)}
    found = json.loads((example / "coco" / "pred.json").read_bytes())
    for row in (*truth["annotations"], *found):
        row["category_id"] = renumbered[row["category_id"]]
    for row, is_difficult in zip(truth["annotations"], difficult, strict=True):
        row["area"] = -1 if is_difficult and not count_difficult else np.prod(row["bbox"][2:])
    by_stem = [row | {"image_id": f"toys_{row['image_id']:03d}"} for row in found]
    result = cl.evaluate(example / "voc", by_stem, count_difficult=count_difficult)
    assert_identical(result, pycocotools_run(truth, found))
