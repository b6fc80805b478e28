"""Fields of images and objects: the files' own, those of a table, and the built-in ones."""

import json

import numpy as np
import pandas as pd
import pytest

import cocoeval_lite as cl
from cocoeval_lite._data.binning import binned
from cocoeval_lite._data.fields import field_named, image_groups, telling_fields

from support import codes
from support.scenes import documents

TRUTH, _ = documents(
    [
        (0, 1, (0, 50, 10, 30), {"attributes": {"occluded": True}}),
        (0, 2, (0, 50, 10, 60), {"attributes": {"occluded": False}}),
        (1, 1, (50, 50, 100, 40), {"size": "XL"}),
        (1, 1, (140, 50, 60, 40)),
        (2, 1, (20, 20, 100, 100)),
        (2, 1, (10, 10, 150, 150), {"iscrowd": 1}),
    ],
    [],
)
for image, name in zip(TRUTH["images"], ["day/2.png", "day/1.png", "night/0.png"], strict=True):
    image["file_name"] = f"/home/me/{name}"


def cells(name, **options):
    field = field_named(cl.load_ground_truth(TRUTH, **options), name)
    return [field.values[code] for code in field.codes]


@pytest.mark.parametrize(
    ("name", "due"),
    [
        ("occluded", [1, 0, None, None, None, None]),
        ("size", [None, None, "XL", None, None, None]),
        ("object.size", [*["16 to 32 px"] * 2, *["32 to 96 px"] * 2, *["96 to 256 px"] * 2]),
        ("aspect_ratio", [*["tall (under 1:2)"] * 2, "wide (2:1 or more)", *["1:2 to 2:1"] * 3]),
        ("border", ["touching", "touching", "inside", "touching", "inside", "inside"]),
        ("overlap", [*["IoU 0.5 or more"] * 2, *["IoU under 0.2"] * 2, "none", "none"]),
        ("objects_in_image", [2, 2, 1]),
        ("image_size", ["200x200"] * 3),
        ("folder", ["day", "day", "night"]),
    ],
)
def test_fields(name, due):
    assert cells(name) == due


def test_a_field_with_one_value_is_not_searched():
    names = [field.name for field in telling_fields(cl.load_ground_truth(TRUTH))]
    assert "folder" in names and "image_size" not in names


def test_an_unknown_field_gets_the_list():
    with pytest.raises(cl.InputError, match=r"'wether'. Images .*'folder'. Objects .*'occluded'"):
        cells("wether")


@pytest.mark.parametrize(
    "text",
    [
        "id,speed\n0,1.5\n1,2\n2,\n7,1\n",
        "\ufefffile_name;speed\r\n2.png;1,5\r\n1.png;2\r\n0.png\r\n\r\n",
        "name\tspeed\n2\t1.5\n1\t2\n0\t\n",
        ",image,speed\n0,day\\2.png,1.5\n1,day\\1.png,2\n2,night\\0.png,nan\n",
        "image_id, speed\n0.0, 1.5\n1, 2\n1, 2\n2,\n",
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    (tmp_path / "table.csv").write_bytes(text.encode())
    assert cells("speed", metadata=tmp_path / "table.csv") == [1.5, 2, None]


@pytest.mark.parametrize("table", [dict, pd.DataFrame])
def test_a_table_in_memory(table):
    given = table({"id": [2, 1, 0], "site": ["x", np.nan, "y"]})
    assert cells("site", metadata=given) == ["y", None, "x"]


def test_a_table_of_some_images_says_which_it_lacks():
    truth = cl.load_ground_truth(TRUTH, metadata={"id": [1], "video": ["a"]})
    assert codes(truth) == ["metadata-incomplete"]
    assert all(part in str(truth.warnings[0]) for part in ("1 of 3", "night/0.png", "'video'"))
    assert len(set(image_groups(truth, "video"))) == 3


def test_images_outside_the_image_set_need_no_row(tmp_path):
    (tmp_path / "val.txt").write_text("1.png\n")
    table = {"id": [0, 1], "video": ["a", "b"]}
    truth = cl.load_ground_truth(TRUTH, metadata=table, image_set=tmp_path / "val.txt")
    assert not truth.warnings and field_named(truth, "video").values == ["b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "its header has nothing"),
        ("id,a,a\n0,1,2", "names of their own"),
        ("id,a\n0,1,2", "line 2: it has 3 fields"),
        ('id,a\n0,"1', "not valid CSV"),
        ("id,a\n0,1\n0,2", "rows that differ for the image '0'"),
        ("weather,id\nfog,0", "none of the images, which are .*2.png.* 'weather', has 'fog'"),
    ],
)
def test_bad_tables(text, message, tmp_path):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(cl.InputError, match=message):
        cl.load_ground_truth(TRUTH, metadata=tmp_path / "table.csv")


def test_groups_are_not_binned():
    truth, _ = documents([], [], images=40)
    loaded = cl.load_ground_truth(truth, metadata={"id": range(40), "video": np.arange(40) // 2})
    assert image_groups(loaded, "video").tolist() == (np.arange(40) // 2).tolist()
    assert field_named(loaded, "video").values == ["0 to 4", "5 to 9", "10 to 14", "15 to 19"]
    with pytest.raises(cl.InputError, match="'size' is a field of objects"):
        image_groups(loaded, "size")


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-3, 0), (1, 1.7e9), (50, -25)])
def test_bins_are_about_equal_and_hold_what_they_say(scale, shift):
    column = np.random.default_rng(0).random(400) * scale + shift
    codes, values = binned(column)
    assert len(values) == 4 and np.bincount(codes).min() >= 50
    low, high = map(float, values[1].split(" to "))
    assert np.array_equal(codes == 1, (column >= low) & (column < high))


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "outline", [[[1, 1, 9, 1, 9, 9]], [], {"counts": [4], "size": [2, 2]}, [[1], "]"], None, "[]"]
)
def test_members_after_an_outline_are_read(outline, indent, tmp_path):
    members = {"segmentation": outline, "note": '"segmentation": [1]', "tags": [1]}
    truth, _ = documents(
        [(0, 1, (1, 1, 9, 9), members), (0, 1, (1, 1, 9, 9), {"keypoints": []})], []
    )
    (tmp_path / "gt.json").write_text(json.dumps(truth, indent=indent))
    read = cl.load_ground_truth(tmp_path / "gt.json").attributes
    assert {name: column[0] for name, column in read.items()} == {
        "note": members["note"],
        "tags": [1],
    }
