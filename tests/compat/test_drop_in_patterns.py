"""The ways in which training frameworks call pycocotools, each written in our own code."""

import copy
import json
import multiprocessing
import pickle
from collections import defaultdict
from itertools import product

import numpy as np
import pytest

import cocoeval_lite
from cocoeval_lite import InputError, compat
from cocoeval_lite.compat._entries import UnreadEntry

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
    scores,
)


def whole_step(run):
    run.evaluate()
    return run.evalImgs


def step_by_hand(run):
    """As DETR does it, without ever calling evaluate()."""
    params = run.params
    params.imgIds, params.catIds = sorted(params.imgIds), sorted(params.catIds)
    run._prepare()
    overlaps = run.computeOks if params.iouType == "keypoints" else run.computeIoU
    run.ious = {cell: overlaps(*cell) for cell in product(params.imgIds, params.catIds)}
    return [
        run.evaluateImg(image, label, area, params.maxDets[-1])
        for label, area, image in product(params.catIds, params.areaRng, params.imgIds)
    ]


def in_batches(library, truth, results, iou_type, step=whole_step, meddle=None, **params):
    """Two ranks, which pad their share with one image of the other's, and then gather."""
    truth = copy.deepcopy(truth)
    run = library.COCOeval(truth, iouType=iou_type)
    vars(run.params).update(params)
    images = truth.getImgIds()
    seen, ranks = [], []
    for share in (images[:5], images[4:]):
        blocks = []
        for start in range(0, len(share), 2):
            batch = list(np.unique(share[start : start + 2]))
            found = [dict(result) for result in results if result["image_id"] in batch]
            run.cocoDt = library.COCO.loadRes(truth, found) if found else library.COCO()
            run.params.imgIds = batch
            blocks.append(np.asarray(step(run)).reshape(-1, len(run.params.areaRng), len(batch)))
            seen += batch
        ranks.append(pickle.loads(pickle.dumps(np.concatenate(blocks, 2))))
    unique, first = np.unique(seen, return_index=True)
    gathered = np.concatenate(ranks, 2)[..., first]
    run.evalImgs = list((meddle(gathered) if meddle else gathered).flatten())
    run.params.imgIds = list(unique)
    run._paramsEval = copy.deepcopy(run.params)
    run.accumulate()
    run.summarize()
    return run


@pytest.mark.parametrize("iou_type", IOU_TYPES)
@pytest.mark.parametrize("step", [whole_step, step_by_hand])
@pytest.mark.parametrize("saved", [True, False])
def test_torchvision_and_detr_loops(tmp_path, iou_type, step, saved):
    dataset, results = make_scene(iou_type, images=9)
    unpredicted = [image["id"] for image in dataset["images"][2:4]]
    results = [result for result in results if result["image_id"] not in unpredicted]
    path = save(tmp_path, dataset, results)[0]

    def client(library):
        truth = library.COCO(path) if saved else indexed(library, dataset)
        run = in_batches(library, truth, results, iou_type, step)
        if library is compat:  # So the engine has accumulated them.
            assert set(map(type, run.evalImgs)) == {UnreadEntry, type(None)}
        return scores(run) | {"evalImgs": run.evalImgs}

    at_once = finish(evaluator(REAL, dataset, results, iou_type))
    assert_same(agree(client)["precision"], at_once["precision"])


def test_batches_without_categories():
    dataset, results = make_scene()
    agree(lambda lib: scores(in_batches(lib, indexed(lib, dataset), results, "bbox", useCats=0)))


def blanked(*where):
    def meddle(entries):
        entries[where] = None
        return entries

    return meddle


def with_halved_scores(entries):
    for entry in filter(None, entries[:, :, ::2].flat):
        entry["dtScores"] = [score / 2 for score in entry["dtScores"]]
    return entries


def with_ignored_predictions(entries):
    for entry in filter(None, entries[1].flat):
        entry["dtIgnore"][:, ::2] = True
    return entries


