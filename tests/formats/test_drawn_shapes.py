"""Polygons, turned boxes, ellipses, masks and attributes, as each labelling tool writes them."""

import base64
import io
import json
import math

import numpy as np
import pytest
from PIL import Image

import cocoeval_lite as cl

from support import codes
from support.files import read_truth, refusal, voc_object, write

# A box of 50 by 25, turned clockwise by the angle of a 3-4-5 triangle.
ANGLE = math.atan2(3, 4)
CORNERS = [[100, 40], [140, 70], [125, 90], [85, 60]]
CX, CY = 112.5, 65
TRIANGLES = [[0, 0], [10, 0], [0, 10]], [[20, 20], [40, 20], [20, 30]]
BITMAP = np.array([[1, 1, 0], [0, 1, 1]], np.uint8)  # At x 5 and y 7.


def cvat(folder, shapes, meta=""):
    image = f'<image name="a.png" width="200" height="100">{shapes}</image>'
    return write(folder / "annotations.xml", f"<annotations>{meta}{image}</annotations>")


def labelme(folder, *shapes):
    shapes = [
        {"label": "cat", "shape_type": kind, "points": at} | more for kind, at, more in shapes
    ]
    image = {"shapes": shapes, "imagePath": "old.png", "imageWidth": 200, "imageHeight": 100}
    return write(folder / "a.json", json.dumps(image))


def results(*values):
    size = {"original_width": 200, "original_height": 100}
    return [size | {"id": "r", "from_name": "pose", "value": value} for value in values]


def label_studio(folder, *annotations):
    task = {"annotations": annotations, "data": {"img": "s3://bucket/a.png?signature=1"}}
    return write(folder / "tasks.json", json.dumps([task]))


def via(folder, shape, attributes):
    region = {"shape_attributes": shape, "region_attributes": attributes}
    return write(
        folder / "via.json", json.dumps({"a": {"filename": "a.png", "regions": {"0": region}}})
    )


def rolabelimg(folder):
    box = f"<cx>{CX}</cx><cy>{CY}</cy><w>50</w><h>25</h><angle>{ANGLE}</angle>"
    turned = f"<object><type>robndbox</type><name>cat</name><robndbox>{box}</robndbox></object>"
    return write(
        folder / "a.xml", f"<annotation>{turned}{voc_object('cat', [1, 2, 3, 4])}</annotation>"
    )


def spelt(points):
    return ";".join(f"{x},{y}" for x, y in points)


def bounds(source):
    return cl.load_ground_truth(source).shapes.bounds.xyxy()


UPRIGHT = f'xtl="{CX - 25}" ytl="{CY - 12.5}" xbr="{CX + 25}" ybr="{CY + 12.5}"'
IN_PERCENT = {"x": 50, "y": 40, "width": 25, "height": 25, "rotation": math.degrees(ANGLE)}
TURNED = {
    "cvat": lambda at: cvat(at, f'<box label="cat" {UPRIGHT} rotation="{math.degrees(ANGLE)}"/>'),
    "labelme": lambda at: labelme(at, ("oriented_rectangle", CORNERS, {})),
    "label-studio": lambda at: label_studio(at, {"result": results(IN_PERCENT)}),
    "via": lambda at: via(
        at,
        {"name": "polygon", "all_points_x": [100, 140, 125, 85], "all_points_y": [40, 70, 90, 60]},
        {},
    ),
    "rolabelimg": rolabelimg,
}


@pytest.mark.parametrize("tool", TURNED)
def test_a_turned_box_has_its_corners(tmp_path, tool):
    path = TURNED[tool](tmp_path)
    (outline,) = cl.load_ground_truth(path, iou_type="obb").shapes.outline(0)
    assert sorted(outline.round(9).tolist()) == sorted(CORNERS)
    assert bounds(path)[0] == pytest.approx([85, 40, 140, 90])


def test_an_upright_box_among_turned_ones_has_corners_too(tmp_path):
    areas = cl.load_ground_truth(rolabelimg(tmp_path), iou_type="obb").area
    assert areas == pytest.approx([50 * 25, 4])


