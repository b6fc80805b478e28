"""A class map gives what the reference gives on files that were rewritten by it."""

import copy
import json

import numpy as np
import pytest

import cocoeval_lite as cl

from support import codes, save
from support.reference import assert_identical, pycocotools_run
from support.scenes import documents, random_scene

NAMES = ["cat", "dog", "sofa", "car", "van"]
MAPS = [
    {"couch": "sofa"},
    {"sofa": "couch"},
    {"van": "car", "couch": "sofa", "cat": None},
    {"cat": "pet", "dog": "pet", "couch": None},
    {"cat": "dog", "dog": "cat"},
    {"cat": "dog", "dog": "car", "couch": "settee"},
]


def scene(seed=0):
    """The model calls a sofa a couch."""
    truth, found = random_scene(seed, classes=5, images=30, crowds=0.1, names=NAMES)
    for row in found:
        row["category_name"] = NAMES[row.pop("category_id") - 1].replace("sofa", "couch")
    return truth, found


def rewritten(truth, found, renames, only=None):
    """A merged class keeps the id of the member with its name, or else of the first."""
    truth, ids = copy.deepcopy(truth), {}
    new = {row["id"]: renames.get(row["name"], row["name"]) for row in truth["categories"]}
    for row in truth["categories"]:
        name = new[row["id"]]
        if name and (only is None or name in only) and (name not in ids or name == row["name"]):
            ids[name] = row["id"]
    truth["categories"] = [{"id": id_, "name": name} for name, id_ in ids.items()]
    truth["annotations"] = [
        row | {"category_id": ids[name]}
        for row in truth["annotations"]
        if (name := new[row["category_id"]]) in ids
    ]
    for image in truth["images"]:
        for key in {"neg_category_ids", "not_exhaustive_category_ids"} & set(image):
            image[key] = [ids[new[id_]] for id_ in image[key] if new[id_] in ids]
    results = []
    for row in map(dict, found):
        name = row.pop("category_name")
        if (name := renames.get(name, name)) and (only is None or name in only):
            results.append(row | {"category_id": ids.get(name, 99)})
    return truth, results


@pytest.mark.parametrize("renames", MAPS, ids=str)
def test_a_map_applies_once_to_both_sides(renames):
    truth, found = scene()
    result = cl.evaluate(truth, found, class_map=renames)
    expected = rewritten(truth, found, renames)
    assert_identical(result, pycocotools_run(*expected))
    classes = sorted((row["id"], row["name"]) for row in expected[0]["categories"])
    assert list(zip(result.class_ids, result.class_names, strict=True)) == classes
    lacking = any(row["category_id"] == 99 for row in expected[1])
    assert ("unknown-classes" in codes(result)) == lacking
    assert result.verify().identical


@pytest.mark.parametrize("protocol", ["voc07", "voc12", "lvis"])
def test_other_protocols_score_as_on_rewritten_files(protocol):
    truth, found = scene(1)
    for image in truth["images"]:
        image["neg_category_ids"] = [1 + image["id"] % 5]
        image["not_exhaustive_category_ids"] = [1 + image["id"] % 3]
    for category in truth["categories"]:
        category["frequency"] = "f"
    mapped_truth, results = rewritten(truth, found, MAPS[2])
    for category in mapped_truth["categories"]:
        category["frequency"] = "f"
    expected = cl.evaluate(mapped_truth, results, protocol=protocol)
    result = cl.evaluate(truth, found, protocol=protocol, class_map=MAPS[2])
    np.testing.assert_equal(result.metrics, expected.metrics)


@pytest.mark.parametrize("chosen", [["sofa", "dog"], {"dog", "sofa"}, [2, 3], np.array([3, 2])])
def test_classes_are_chosen_after_the_map_by_name_or_id(chosen):
    truth, found = scene()
    result = cl.evaluate(truth, found, class_map=MAPS[0], classes=chosen)
    assert_identical(result, pycocotools_run(*rewritten(truth, found, MAPS[0], {"dog", "sofa"})))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("chosen", [None, [1, 3]])
def test_class_agnostic_is_pycocotools_without_categories(seed, chosen):
    truth, found = random_scene(seed, crowds=0.1)
    result = cl.evaluate(truth, found, class_agnostic=True, classes=chosen)
    params = {"useCats": 0} | ({"catIds": chosen} if chosen else {})
    assert_identical(result, pycocotools_run(truth, found, **params))