@pytest.mark.parametrize(
    "meddle",
    [
        blanked(..., 3),
        blanked(1),
        blanked(slice(None), 2),
        lambda entries: entries[..., ::-1],
        lambda entries: entries[:, ::-1],
        lambda entries: entries[::-1],
        lambda entries: entries[..., [1, 1, 2, 2, 2, 5, 6]],
        with_halved_scores,
        with_ignored_predictions,
    ],
)
def test_entries_that_the_client_edits_or_rearranges(meddle):
    dataset, results = make_scene()

    def client(library, meddle=meddle):
        return scores(
            in_batches(library, indexed(library, dataset), results, "bbox", meddle=meddle)
        )

    assert (agree(client)["precision"] != client(REAL, None)["precision"]).any()


def test_entries_edited_in_the_evaluators_own_list():
    def client(library):
        run = evaluator(library, *make_scene())
        run.evaluate()
        run.evalImgs[:7] = [None] * 7
        run.accumulate()
        return scores(run)

    agree(client)


@pytest.mark.parametrize(
    "look",
    [
        dict,
        len,
        list,
        repr,
        copy.copy,
        lambda entry: {**entry},
        lambda entry: {} | entry,
        lambda entry: list(entry.values()),
        lambda entry: "gtIds" in entry,
        lambda entry: entry.get("index"),
        lambda entry: entry == {},
        lambda entry: json.dumps(entry, default=lambda value: value.tolist()),
        lambda entry: pickle.loads(pickle.dumps(entry)),
        lambda entry: (entry.pop("aRng"), copy.deepcopy(entry)),
    ],
)
def test_an_entry_is_a_dict_however_it_is_first_looked_at(look):
    def client(library):
        run = evaluator(library, *make_scene())
        run.evaluate()
        return look(next(entry for entry in run.evalImgs if entry is not None))

    agree(client)


def test_torchmetrics_edits_in_place_and_evaluates_each_class():
    dataset, results = make_scene()
    scored = [r | {"id": id_, "area": 900, "iscrowd": 0} for id_, r in enumerate(results, 1)]

    def client(library):
        found = indexed(library, dataset | {"annotations": scored})
        run = library.COCOeval(indexed(library, dataset), found, iouType="bbox")
        outcomes = [finish(run)]
        for annotation in found.dataset["annotations"]:
            annotation["area"] = np.uint32(annotation["bbox"][2] * annotation["bbox"][3])
        for label in (2, 7, 11):
            run.params.catIds = [label]
            outcomes.append(finish(run))
        return outcomes

    agree(client)


def test_entries_show_the_annotations_as_they_were_when_evaluated():
    def client(library):
        run = evaluator(library, *make_scene())
        run.evaluate()
        for annotation in run.cocoDt.anns.values():
            annotation["score"], annotation["bbox"][2] = 0, 1
        run.accumulate()
        return scores(run), run.evalImgs, run.ious

    agree(client)


def test_sahi_relabels_copies_of_the_ground_truth(tmp_path):
    paths = save(tmp_path, *make_scene())

    def client(library):
        truth = library.COCO(paths[0])
        found, relabelled = truth.loadRes(paths[1]), copy.deepcopy(truth)
        alike = relabelled.getCatIds(supNms=["odd"])
        for annotation in relabelled.dataset["annotations"]:
            if annotation["category_id"] in alike and annotation["category_id"] != 7:
                annotation.update(iscrowd=1, ignore=1, category_id=7)
        outcomes = [truth.getImgIds(catIds=[7])]
        for side in (relabelled, truth):
            run = library.COCOeval(side, copy.deepcopy(found), "bbox")
            run.params.maxDets, run.params.iouThrs = [500], [0.75, 0.5, 0.1]
            outcomes.append(finish(run, summarize=False))
        return outcomes

    agree(client)


