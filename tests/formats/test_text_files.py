import gzip

import pytest

import cocoeval_lite as cl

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
    corners,
    fractions,
    line,
    read_predictions,
    read_truth,
    refusal,
    write,
    write_per_class,
    write_per_image,
    xywh,
)


def pose(box, visibility):
    x, y, width, height = fractions(box)
    steps = [(-0.3, -0.4), (0.2, -0.1), (-0.1, 0.2), (0.3, 0.4)]
    return [v for dx, dy in steps for v in (x + dx * width, y + dy * height, visibility)]


def heptagon(box):
    return corners(box, WIDTH, HEIGHT) + corners(box, WIDTH, HEIGHT)[2:]


PREDICTIONS = {
    "names": (lambda label, box, score: [CLASSES[label], score, *box], {}),
    "indexes": (lambda label, box, score: [label, score, *box], {}),
    "score last": (lambda label, box, score: [CLASSES[label], *box, score], {}),
    "percentages": (lambda label, box, score: [CLASSES[label], 100 * score, *box], {}),
    "xywh": (lambda label, box, score: [label, score, *xywh(box)], {"box_format": "xywh"}),
    "corners": (lambda label, box, score: [CLASSES[label], score, *corners(box)], {}),
    "savetxt": (lambda *row: [f"{v:.18e}" for v in (row[0], *fractions(row[1]), row[2])], {}),
    "yolo": (lambda label, box, score: [label, *fractions(box), score], {}),
    "yolo tracks": (lambda label, box, score: [label, *fractions(box), score, label + 1], {}),
    "yolo percentages": (lambda label, box, score: [label, *fractions(box), 100 * score], {}),
    "yolo second": (
        lambda label, box, score: [label, score, *fractions(box)],
        {"score_column": "second"},
    ),
    "yolo with names": (
        lambda label, box, score: [CLASSES[label], *fractions(box), score],
        {"pred_format": "yolo"},
    ),
    "yolo obb": (lambda label, box, score: [label, *corners(box, WIDTH, HEIGHT), score], {}),
    "yolo outline": (lambda label, box, score: [label, *heptagon(box), score], {}),
    "yolo pose": (lambda label, box, score: [label, *fractions(box), *pose(box, 0.9), score], {}),
    "dota lines": (lambda label, box, score: [*corners(box), CLASSES[label], score], {}),
}
LABELS = {
    "names": lambda label, box: [CLASSES[label], *box],
    "flags": lambda label, box: [CLASSES[label], *box, 0],
    "yolo": lambda label, box: [label, *fractions(box)],
    "yolo obb": lambda label, box: [label, *corners(box, WIDTH, HEIGHT)],
    "yolo mixed": lambda label, box: [label, *(heptagon(box) if label else fractions(box))],
    "yolo pose": lambda label, box: [label, *fractions(box), *pose(box, 2)],
    "dota": lambda label, box: [*corners(box), CLASSES[label], 0],
    "dota without flags": lambda label, box: [*corners(box), CLASSES[label]],
}


@pytest.mark.parametrize("layout", PREDICTIONS)
def test_layouts_of_predictions(tmp_path, layout):
    spell, options = PREDICTIONS[layout]
    result = assert_scores_rightly(predictions=write_per_image(tmp_path, FOUND, spell), **options)
    assert codes(result) == []


@pytest.mark.parametrize("layout", LABELS)
def test_layouts_of_labels(tmp_path, layout):
    write(tmp_path / "classes.txt", "\n".join(CLASSES))
    write(tmp_path / "README.txt", "Made in 2024.")
    assert codes(assert_scores_rightly(write_per_image(tmp_path, OBJECTS, LABELS[layout]))) == []


@pytest.mark.parametrize("layout", ["names", "yolo", "yolo obb", "yolo pose", "dota"])
def test_labels_given_as_predictions(tmp_path, layout):
    message = refusal(predictions=write_per_image(tmp_path, OBJECTS, LABELS[layout]))
    assert "score" in message
    assert "swapped" in message
    assert ("save_conf=True" in message) == layout.startswith("yolo")


@pytest.mark.parametrize("layout", ["names", "score last", "yolo", "yolo pose", "dota lines"])
def test_predictions_given_as_labels(tmp_path, layout):
    assert "swapped" in refusal(write_per_image(tmp_path, FOUND, PREDICTIONS[layout][0]))


