"""`check` finds each fault that was planted, at its place, and none in sound labels."""

import json

import numpy as np
import pytest

from support import files
from support.scenes import documents


def sound():
    """Record n is in image (n - 1) // 3."""
    boxes = [(n // 3, 1 + n % 3, [10 + n % 3 * 50, 5 + n, 20 + n % 3 * 10, 40]) for n in range(90)]
    return documents(boxes, [], ["cat", "dog", "tv monitor"], 31)[0]


@pytest.fixture
def check(run_cli, tmp_path):
    def findings(*arguments):
        arguments = list(arguments)
        for at, argument in enumerate(arguments):
            if isinstance(argument, dict):
                arguments[at] = tmp_path / f"split{at}.json"
                arguments[at].write_text(json.dumps(argument))
        run = run_cli("check", *arguments, "--json", "--strict")
        assert run.code == bool(run.json["findings"])
        assert run_cli("check", *arguments).code == 0
        return {found["code"]: found["places"] for found in run.json["findings"]}

    return findings


def test_sound_labels_are_counted_and_have_no_findings(check, run_cli, tmp_path):
    assert check(sound()) == {}
    (split,) = run_cli("check", tmp_path / "split0.json", "--json").json["splits"]
    assert (split["images"], split["objects"], split["empty_images"]) == (31, 90, ["30.png"])
    sizes = [[row[size] for size in ("small", "medium", "large")] for row in split["per_class"]]
    assert sizes == [[30, 0, 0], [0, 30, 0], [0, 30, 0]]


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("objects-repeated", {}),
        ("objects-nearly-repeated", {"bbox": [9.7, 5, 20, 40]}),
        ("zero-size-objects", {"bbox": [10, 5, 0, 40]}),
        ("objects-outside-image", {"bbox": [190, 5, 20, 40]}),
        ("objects-outside-image", {"bbox": [10, -9, 20, 40]}),
        ("truth-normalized", {"bbox": [0.1, 0.2, 0.3, 0.3]}),
        ("class-spelt-twice", {"category_id": 4}),
        ("rare-classes", {"category_id": 5}),
        ("invalid-records", {"image_id": 99}),
    ],
)
def test_a_fault_is_found_at_its_place(code, change, check):
    truth = sound()
    truth["categories"] += [{"id": 4, "name": "TV_monitor"}, {"id": 5, "name": "kite"}]
    truth["annotations"].append(truth["annotations"][0] | {"id": 91} | change)
    found = check(truth)
    assert list(found) == [code]
    (place,) = found[code]
    assert " 91" in place
    assert check(truth, "--ignore", code) == {}


def test_every_corrupt_record_is_listed_and_later_places_hold(check):
    truth = sound()
    rows = truth["annotations"]
    rows[1]["bbox"], rows[3]["bbox"], rows[5]["bbox"] = [1, 2, 3], [9, 9, -4, 4], "none"
    rows[7]["category_id"], rows[49]["bbox"][2] = 9, 0
    found = check(truth, "--class-agnostic")
    assert len(found["invalid-records"]) == 4
    assert " 50 " in found["zero-size-objects"][0]


def test_near_copies_are_those_of_comparing_every_pair(check):
    rng = np.random.default_rng(0)
    boxes = np.c_[rng.uniform(20, 40, (300, 2)), rng.uniform(80, 100, (300, 2))]
    start, end = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    shared = (np.minimum(end, end[:, None]) - np.maximum(start, start[:, None])).prod(axis=2)
    areas = boxes[:, 2:].prod(axis=1)
    alike = np.tril(shared / (areas + areas[:, None] - shared) >= 0.95, -1).any(axis=1)
    found = check(documents([(0, 1, box) for box in boxes.tolist()], [])[0])
    assert len(found["objects-nearly-repeated"]) == alike.sum() > 10


def test_images_in_both_splits_are_known_by_name_or_boxes(check):
    first, second = sound(), sound()
    for image in second["images"]:
        image["file_name"] = f"other{image['id']}.png"
    for row in second["annotations"][3:]:
        row["bbox"][0] += 1
    second["images"][4]["file_name"] = "val/7.jpg"
    second["images"][5] |= {"file_name": "8.png", "width": 400}
    places = check(first, second)["images-in-both"]
    assert [place.split()[-1] for place in places] == ["other0.png", "val/7.jpg"]


def test_lost_labels_and_images_listed_twice(check):
    truth = sound()
    del truth["annotations"][45:]
    truth["images"][1]["file_name"] = "0.png"
    found = check(truth)
    assert (len(found["images-empty"]), len(found["images-listed-twice"])) == (16, 1)


@pytest.mark.parametrize("layout", ["yolo", "voc", "coco"])
def test_missing_and_unlabelled_images(layout, check, tmp_path):
    images = tmp_path / ("JPEGImages" if layout == "voc" else "images")
    files.write_images(images)
    files.write_yolo_labels(tmp_path / "labels")
    files.write_voc(tmp_path / "Annotations")
    arguments = {
        "yolo": [tmp_path / "labels"],
        "voc": [tmp_path / "Annotations"],
        "coco": [files.coco_truth(), "--images", images],
    }[layout]
    assert check(*arguments) == {}
    (images / f"{files.STEMS[0]}.png").rename(images / "stray.png")
    found = check(*arguments)
    assert files.STEMS[0] in "".join(found.pop("images-missing"))
    assert "stray.png" in "".join(found.pop("images-unlabelled"))
    assert found == {}


def test_a_line_in_pixels_among_fractions(check, tmp_path):
    files.write(tmp_path / "a.txt", "0 0.5 0.5 0.2 0.2\n0 0.2 0.2 0.1 0.1\n1 0.5 0.5 0.4 0.4\n")
    files.write(tmp_path / "b.txt", "0 0.5 0.5 0.2 0.2\n\n0 320 240 60 80\n1 0.7 x 0.1 0.1\n")
    places = sorted(place for found in check(tmp_path).values() for place in found)
    assert [place.split("b.txt, ")[1][:6] for place in places] == ["line 3", "line 4"]


def test_a_second_split_goes_by_its_name(check, run_cli, tmp_path):
    for name in ("train/a", "train/b", "val/b", "val/c"):
        files.write(tmp_path / f"labels/{name}.txt", "0 0.5 0.5 0.2 0.2\n")
    data = files.write(tmp_path / "data.yaml", "train: images/train\nval: images/val\nnames: [cat]")
    assert check(data) == {}
    assert "add train" in run_cli("check", data).err
    both = f"{data} (val), image b and {data} (train), image b"
    assert check(data, "train") == {"images-in-both": [both]}


def test_a_misspelt_code_is_pointed_out(run_cli, tmp_path):
    truth = sound()
    truth["annotations"].append(truth["annotations"][0] | {"id": 91})
    (path := tmp_path / "gt.json").write_text(json.dumps(truth))
    said = run_cli("check", path, "--ignore", "object-repeated").err
    assert "'object-repeated' left nothing out" in said and "objects-repeated" in said
    assert not run_cli("check", path, "--ignore", "objects-repeated,rare-classes").err