def test_boxes_alone_are_not_taken_for_masks(tmp_path):
    assert "no segmentation" in refusal(
        cvat(tmp_path, f'<box label="cat" {UPRIGHT}/>'), iou_type="segm"
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda at: cvat(at, '<ellipse label="cat" cx="50" cy="40" rx="30" ry="10" rotation="90"/>'),
        lambda at: via(
            at,
            {"name": "ellipse", "cx": 50, "cy": 40, "rx": 30, "ry": 10, "theta": math.pi / 2},
            {},
        ),
        lambda at: label_studio(
            at, {"result": results({"x": 25, "y": 40, "radiusX": 5, "radiusY": 30})}
        ),
    ],
)
def test_an_ellipse_has_its_bounds_and_nearly_its_area(tmp_path, make):
    assert bounds(make(tmp_path))[0] == pytest.approx([40, 10, 60, 70])
    area = cl.load_ground_truth(make(tmp_path), iou_type="polygon").area
    assert area == pytest.approx([math.pi * 300], rel=0.002)


def test_labelmes_circle_is_a_centre_and_a_point_on_it(tmp_path):
    assert bounds(labelme(tmp_path, ("circle", [[20, 30], [23, 34]], {}))).tolist() == [
        [15, 25, 25, 35]
    ]


@pytest.mark.parametrize("group", [None, 3])
def test_grouped_polygons_are_one_object(tmp_path, group):
    parts = (
        f'<polygon label="cat" points="{spelt(at)}" group_id="{group or 0}"/>' for at in TRIANGLES
    )
    shapes = (("polygon", at, {"group_id": group}) for at in TRIANGLES)
    for path in cvat(tmp_path, "".join(parts)), labelme(tmp_path, *shapes):
        areas = cl.load_ground_truth(path, iou_type="polygon").area.tolist()
        assert areas == ([150] if group else [50, 100])
        assert bounds(path)[0].tolist() == ([0, 0, 40, 30] if group else [0, 0, 10, 10])


def test_masks_lie_where_their_boxes_say(tmp_path):
    png, whole = io.BytesIO(), np.zeros((100, 200), np.uint8)
    Image.fromarray(BITMAP).save(png, "PNG")
    whole[7:9, 5:8] = BITMAP
    found = [{"file_name": "a.png", "category_name": "cat", "score": 1, "segmentation": whole}]
    for path in (
        cvat(
            tmp_path, '<mask label="cat" rle="0, 2, 2, 2" left="5" top="7" width="3" height="2"/>'
        ),
        labelme(
            tmp_path,
            ("mask", [[5, 7], [7, 8]], {"mask": base64.b64encode(png.getvalue()).decode()}),
        ),
    ):
        assert bounds(path).tolist() == [[5, 7, 8, 9]]
        assert cl.evaluate(path, found, iou_type="segm").metrics["AP"] == pytest.approx(1)


@pytest.mark.parametrize(("label", "expected"), [("nose", []), ("cat", ["shapes-skipped"])])
def test_points_are_mentioned_only_if_they_could_be_objects(tmp_path, label, expected):
    path = labelme(tmp_path, ("polygon", CORNERS, {}), ("point", [[1, 1]], {"label": label}))
    truth = cl.load_ground_truth(path)
    assert (len(truth), codes(truth)) == (1, expected)


def test_attributes_are_kept(tmp_path):
    box = {"x": 1, "y": 1, "width": 5, "height": 5}
    attribute = '<attribute name="pose">side</attribute>'
    for path in (
        cvat(tmp_path, f'<box label="cat" {UPRIGHT}>{attribute}</box>'),
        labelme(tmp_path, ("polygon", CORNERS, {"attributes": {"pose": "side"}})),
        via(tmp_path, {"name": "rect", **box}, {"type": {"cat": True}, "pose": "side"}),
        label_studio(
            tmp_path,
            {"result": results(box, box | {"labels": ["cat"]}, box | {"choices": ["side"]})},
        ),
    ):
        truth = cl.load_ground_truth(path)
        assert (truth.class_names, truth.attributes["pose"].tolist()) == (["cat"], ["side"])


def test_a_bad_object_is_located_and_can_be_dropped(tmp_path):
    path = labelme(tmp_path, ("polygon", CORNERS, {}), ("polygon", [[1, 1], [2, "x"]], {}))
    assert "a.json, object 2" in refusal(path)
    truth = cl.load_ground_truth(path, drop_invalid=True)
    assert (len(truth), truth.class_names) == (1, ["cat"])


