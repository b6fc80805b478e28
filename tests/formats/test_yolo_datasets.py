import json
import shutil

import pytest

import cocoeval_lite as cl
from cocoeval_lite import InputError
from cocoeval_lite._files.class_lists import read_names

from support import codes
from support.files import (
    CLASSES,
    FOUND,
    HEIGHT,
    OBJECTS,
    STEMS,
    WIDTH,
    assert_scores_rightly,
    coco_truth,
    fractions,
    read_truth,
    refusal,
    write,
    write_images,
    write_per_class,
    write_per_image,
    write_yolo_labels,
)

NAMES = f"names: {json.dumps(CLASSES)}\n"


@pytest.fixture
def results(tmp_path):
    """Pixel boxes, so that the labels need their images' sizes."""
    return write_per_class(tmp_path / "out")


def make_split(root, labels="labels/val", images="images/val"):
    write_yolo_labels(root / labels, STEMS[:-1])
    write_images(root / images)
    return root


@pytest.mark.parametrize(
    "place", ["data.yaml", "", "labels", "labels/val"], ids=["yaml", "root", "labels", "split"]
)
def test_every_way_into_a_data_set(tmp_path, results, place):
    root = make_split(tmp_path / "set")
    write(root / "labels/train/z.txt", "0 0.5 0.5 0.1 0.1\n")
    write(root / "data.yaml", f"train: images/train\nval: images/val\n{NAMES}")
    assert_scores_rightly(root / place, results)
    assert read_truth(root / "data.yaml", image_set="train").images.ids == ["z"]
    assert "'val', 'train'" in refusal(root, image_set="test")


@pytest.mark.parametrize(
    ("paths", "labels", "images"),
    [
        ("val: ../valid/images", "valid/labels", "valid/images"),
        ("path: ../datasets/set\nval: images/val", "labels/val", "images/val"),
        ("path: /content/lost\nval: [images/val]", "labels/val", "images/val"),
        ("val: 'C:\\data\\valid\\images'", "valid/labels", "valid/images"),
        ("path: inner\nval: images", "inner/labels/city", "inner/images/city"),
        ("val: mixed", "mixed", "mixed"),
        ("val: list.txt", "labels/all", "images/all"),
    ],
)
def test_paths_of_a_description(tmp_path, results, paths, labels, images):
    root = make_split(tmp_path / "set", labels, images)
    write(root / "list.txt", "".join(f"./images/all/{stem}.png\n" for stem in STEMS))
    write(root / "labels/all/unlisted.txt", "0 0.5 0.5 0.1 0.1\n")
    assert_scores_rightly(write(root / "toy.yml", f"{paths}\n{NAMES}"), results)


@pytest.mark.parametrize(
    ("labels", "images", "names"),
    [
        ("labels", "images", "classes.txt"),
        ("valid/labels", "valid/images", "classes.txt"),
        ("obj_train_data", "obj_train_data", "obj.names"),
    ],
)
def test_roots_without_a_description(tmp_path, results, labels, images, names):
    root = make_split(tmp_path / "set", labels, images)
    write(root / names, "\n".join(CLASSES))
    assert_scores_rightly(root, results)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [NAMES + "val: images/val", "val: images/val\r" + NAMES])
def test_a_description_is_found_however_it_was_saved(tmp_path, results, encoding, text):
    root = make_split(tmp_path / "set")
    write(root / "data.yaml", text.encode(encoding))
    assert_scores_rightly(root, results)


def test_sizes_come_from_an_option_when_no_images_are_beside(tmp_path, results):
    labels = write_yolo_labels(tmp_path / "gt")
    assert "`images=`" in refusal(labels, results, names=CLASSES)
    assert_scores_rightly(labels, results, names=CLASSES, images=write_images(tmp_path / "x"))


def test_a_description_is_read_without_its_images(tmp_path):
    root = make_split(tmp_path)
    path = write(root / "data.yaml", f"val: images/val\n{NAMES}")
    assert read_truth(path).images.sizes.tolist() == [[WIDTH, HEIGHT]] * len(STEMS)
    shutil.rmtree(root / "images")
    assert read_truth(path).images.ids == STEMS[:-1]
    shutil.rmtree(root / "labels")
    assert "cannot find 'images/val'" in refusal(path)


