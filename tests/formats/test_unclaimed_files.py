"""Tables saved as text are read, and what no format claims is refused with the list of formats."""

import json

import pytest

import cocoeval_lite as cl

from support.files import coco_truth, refusal, write

HEADER = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
ROW = "a.jpg,100,100,cat,1,2,30,40\n"


def contents(source):
    truth = cl.load_ground_truth(source)
    return truth.images.ids, truth.shapes.bounds.xyxy().tolist()


@pytest.mark.parametrize("separator", "\t;, ")
@pytest.mark.parametrize("name", ["boxes.txt", "labels.txt"])
@pytest.mark.parametrize(
    "text", [HEADER + ROW, f"Image labels\n\n{HEADER.upper()}{ROW}", "a.jpg,1,2,30,40,cat\n"]
)
def test_a_table_saved_as_text_is_read(tmp_path, text, name, separator):
    path = write(tmp_path / name, text.replace(",", separator))
    assert contents(path) == contents(tmp_path) == (["a"], [[1, 2, 30, 40]])


@pytest.mark.parametrize("separator", ["\t", " ", ";", ", "])
def test_visdrone_takes_any_separator(tmp_path, separator):
    write(tmp_path / "a.txt", "1,2,29,38,1,4,0,0\n".replace(",", separator))
    assert contents(tmp_path) == (["a"], [[1, 2, 30, 40]])


def test_a_table_without_a_header_is_not_one_images_labels(tmp_path):
    assert "no header" in refusal(write(tmp_path / "boxes.txt", ROW.replace(",", "\t")))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"a": 1}'),
        ("a.json", '[{"a": 1}]'),
        ("a.xml", "<dataset><images/></dataset>"),
        ("a.csv", "a,b\n1,2\n"),
        ("gt.txt", "1,1,912,484,97,109,0,7,1\n2,1,912,484,97,109,0,7,1\n"),
    ],
)
def test_unknown_files_get_the_list_of_formats(tmp_path, name, text):
    message = refusal(write(tmp_path / name, text))
    assert "The formats for ground truth" in message
    assert "swapped" not in message


def test_coco_stays_coco_with_another_tools_members(tmp_path):
    truth = coco_truth()
    truth["images"][0] |= {"imagePath": "a.png", "file_attributes": {}}
    assert cl.load_ground_truth(write(tmp_path / "a.json", json.dumps(truth))).format == "coco"


def test_dior_gives_a_turned_box_by_its_corners(tmp_path):
    corners = {
        "left_top": (5, 0),
        "right_top": (9, 3),
        "right_bottom": (6, 7),
        "left_bottom": (2, 4),
    }
    box = "".join(f"<x_{at}>{x}</x_{at}><y_{at}>{y}</y_{at}>" for at, (x, y) in corners.items())
    text = f"<annotation><object><name>ship</name><robndbox>{box}</robndbox></object></annotation>"
    assert contents(write(tmp_path / "a.xml", text)) == (["a"], [[2, 0, 9, 7]])


def test_label_studios_choices_about_an_image_are_its_attributes(tmp_path):
    result = {"id": "r", "from_name": "weather", "value": {"choices": ["rain"]}}
    task = {"annotations": [{"result": [result]}], "data": {"image": "a.png"}}
    truth = cl.load_ground_truth(write(tmp_path / "a.json", json.dumps([task])))
    assert list(truth.images.attributes["weather"]) == ["rain"]


UNKNOWN = {
    "log.jsonl": '{"loss": 1}\n{"loss": 2}\n',
    "args.yaml": "epochs: 3\nval: true\n",
    "config.yaml": "train:\n  rate: 1\n",
    "page.xml": "<page><annotations/></page>",
}
RESULT = '{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}\n'


@pytest.mark.parametrize("name", UNKNOWN)
def test_an_unknown_file_is_refused_with_the_formats_and_no_guess(tmp_path, name):
    path = write(tmp_path / name, UNKNOWN[name])
    for message in (refusal(path), refusal(predictions=path), refusal(predictions=tmp_path)):
        assert "The formats for" in message and "swapped" not in message


def test_a_known_file_on_the_wrong_side_is_called_swapped(tmp_path):
    assert "swapped" in refusal(write(tmp_path / "found.jsonl", 2 * RESULT))
    voc = write(tmp_path / "voc/a.xml", "<annotation/>")
    for path in (voc, voc.parent, write(tmp_path / "data.yaml", "val: images\n")):
        assert "swapped" in refusal(predictions=path)
