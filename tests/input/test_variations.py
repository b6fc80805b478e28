"""Harmless variations give the clean file's result, and corrupt input is refused by name."""

import copy
import gzip
import json
import pickle

import numpy as np
import pytest

import cocoeval_lite as cl

from support.reference import assert_identical, pycocotools_run


@pytest.fixture
def pair(example):
    return [json.loads((example / "coco" / name).read_bytes()) for name in ("gt.json", "pred.json")]


@pytest.fixture(scope="module")
def reference(example):
    names = "gt.json", "pred.json"
    return pycocotools_run(*(json.loads((example / "coco" / name).read_bytes()) for name in names))


@pytest.fixture(params=["files", "memory"])
def score(request, tmp_path):
    def score_pair(truth, found, **options):
        if request.param == "files":
            (tmp_path / "gt.json").write_text(json.dumps(truth))
            (tmp_path / "pred.json").write_text(json.dumps(found))
            truth, found = tmp_path / "gt.json", tmp_path / "pred.json"
        return cl.evaluate(truth, found, **options)

    return score_pair


def change(rows, key, new):
    for row in rows:
        row[key] = new(row[key]) if callable(new) else new


def remove(rows, key):
    for row in rows:
        del row[key]


def stem(image_id):
    return f"toys_{image_id:03d}"


def own_numbering(truth, found):
    found[:] = [
        row | {"image_id": 99 - row["image_id"], "category_id": 9 - row["category_id"]}
        for row in found
    ]
    return {
        "images": [row | {"id": 99 - row["id"]} for row in truth["images"]],
        "categories": [row | {"id": 9 - row["id"]} for row in truth["categories"]],
        "annotations": found,
    }


