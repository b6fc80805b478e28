"""Ground truth as a table: CSV, Parquet, a data frame, or a Hugging Face data set."""

import json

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
    coco_results,
    corners,
    fractions,
    refusal,
    write,
    xywh,
)

pandas = pytest.importorskip("pandas")
polars = pytest.importorskip("polars")
pyarrow = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")

ROWS = [
    {"file_name": f"{stem}.png", "class": CLASSES[label], "bbox": xywh(box), "night": stem == "b"}
    for stem, label, box in OBJECTS
] + [{"file_name": "empty.png", "class": None, "bbox": None, "night": False}]


def test_every_kind_of_table_scores_as_in_coco(tmp_path):
    frame = pandas.DataFrame(ROWS)
    frame.to_csv(tmp_path / "a.csv", sep=";")
    frame.to_parquet(tmp_path / "a.parquet")
    for table in (
        frame,
        polars.DataFrame(ROWS),
        pyarrow.Table.from_pylist(ROWS),
        *tmp_path.iterdir(),
    ):
        assert not codes(assert_scores_rightly(table))
        assert cl.load_ground_truth(table).attributes["night"].sum() == 4


def test_ids_beside_names_serve_predictions_by_id():
    rows = [
        row
        | {"image_id": STEMS.index(row["file_name"][:-4]) + 1}
        | {"category_id": row["class"] and CLASSES.index(row["class"]) + 1}
        for row in ROWS
    ]
    assert_scores_rightly(pandas.DataFrame(rows), coco_results())


def test_a_table_without_classes_has_one(tmp_path):
    text = 'image_id,width,height,bbox,source\nb6ab7,100,50,"[10.0, 10.0, 20.0, 20.0]",usask\n'
    found = write(tmp_path / "run/b6ab7.txt", "0 0.2 0.4 0.2 0.4 0.9")
    assert cl.evaluate(write(tmp_path / "a.csv", text), found).metrics["AP"] == pytest.approx(1)


def test_open_images_groups_are_crowds_and_its_flags_attributes(tmp_path):
    header = "ImageID,LabelName,Confidence,XMin,XMax,YMin,YMax,IsOccluded,IsGroupOf\n"
    rows = [f"1234,/m/0{n},1,0.1,0.2,0.3,0.4,1,{group}\n" for n, group in enumerate((0, 1, -1))]
    truth = cl.load_ground_truth(path := write(tmp_path / "a.csv", header + "".join(rows)))
    assert truth.shapes.bounds.xyxy()[0].tolist() == [0.1, 0.3, 0.2, 0.4]
    assert (truth.crowd.tolist(), truth.attributes["IsOccluded"].sum()) == ([0, 1, 0], 3)
    assert "swapped" in refusal(path, path)


def test_a_bad_row_is_located_after_rows_without_boxes(tmp_path):
    text = "file,class,x1,y1,x2,y2\na.png,,,,,\nb.png,cat,1,1,5,5\nb.png,dog,1,,5,5\n"
    path = write(tmp_path / "a.csv", text)
    assert "line 4" in refusal(path)
    truth = cl.load_ground_truth(path, drop_invalid=True)
    assert (truth.images.ids, truth.class_names) == (["a", "b"], ["cat"])


def test_a_log_beside_the_splits_is_not_the_ground_truth(tmp_path):
    write(tmp_path / "results.csv", "epoch,loss\n1,2\n")
    write(tmp_path / "valid/_annotations.csv", pandas.DataFrame(ROWS).to_csv())
    assert_scores_rightly(tmp_path)


@pytest.mark.parametrize(("box", "width"), [('"1,5","1,250",9,9', 7.5), ('"1,250",1,9,9', None)])
def test_decimal_commas_are_read_unless_they_could_group_thousands(tmp_path, box, width):
    path = write(tmp_path / "a.csv", f"file,class,x1,y1,x2,y2\na.png,cat,{box}\n")
    if width:
        assert cl.load_ground_truth(path).shapes.bounds.xywh()[0, 2] == width
    else:
        assert "not a number" in refusal(path)


def test_a_box_given_twice_must_agree(tmp_path):
    text = "file,class,x1,y1,x2,y2,cx,cy,w,h\na.png,cat,10,10,30,50,{},30,20,40\n"
    assert len(cl.load_ground_truth(write(tmp_path / "a.csv", text.format(20)))) == 1
    assert "disagree" in refusal(write(tmp_path / "a.csv", text.format(25)))


