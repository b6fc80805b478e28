"""Every part of the program takes the same suffixes off an image's name."""

import pytest

import cocoeval_lite as cl

from support import codes
from support.files import (
    CLASSES,
    FOUND,
    STEMS,
    assert_scores_rightly,
    coco_truth,
    fractions,
    write,
    write_images,
    write_per_image,
    write_voc,
    write_yolo_labels,
)

SUFFIXES = [".jpg", ".MPO", ".heic", ".heif", ".dng", ".pfm"]


def yolo_predictions(folder):
    return write_per_image(folder, FOUND, lambda label, box, score: [label, *fractions(box), score])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_file_names_join_to_stems(tmp_path, suffix):
    truth = coco_truth()
    for image, stem in zip(truth["images"], STEMS, strict=True):
        image["file_name"] = stem + suffix
    assert_scores_rightly(truth, yolo_predictions(tmp_path))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_image_set_may_list_file_names(tmp_path, suffix):
    listing = write(tmp_path / "few.lst", f"images/a.01{suffix}\nb{suffix}\n")
    for truth in (write_voc(tmp_path / "voc"), write_yolo_labels(tmp_path / "yolo"), coco_truth()):
        assert len(cl.load_ground_truth(truth, image_set=listing).image_ids) == 2


@pytest.mark.parametrize("entry", ["images", "val.txt"])
def test_an_image_that_cannot_be_measured_still_belongs_to_its_split(tmp_path, entry):
    write_yolo_labels(tmp_path / "labels")
    images = write_images(tmp_path / "images")
    (images / "b.png").unlink()
    write(images / "b.heic", "?")
    write(tmp_path / "val.txt", "".join(f"images/{path.name}\n" for path in images.iterdir()))
    write(images / "raw/d.dng", "?")
    description = write(tmp_path / "data.yaml", f"val: {entry}\nnames: {CLASSES}")
    assert codes(assert_scores_rightly(description)) == []


def test_a_raw_file_in_a_subfolder_is_an_image_of_its_own(tmp_path):
    """Ultralytics takes every .dng below a split's folder."""
    write_yolo_labels(tmp_path / "labels")
    write(write_images(tmp_path / "images") / "raw/d.dng", "?")
    description = write(tmp_path / "data.yaml", f"val: images\nnames: {CLASSES}")
    assert set(cl.load_ground_truth(description).image_ids) == {*STEMS, "raw/d"}
