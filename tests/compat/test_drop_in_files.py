"""A COCO object that holds a file behaves as if it had parsed it."""

import copy
import inspect
import json
import multiprocessing
import os
import pickle
from pathlib import Path

import pytest

from cocoeval_lite import compat
from cocoeval_lite.compat._coco import unopened_file

from support import save
from support.drop_in import (
    IOU_TYPES,
    REAL,
    agree,
    assert_same,
    evaluator,
    finish,
    indexed,
    make_scene,
)

INDEXES = ("dataset", "anns", "cats", "imgs", "imgToAnns", "catToImgs")


@pytest.fixture
def paths(tmp_path):
    return save(tmp_path, *make_scene())


def contents(coco):
    return [getattr(coco, name) for name in INDEXES]


@pytest.mark.parametrize("name", ["COCO", "COCOeval"])
def test_signatures(name):
    def parameters(kind, method):
        return [
            (p.name, p.default)
            for p in inspect.signature(getattr(kind, method)).parameters.values()
        ]

    ours, theirs = getattr(compat, name), getattr(REAL, name)
    assert issubclass(ours, theirs)
    for method, _ in inspect.getmembers(theirs, inspect.isfunction):
        assert parameters(ours, method) == parameters(theirs, method)


@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_the_plain_pattern_builds_no_dicts(tmp_path, iou_type):
    run = evaluator(compat, *save(tmp_path, *make_scene(iou_type)), iou_type)
    run.params.imgIds = sorted(run.cocoGt.getImgIds())[1:]
    finish(run)
    run.result()
    assert unopened_file(run.cocoGt) and unopened_file(run.cocoDt)


@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_files_may_change_or_vanish(tmp_path, iou_type):
    def client(library):
        paths = save(tmp_path, *make_scene(iou_type))
        run = evaluator(library, *paths, iou_type)
        before = copy.deepcopy([run.cocoGt, run.cocoDt])
        save(tmp_path, *make_scene(iou_type, seed=1))
        Path(paths[1]).unlink()
        return finish(run), [contents(coco) for coco in before]

    agree(client)


@pytest.mark.parametrize(
    "query",
    [
        lambda coco: coco.getImgIds(),
        lambda coco: coco.getImgIds(4),
        lambda coco: coco.getImgIds(imgIds=[4, 7, 10], catIds=7),
        lambda coco: coco.getCatIds(),
        lambda coco: coco.getCatIds(catNms=["class 7"], supNms=["odd"]),
        lambda coco: coco.loadAnns(coco.getAnnIds(4, iscrowd=False)),
        lambda coco: (coco.loadImgs(4), coco.loadCats([2, 7]), coco.info()),
        lambda coco: coco.annToRLE(coco.anns[1]),
        lambda coco: coco.dataset["annotations"][0] is coco.anns[coco.getAnnIds()[0]],
        lambda coco: coco.dataset["images"][0] is next(iter(coco.imgs.values())),
        lambda coco: copy.copy(coco).anns is coco.anns,
        lambda coco: copy.deepcopy(coco).anns[1] is coco.anns[1],
        lambda coco: contents(pickle.loads(pickle.dumps(coco))),
        lambda coco: hasattr(coco, "missing"),
    ],
)
@pytest.mark.parametrize("side", ["cocoGt", "cocoDt"])
def test_queries(paths, query, side):
    agree(lambda library: query(getattr(evaluator(library, *paths), side)))


def shrink(coco):
    for annotation in coco.anns.values():
        annotation["bbox"][2] *= 0.8


def replace_dataset(coco):
    coco.dataset = coco.dataset | {"annotations": coco.dataset["annotations"][::2]}
    coco.createIndex()


def replace_one_index(coco):
    coco.imgToAnns = {image: found[1:] for image, found in copy.deepcopy(coco).imgToAnns.items()}


def replace_annotations_by_id(coco):
    coco.anns = {id_: annotation | {"category_id": 7} for id_, annotation in coco.anns.items()}


def move_without_indexing(coco):
    for annotation in coco.dataset["annotations"][::2]:
        annotation["image_id"] = 4


