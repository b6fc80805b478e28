"""One set of boxes, written as each tool writes it, scores as pycocotools scores it."""

import csv
import io
import json
import pickle
import re

import pytest

import cocoeval_lite as cl

from support import codes, fuzz_rounds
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
    line,
    read_predictions,
    read_truth,
    refusal,
    write,
    xywh,
)

SIZE = WIDTH, HEIGHT


def by_image(rows):
    images = {stem: [] for stem in STEMS}
    for stem, *rest in rows:
        images[stem].append(rest)
    return images.items()


def dumped(value):
    return json.dumps(value, indent=1)


def table(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def centred(box):
    x, y, width, height = xywh(box)
    return [x + width / 2, y + height / 2, width, height]


def named(keys, values):
    return dict(zip(keys.split(), values, strict=True))


def shares(values):
    return [value / SIZE[at % 2] for at, value in enumerate(values)]


def cvat(rows):
    text = '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n'
    for stem, objects in by_image(rows):
        text += f'<image name="{stem}.png" width="{WIDTH}" height="{HEIGHT}">\n'
        for label, (x1, y1, x2, y2) in objects:
            text += f'<box label="{CLASSES[label]}" xtl="{x1}" ytl="{y1}" xbr="{x2}" ybr="{y2}"/>\n'
        text += "</image>\n"
    return {"annotations.xml": text + "</annotations>\n"}


def labelme(rows):
    def shape(label, box):  # Drawn from the bottom right.
        return {"label": CLASSES[label], "points": [box[2:], box[:2]], "shape_type": "rectangle"}

    return {
        f"{stem}.json": dumped(
            {"version": "5.5.0", "shapes": [shape(*row) for row in objects]}
            | named("imagePath imageWidth imageHeight", [f"..\\{stem}.png", *SIZE])
        )
        for stem, objects in by_image(rows)
    }


def label_studio(rows):
    def result(label, box):
        value = named("x y width height", [100 * share for share in shares(xywh(box))])
        value |= {"rotation": 0, "rectanglelabels": [CLASSES[label]]}
        return named("original_width original_height value", [*SIZE, value])

    tasks = [
        {
            "annotations": [{"result": [result(*row) for row in objects]}],
            "data": {"image": f"/data/upload/3/0a1b2c3d-{stem.replace(' ', '%20')}.png"},
        }
        for stem, objects in by_image(rows)
    ]
    return {"project-3.json": dumped(tasks)}


def label_studio_min(rows):
    tasks = []
    for task in json.loads(label_studio(rows)["project-3.json"]):
        regions = [result.pop("value") | result for result in task["annotations"][0]["result"]]
        tasks.append(task["data"] | ({"label": regions} if regions else {}) | {"annotation_id": 1})
    return {"result.json": dumped(tasks)}


def via(rows):
    def region(label, box):
        shape = named("name x y width height", ["rect", *xywh(box)])
        return {"shape_attributes": shape, "region_attributes": {"species": CLASSES[label]}}

    images = {
        f"{stem}.png99": {"filename": f"{stem}.png", "regions": [region(*row) for row in objects]}
        for stem, objects in by_image(rows)
    }
    return {"via.json": dumped({"_via_settings": {}, "_via_img_metadata": images})}


def createml(rows):
    def entry(label, box):
        return {"label": CLASSES[label], "coordinates": named("x y width height", centred(box))}

    images = [
        {"image": f"{stem}.png", "annotations": [entry(*row) for row in objects]}
        for stem, objects in by_image(rows)
    ]
    return {"_annotations.createml.json": dumped(images)}


def keras_yolo(rows):
    lines = [
        line(f"/data/my set/{stem}.png", *(",".join(map(str, [*box, n])) for n, box in objects))
        for stem, objects in by_image(rows)
    ]
    return {"_annotations.txt": "".join(lines), "_classes.txt": "\n".join(CLASSES)}


def kitti(rows):
    def spelt(label, box, *score):
        return line(CLASSES[label], 0.1, 1, -1.5, *box, *[-1] * 3, *[-1000] * 3, -10, *score)

    folder = "data" if len(rows[0]) > 3 else "training/label_2"
    return {
        f"{folder}/{stem}.txt": "".join(spelt(*row) for row in objects)
        for stem, objects in by_image(rows)
    }


def with_blank_rows(rows):
    return [*rows, *((stem, None, [""] * 4) for stem, objects in by_image(rows) if not objects)]


def tensorflow_csv(rows):
    header = ["filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax"]
    body = [
        [f"{stem}.png", *SIZE, "" if label is None else CLASSES[label], *box]
        for stem, label, box in with_blank_rows(rows)
    ]
    return {"_annotations.csv": table([header, *body])}


def retinanet_csv(rows):
    body = [
        [f"{stem}.png", *box, "" if label is None else CLASSES[label]]
        for stem, label, box in with_blank_rows(rows)
    ]
    return {"_annotations.csv": table(body)}


def open_images(rows):
    scored = len(rows[0]) > 3
    body = [["ImageID", "LabelName", "XMin", "XMax", "YMin", "YMax", "Score" if scored else "Seen"]]
    for stem, label, box, *score in rows if scored else with_blank_rows(rows):
        x1, y1, x2, y2 = box if label is None else shares(box)
        body.append(
            [stem, "" if label is None else CLASSES[label], x1, x2, y1, y2, *(score or [1])]
        )
    return {"boxes.csv": table(body)}


def image_folder(rows):
    lines = [
        {
            "file_name": f"{stem}.png",
            "objects": [{"bbox": xywh(box), "category": CLASSES[label]} for label, box in objects],
        }
        for stem, objects in by_image(rows)
    ]
    return {"metadata.jsonl": "\n".join(map(json.dumps, lines))}


def darknet(rows):
    def entry(label, box, score):
        box = named("center_x center_y width height", fractions(box))
        return named(
            "class_id name relative_coordinates confidence", [label, CLASSES[label], box, score]
        )

    images = [
        {"frame_id": 1, "filename": f"test/new/{stem}.png", "objects": [entry(*r) for r in found]}
        for stem, found in by_image(rows)
    ]
    return {"result.json": dumped(images).replace("/", "\\")}


def mmdetection(rows):
    def columns(found):
        return {
            key: [row[at] for row in found] for at, key in enumerate(("labels", "bboxes", "scores"))
        }

    return {f"preds/{stem}.json": dumped(columns(found)) for stem, found in by_image(rows)}


def ultralytics(rows):
    def entry(label, box, score):
        box = named("x1 y1 x2 y2", box)
        return {"name": CLASSES[label], "class": label, "confidence": score, "box": box}

    return {
        f"{stem}.json": dumped([entry(*row) for row in found]) for stem, found in by_image(rows)
    }


TRUTHS = {
    cvat: "cvat",
    labelme: "labelme",
    label_studio: "label-studio",
    label_studio_min: "label-studio",
    via: "via",
    createml: "createml",
    keras_yolo: "keras-yolo",
    kitti: "kitti",
    tensorflow_csv: "csv",
    retinanet_csv: "csv",
    open_images: "openimages",
    image_folder: "huggingface",
}
RESULTS = {
    kitti: "kitti",
    open_images: "openimages",
    darknet: "darknet",
    mmdetection: "image-json",
    ultralytics: "image-json",
}
each_truth = pytest.mark.parametrize("writer", TRUTHS)
each_result = pytest.mark.parametrize("writer", RESULTS)
each_spelling = pytest.mark.parametrize(
    "respell",
    [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")],
    ids=["plain", "windows"],
)


def saved(folder, files, respell=str.encode):
    for name, text in files.items():
        write(folder / name, respell(text))
    return folder


@each_truth
@each_spelling
def test_ground_truth_scores_as_in_coco(tmp_path, writer, respell):
    truth = saved(tmp_path, writer(OBJECTS), respell)
    assert read_truth(truth).format == TRUTHS[writer]
    assert not codes(assert_scores_rightly(truth))
    assert_scores_rightly(truth, gt_format=TRUTHS[writer])


@each_result
@each_spelling
def test_predictions_score_as_in_coco(tmp_path, writer, respell):
    predictions = saved(tmp_path, writer(FOUND), respell)
    assert read_predictions(predictions).format == RESULTS[writer]
    assert not codes(assert_scores_rightly(predictions=predictions))
    assert_scores_rightly(predictions=predictions, pred_format=RESULTS[writer])


@each_truth
def test_loaded_ground_truth_can_be_sent_to_a_worker(tmp_path, writer):
    truth = cl.load_ground_truth(saved(tmp_path, writer(OBJECTS)))
    assert_scores_rightly(pickle.loads(pickle.dumps(truth)))


@pytest.mark.parametrize("writer", [kitti, mmdetection, ultralytics])
def test_a_folder_with_a_file_for_each_image_is_one_checkpoint(tmp_path, writer):
    saved(tmp_path / "a", writer(FOUND))
    saved(tmp_path / "b", writer(FOUND[:5]))
    board = cl.compare(coco_truth(), tmp_path, resamples=0).to_dict()["checkpoints"]
    assert [row["name"] for row in board] == ["a", "b"]
    assert board[0]["metrics"]["AP"] == assert_scores_rightly().metrics["AP"]


@pytest.mark.parametrize("spelt", [float, str])
def test_mmdetections_labels_are_indexes_however_spelt(tmp_path, spelt):
    rows = [(stem, spelt(label), *rest) for stem, label, *rest in FOUND]
    assert_scores_rightly(predictions=saved(tmp_path, mmdetection(rows)))


def test_the_name_of_one_images_file_is_part_of_its_key(tmp_path):
    text = mmdetection(FOUND)["preds/b.json"]
    scores = []
    for stem in ("b", "d"):
        run = {"run": write(tmp_path / f"{stem}.json", text)}
        board = cl.compare(coco_truth(), run, resamples=0, out=tmp_path / "store").to_dict()
        scores.append(board["checkpoints"][0]["metrics"]["AP"])
        assert scores[-1] == cl.evaluate(coco_truth(), run["run"]).metrics["AP"]
    assert scores[0] != scores[1]


@pytest.mark.parametrize("writer", [kitti, open_images, darknet, ultralytics])
def test_predictions_as_ground_truth_are_called_swapped(tmp_path, writer):
    files = writer(FOUND)
    assert "swapped" in refusal(saved(tmp_path, files) / next(iter(files)))


def random_rows(draw, scored):
    rows = []
    for stem in sorted(draw.choice(STEMS, draw.integers(1, 12)).tolist()):
        x, y, width, height = (draw.integers(12, 400, 4) / 4).tolist()
        score = [int(draw.integers(1, 99)) / 100] if scored else []
        rows.append((stem, int(draw.integers(3)), [x, y, x + width, y + height], *score))
    return rows


@pytest.mark.parametrize(
    ("writer", "scored"), [*((w, 0) for w in TRUTHS), *((w, 1) for w in RESULTS)]
)
def test_any_boxes_are_read_back(tmp_path, writer, scored):
    for seed, draw in enumerate(fuzz_rounds(8)):
        rows = random_rows(draw, scored)
        folder = saved(tmp_path / str(seed), writer(rows))
        side = cl.load_predictions(folder, coco_truth()) if scored else cl.load_ground_truth(folder)
        truth = side.truth if scored else side
        boxes = side.shapes.bounds.xyxy() * (1 if truth.in_pixels else SIZE * 2)
        stems = [
            truth.images.names[at].rpartition("/")[2].removesuffix(".png") for at in side.image
        ]
        labels = [CLASSES.index(truth.class_names[at]) for at in side.label]
        columns = stems, labels, boxes.tolist(), *([side.score.tolist()] if scored else [])
        assert list(zip(*columns, strict=True)) == rows


@pytest.mark.parametrize(
    ("writer", "scored"), [*((w, 0) for w in TRUTHS), *((w, 1) for w in RESULTS)]
)
def test_damaged_files_are_read_or_refused(tmp_path, writer, scored):
    refused = 0
    for round_, draw in enumerate(fuzz_rounds(25)):
        files = writer(FOUND[:3] if scored else OBJECTS[:3])
        name = next(iter(files))
        old = draw.choice(re.findall(r'"[^"]*"|[\w.]+', files[name]))
        new = draw.choice(["null", "[]", "{}", '"x"', '""', "", "-1", "1e999", "true", "[[1]]"])
        files[name] = files[name].replace(old, new, draw.choice([1, -1]))
        folder = saved(tmp_path / str(round_), files)
        try:
            cl.evaluate(*((coco_truth(), folder) if scored else (folder, [])))
        except cl.InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize("layout", ["{}/labels", "labels/{}", "{}/label_2"])
def test_kittis_lines_are_known_in_splits(tmp_path, layout):
    for split, rows in (("train", OBJECTS[:3]), ("val", OBJECTS)):
        files = {name.rpartition("/")[2]: text for name, text in kitti(rows).items()}
        saved(tmp_path / layout.format(split), files)
    assert_scores_rightly(tmp_path)
    assert len(cl.load_ground_truth(tmp_path, image_set="train")) == 3
    assert len(cl.load_ground_truth(tmp_path, image_set=write(tmp_path / "set.lst", "b"))) == 4


def test_kitti_may_have_commas(tmp_path):
    def respell(text):
        return re.sub(r" (?=[-\d])", ",", text).encode()

    truth = saved(tmp_path / "gt", kitti(OBJECTS), respell)
    assert_scores_rightly(truth, saved(tmp_path / "found", kitti(FOUND), respell))


def test_kittis_tracks_are_not_taken_for_classes(tmp_path):
    path = write(tmp_path / "0000.txt", line(0, 3, "Car", 0, 0, -1.5, 10, 10, 50, 50, *[1] * 7))
    assert "tracking" in refusal(path)


def test_via_1_may_hold_its_images(tmp_path):
    images = json.loads(via(OBJECTS)["via.json"])["_via_img_metadata"]
    images = {key: {"base64_img_data": "A" * 5000} | image for key, image in images.items()}
    assert_scores_rightly(write(tmp_path / "via.json", dumped(images)))


def test_a_via_project_may_begin_with_any_of_its_members(tmp_path):
    project = {"_via_image_id_list": ["a.png99"] * 999} | json.loads(via(OBJECTS)["via.json"])
    assert_scores_rightly(write(tmp_path / "via.json", dumped(project)))