def test_steps_called_directly_after_evaluate(tmp_path):
    paths = save(tmp_path, *make_scene("segm"))

    def client(library):
        run = evaluator(library, *paths, "segm")
        run.evaluate()
        assert isinstance(run._gts, defaultdict)
        cell = next(cell for cell, overlaps in run.ious.items() if len(overlaps))
        before = run.evaluateImg(*cell, [0, 1e10], 5)
        run.ious[cell] = run.ious[cell] * 0
        return before, run.evaluateImg(*cell, [0, 1e10], 5), run.computeIoU(*cell), run._dts[cell]

    agree(client)


def lenient_overlaps(base):
    class Lenient(base):
        def computeIoU(self, imgId, catId):
            return np.sqrt(super().computeIoU(imgId, catId))

    return Lenient


def only_confident(base):
    class Confident(base):
        def _prepare(self):
            super()._prepare()
            for found in self._dts.values():
                found[:] = [result for result in found if result["score"] > 0.4]

    return Confident


def one_per_image(base):
    class Single(base):
        def evaluateImg(self, imgId, catId, aRng, maxDet):
            return super().evaluateImg(imgId, catId, aRng, 1)

    return Single


def own_summary(base):
    class Brief(base):
        def summarize(self):
            self.stats = self.eval["precision"][self.params.iouThrs == 0.5].mean(axis=(0, 1, 2))

    return Brief


@pytest.mark.parametrize("subclass", [lenient_overlaps, only_confident, one_per_image, own_summary])
def test_overridden_steps(tmp_path, subclass):
    paths = save(tmp_path, *make_scene())
    outcome = agree(lambda lib: finish(evaluator(lib, *paths, kind=subclass(lib.COCOeval))))
    assert not np.array_equal(outcome["stats"], finish(evaluator(REAL, *paths))["stats"])


def test_detectron2_hands_the_groups_and_overlaps_to_its_own_matcher(tmp_path):
    paths = save(tmp_path, *make_scene("segm"))

    def client(library):
        class Compiled(library.COCOeval):
            def evaluate(self):
                self._prepare()
                cells = list(product(self.params.imgIds, self.params.catIds))
                self.ious = {cell: self.computeIoU(*cell) for cell in cells}
                self.handed = [(self._gts[cell], self._dts[cell]) for cell in cells]
                self._paramsEval = copy.deepcopy(self.params)

            def accumulate(self):
                self.eval = finish(evaluator(REAL, *paths, "segm"))

        run = evaluator(library, *paths, "segm", Compiled)
        run.evaluate()
        run.accumulate()
        run.summarize()
        return run.handed, run.ious, run.stats

    agree(client)


class Pooled(compat.COCOeval):
    """As MMDetection's COCOevalMP, which sends itself to a worker for each class."""

    def evaluate(self):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            parts = pool.map(self.evaluate_class, self.params.catIds)
        self.evalImgs = [entry for part in parts for entry in part]
        self._paramsEval = copy.deepcopy(self.params)

    def evaluate_class(self, label):
        self.params.catIds = [label]
        super().evaluate()
        return self.evalImgs


def test_mmdetection_evaluates_classes_in_a_pool(tmp_path):
    paths = save(tmp_path, *make_scene())
    ours, theirs = (
        finish(evaluator(library, *paths, kind=kind, maxDets=[100, 300, 1000]))
        for library, kind in ((compat, Pooled), (REAL, None))
    )
    assert_same(ours | {"ious": None}, theirs | {"ious": None})


def test_five_number_boxes_under_a_subclass():
    dataset, results = make_scene()
    for record in dataset["annotations"] + results:
        record["bbox"].append(record["category_id"] * 10.0)

    def client(library):
        class Rotated(library.COCOeval):
            def computeIoU(self, imgId, catId):
                found = sorted(self._dts[imgId, catId], key=lambda result: -result["score"])
                sides = [[a["bbox"][:4] for a in side] for side in (found, self._gts[imgId, catId])]
                return library.mask.iou(*sides, [0] * len(sides[1]))

        return finish(evaluator(library, dataset, results, kind=Rotated))

    assert agree(client)["stats"][0] > 0