def test_labels_whose_images_are_gone_are_left_out(tmp_path, results):
    root = make_split(tmp_path / "set")
    write(root / "labels/val/gone.txt", "0 0.5 0.5 0.1 0.1\n")
    path = write(root / "data.yaml", f"val: images/val\n{NAMES}")
    (warning,) = assert_scores_rightly(path, results).warnings
    assert (warning.code, warning.count) == ("labels-without-images", 1)


def test_splits_come_before_loose_labels(tmp_path, results):
    root = make_split(tmp_path / "set")
    write(root / "labels/loose.txt", "0 0.5 0.5 0.1 0.1\n")
    for options in ({}, {"image_set": "val"}):
        result = assert_scores_rightly(root, results, names=CLASSES, **options)
        assert codes(result) == ["files-skipped"]
    assert [(w.code, w.count) for w in read_truth(root / "labels").warnings] == [
        ("files-skipped", 4)
    ]


def test_a_list_above_the_predictions_may_not_be_theirs(tmp_path):
    out = tmp_path / "out"
    write_per_image(out, FOUND, lambda n, box, score: [2 - n, *fractions(box), score])
    listing = write(tmp_path / "classes.txt", "\n".join(CLASSES[::-1]))
    (warning,) = assert_scores_rightly(predictions=out).warnings
    assert (warning.code, warning.count) == ("names-from-parent", 2)
    assert codes(assert_scores_rightly(predictions=out, names=listing)) == []
    write_per_image(out, FOUND, lambda n, box, score: [n, *fractions(box), score])
    assert codes(assert_scores_rightly(predictions=out, contiguous_classes=True)) == []
    write(listing, "\n".join(CLASSES))
    assert codes(assert_scores_rightly(predictions=out)) == []


def test_a_list_picks_images(tmp_path):
    root = make_split(tmp_path / "set")
    records = read_truth(root, image_set=write(tmp_path / "few.txt", "x/b.png\nempty\n"))
    assert (records.images.ids, len(records)) == (["b", "empty"], 4)
    assert "'lost'" in refusal(root, image_set=write(tmp_path / "few.txt", "b\nlost\n"))


def test_keypoints_of_a_stated_shape_are_passed_over(tmp_path):
    write_per_image(tmp_path / "labels", OBJECTS, lambda n, box: [n, *fractions(box), 0.5, 0.5])
    assert_scores_rightly(write(tmp_path / "d.yaml", f"val: images\nkpt_shape: [1, 2]\n{NAMES}"))


def test_each_side_keeps_its_own_order_of_classes(tmp_path):
    root = make_split(tmp_path / "set")
    write(root / "classes.txt", "\n".join(CLASSES))
    run = tmp_path / "run"
    write_per_image(run / "labels", FOUND, lambda n, box, score: [2 - n, *fractions(box), score])
    write(run / "results.csv", "epoch,loss\n")
    assert_scores_rightly(root, run, names=CLASSES[::-1])
    write(run / "model.names", "\n".join(CLASSES[::-1]))
    assert_scores_rightly(root, run)
    write(run / "other.names", "cat")
    assert "`names=`" in refusal(root, run)
    assert_scores_rightly(root, run, names=CLASSES[::-1])


def test_images_of_one_stem_in_two_subfolders_go_by_their_paths(tmp_path):
    for place in ("one", "two"):
        make_split(tmp_path, f"labels/val/{place}", f"images/val/{place}")
    assert read_truth(tmp_path).images.ids == [f"{at}/{n}" for at in ("one", "two") for n in STEMS]
    listing = write(tmp_path / "few.txt", "./images/val/two/b.png\n")
    assert read_truth(tmp_path, image_set=listing).images.names == ["two/b.png"]
    result = {"category_id": 0, "bbox": [0, 0, 9, 9], "score": 1}
    assert "any of several" in refusal(tmp_path, [result | {"image_id": "b"}])
    cl.load_predictions([result | {"file_name": "/data/images/val/two/b.png"}], tmp_path)
    write(tmp_path / "labels/val/b.txt", "")
    assert "same stem" in refusal(tmp_path)


