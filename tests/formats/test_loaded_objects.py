"""A loaded object scores as its file does, whatever it was loaded against and with."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cocoeval_lite as cl

from support import codes
from support.files import (
    CLASSES,
    FOUND,
    STEMS,
    assert_scores_rightly,
    coco_results,
    coco_truth,
    fractions,
    write,
    write_images,
    write_per_class,
    write_per_image,
    write_yolo_labels,
)


def truth_named(names):
    return coco_truth() | {"categories": [{"id": n, "name": x} for n, x in enumerate(names, 1)]}


def named_results(shift=0):
    return [
        r
        | {"category_id": r["category_id"] + shift, "category_name": CLASSES[r["category_id"] - 1]}
        for r in coco_results()
    ]


def with_two_boxes():
    table = pd.DataFrame(coco_results())
    x, y, w, h = np.array(table["bbox"].tolist()).T
    return table.assign(x1=x, y1=y, x2=x + w + 9, y2=y + h)


def under_a_list(folder):
    write(folder / "classes.txt", "\n".join(CLASSES[::-1]))
    return write_per_image(folder / "out", FOUND, lambda c, box, s: [c, *fractions(box), s])


# What to write, and the options that it needs in order to be loaded at all.
SOURCES = {
    "records": (lambda at: named_results(-1), {}),
    "json": (lambda at: write(at / "p.json", json.dumps(named_results(-1))), {}),
    "csv": (lambda at: write(at / "p.csv", pd.DataFrame(named_results(-1)).to_csv()), {}),
    "frame": (lambda at: pd.DataFrame(named_results()), {}),
    "two boxes": (lambda at: with_two_boxes(), {"box_format": "xywh"}),
    "for each class": (lambda at: write_per_class(at, "det_val_{}.txt"), {}),
    "digits": (lambda at: write_per_image(at, FOUND, lambda c, box, s: [c, s, *box]), {}),
    "under a list": (under_a_list, {}),
}
TRUTHS = [truth_named(names) for names in (CLASSES, map(str.upper, CLASSES), "201")]
OPTIONS = [
    {},
    {"class_shift": 1},
    {"contiguous_classes": True},
    {"names": CLASSES},
    {"box_format": "xyxy"},
    {"score_column": "last"},
]


def outcome(truth, predictions, options):
    try:
        result = cl.evaluate(truth, predictions, **options)
    except cl.InputError as error:
        return str(error)
    return result.metrics["AP"], codes(result)


@pytest.mark.parametrize("name", SOURCES)
def test_loaded_predictions_score_as_their_source(tmp_path, name):
    make, needed = SOURCES[name]
    source, truths = make(tmp_path), [cl.load_ground_truth(truth) for truth in TRUTHS]
    loaded = [cl.load_predictions(source, truth, **needed) for truth in truths[::2]]
    outcomes = []
    for truth in truths:
        for options in OPTIONS:
            outcomes.append(outcome(truth, source, needed | options))
            assert [outcome(truth, one, options) for one in loaded] == outcomes[-1:] * 2
    assert any(isinstance(found, tuple) and found[0] > 0.2 for found in outcomes)


def test_ids_serve_where_the_names_are_not_those_of_the_truth():
    loaded = cl.load_predictions(pd.DataFrame(named_results()), coco_truth())
    assert_scores_rightly(TRUTHS[1], loaded)


@pytest.mark.parametrize("make", [list, pd.DataFrame])
def test_ids_beside_names_can_be_shifted(make):
    loaded = cl.load_predictions(make(named_results(-1)), coco_truth())
    assert codes(assert_scores_rightly(predictions=loaded, class_shift=1)) == []


def test_only_some_ranks_name_their_classes(tmp_path):
    for rank, records in enumerate((named_results(), coco_results())):
        write(
            tmp_path / f"{rank}.json", json.dumps([r for r in records if r["image_id"] % 2 == rank])
        )
    assert_scores_rightly(predictions=tmp_path)


def test_files_are_not_needed_again_for_an_equal_truth(tmp_path):
    loaded = cl.load_predictions(write_per_class(tmp_path / "out"), coco_truth())
    (tmp_path / "out").rename(tmp_path / "moved")
    assert_scores_rightly(predictions=loaded)
    with pytest.raises(cl.InputError, match="must be read again"):
        cl.evaluate(TRUTHS[1], loaded)


def test_other_images_size_loaded_labels_as_they_do_their_files(tmp_path):
    labels, images = write_yolo_labels(tmp_path / "labels"), write_images(tmp_path / "full")
    write(labels / "classes.txt", "\n".join(CLASSES))
    for stem in STEMS:
        Image.new("1", (64, 32)).save(labels / f"{stem}.png")
    assert_scores_rightly(cl.load_ground_truth(labels), images=images)
