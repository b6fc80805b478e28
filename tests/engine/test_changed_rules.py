"""Limits, ranges and thresholds that the user gives mean the same wherever they are used."""

import numpy as np
import pytest
from PIL import Image

import cocoeval_lite as cl

from support.checkpoints import make_predictions, make_truth
from support.reference import pycocotools_run

TRUTH = make_truth(images=30)
PREDICTIONS = make_predictions(TRUTH)


@pytest.mark.parametrize("limit", [0, 1, 3])
def test_every_lvis_limit_spans_the_classes_of_an_image(limit):
    best_first = sorted(PREDICTIONS, key=lambda row: -row["score"])
    kept = []
    for image in TRUTH["images"]:
        kept += [row for row in best_first if row["image_id"] == image["id"]][:limit]
    expected = cl.evaluate(TRUTH, kept, protocol="lvis")
    for limits in ([limit], [limit, 4], [limit, 300]):
        result = cl.evaluate(TRUTH, PREDICTIONS, protocol="lvis", max_dets=limits)
        assert result.metrics[f"AR{limit}"] == expected.metrics["AR300"]
        for name in ("precision", "recall", "scores"):
            found, wanted = getattr(result, name), getattr(expected, name)
            np.testing.assert_array_equal(found[..., 0], wanted[..., 0])


@pytest.fixture
def yolo_folders(tmp_path):
    """In 100 x 100 pixels, an object of 20 x 20 is missed, and one of 50 x 50 is found."""
    files = {
        "labels": "0 0.1 0.1 0.2 0.2\n0 0.7 0.7 0.5 0.5\n",
        "predicted": "0 0.7 0.7 0.5 0.5 0.9\n",
    }
    for folder, text in files.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.txt").write_text(text)
    (tmp_path / "photos").mkdir()
    Image.new("L", (100, 100)).save(tmp_path / "photos" / "a.png")
    return tmp_path / "labels", tmp_path / "predicted", tmp_path / "photos"


@pytest.mark.parametrize(("bounds", "recall"), [((0, 1024), 0), ((1024, 1e10), 1)])
def test_a_range_for_all_objects_needs_the_image_sizes(yolo_folders, bounds, recall):
    *sides, images = yolo_folders
    with pytest.raises(cl.InputError, match=r'range "all" counts pixels.*unknown image sizes'):
        cl.evaluate(*sides, area_ranges={"all": bounds})
    sized = cl.evaluate(*sides, area_ranges={"all": bounds}, images=images)
    assert sized.metrics["AR100"] == recall


def test_other_ranges_are_undefined_without_the_image_sizes(yolo_folders):
    result = cl.evaluate(*yolo_folders[:2], area_ranges={"tiny": (0, 1024)})
    assert result.metrics["AR100"] == 0.5
    assert np.isnan([result.metrics["AP_tiny"], result.metrics["AR_tiny"]]).all()
    assert np.isnan(result.precision[..., 1, :]).all()
    assert "sizes-unknown" in [warning.code for warning in result.warnings]


@pytest.mark.parametrize(
    "thresholds",
    [np.arange(0.5, 0.96, 0.05), np.full(19, 0.05, np.float32).cumsum().astype(float)],
)
def test_ap50_and_ap75_find_thresholds_that_are_off_by_rounding(thresholds):
    assert 0.75 not in thresholds
    result = cl.evaluate(TRUTH, PREDICTIONS, iou=thresholds)
    reference = pycocotools_run(TRUTH, PREDICTIONS, iouThrs=thresholds).eval["precision"]
    for name, iou in (("AP50", 0.5), ("AP75", 0.75)):
        precision = reference[np.abs(thresholds - iou).argmin(), :, :, 0, -1]
        assert result.metrics[name] == precision[precision > -1].mean()
        assert result.per_class[0][name] == pytest.approx(precision[:, 0].mean())
    assert result.thresholds().iou == pytest.approx(0.5)


def test_ap75_takes_no_threshold_that_is_merely_near():
    assert np.isnan(cl.evaluate(TRUTH, PREDICTIONS, iou=0.7501).metrics["AP75"])
