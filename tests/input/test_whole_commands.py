"""Input that needs several options gets them in one message, as a command that works."""

import json
import shlex

import pytest

import cocoeval_lite as cl

from support.files import (
    CLASSES,
    FOUND,
    HEIGHT,
    OBJECTS,
    WIDTH,
    coco_results,
    coco_truth,
    corners,
    reference_ap,
    refusal,
    write,
    write_images,
    write_per_image,
    xywh,
)


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A data set whose test split is the scene."""
    monkeypatch.chdir(tmp_path)
    root = tmp_path / "set"
    write_images(root / "images/test")
    write_per_image(root / "labels/test", OBJECTS, lambda n, box: [n, *corners(box, WIDTH, HEIGHT)])
    for split in ("train", "val"):
        write(root / f"labels/{split}/{split}_1.txt", "0 0.1 0.1 0.5 0.1 0.5 0.5 0.1 0.5\n")
    splits = "".join(f"{split}: images/{split}\n" for split in ("train", "val", "test"))
    write(root / "data.yaml", f"{splits}names: {json.dumps(CLASSES)}")
    return root


def as_ultralytics_writes(key="bbox"):
    return [
        {
            "image_id": stem,
            "file_name": f"{stem}.png",
            "category_id": label + 1,
            key: xywh(box) if key == "bbox" else corners(box),
            "score": score,
        }
        for stem, label, box, score in FOUND
    ]


@pytest.mark.parametrize(
    ("key", "given", "flags"),
    [
        ("bbox", [], "--image-set test --class-shift -1"),
        ("bbox", ["--image-set", "train"], "--image-set test --class-shift -1"),
        ("bbox", ["--image-set=test", "--class-shift=1"], "--image-set=test --class-shift -1"),
        ("poly", [], "--iou-type obb --image-set test --class-shift -1"),
    ],
)
def test_the_suggested_command_gives_the_right_number(root, run_cli, key, given, flags):
    write("predictions.json", json.dumps(as_ultralytics_writes(key)))
    first = run_cli("eval", "set", "predictions.json", "--json", *given)
    command = first.err.partition("try: ")[2].splitlines()[0]
    assert command == f"cocoeval-lite eval set predictions.json --json {flags}"
    second = run_cli(*shlex.split(command)[1:])
    assert second.json["metrics"]["AP"] == pytest.approx(reference_ap(), abs=1e-12)
    assert second.json["warnings"] == []
    assert "try:" not in second.err


def test_python_gets_all_the_keywords_at_once(root):
    message = refusal(root, as_ultralytics_writes())
    assert message.endswith('Add image_set="test" class_shift=-1.')


def test_no_command_is_given_if_no_split_has_the_images(root, run_cli):
    rows = [row | {"image_id": "x", "file_name": "x.png"} for row in as_ultralytics_writes()]
    run = run_cli("eval", "set", write("predictions.json", json.dumps(rows)))
    assert run.code == 2 and "try:" not in run.err
    assert "--image-set test or --image-set train" in run.err


def test_batch_gives_the_command_that_its_checkpoints_need(root, run_cli):
    for name in "ab":
        write(f"runs/{name}.json", json.dumps(as_ultralytics_writes()))
    command = run_cli("batch", "set", "runs", "--json").err.partition("try: ")[2].strip()
    assert command == "cocoeval-lite batch set runs --json --image-set test --class-shift -1"
    best = run_cli(*shlex.split(command)[1:]).json["checkpoints"][0]
    assert best["metrics"]["AP"] == pytest.approx(reference_ap(), abs=1e-12)


def test_labels_that_take_their_sizes_from_the_predictions_keep_their_source(root):
    dataset = coco_truth() | {"annotations": coco_results()}
    (root / "labels/val/val_1.txt").rename(root / "labels/val/b.txt")
    assert 'Add image_set="test"' in refusal(root, dataset)
    result = cl.evaluate(root, dataset, drop_invalid=True)
    with pytest.raises(cl.InputError, match="one of the inputs"):
        result.thresholds().save(root / "labels/val/b.txt")