@pytest.mark.parametrize("where", ["instance", "class", "base class", "mask module"])
def test_patched_overlaps(monkeypatch, where):
    def client(library):
        run, inherited, iou = (
            evaluator(library, *make_scene()),
            REAL.COCOeval.computeIoU,
            REAL.mask.iou,
        )
        with monkeypatch.context() as patch:
            if where == "instance":
                run.computeIoU = lambda *cell: np.sqrt(inherited(run, *cell))
            elif where == "mask module":
                patch.setattr(REAL.mask, "iou", lambda *shapes: np.sqrt(iou(*shapes)))
            else:
                holder = library.COCOeval if where == "class" else REAL.COCOeval
                patch.setattr(holder, "computeIoU", lambda *cell: np.sqrt(inherited(*cell)))
            return finish(run)

    assert agree(client)["stats"][0] > finish(evaluator(REAL, *make_scene()))["stats"][0]


def test_a_patch_of_the_inherited_summary_runs(monkeypatch):
    monkeypatch.setattr(REAL.COCOeval, "summarize", lambda run: setattr(run, "stats", [1, 2]))
    assert finish(evaluator(compat, *make_scene()))["stats"] == [1, 2]


def test_an_assigned_eval_is_summarized():
    def client(library):
        done, run = (evaluator(library, *make_scene(seed=seed)) for seed in (1, 2))
        finish(done)
        run.evaluate()
        run.eval = done.eval
        run.summarize()
        return run.stats

    agree(client)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda run: pickle.loads(pickle.dumps(run))])
@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_an_evaluator_is_cloned_between_any_two_steps(tmp_path, clone, iou_type):
    paths = save(tmp_path, *make_scene(iou_type))

    def client(library):
        run = evaluator(library, *paths, iou_type)
        for step in ("evaluate", "accumulate", "summarize"):
            run = clone(run)
            getattr(run, step)()
        return scores(run), clone(run).evalImgs, clone(run).ious

    agree(client)


def test_a_saved_eval_needs_nothing_of_ours_to_load():
    run = evaluator(compat, *make_scene())
    finish(run)
    assert b"cocoeval_lite" not in pickle.dumps(run.eval)


@pytest.mark.parametrize("iou_type", IOU_TYPES)
@pytest.mark.parametrize("stage", ["fresh", "evaluated", "gathered"])
def test_the_native_result(iou_type, stage):
    dataset, results = make_scene(iou_type)
    run = evaluator(compat, dataset, results, iou_type)
    if stage == "evaluated":
        finish(run)
    elif stage == "gathered":
        run = in_batches(compat, run.cocoGt, results, iou_type)
    result, expected = run.result(), finish(evaluator(REAL, dataset, results, iou_type))
    assert isinstance(result, cocoeval_lite.Result)
    assert_same(np.nan_to_num(list(result.metrics.values()), nan=-1), expected["stats"])
    assert_same(np.nan_to_num(result.precision, nan=-1), expected["precision"])
    assert result.class_names == ["class 2", "class 7", "class 11"]
    assert [row["id"] for row in json.loads(json.dumps(result.to_dict()))["per_class"]] == [
        2,
        7,
        11,
    ]


def test_no_native_result_where_the_clients_code_decides():
    dataset, results = make_scene()
    run = evaluator(compat, dataset, results, kind=lenient_overlaps(compat.COCOeval))
    with pytest.raises(InputError, match="computeIoU is overridden"):
        run.result()
    run = in_batches(compat, indexed(compat, dataset), results, "bbox", meddle=with_halved_scores)
    with pytest.raises(InputError, match=r"entries of evalImgs.*cocoeval_lite\.evaluate"):
        run.result()
    results[0]["bbox"][2] = -4
    run = evaluator(compat, dataset, results)
    finish(run)
    with pytest.raises(InputError, match=r"cocoDt with the id 1: .* negative width"):
        run.result()