HARMLESS = {
    "ids absent": lambda t, f: remove(t["annotations"], "id"),
    "ids repeated": lambda t, f: change(t["annotations"], "id", 7),
    "ids as words": lambda t, f: change(t["annotations"], "id", "a{}".format),
    "ids null": lambda t, f: change(t["annotations"], "id", None),
    "iscrowd absent": lambda t, f: remove(t["annotations"], "iscrowd"),
    "iscrowd false": lambda t, f: change(t["annotations"], "iscrowd", False),
    "iscrowd null": lambda t, f: change(t["annotations"], "iscrowd", None),
    "iscrowd quoted": lambda t, f: change(t["annotations"], "iscrowd", "0"),
    "sizes odd": lambda t, f: change(t["images"], "width", [None]),
    "file names absent": lambda t, f: remove(t["images"], "file_name"),
    "categories absent": lambda t, f: t.__delitem__("categories"),
    "an image listed twice": lambda t, f: t["images"].append(t["images"][3]),
    "float ids": lambda t, f: change(f, "image_id", float),
    "quoted class ids": lambda t, f: change(f, "category_id", str),
    "quoted image ids": lambda t, f: change(f, "image_id", str),
    "some ids quoted": lambda t, f: change(f[::2], "image_id", str),
    "truth's ids quoted": lambda t, f: (
        change(t["images"], "id", str) or change(t["annotations"], "image_id", str)
    ),
    "quoted scores": lambda t, f: change(f, "score", repr),
    "stems": lambda t, f: change(f, "image_id", stem),
    "paths": lambda t, f: change(f, "image_id", lambda id_: f"C:\\data\\{stem(id_)}.JPG"),
    "class names": lambda t, f: change(f, "category_id", lambda k: t["categories"][k - 1]["name"]),
    "file names alone": lambda t, f: [
        {"file_name": stem(row.pop("image_id")) + ".png"} | row for row in f
    ],
    "class names alone": lambda t, f: [
        {"category_name": t["categories"][row.pop("category_id") - 1]["name"]} | row for row in f
    ],
    "stems that end like pictures": lambda t, f: (
        change(t["images"], "file_name", "{}.jpg".format)
        or change(f, "image_id", lambda id_: f"{stem(id_)}.png")
    ),
    "own numbering": own_numbering,
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless(name, pair, score, reference):
    truth, found = pair
    result = score(truth, HARMLESS[name](truth, found) or found)
    assert_identical(result, reference)
    assert {warning.code for warning in result.warnings} <= {
        "annotation-ids",
        "pycocotools-differs",
    }
    if name in ("iscrowd quoted", "categories absent", "quoted class ids", "class names"):
        assert result.warnings[0].code == "pycocotools-differs"


SPELLINGS = {
    "utf-16": lambda rows: json.dumps(rows).encode("utf-16"),
    "crlf and bom": lambda rows: (
        json.dumps(rows, indent=1).replace("\n", "\r\n").encode("utf-8-sig")
    ),
    "gzip": lambda rows: gzip.compress(json.dumps(rows).encode()),
    "lines": lambda rows: "\n\n".join(map(json.dumps, rows)).encode(),
    "utf-16 lines": lambda rows: "\r\n".join(map(json.dumps, rows)).encode("utf-16"),
    "lines that end in cr": lambda rows: "\r".join(map(json.dumps, rows)).encode(),
    "a list to a line": lambda rows: f"{json.dumps(rows[:9])}\n{json.dumps(rows[9:])}\n".encode(),
}


def test_a_trainers_log_is_not_taken_for_predictions(pair, tmp_path):
    (tmp_path / "predictions.json").write_text(json.dumps(pair[1]))
    (tmp_path / "results.txt").write_text("0 0.5 0.4 0.3 0.2 0.1\n1 0.6 0.4 0.3 0.2 0.1\n")
    result = cl.evaluate(pair[0], tmp_path)
    assert np.array_equal(result.recall, cl.evaluate(*pair).recall, equal_nan=True)
    assert not result.warnings


@pytest.mark.parametrize("name", SPELLINGS)
def test_ways_of_saving(name, pair, tmp_path, reference):
    (tmp_path / "pred.json").write_bytes(SPELLINGS[name](pair[1]))
    assert_identical(cl.evaluate(pair[0], tmp_path / "pred.json"), reference)


def test_numpy_values_and_arrays(pair, reference):
    truth, found = pair
    rows = [[row["image_id"], *row["bbox"], row["score"], row["category_id"]] for row in found]
    assert_identical(cl.evaluate(truth, np.array(rows)), reference)
    as_arrays = [{key: np.array(value) for key, value in row.items()} for row in found]
    assert_identical(cl.evaluate(truth, as_arrays), reference)
    as_scalars = [{key: value[()] for key, value in row.items()} for row in as_arrays]
    assert_identical(cl.evaluate(truth, as_scalars), reference)


def test_tensors(pair, reference):
    torch = pytest.importorskip("torch")
    truth, found = pair
    for row in found:
        for key in ("bbox", "score"):
            row[key] = torch.tensor(row[key], dtype=torch.float64, requires_grad=True)
        row["category_id"] = torch.tensor(row["category_id"])
    assert_identical(cl.evaluate(truth, found), reference)


def test_ids_that_float32_cannot_hold_are_refused(pair):
    with pytest.raises(cl.InputError, match="no exact id"):
        cl.evaluate(pair[0], np.array([[2007000027, 0, 0, 5, 5, 0.5, 1]], np.float32))


CORRUPT = [
    ("bbox", [1, 2, float("nan"), 4], "not finite"),
    ("bbox", [1, 2, -3, 4], "negative"),
    ("bbox", [1, 2, 1e300, 4], "beyond"),
    ("bbox", [1, 2, 3], "3 numbers"),
    ("bbox", "1234", "bbox"),
    ("bbox", [1, 2, 3, "wide"], "bbox"),
    ("bbox", None, "absent"),
    ("score", None, "score is absent"),
    ("score", float("inf"), "infinite"),
    ("score", [0.2, 0.8], "score"),
    ("image_id", 4711, "4711 is not in the ground truth"),
    ("image_id", 1.5, "image_id is 1.5"),
    ("category_id", None, "no category_id"),
]


@pytest.mark.parametrize(("key", "value", "cause"), CORRUPT)
def test_a_corrupt_prediction_is_named_or_dropped(key, value, cause, pair, score, reference):
    truth, found = pair
    found.insert(4, found[4] | {key: value})
    with pytest.raises(cl.InputError, match=f"record 5: .*{cause}.*drop_invalid=True"):
        score(truth, found)
    result = score(truth, found, drop_invalid=True)
    assert_identical(result, reference)
    assert [(warning.code, warning.count) for warning in result.warnings] == [
        ("records-dropped", 1)
    ]


@pytest.mark.parametrize(
    ("key", "value"),
    [("bbox", [0, 0, 5, -1]), ("area", -1), ("iscrowd", 0.5), ("image_id", 0), ("category_id", 0)],
)
def test_a_corrupt_object_is_named_or_dropped(key, value, pair, score, reference):
    truth, found = pair
    truth["annotations"].insert(2, truth["annotations"][2] | {"id": 9999, key: value})
    with pytest.raises(cl.InputError, match="annotation 3: "):
        score(truth, found)
    assert_identical(score(truth, found, drop_invalid=True), reference)


def test_dropping_never_leaves_nothing(pair):
    change(pair[1], "image_id", lambda id_: id_ + 1000)
    with pytest.raises(cl.InputError, match="All 348 records"):
        cl.evaluate(*pair, drop_invalid=True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"null", "list of records"),
        (b"{}", 'no "annotations"'),
        (b"[1, 2]", "not a record"),
        (b'[{"image_id": 1, "bbox": [1, 2', "cut off"),
        (b'[{"image_id": 1, "bbox": [1, 2.' + bytes(4096), "cut off"),
        (b"// saved today\n[]", "comment"),
        (b"[{'image_id': 1}]", "Python's notation"),
        (b'[{"image_id": "\xe9"}]', "UTF-8"),
        (b"[" * 10**6, "nested"),
        (b"[" + b"9" * 10**5 + b"]", "digits"),
        (gzip.compress(b"[]" * 999)[:-9], "gzip"),
        (gzip.compress(b" " * 2**24) * 60, "expands"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_hold_no_predictions(content, cause, pair, tmp_path):
    (tmp_path / "pred.json").write_bytes(content)
    with pytest.raises(cl.InputError, match=f"pred.json.*{cause}"):
        cl.evaluate(pair[0], tmp_path / "pred.json")


def test_arguments_are_unchanged_and_nothing_is_printed(pair, capsys):
    before = copy.deepcopy(pair)
    cl.evaluate(*pair)
    assert pair == before
    assert capsys.readouterr() == ("", "")


def test_loaded_objects_are_reused_or_read_again(pair, reference):
    truth = cl.load_ground_truth(pair[0])
    predictions = cl.load_predictions(pair[1], truth)
    assert (len(truth), len(predictions)) == (len(pair[0]["annotations"]), len(pair[1]))
    assert_identical(pickle.loads(pickle.dumps(cl.evaluate(truth, predictions))), reference)
    masks = cl.evaluate(truth, predictions, iou_type="segm")
    assert_identical(masks, pycocotools_run(*pair, "segm"))
    change(pair[1], "category_id", lambda id_: id_ - 1)
    shifted = cl.load_predictions(pair[1], truth)
    assert_identical(cl.evaluate(truth, shifted, class_shift=1), reference)


def test_loaded_predictions_outlive_their_file(pair, reference, tmp_path):
    (tmp_path / "last.json").write_text(json.dumps(pair[1]))
    predictions = cl.load_predictions(tmp_path / "last.json", pair[0], class_shift=1)
    (tmp_path / "last.json").write_text("[]")
    assert_identical(cl.evaluate(pair[0], predictions, class_shift=0), reference)
    assert_identical(cl.evaluate(*pair, normalized=np.False_), reference)
    with pytest.raises(cl.InputError, match="has changed"):
        cl.evaluate(pair[0], predictions, iou_type="segm")


@pytest.mark.parametrize(("shift", "codes"), [(0, []), (-1, ["classes-by-name"])])
def test_class_names_beside_ids(shift, codes, pair, score, reference):
    truth, found = pair
    for row in found:
        name = truth["categories"][row["category_id"] - 1]["name"]
        row |= {"category_name": name, "category_id": row["category_id"] + shift}
    result = score(truth, found)
    assert_identical(result, reference)
    assert [warning.code for warning in result.warnings] == codes


def test_difficult_flags_in_coco_json_matter_only_to_voc(pair, score, reference):
    change(pair[0]["annotations"][:5], "difficult", True)
    assert_identical(score(*pair), reference)
    assert score(*pair).warnings == []
    flagged = score(*pair, protocol="voc07")
    change(pair[0]["annotations"][:5], "difficult", False)
    assert flagged.metrics != score(*pair, protocol="voc07").metrics
    change(pair[0]["annotations"][:5], "iscrowd", 1)  # Which these rules take as difficult.
    assert flagged.metrics == score(*pair, protocol="voc07").metrics and not flagged.warnings


def test_xml_names_that_are_numbers(tmp_path):
    objects = "".join(
        f"<object><name>{number}</name><bndbox><xmin>{20 * number}</xmin><ymin>0</ymin>"
        f"<xmax>{20 * number + 9}</xmax><ymax>9</ymax></bndbox></object>"
        for number in range(12)
    )
    (tmp_path / "a.xml").write_text(f"<annotation>{objects}</annotation>")
    found = [
        {"image_id": "a", "category_id": number, "bbox": [20 * number, 0, 9, 9], "score": number}
        for number in range(12)
    ]
    assert cl.evaluate(tmp_path, found).metrics["AP"] == pytest.approx(1)


@pytest.mark.parametrize(
    "options",
    [
        {"protocol": "voc"},
        {"iou": 50},
        {"max_dets": [1.5]},
        {"threads": 0},
        {"box_format": "ltrb"},
        {"image_set": [1, 2]},
        {"class_shift": "1"},
        {"input_size": 0},
        {"protocol": "voc07", "area_ranges": {"tiny": (0, 9)}},
        {"names": ["a"], "contiguous_classes": True},
    ],
)
def test_bad_settings(options, pair):
    with pytest.raises(cl.InputError):
        cl.evaluate(*pair, **options)


def test_a_misspelt_keyword_is_not_ignored(pair):
    with pytest.raises(TypeError, match="maxdets"):
        cl.evaluate(*pair, maxdets=300)