def test_class_agnostic_scores_classes_that_the_labels_lack():
    box = [5, 5, 40, 40]
    pair = documents([(0, 1, box), (1, 2, box)], [(0, 7, box, 0.9), (1, 7, box, 0.8)])
    result = cl.evaluate(*pair, class_agnostic=True)
    assert (result.metrics["AP"], codes(result)) == (pytest.approx(1), [])


def test_loaded_objects_are_left_as_they_were():
    truth, found = scene()
    loaded = cl.load_ground_truth(truth)
    predictions = cl.load_predictions(found, loaded)
    for renames in (MAPS[5], MAPS[5], {}):
        result = cl.evaluate(loaded, predictions, class_map=renames)
        assert_identical(result, pycocotools_run(*rewritten(truth, found, renames)))


def test_a_loop_maps_by_name_or_label():
    truth, found = random_scene(2, classes=5, names=NAMES)
    named = [row | {"category_name": NAMES[row["category_id"] - 1]} for row in found]
    expected = pycocotools_run(*rewritten(truth, named, {"van": "car", "cat": None}))

    def sample(rows, image):
        rows = [row for row in rows if row["image_id"] == image["id"]]
        keys = {"boxes": "bbox", "labels": "category_id", "scores": "score"}
        return {key: [row.get(member, 1) for row in rows] for key, member in keys.items()}

    for options in (
        {"names": dict(enumerate(NAMES, 1)), "class_map": {"van": "car", "cat": None}},
        {"class_map": {5: 4}, "classes": [2, 3, 4, 17]},
    ):
        evaluator = cl.Evaluator("xywh", **options)
        for image in truth["images"]:
            evaluator.update([sample(found, image)], [sample(truth["annotations"], image)])
        assert_identical(evaluator.compute(), expected)
        with pytest.raises(cl.InputError, match="cannot be merged"):
            evaluator.merge(cl.Evaluator("xywh", names=options.get("names")))


def test_stored_results_follow_the_content_of_the_map(tmp_path):
    truth, found = scene()
    gt, pred = save(tmp_path, truth, found)
    file = tmp_path / "map.json"
    for renames in (MAPS[2], MAPS[3], MAPS[2]):
        file.write_text(json.dumps(renames))
        board = cl.compare(gt, [pred], class_map=file, out=tmp_path / "store", resamples=10)
        expected = rewritten(truth, found, renames)
        assert board.checkpoints[0]["metrics"]["AP"] == pycocotools_run(*expected).stats[0]
        assert set(board._class_names) == {row["name"] for row in expected[0]["categories"]}


@pytest.mark.parametrize("null", ["null", "~", ""])
def test_commands_take_yaml(null, tmp_path, run_cli):
    truth, found = scene()
    file = tmp_path / "map.yaml"
    file.write_text(f"van: car\r\ncouch: sofa\r\ncat: {null}\r\n", encoding="utf-8-sig")
    options = *save(tmp_path, truth, found), "--class-map", file, "--classes", "car, sofa", "--json"
    expected = pycocotools_run(*rewritten(truth, found, MAPS[2], {"car", "sofa"})).stats[0]
    for command in ("eval", "diagnose", "verify"):
        assert run_cli(command, *options).json["metrics"]["AP"] == expected


def test_verify_does_not_give_pycocotools_the_unmapped_files(tmp_path):
    result = cl.evaluate(*save(tmp_path, *random_scene(0)), classes="class 1")
    assert result.verify().identical


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"class_map": ["cat"]}, "holds no class map"),
        ({"class_map": {"pet": ["cat", "dog"]}}, "maps 'pet' to"),
        ({"class_map": {"cat": False}}, "maps 'cat' to False"),
        ({"class_map": dict.fromkeys(NAMES)}, "drops every class"),
        ({"classes": ["cat", "sofas"]}, "Did you mean 'sofa'"),
        ({"classes": []}, "must list"),
    ],
)
def test_a_map_that_cannot_be_meant_is_refused(options, message):
    with pytest.raises(cl.InputError, match=message):
        cl.evaluate(*scene(), **options)


