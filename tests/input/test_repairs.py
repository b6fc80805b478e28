"""Each common mistake is noticed, and the option that is offered gives the sound input's AP."""

import json
import shlex

import numpy as np
import pytest

import cocoeval_lite as cl

from support import codes
from support.reference import pycocotools_run
from support.scenes import dataset


def corners(x, y, w, h, *_):
    return [x, y, x + w, y + h]


def stretched(width, height):
    return lambda x, y, w, h, W, H: [x * width / W, y * height / H, w * width / W, h * height / H]


def letterboxed(side, centred=True):
    def move(x, y, w, h, width, height):
        ratio = side / max(width, height)
        left, top = (centred * (side - length * ratio) / 2 for length in (width, height))
        return [x * ratio + left, y * ratio + top, w * ratio, h * ratio]

    return move


def short_side_800(x, y, w, h, *size):
    ratio = min(800 / min(size), 1333 / max(size))
    return [x * ratio, y * ratio, w * ratio, h * ratio]


def rectangular_416(x, y, w, h, *size):
    ratio = 416 / max(size)
    left, top = ((416 - round(length * ratio)) % 32 / 2 for length in size)
    return [x * ratio + left, y * ratio + top, w * ratio, h * ratio]


BOX_MISTAKES = {
    "--input-size 1333x800 --resize keep-ratio": short_side_800,
    "--input-size 416 --resize letterbox-rect": rectangular_416,
    "--box-format xyxy": corners,
    "--box-format cxcywh": lambda x, y, w, h, *_: [x + w / 2, y + h / 2, w, h],
    "--box-format yxyx": lambda x, y, w, h, *_: [y, x, y + h, x + w],
    "--normalized": stretched(1, 1),
    "--box-format xyxy --normalized": lambda *box: corners(*stretched(1, 1)(*box)),
    "--input-size 320 --resize stretch": stretched(320, 320),
    "--input-size 1024x576 --resize stretch": stretched(1024, 576),
    "--input-size 640 --resize letterbox": letterboxed(640),
    "--input-size 1280 --resize letterbox-corner": letterboxed(1280, centred=False),
    "--box-format xyxy --input-size 416 --resize letterbox": lambda *box: corners(
        *letterboxed(416)(*box)
    ),
}


@pytest.fixture(params=["example", "coco100", "voc100"])
def pair(request, example):
    if request.param == "example":
        files = [example / "coco" / name for name in ("gt.json", "pred.json")]
    else:
        folder = request.getfixturevalue("shared_data") / request.param
        files = [
            folder / f"instances_val2014_{name}.json" for name in ("100", "fakebbox100_results")
        ]
        if request.param == "voc100":
            files = [folder / "coco_pair" / name for name in ("gt.json", "dt.json")]
    return [json.loads(file.read_bytes()) for file in files]


@pytest.fixture
def repair(run_cli, tmp_path):
    def best_repair(truth, found):
        """The best repair's option, the AP that it really gives, and the warnings without it."""
        files = tmp_path / "gt.json", tmp_path / "pred.json"
        for file, document in zip(files, (truth, found), strict=True):
            file.write_text(json.dumps(document))
        diagnosis = run_cli("diagnose", *files, "--json").json
        best = diagnosis["repairs"][0]
        repaired = run_cli("eval", *files, *shlex.split(best["option"]), "--json").json
        assert repaired["metrics"]["AP"] == best["AP"]
        return best["option"], best["AP"], " ".join(w["message"] for w in diagnosis["warnings"])

    return best_repair


def test_sound_input_draws_nothing(pair, run_cli, tmp_path):
    files = tmp_path / "gt.json", tmp_path / "pred.json"
    for file, document in zip(files, pair, strict=True):
        file.write_text(json.dumps(document))
    diagnosis = run_cli("diagnose", *files, "--json").json
    assert (diagnosis["repairs"], diagnosis["warnings"]) == ([], [])


@pytest.mark.parametrize("epoch", [1, 2, 3])
def test_a_weak_model_is_not_a_mistake(example, run_cli, epoch):
    files = example / "coco" / "gt.json", example / "checkpoints" / f"epoch_{epoch}.json"
    diagnosis = run_cli("diagnose", *files, "--json").json
    assert (diagnosis["repairs"], diagnosis["warnings"]) == ([], [])


@pytest.mark.parametrize("option", BOX_MISTAKES)
def test_box_mistakes(option, pair, repair):
    truth, found = pair
    sound = pycocotools_run(truth, found).stats[0]
    sizes = {image["id"]: (image["width"], image["height"]) for image in truth["images"]}
    for row in found:
        row["bbox"] = BOX_MISTAKES[option](*row["bbox"], *sizes[row["image_id"]])
    offered, recovered, warned = repair(truth, found)
    assert recovered == pytest.approx(sound, abs=2e-3)  # Overlaps on a threshold may round off it.
    if len(set(sizes.values())) > 1:  # With one size, several options say the same.
        assert offered == option
    assert offered.split()[0] in warned


@pytest.mark.parametrize("renumber", ["down", "up", "from 0", "from 1"])
def test_class_mistakes(renumber, pair, repair):
    truth, found = pair
    for row in (*truth["annotations"], *found):
        row["category_id"] += row["category_id"] // 3
    for category in truth["categories"]:
        category["id"] += category["id"] // 3
    sound = pycocotools_run(truth, found).stats[0]
    ids = sorted(category["id"] for category in truth["categories"])
    for row in found:
        id_, place = row["category_id"], ids.index(row["category_id"])
        new = {"down": id_ - 1, "up": id_ + 1, "from 0": place, "from 1": place + 1}
        row["category_id"] = new[renumber]
    offered, recovered, warned = repair(truth, found)
    assert recovered == sound
    assert offered in warned