@pytest.mark.parametrize("list_type", ["Sequence", "List"])
def test_hugging_faces_layout_scores_as_in_coco(tmp_path, list_type):
    def row(stem):
        objects = [(xywh(box), label) for at, label, box in OBJECTS if at == stem]
        columns = {"bbox": [box for box, _ in objects], "category": [n for _, n in objects]}
        image = {"bytes": b"?", "path": f"{stem}.png"}
        return {"image": image, "width": WIDTH, "height": HEIGHT, "objects": columns}

    label = {"names": CLASSES, "_type": "ClassLabel"}
    objects = {
        "Sequence": {"feature": {"category": label}, "_type": list_type},
        "List": {"category": {"feature": label, "_type": list_type}},
    }[list_type]
    metadata = {"huggingface": json.dumps({"info": {"features": {"objects": objects}}})}
    table = pyarrow.Table.from_pylist(list(map(row, STEMS)), metadata=metadata)
    assert not codes(assert_scores_rightly(table))
    for shard, rows in enumerate((table[:2], table[2:])):
        parquet.write_table(rows, tmp_path / f"validation-0000{shard}-of-00002.parquet")
    assert_scores_rightly(tmp_path)


def with_columns(names, spell):
    rows = [[f"{stem}.png", CLASSES[label], *spell(box)] for stem, label, box in OBJECTS]
    rows.append(["empty.png", None, *[None] * len(names.split())])
    return pandas.DataFrame(rows, columns=["image", "label", *names.split()])


@pytest.mark.parametrize(
    ("names", "spell"),
    [
        ("bbox_x bbox_y bbox_width bbox_height width height", lambda b: [*xywh(b), WIDTH, HEIGHT]),
        ("bbox_x bbox_y bbox_width bbox_height w h", lambda b: [*xywh(b), WIDTH, HEIGHT]),
        ("x1 y1 x2 y2 x3 y3 x4 y4", corners),
        ("x1 y1 x2 y2 x3 y3 xmin ymin xmax ymax", lambda box: [1, 2, 3, 4, 5, 6, *box]),
    ],
)
def test_the_box_is_found_among_like_columns(names, spell):
    assert_scores_rightly(with_columns(names, spell))


def test_predicted_outlines_stand_for_their_bounds(tmp_path):
    rows = [[stem, CLASSES[label], score, *corners(box)] for stem, label, box, score in FOUND]
    names = ["image", "label", "score", *(f"{axis}{at}" for at in "1234" for axis in "xy")]
    pandas.DataFrame(rows, columns=names).to_csv(tmp_path / "a.csv", sep=";", index=False)
    assert_scores_rightly(predictions=tmp_path / "a.csv")


def test_a_boxs_own_size_is_not_taken_for_the_images():
    table = with_columns("xmin ymin xmax ymax width height", lambda box: [*box, *xywh(box)[2:]])
    assert not codes(assert_scores_rightly(table))
    assert not (cl.load_ground_truth(table).images.sizes > 0).any()


def test_boxes_that_could_be_read_two_ways_are_refused():
    assert "only upright" in refusal(with_columns("cx cy w h angle", lambda box: [*box, 1]))
    table = with_columns("x y w h width height", lambda box: [*fractions(box), WIDTH, HEIGHT])
    table.loc[len(OBJECTS), ["width", "height"]] = WIDTH, HEIGHT
    assert "centre" in refusal(table)
    assert_scores_rightly(table, gt_box_format="cxcywh")


def test_a_data_frame_may_have_a_row_for_each_image():
    def objects(stem):
        own = [(xywh(box), CLASSES[label]) for at, label, box in OBJECTS if at == stem]
        return {"bbox": [box for box, _ in own], "category": [name for _, name in own]}

    rows = [{"image": {"path": f"{stem}.png"}, "objects": objects(stem)} for stem in STEMS]
    table = pyarrow.Table.from_pylist(rows)
    for frame in (table.to_pandas(), polars.from_arrow(table)):
        assert_scores_rightly(frame)
    assert_scores_rightly(pandas.DataFrame(ROWS).assign(objects=4))