@pytest.mark.parametrize(
    ("renames", "warns"),
    [({"Couch": "sofa"}, True), ({"settee": "sofa"}, True), (MAPS[0] | {"kite": None}, False)],
)
def test_a_misspelt_map_is_noticed(renames, warns):
    assert ("class-map-unused" in codes(cl.evaluate(*scene(), class_map=renames))) == warns


def test_diagnose_proposes_and_writes_the_map(tmp_path, run_cli):
    truth, found = scene()
    pair, file = save(tmp_path, truth, found), tmp_path / "map.yaml"
    document = run_cli("diagnose", *pair, "--write-class-map", file, "--json").json
    (repair,) = document["repairs"]
    assert document["class_map"] == json.loads(file.read_text()) == {"couch": "sofa"}
    assert repair["AP"] == pycocotools_run(*rewritten(truth, found, MAPS[0])).stats[0]
    again = run_cli("diagnose", *pair, *repair["option"].split(), "--json").json
    assert (again["metrics"]["AP"], again["repairs"]) == (repair["AP"], [])


def test_other_names_are_not_taken_for_another_order():
    objects = [(image, image % 3 + 1, [5, 5, 40, 40]) for image in range(30)]
    truth, _ = documents(objects, [], ["cat", "sofa", "tvmonitor"])
    found = [
        {"image_id": image, "category_id": label - 1, "bbox": box, "score": image / 32}
        for image, label, box in objects
    ]
    (warning,) = cl.evaluate(truth, found, names=["cat", "couch", "tv monitor"]).warnings
    assert warning.code == "unknown-classes" and "class_map" in warning.message
    swapped = cl.evaluate(truth, found, names=["sofa", "cat", "tv monitor"])
    assert "classes-mismatched" in codes(swapped)


@pytest.mark.parametrize(
    ("ids", "renumbering"),
    [((17, 18, 63, 3, 8), {"coco_classes": True}), ((16, 17, 58, 3, 8), {"class_shift": -1})],
)
def test_a_coco_model_needs_its_numbering_and_a_map_together(ids, renumbering):
    truth, found = scene()
    names = [f"thing {at}" for at in range(80)]
    names[15], names[16], names[57], names[2], names[7] = own = "cat", "dog", "couch", "car", "van"
    right = pycocotools_run(*rewritten(truth, found, MAPS[0]))
    for row in found:
        row["category_id"] = ids[own.index(row.pop("category_name"))]
    best = cl.evaluate(truth, found, names=names).diagnose().repairs[0]
    assert best["keywords"] == renumbering | {"class_map": MAPS[0]}
    assert best["AP"] == right.stats[0]
    assert_identical(cl.evaluate(truth, found, names=names, **best["keywords"]), right)


def test_a_proposal_includes_the_map_in_force():
    truth, found = scene()
    result = cl.evaluate(truth, found, class_map={"cat": None, "sofa": "seat"})
    (repair,) = result.diagnose().repairs
    assert repair["keywords"] == {"class_map": {"cat": None, "couch": "seat", "sofa": "seat"}}


@pytest.mark.parametrize(
    ("labelled", "predicted", "expected"),
    [
        (["vehicle"] * 2, ["car", "van"], {"car": "vehicle", "van": "vehicle"}),
        (["car", "van"], ["vehicle"] * 2, {"car": "vehicle", "van": "vehicle"}),
        (["car", "car"], ["car", "truck"], None),  # The model knows cars, and is wrong.
    ],
)
def test_finer_classes_are_merged_on_either_side(labelled, predicted, expected):
    names, box = sorted(set(labelled)), [5, 5, 40, 40]
    objects = [(image, names.index(labelled[image % 2]) + 1, box) for image in range(12)]
    truth, _ = documents(objects, [], names)
    found = [
        {"image_id": image, "category_name": predicted[image % 2], "bbox": box, "score": 0.5}
        for image in range(12)
    ]
    assert cl.evaluate(truth, found).diagnose().to_dict()["class_map"] == expected


@pytest.mark.parametrize("seed", range(3))
def test_no_map_is_proposed_for_sound_input(seed):
    truth, found = random_scene(seed, classes=30)
    assert cl.evaluate(truth, found).diagnose().repairs == []