def override_lookup(coco):
    coco.getAnnIds = lambda **filters: type(coco).getAnnIds(coco, **filters)[::2]


@pytest.mark.parametrize("side", ["cocoGt", "cocoDt"])
@pytest.mark.parametrize(
    "edit",
    [
        shrink,
        lambda coco: shrink(copy.copy(coco)),
        replace_dataset,
        replace_one_index,
        replace_annotations_by_id,
        move_without_indexing,
        override_lookup,
    ],
)
def test_edits_between_two_evaluations_count(paths, edit, side):
    def client(library):
        run = evaluator(library, *paths)
        before = finish(run)["stats"]
        edit(getattr(run, side))
        return before, finish(run)

    before, after = agree(client)
    assert before[0] != after["stats"][0]


def test_subclasses_that_index_and_rasterize_in_their_own_way(tmp_path):
    paths = save(tmp_path, *make_scene("segm"))

    def client(library):
        class Filtered(library.COCO):
            def __init__(self, annotation_file=None):
                super().__init__(annotation_file=annotation_file)
                self.by_image = self.imgToAnns

            def createIndex(self):
                del self.dataset["annotations"][::3]
                super().createIndex()

        class Boxed(library.COCO):
            def annToRLE(self, ann):
                x, y, width, height = ann["bbox"]
                corners = [x, y, x + width, y, x + width, y + height, x, y + height]
                return super().annToRLE(ann | {"segmentation": [corners]})

        truths = [kind(paths[0]) for kind in (Filtered, Boxed)]
        return [finish(library.COCOeval(gt, gt.loadRes(paths[1]), "segm")) for gt in truths]

    agree(client)


def test_a_deep_copy_shares_nothing_and_keeps_its_own_links(paths):
    def client(library):
        class Forgetful(library.COCO):
            def __getstate__(self):
                return vars(self) | {"cats": {}}

        truth = library.COCO(paths[0])
        first = next(a for a in truth.anns.values() if not a["iscrowd"])
        first["segmentation"] *= 2
        twin = copy.deepcopy(truth)
        twin.anns[first["id"]]["segmentation"][0][0] = -1
        return contents(truth), contents(twin), copy.deepcopy(Forgetful(paths[0])).cats

    agree(client)


def test_objects_of_pycocotools_and_ours_mix(paths):
    expected = finish(evaluator(REAL, *paths))
    real, ours = REAL.COCO(paths[0]), compat.COCO(Path(paths[0]))
    found = compat.COCO.loadRes(real, Path(paths[1]))
    assert_same(finish(compat.COCOeval(real, found, "bbox")), expected)
    assert_same(finish(REAL.COCOeval(ours, ours.loadRes(paths[1]), "bbox")), expected)


def test_a_list_of_results_is_completed_in_place():
    def client(library):
        dataset, results = make_scene()
        found = indexed(library, dataset).loadRes(results)
        assert type(found) is library.COCO and found.dataset["annotations"] is results
        return results

    agree(client)


def test_captions(tmp_path):
    dataset = {"images": [{"id": 1}, {"id": 2}], "annotations": [{"id": 5, "image_id": 1}]}
    paths = save(tmp_path, dataset, [{"image_id": 2, "caption": "a cone"}])
    agree(lambda library: contents(library.COCO(paths[0]).loadRes(paths[1])))


def test_bad_files_fail_when_they_are_loaded(paths, tmp_path):
    with pytest.raises(FileNotFoundError):
        compat.COCO(str(tmp_path / "absent.json"))
    truth = compat.COCO(paths[0])
    for path, load in zip(paths, (compat.COCO, truth.loadRes), strict=True):
        Path(path).write_text(Path(path).read_text()[:-9])
        with pytest.raises(json.JSONDecodeError):
            load(path)


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_forked_workers_need_not_each_parse_the_file(paths):
    truth = compat.COCO(paths[0])
    worker = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(unopened_file(truth) is not None or not truth.getAnnIds(4))
    )
    worker.start()
    worker.join()
    assert worker.exitcode == 0