def test_a_confidence_in_the_second_column_is_noticed(tmp_path):
    write_per_image(tmp_path, FOUND, PREDICTIONS["yolo second"][0])
    (warning,) = assert_scores_rightly(predictions=tmp_path).warnings
    assert (warning.code, warning.count) == ("score-column", len(FOUND))
    assert 'score_column="second"' in warning.message


@pytest.mark.parametrize("top", [1, 100])
@pytest.mark.parametrize("second", [True, False])
@pytest.mark.parametrize(
    ("spell", "options"),
    [(fractions, {"box_format": "cxcywh", "normalized": True}), (xywh, {"box_format": "xywh"})],
)
def test_a_score_is_found_where_its_range_does_not_show_it(tmp_path, spell, options, second, top):
    def fields(label, box, score):
        numbers = [top * score, *spell(box)] if second else [*spell(box), top * score]
        return [CLASSES[label], *numbers]

    result = assert_scores_rightly(predictions=write_per_image(tmp_path, FOUND, fields), **options)
    # Text has its score second by default. Only a fraction beside pixels overrules that silently.
    is_evident = second or (spell is xywh and top == 1)
    assert codes(result) == ([] if is_evident else ["score-column"])


def test_a_score_that_fits_either_column_draws_a_warning(tmp_path):
    records = read_predictions(write(tmp_path / "a.txt", "dog 10 20 30 40 50\n" * 5))
    assert records.numbers["score"].tolist() == [10] * 5
    assert [warning.code for warning in records.warnings] == ["score-column"]


def test_track_ids_are_no_scores(tmp_path):
    write_per_image(tmp_path, FOUND, lambda n, box, score: [n, *fractions(box), int(1000 * score)])
    assert "save_conf=True" in refusal(predictions=tmp_path)
    assert_scores_rightly(predictions=tmp_path, score_column="last")


def test_files_of_classes_may_have_the_score_last(tmp_path):
    for at, name in enumerate(CLASSES):
        rows = [line(stem, *box, score) for stem, label, box, score in FOUND if label == at]
        write(tmp_path / f"{name}.txt", "".join(rows))
    assert_scores_rightly(predictions=tmp_path, score_column="last")


