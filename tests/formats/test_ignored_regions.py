"""KITTI's DontCare and VisDrone's ignored regions, and the rest of those formats."""

import pytest

import cocoeval_lite as cl

from support import codes, fuzz_rounds
from support.files import line, refusal, write
from support.reference import pycocotools_run

PLACEHOLDERS = [-1, -1, -1, -1000, -1000, -1000, -10]


def kitti(name, box, *score, flags=(0, 0, -10)):
    return line(name, *flags, *box, *PLACEHOLDERS, *score)


def test_predictions_of_any_class_within_dontcare_cost_nothing(tmp_path):
    boxes = {"Car": [10, 10, 60, 60], "Cyclist": [100, 10, 150, 60]}
    labels = kitti("DontCare", [200, 0, 400, 100]) + "".join(kitti(*row) for row in boxes.items())
    found = [
        kitti(name.lower(), box, 0.5) + kitti(name, [210, 5, 240, 45], 0.9)
        for name, box in boxes.items()
    ]
    result = cl.evaluate(
        write(tmp_path / "gt/1.txt", labels), write(tmp_path / "1.txt", "".join(found))
    )
    assert (result.metrics["AP"], codes(result)) == (pytest.approx(1), [])
    assert cl.load_ground_truth(tmp_path / "gt").class_names == list(boxes)


def test_kittis_flags_are_attributes_and_its_faults_are_located(tmp_path):
    labels = kitti("DontCare", [1, 1, 9, 9]) + kitti("Car", [1, 1, 9, 9], flags=(0.25, 2, -1.5))
    path = write(tmp_path / "1.txt", labels + kitti("Van", [1, 1, 9, 9]) + "Car 0 0\n")
    assert "1.txt, line 4" in refusal(path)
    truth = cl.load_ground_truth(path, drop_invalid=True)
    flags = [
        truth.attributes[name][~truth.crowd][0] for name in ("truncation", "occlusion", "alpha")
    ]
    assert flags == [0.25, 2, -1.5]


def test_an_outline_of_seven_points_is_not_kitti(tmp_path):
    path = write(tmp_path / "1.txt", line("cat", 0, 0, 5, 1, 20, 20, 30, 40, 20, 50, 9, 40, 0, 9))
    assert (
        cl.load_ground_truth(write(path, line("cat", 30, 10, *path.read_text().split()[3:]))).format
        == "text"
    )
    assert (
        cl.load_ground_truth(write(path, line(0, 0, 0, 0.5, 0, *[0.6, 0.7] * 5))).format == "yolo"
    )


@pytest.mark.parametrize("end", ["\n", ",\r\n"])
def test_visdrone_scores_as_coco_with_crowds_for_its_regions(tmp_path, end):
    for draw in fuzz_rounds(5):
        objects, found, labels, results = [], [], "", ""
        for category in [0, 1, 4, 11, *draw.choice([0, 1, 4], 12).tolist()]:
            box, counts = draw.integers(5, 60, 4).tolist(), category in (1, 4)
            labels += ",".join(map(str, [*box, int(counts), category, 0, 1])) + end
            for id_ in {0: [1, 4], 11: []}.get(category, [category]):
                record = {"image_id": 1, "category_id": id_, "bbox": box}
                objects.append(
                    record
                    | {"id": len(objects) + 1, "iscrowd": 1 - counts, "area": box[2] * box[3]}
                )
                moved, score = (box + draw.integers(-3, 3, 4)).tolist(), float(draw.random())
                found.append(record | {"bbox": moved, "score": score})
                results += ",".join(map(str, [*moved, score, id_, -1, -1])) + end
        write(tmp_path / "val/annotations/a.txt", labels)
        result = cl.evaluate(tmp_path / "val", write(tmp_path / "run/a.txt", results).parent)
        truth = {
            "info": {},
            "images": [{"id": 1}],
            "categories": [{"id": 1}, {"id": 4}],
            "annotations": objects,
        }
        assert result.metrics["AP"] == pytest.approx(
            pycocotools_run(truth, found).stats[0], abs=1e-12
        )
    assert "swapped" in refusal(tmp_path / "run")
    assert "swapped" in refusal(tmp_path / "val", tmp_path / "val/annotations")