def test_two_mistakes_at_once(pair, repair):
    truth, found = pair
    sound = pycocotools_run(truth, found).stats[0]
    for row in found:
        row |= {"bbox": corners(*row["bbox"]), "category_id": row["category_id"] - 1}
    assert repair(truth, found)[1] == pytest.approx(sound, abs=2e-3)


def test_a_subset_of_the_images(pair, repair):
    truth, found = pair
    subset = sorted({row["image_id"] for row in found})[:20]
    found = [row for row in found if row["image_id"] in subset]
    expected = pycocotools_run(truth, found, imgIds=subset).eval["precision"][..., 0, -1]
    offered, recovered, _ = repair(truth, found)
    assert (offered, recovered) == ("--only-predicted-images", expected[expected > -1].mean())


@pytest.mark.parametrize("kept", [0, 30])
def test_ids_taken_from_numeric_file_names(kept, pair, repair):
    truth, found = pair
    sound = pycocotools_run(truth, found).stats[0]
    ids = [image["id"] for image in truth["images"]]
    stems = dict(zip(ids, [*ids[:kept], *ids[kept + 1 :], ids[kept]], strict=True))
    for image in truth["images"]:
        image["file_name"] = f"{stems[image['id']]:08d}.jpg"
    for row in found:
        row["image_id"] = stems[row["image_id"]]
    assert repair(truth, found)[:2] == ("--join-by name", sound)


def test_classes_in_another_order(pair):
    truth, found = pair
    ids = sorted(category["id"] for category in truth["categories"])
    for row in found:
        row["category_id"] = ids[-1 - ids.index(row["category_id"])]
    with pytest.warns(cl.InputWarning, match="`names=`"):
        assert cl.evaluate(truth, found).warnings[0].code == "classes-mismatched"


def test_corners_on_both_sides(pair):
    truth, found = pair
    for row in (*truth["annotations"], *found):
        row["bbox"] = corners(*row["bbox"])
    assert "truth-box-format" in [warning.code for warning in cl.evaluate(truth, found).warnings]


def test_cocos_own_ids_against_80_classes_in_order(shared_data, repair):
    folder = shared_data / "coco100"
    truth, found = (
        json.loads((folder / f"instances_val2014_{name}.json").read_bytes())
        for name in ("100", "fakebbox100_results")
    )
    place = {category["id"]: number for number, category in enumerate(truth["categories"])}
    for row in truth["annotations"]:
        row["category_id"] = place[row["category_id"]]
    for category in truth["categories"]:
        category["id"] = place[category["id"]]
    assert repair(truth, found)[:2] == ("--coco-classes", 0.5045806987249628)


def test_two_classes_swapped(example):
    found = json.loads((example / "coco" / "pred.json").read_bytes())
    for row in found:
        row["category_id"] = {3: 4, 4: 3}.get(row["category_id"], row["category_id"])
    assert codes(cl.evaluate(example / "coco" / "gt.json", found)) == ["classes-mismatched"]


def test_faults_that_no_option_mends(pair):
    truth, found = pair
    assert codes(cl.evaluate(truth, found * 2)) == ["predictions-repeated"]
    assert "objects-repeated" in codes(
        cl.evaluate(truth | {"annotations": truth["annotations"] * 2}, found)
    )
    ids = sorted(image["id"] for image in truth["images"])
    stopped = [row for row in found if row["image_id"] in ids[: len(ids) * 3 // 4]]
    assert codes(cl.evaluate(truth, stopped)) == ["few-images-covered"]
    far_away = [row | {"bbox": [9000, 9000, *row["bbox"][2:]]} for row in found]
    assert codes(cl.evaluate(truth, far_away)) == ["nothing-matches"]
    for row in truth["annotations"]:
        row["bbox"] = [side / 640 for side in row["bbox"]]
    assert "truth-normalized" in codes(cl.evaluate(truth, found))


@pytest.mark.parametrize("spread", [0, 3, 10])
@pytest.mark.parametrize("size", [0.7, 1.4])
def test_chance_hits_in_a_crowd_suggest_no_input_size(spread, size):
    rng = np.random.default_rng(0)
    places = [[30 * column, 30 * row] for column in range(20) for row in range(15)]
    truth = dataset([{"bbox": [*place, 28, 28]} for place in places])
    found = [
        {"image_id": 1, "category_id": 1, "score": rng.random()}
        | {"bbox": [*(place + rng.normal(0, spread, 2)), 28 * size, 28 * size]}
        for place in places
    ]
    assert set(codes(cl.evaluate(truth, found, max_dets=300))) <= {"nothing-matches"}


def test_stated_sizes_that_do_not_fit_the_pictures(example):
    truth, found = (
        json.loads((example / "coco" / n).read_bytes()) for n in ("gt.json", "pred.json")
    )
    for row in found:
        row["bbox"] = stretched(1, 1)(*row["bbox"], 480, 360)
    options = {"normalized": True, "images": example / "images"}
    assert codes(cl.evaluate(truth, found, **options)) == []
    truth["images"][3] |= {"width": 360, "height": 480}
    assert codes(cl.evaluate(truth, found, **options)) == ["image-size-mismatch"]