def test_via_does_not_guess_among_attributes(tmp_path):
    shape = {"name": "circle", "cx": 5, "cy": 5, "r": 2}
    assert "Rename that one" in refusal(via(tmp_path, shape, {"colour": "red", "make": "van"}))


def test_label_studio_takes_the_starred_annotation_or_else_the_latest(tmp_path):
    def annotation(x, day, **flags):
        value = {"x": x, "y": 0, "width": 5, "height": 5}
        return {"result": results(value), "created_at": f"2024-01-0{day}", **flags}

    others = annotation(10, 2), annotation(20, 3, was_cancelled=True)
    for starred, left, expected in ((True, 60, []), (False, 20, ["several-annotations"])):
        path = label_studio(tmp_path, *others, annotation(30, 1, ground_truth=starred))
        assert (bounds(path)[0, 0], codes(cl.load_ground_truth(path))) == (left, expected)


def test_cvats_classes_keep_their_order(tmp_path):
    labels = "".join(f"<label><name>{name}</name></label>" for name in ("dog", "ant", "cat"))
    path = cvat(
        tmp_path,
        f'<box label="cat" {UPRIGHT}/>',
        f"<meta><job><labels>{labels}</labels></job></meta>",
    )
    assert cl.load_ground_truth(path).classes[:2] == ([1, 2, 3], ["dog", "ant", "cat"])


def test_cvats_project_stands_for_its_validation_subset(tmp_path):
    subsets = "Train", "Validation"
    tasks = "".join(f"<task><subset>{name}</subset></task>" for name in subsets)
    images = "".join(f'<image name="{name}.png" subset="{name}"/>' for name in subsets)
    meta = f"<meta><project><tasks>{tasks}</tasks></project></meta>"
    path = write(tmp_path / "a.xml", f"<annotations>{meta}{images}</annotations>")
    assert cl.load_ground_truth(path).images.ids == ["Validation"]
    assert cl.load_ground_truth(path, image_set="Train").images.ids == ["Train"]


def test_cvats_tracks_are_split_into_frames(tmp_path):
    frames = (
        "<start_frame>0</start_frame><stop_frame>6</stop_frame><frame_filter>step=2</frame_filter>"
    )
    boxes = "".join(f'<box frame="{at}" outside="{int(at == 4)}" {UPRIGHT}/>' for at in (0, 2, 4))
    track = f'<track label="cat">{boxes}</track>'
    text = f"<annotations><meta><task>{frames}</task></meta>{track}</annotations>"
    truth = cl.load_ground_truth(write(tmp_path / "a.xml", text))
    assert truth.images.ids == [f"frame_00000{at}" for at in (0, 2, 4, 6)]
    assert (truth.image.tolist(), truth.class_names) == ([0, 1], ["cat"])


def test_ultralytics_outlines_are_read(tmp_path):
    truth = labelme(tmp_path / "truth", ("polygon", CORNERS, {}))
    xs, ys = zip(*CORNERS, strict=True)
    turned = {f"{axis}{n + 1}": at[n] for n in range(4) for axis, at in (("x", xs), ("y", ys))}
    upright = {"x1": 85, "y1": 40, "x2": 140, "y2": 90}
    for iou_type, members in (
        ("obb", {"box": turned}),
        ("segm", {"box": upright, "segments": {"x": xs, "y": ys}}),
    ):
        found = write(
            tmp_path / "a.json", json.dumps([{"name": "cat", "confidence": 0.5} | members])
        )
        result = cl.evaluate(truth, found, iou_type=iou_type)
        assert (result.metrics["AP"], codes(result)) == (pytest.approx(1), [])


@pytest.mark.parametrize(("end", "boxes"), [(12, [[10, 10, 60, 40]]), (30, [])])
def test_a_line_of_vias_that_closes_is_an_outline(tmp_path, end, boxes):
    points = {"all_points_x": [10, 60, 60, 10, 11], "all_points_y": [10, 10, 40, 40, end]}
    records = read_truth(via(tmp_path, {"name": "polyline", **points}, {"type": "cat"}))
    assert records.boxes.tolist() == boxes