def test_linked_subfolders_are_read_once_and_loops_end(tmp_path, results):
    root = tmp_path / "set"
    make_split(tmp_path / "store")
    write(root / "labels/train/z.txt", "0 0.5 0.5 0.1 0.1\n")
    for kind in ("labels", "images"):
        (root / kind / "val").mkdir(parents=True)
        for name in ("city", "latest"):
            (root / kind / "val" / name).symlink_to(tmp_path / "store" / kind / "val")
        (root / kind / "val/up").symlink_to("..")
        (tmp_path / "store" / kind / "val/back").symlink_to(root / kind / "val")
    description = write(root / "data.yaml", f"val: images/val\n{NAMES}")
    for way_in in (description, root / "labels"):
        assert codes(assert_scores_rightly(way_in, results, names=CLASSES)) == []


def test_a_linked_folder_of_predictions_is_read(tmp_path):
    out = write_per_image(tmp_path / "a/out", FOUND, lambda n, box, s: [n, *fractions(box), s])
    (tmp_path / "run").mkdir()
    (tmp_path / "run/labels").symlink_to(out)
    assert_scores_rightly(predictions=tmp_path / "run")


@pytest.mark.parametrize("downloads", ["datasets", "../datasets"])
def test_a_relative_path_is_looked_for_among_downloads(tmp_path, results, monkeypatch, downloads):
    description = write(tmp_path / "work/cfg/toy.yaml", f"path: toy\nval: images/val\n{NAMES}")
    make_split(tmp_path / "work" / downloads / "toy")
    monkeypatch.chdir(tmp_path / "work")
    assert codes(assert_scores_rightly(description, results)) == []


def test_names_in_another_encoding_are_refused(tmp_path):
    path = write(make_split(tmp_path) / "data.yaml", "val: images/val\nnames: [é]".encode("cp1252"))
    assert "line 2: not text in the UTF-8" in refusal(path)


@pytest.mark.parametrize("blank", ["", "null", "[]"])
@pytest.mark.parametrize("place", ["data.yaml", "labels/val"])
def test_blank_names_leave_the_classes_numbered(tmp_path, results, blank, place):
    write(make_split(tmp_path / "set") / "data.yaml", f"val: images/val\nnc: 3\nnames: {blank}\n")
    assert_scores_rightly(tmp_path / "set" / place, results, names=CLASSES)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("classes.txt", "\ufeffno\r\n1.0 \r\n\r\nguide dog\r\n"),
        ("obj.names", "0 no\n1 1.0\n2 guide dog"),
        ("data.yaml", "names: [no, 1.0, guide dog]"),
        ("data.yaml", "names:\n  2: guide dog\n  0: no\n  1: 1.0\n"),
        ("names.json", '["no", "1.0", "guide dog"]'),
        ("names.json", '{"0": "no", "1": "1.0", "2": "guide dog"}'),
        ("config.json", '{"id2label": {"1": "1.0", "0": "no", "2": "guide dog"}}'),
    ],
)
def test_names_stay_text(tmp_path, name, content):
    assert read_names(write(tmp_path / name, content)) == ["no", "1.0", "guide dog"]


def test_names_in_memory():
    assert read_names(("a", "b")) == ["a", "b"]
    assert read_names({2: "c", 0: "a"}) == ["a", "1", "c"]
    with pytest.raises(InputError, match="no order"):
        read_names({"a", "b"})


def test_names_of_a_coco_dataset_are_in_order_of_id(tmp_path):
    dataset = coco_truth()
    dataset["categories"].reverse()
    assert read_names(write(tmp_path / "gt.json", json.dumps(dataset))) == CLASSES


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LAUGHS + "names: *a9", "aliases"),
        ("names: &a [*a]", "YAML"),
        ("names: " + "[" * 1000, "nested"),
        ("names: [a, b", "line 1"),
        ("names: coco.names", "no list"),
        ("names: [[a]]", "no list"),
        ("nc: 3", "no list"),
        ("names: {99999999999: a}", "limit"),
        ("names: {0: a, 99999: b}", "without gaps"),
        ("#" * (2**22 + 1), "limit"),
    ],
    ids=range(10),
)
def test_bad_lists_of_names(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_names(write(tmp_path / "data.yaml", content))


def test_a_split_may_be_named_by_its_images(tmp_path):
    write_yolo_labels(tmp_path / "labels/val")
    assert_scores_rightly(write_images(tmp_path / "images/val"), names=CLASSES)
