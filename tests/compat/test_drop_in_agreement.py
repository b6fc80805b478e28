"""The three steps give what pycocotools gives, whatever the input and the parameters."""

import copy
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cocoeval_lite import compat

from support import save
from support.drop_in import IOU_TYPES, agree, evaluator, finish, indexed, make_scene


def by_engine(library, run, **options):
    outcome = finish(run, **options)
    assert library is not compat or run._run is not None
    return outcome


@pytest.mark.parametrize("iou_type", IOU_TYPES)
@pytest.mark.parametrize("saved", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_plain_pattern(tmp_path, iou_type, saved, seed):
    inputs = make_scene(iou_type, seed)
    inputs = save(tmp_path, *inputs) if saved else inputs
    outcome = agree(lambda library: by_engine(library, evaluator(library, *inputs, iou_type)))
    assert 0 < outcome["stats"][0] < 1


@pytest.mark.parametrize(
    ("folder", "truth", "results", "iou_type"),
    [
        ("coco100", "instances_val2014_100", "instances_val2014_fakebbox100_results", "bbox"),
        ("coco100", "instances_val2014_100", "instances_val2014_fakesegm100_results", "segm"),
        ("keypoints1", "gt", "dt", "keypoints"),
    ],
)
def test_public_files(shared_data, folder, truth, results, iou_type):
    paths = [str(shared_data / folder / f"{name}.json") for name in (truth, results)]
    agree(lambda library: by_engine(library, evaluator(library, *paths, iou_type)))


@pytest.mark.parametrize("saved", [True, False])
@pytest.mark.parametrize(
    ("shapes", "iou_type"),
    [
        (["bbox"], "segm"),
        (["segm"], "bbox"),
        (["keypoints"], "bbox"),
        *((["bbox", "segm"], iou_type) for iou_type in ("bbox", "segm")),
        *((["bbox", "keypoints"], iou_type) for iou_type in IOU_TYPES),
        *((["segm", "keypoints"], iou_type) for iou_type in IOU_TYPES),
    ],
)
def test_the_first_result_decides_how_areas_are_measured(tmp_path, saved, shapes, iou_type):
    dataset, results = make_scene(shapes[0])
    results = [one | other for one, other in zip(results, make_scene(shapes[-1])[1], strict=True)]
    inputs = save(tmp_path, dataset, results) if saved else (dataset, results)
    agree(lambda library: by_engine(library, evaluator(library, *inputs, iou_type)))


USUAL_PARAMS = [
    {"imgIds": [16, 4, 4, 7, 1000]},
    {"catIds": [11, 2, 99]},
    {"useCats": 0},
    {"useCats": False, "catIds": [11, 2]},
    {"maxDets": [100, 2, 0]},
    {"maxDets": [100, 300, 1000]},
    {"maxDets": [100, 100, 100, 2**40]},
    {"iouThrs": [0.75, 0.5, 0.1, 0, 1]},
    {"iouThrs": np.linspace(0.05, 0.95, 19)},
    {"recThrs": np.linspace(0, 1, 11, dtype=np.float32)},
    {"recThrs": [-1, 0.3, 0.3, 1, 3]},
    {"areaRng": [(0, np.inf), (500, 100), (0, 3000), (3000, 1e4)]},
    {"areaRng": np.array([[0, 10**6], [0, 2000]]), "areaRngLbl": ["large", "all"]},
    {"useSegm": 0},
    {"useSegm": 1},
]
ODD_PARAMS = [
    {"imgIds": []},
    {"catIds": []},
    {"catIds": 7},
    {"useCats": 0, "catIds": [7, 7, 2]},
    {"useCats": 2},
    {"maxDets": [-1, 10, 100]},
    {"iouThrs": np.array([-1, 0.5, np.nan])},
    {"iouThrs": np.array([0.5, 1], np.float32)},
    {"recThrs": [0.9, 0.1, 0.5]},
]


@pytest.mark.parametrize("saved", [True, False])
@pytest.mark.parametrize("params", USUAL_PARAMS + ODD_PARAMS, ids=str)
def test_every_parameter_counts(tmp_path, saved, params):
    inputs = save(tmp_path, *make_scene()) if saved else make_scene()
    summarize = not isinstance(params.get("iouThrs"), list)  # pycocotools needs an array there.

    def client(library):
        run = evaluator(library, *inputs, **params)
        if any(params is usual for usual in USUAL_PARAMS):
            return by_engine(library, run, summarize=summarize)
        return finish(run)

    agree(client)


@pytest.mark.parametrize(
    "params", [{"kpt_oks_sigmas": np.linspace(0.01, 0.2, 17)}, {"useCats": 0}, {"maxDets": [1, 20]}]
)
def test_keypoint_parameters(params):
    inputs = make_scene("keypoints")
    agree(lambda library: finish(evaluator(library, *inputs, "keypoints", **params)))


@pytest.mark.parametrize(
    "change",
    [
        {"catIds": [7]},
        {"imgIds": [4, 7]},
        {"maxDets": [10]},
        {"maxDets": [100, 5, 1]},
        {"areaRng": [[0, 1024]]},
        {"recThrs": np.array([0.25, 0.5])},
        {"iouThrs": np.linspace(0, 1, 10)},
    ],
    ids=str,
)
@pytest.mark.parametrize("as_argument", [True, False])
def test_parameters_changed_before_accumulating(change, as_argument):
    def client(library):
        run = evaluator(library, *make_scene())
        run.evaluate()
        params = copy.deepcopy(run.params) if as_argument else run.params
        vars(params).update(change)
        run.accumulate(params if as_argument else None)
        assert run.eval["params"] is params
        return [run.eval[name] for name in ("counts", "precision", "recall", "scores")]

    agree(client)


def narrowed(key):
    return lambda record: np.array(record[key], np.float32)


ODD_RESULTS = [
    ("bbox", "bbox", lambda record: [*record["bbox"][:2], -5, record["bbox"][3]]),
    ("bbox", "bbox", lambda record: [np.nan, *record["bbox"][1:]]),
    ("bbox", "bbox", lambda record: [0, 0, 1e200, 1e200]),
    ("bbox", "bbox", lambda record: list(narrowed("bbox")(record))),
    ("bbox", "score", lambda record: np.nan),
    ("bbox", "score", lambda record: np.inf),
    ("bbox", "score", lambda record: np.float32(record["score"])),
    ("bbox", "score", lambda record: np.uint8(3)),
    ("bbox", "image_id", lambda record: np.int64(record["image_id"])),
    ("bbox", "category_id", lambda record: float(record["category_id"])),
    ("bbox", "category_id", lambda record: str(record["category_id"])),
    ("keypoints", "keypoints", narrowed("keypoints")),
    ("keypoints", "keypoints", lambda record: np.array(record["keypoints"])),
    ("segm", "segmentation", lambda record: {"size": [4, 5], "counts": "0d0"}),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("iou_type", "key", "value"), ODD_RESULTS)
def test_results_that_only_pycocotools_takes(iou_type, key, value):
    dataset, results = make_scene(iou_type)
    for record in results[1::2]:
        record[key] = value(record)
    agree(lambda library: finish(evaluator(library, dataset, results, iou_type)))


@pytest.mark.parametrize("saved", [True, False])
@pytest.mark.parametrize(
    ("iou_type", "change"),
    [
        ("bbox", {"image_id": 500}),
        ("bbox", {"category_id": 500}),
        ("bbox", {"iscrowd": 0.5}),
        ("bbox", {"iscrowd": 2}),
        ("bbox", {"iscrowd": True}),
        ("bbox", {"ignore": 1}),
        ("bbox", {"area": -3}),
        ("bbox", {"area": float("nan")}),
        ("bbox", {"bbox": [50, 50, -20, -20]}),
        ("segm", {"segmentation": [[0, 0, 90, 0, 90, 90], [5, 5, 140, 140]]}),
        ("keypoints", {"num_keypoints": 0}),
        ("keypoints", {"keypoints": [0] * 51, "num_keypoints": 3}),
        ("keypoints", {"area": 0}),
    ],
    ids=str,
)
def test_odd_ground_truth(tmp_path, saved, iou_type, change):
    dataset, results = make_scene(iou_type)
    for annotation in dataset["annotations"][::3]:
        annotation.update(change)
    inputs = save(tmp_path, dataset, results) if saved else (dataset, results)
    agree(lambda library: finish(evaluator(library, *inputs, iou_type)))


def test_single_precision_areas_round_the_ends_of_a_range():
    dataset, results = make_scene()
    for annotation in dataset["annotations"]:
        annotation["area"] = np.float32(0.1)
    ranges = [[0, 1e10], [0, 0.1], [0.1, 5], [5, 1e10]]
    outcome = agree(lambda library: finish(evaluator(library, dataset, results, areaRng=ranges)))
    assert outcome["stats"][3] > 0


def test_image_ids_that_are_text(tmp_path):
    dataset, results = make_scene()
    for image in dataset["images"]:
        image["id"] = f"frame {image['id']}"
    for record in dataset["annotations"] + results:
        record["image_id"] = f"frame {record['image_id']}"
    paths = save(tmp_path, dataset, results)
    agree(lambda library: by_engine(library, evaluator(library, *paths)))


def test_results_in_an_array(tmp_path):
    dataset, results = make_scene()
    rows = [[r["image_id"], *r["bbox"], r["score"], r["category_id"]] for r in results]
    truth = save(tmp_path, dataset, [])[0]
    agree(lambda library: by_engine(library, evaluator(library, truth, np.float32(rows))))


@pytest.mark.parametrize("saved", [True, False])
@pytest.mark.parametrize(
    "damage",
    [
        lambda dataset, results: dataset["annotations"][0].pop("iscrowd"),
        lambda dataset, results: dataset["annotations"][0].pop("area"),
        lambda dataset, results: dataset["annotations"][0].pop("id"),
        lambda dataset, results: dataset.pop("categories"),
        lambda dataset, results: results[3].pop("bbox"),
        lambda dataset, results: results[3].update(image_id=500),
        lambda dataset, results: [result.pop("score") for result in results],
        lambda dataset, results: [result["bbox"].append(45) for result in results],
    ],
)
def test_what_pycocotools_refuses_fails_in_the_same_way(tmp_path, saved, damage):
    inputs = make_scene()
    damage(*inputs)
    inputs = save(tmp_path, *inputs) if saved else inputs

    def client(library):
        with pytest.raises(Exception) as failure:
            finish(evaluator(library, *inputs))
        return repr(failure.value)

    agree(client)


GRID = st.integers(0, 4).map(lambda step: 24 * step)
PLACED = {
    "image_id": st.integers(1, 3),
    "category_id": st.integers(1, 3),
    "bbox": st.lists(GRID, min_size=4, max_size=4),
}
OBJECTS = st.fixed_dictionaries(
    PLACED | {"iscrowd": st.sampled_from([0, 0, 1]), "area": st.sampled_from([0, 1024, 5e3, 1e4])}
)
RESULTS = st.fixed_dictionaries(PLACED | {"score": st.sampled_from([-1, 0, 0.5, 0.5 + 1e-16, 1])})
PARAMS = st.fixed_dictionaries(
    {},
    optional={
        "useCats": st.just(0),
        "catIds": st.permutations([1, 2, 3]).map(lambda ids: ids[:2]),
        "imgIds": st.lists(st.integers(1, 4), min_size=1),
        "maxDets": st.lists(st.integers(0, 3), min_size=2, max_size=3).map(lambda few: [*few, 100]),
        "iouThrs": st.lists(st.sampled_from([0, 0.25, 0.5, 1.0]), min_size=1).map(np.array),
    },
)


@settings(max_examples=120)
@given(st.lists(OBJECTS, max_size=14), st.lists(RESULTS, min_size=1, max_size=20), PARAMS)
def test_crowded_scenes_with_ties(objects, results, params):
    dataset = {
        "images": [{"id": id_} for id_ in (3, 1, 2)],
        "categories": [{"id": id_} for id_ in (2, 1)],
        "annotations": [members | {"id": id_} for id_, members in enumerate(objects, 1)],
    }
    agree(lambda library: by_engine(library, evaluator(library, dataset, results, **params)))


def test_results_that_are_a_dataset_of_their_own(tmp_path):
    dataset, results = make_scene()
    scored = [r | {"id": id_, "area": 50 * id_, "iscrowd": 1} for id_, r in enumerate(results, 1)]
    path = tmp_path / "scored.json"
    path.write_text(json.dumps(dataset | {"annotations": scored}))

    def client(library):
        run = library.COCOeval(indexed(library, dataset), library.COCO(str(path)), "bbox")
        return by_engine(library, run)

    agree(client)


def test_sides_that_disagree_on_the_size_of_an_image():
    dataset, results = make_scene("segm")
    dot = {"segmentation": {"size": [4, 5], "counts": [0, 1, 19]}, "area": 1}
    found = {
        "images": [image | {"height": 4, "width": 5} for image in dataset["images"]],
        "annotations": [result | dot | {"id": id_} for id_, result in enumerate(results, 1)],
    }
    for annotation in dataset["annotations"]:
        annotation["segmentation"] = [[50, 50, 90, 50, 90, 90]]
    agree(lambda lib: finish(lib.COCOeval(indexed(lib, dataset), indexed(lib, found), "segm")))