def test_too_few_boxes_to_decide_leave_the_confidence_last(tmp_path):
    records = read_predictions(write(tmp_path / "a.txt", "0 0.99 0.5 0.5 0.2 0.25\n"))
    assert records.numbers["score"].tolist() == [0.25]
    assert [warning.code for warning in records.warnings] == ["score-column"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace(" ", "\t").replace("\n", " \n  ").encode(),
        lambda text: text.strip().encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_ways_of_saving_text(tmp_path, save):
    for path in write_per_image(tmp_path, FOUND, PREDICTIONS["names"][0]).iterdir():
        write(path, save(path.read_text()))
    write(tmp_path / "._b.txt", b"\0\5\x16\7")
    assert_scores_rightly(predictions=tmp_path)


@pytest.mark.parametrize("layout", ["names", "indexes", "yolo", "yolo obb", "yolo pose"])
@pytest.mark.parametrize("bad", ["1", "1 0.5 0.5", "1 0.5 0.x 0.2 0.2 0.9", "1 0.5 0.5 0.1 0.1"])
def test_a_bad_line_is_named_or_dropped(tmp_path, layout, bad):
    path = write_per_image(tmp_path, FOUND, PREDICTIONS[layout][0]) / "b.txt"
    write(path, f"{bad}\n{path.read_text()}")
    assert f"b.txt, line 1: {bad!r}" in refusal(predictions=tmp_path)
    result = assert_scores_rightly(predictions=tmp_path, drop_invalid=True)
    assert codes(result) == ["records-dropped"]


@pytest.mark.parametrize("index", ["-1", "0.5", "dog", "1e300", "nan"])
def test_a_yolo_class_must_be_an_index(tmp_path, index):
    path = write_per_image(tmp_path, OBJECTS, LABELS["yolo"]) / "empty.txt"
    write(path, f"{index} 0.5 0.5 0.1 0.1\n")
    assert "empty.txt, line 1" in refusal(tmp_path)


@pytest.mark.parametrize("flags", [("difficult", ""), ("1", "0"), ("1", "")])
def test_difficult_flags(tmp_path, flags):
    records = read_truth(write(tmp_path / "a.txt", "dog 1 2 3 4 {}\ncat 5 6 7 8 {}".format(*flags)))
    assert records.numbers["difficult"].tolist() == [1, 0]
    assert records.boxes.tolist() == [[1, 2, 3, 4], [5, 6, 7, 8]]


def test_names_that_hold_numbers(tmp_path):
    names = ["route 66", "7 up", "30"]
    write(tmp_path / "gt/a.txt", "".join(f"{name} 10 20 30 40\n" for name in names))
    write(tmp_path / "out/a.txt", "".join(f"{name} 0.5 10 20 30 40\n" for name in names))
    truth = cl.load_ground_truth(tmp_path / "gt")
    assert truth.class_names == sorted(names)
    assert cl.evaluate(truth, tmp_path / "out", protocol="voc12").metrics["mAP"] == 1
    write(tmp_path / "out/a.txt", "30 0.5 10 20 30 40\n")
    assert cl.evaluate(truth, tmp_path / "out", protocol="voc12").metrics["mAP"] == 1 / 3


def test_an_image_may_be_called_train(tmp_path):
    write(tmp_path / "train.txt", "dog 1 2 3 4\n")
    write(tmp_path / "val.txt", "images/a.jpg\n")
    assert read_truth(tmp_path).images.ids == ["train"]


def test_an_empty_file_names_its_image(tmp_path):
    write_per_image(tmp_path, FOUND[:1], PREDICTIONS["yolo"][0])
    assert read_predictions(tmp_path).image.values == STEMS


def test_no_files_or_empty_files_are_no_predictions(tmp_path):
    write_per_image(tmp_path / "gt", OBJECTS, LABELS["names"])
    (tmp_path / "run/labels").mkdir(parents=True)
    assert cl.evaluate(tmp_path / "gt", tmp_path / "run").metrics["AP"] == 0
    write_per_image(tmp_path / "run/labels", [], list)
    assert cl.evaluate(tmp_path / "gt", tmp_path / "run").metrics["AP"] == 0


def test_outlines_are_kept_for_other_geometries(tmp_path):
    path = write(tmp_path / "a.txt", "0 0 0 0.5 0 0.5 0.25\n1 0.5 0.5 0.5 0.25\n")
    records = read_truth(path, "polygon")
    assert records.outlines.numbers.row(0).tolist() == [0, 0, 0.5, 0, 0.5, 0.25]
    assert records.boxes[1].tolist() == [0.25, 0.375, 0.75, 0.625]
    assert "COCO JSON" in refusal(path, iou_type="keypoints")


@pytest.mark.parametrize("name", ["Task1_{}.txt", "{}.txt"])
@pytest.mark.parametrize("iou_type", ["bbox", "obb"])
def test_dota(tmp_path, name, iou_type):
    for path in write_per_image(tmp_path / "val/labelTxt", OBJECTS, LABELS["dota"]).iterdir():
        write(path, "imagesource:GoogleEarth\ngsd:0.14\n" + path.read_text())
    results = write_per_class(tmp_path / "out", name, corners)
    assert_scores_rightly(tmp_path / "val", results, iou_type=iou_type)
    assert "swapped" in refusal(results)


@pytest.mark.parametrize("space", "-_")
def test_dota_results_spell_spaces_otherwise(tmp_path, space):
    results = write_per_class(tmp_path / "out", "Task1_{}.txt", corners)
    (results / "Task1_traffic light.txt").rename(results / f"Task1_traffic{space}light.txt")
    assert_scores_rightly(coco_truth(), results)


def test_dota_flags_and_cut_off_lines(tmp_path):
    text = "0 0 4 0 4 4 0 4 ship 2\n0 0 4 0 4 4 0 4 ship\n0 0 4 0 4\n"
    records = read_truth(write(tmp_path / "P1.txt", text))
    assert records.numbers["difficult"].tolist()[:2] == [1, 0]
    assert [records.locate(fault.row)[-14:] for fault in records.unreadable] == ["P1.txt, line 3"]
