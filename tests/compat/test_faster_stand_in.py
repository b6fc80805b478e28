"""The stand-in for faster-coco-eval, against the real package and pycocotools."""

import importlib
import importlib.metadata
import pickle
import sys

import numpy as np
import pytest

from cocoeval_lite import InputWarning, compat
from cocoeval_lite.compat._entries import UnreadEntry

from support import save
from support.drop_in import IOU_TYPES, REAL, assert_same, evaluator, finish, indexed, make_scene
from support.faster import (
    assert_agree,
    in_ranks,
    lvis_scene,
    numbers,
    on_both,
    outputs_of,
    standing_in,
    validate,
)


@pytest.fixture
def package():
    with standing_in() as found:
        yield found


@pytest.fixture
def engine_only(monkeypatch):
    monkeypatch.setattr("cocoeval_lite.compat._ids.prepared", None)


@pytest.mark.parametrize("iou_type", IOU_TYPES)
@pytest.mark.parametrize("saved", [True, False])
def test_coco_validation(tmp_path, engine_only, capsys, iou_type, saved):
    scene = make_scene(iou_type)
    given = [tmp_path / name for name in save(tmp_path, *scene)] if saved else scene
    ours, theirs = on_both(lambda package: validate(package, *given, iou_type))
    assert_agree(ours, theirs)
    assert capsys.readouterr().out == ""
    images = [image["id"] for image in scene[0]["images"]][:-1]
    due = finish(evaluator(REAL, *scene, iou_type, imgIds=images))
    assert_same([ours["precision"], ours["stats"]], [due["precision"], due["stats"]])


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
@pytest.mark.parametrize("saved", [True, False])
@pytest.mark.parametrize("limits", [[1, 10, 100], [2]])
def test_lvis_validation(tmp_path, engine_only, iou_type, saved, limits):
    scene = save(tmp_path, *lvis_scene(iou_type)) if saved else lvis_scene(iou_type)
    options = {"lvis_style": True, "params": {"maxDets": limits}}
    assert_agree(*on_both(lambda package: validate(package, *scene, iou_type, **options)))


@pytest.mark.parametrize("lvis_style", [True, False])
def test_a_box_that_the_engine_refuses(lvis_style):
    dataset, results = lvis_scene()
    results[0]["bbox"] = [5.0, 5.0, -2.0, -3.0]
    assert_agree(*on_both(lambda each: validate(each, dataset, results, lvis_style=lvis_style)))


@pytest.mark.parametrize(
    ("iou_type", "options"),
    [
        ("bbox", {"ranges": {"tiny": [0, 2000], "other": [2000, 1e10]}}),
        ("bbox", {"params": {"maxDets": [1, 2, 100, 300]}}),
        ("bbox", {"params": {"useCats": 0}}),
        ("keypoints", {"kpt_oks_sigmas": [0.03] * 17}),
    ],
)
def test_settings(iou_type, options):
    scene = make_scene(iou_type)
    assert_agree(*on_both(lambda package: validate(package, *scene, iou_type, **options)))


def test_image_ids_as_text_and_a_lowest_score(tmp_path):
    dataset, results = make_scene()
    for annotation in dataset["annotations"]:
        annotation["image_id"] = f"00{annotation['image_id']}"
    paths = save(tmp_path, dataset, results)

    def client(package):
        truth = package.COCO(paths[0])
        run = package.COCOeval_faster(truth, truth.loadRes(paths[1], min_score=0.3), "bbox")
        run.run()
        return numbers(run) | {"crowds": sorted(truth.get_ann_ids(cat_ids=[2, 7], iscrowd=True))}

    assert_agree(*on_both(client))


@pytest.mark.parametrize("lvis_style", [True, False])
def test_entries_merged_across_ranks(engine_only, lvis_style):
    dataset, results = lvis_scene()
    images = [image["id"] for image in dataset["images"]]
    shares = images[::2], images[1::2]
    ours, theirs = on_both(
        lambda package: in_ranks(package, dataset, results, shares, lvis_style=lvis_style)
    )
    assert set(map(type, ours._evalImgs_cpp)) == {UnreadEntry, type(None)}
    assert_agree(numbers(ours), numbers(theirs))


@pytest.mark.parametrize("padding", [0, 1])
@pytest.mark.filterwarnings("ignore:Some images were evaluated twice")
def test_the_native_result_knows_each_object_s_image_after_a_merge(package, padding):
    dataset, results = make_scene()
    dataset["images"].append({"id": 2})  # It has no entries.
    images = sorted(image["id"] for image in dataset["images"])
    run = in_ranks(package, dataset, results, (images[::2], images[1::2] + images[:padding]))
    truth, real = run.result()._evaluation.matches.truth, indexed(REAL, dataset)
    counts = np.bincount(truth.image, minlength=len(images)).tolist()
    due = {image: len(real.getAnnIds(image)) for image in images}
    assert dict(zip(truth.images.ids, counts, strict=True)) == due


def test_an_image_that_pads_a_rank_counts_once(package):
    dataset, results = make_scene()
    images = [image["id"] for image in dataset["images"]]
    with pytest.warns(InputWarning, match="evaluated twice"):
        run = in_ranks(package, dataset, results, (images[:4], images[3:]))
    assert_same(run.stats, finish(evaluator(REAL, dataset, results))["stats"])


@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_the_evaluator_of_rt_detr(engine_only, iou_type):
    dataset, results = make_scene(iou_type)
    images = [image["id"] for image in dataset["images"]]

    def client(package):
        kind = importlib.import_module("faster_coco_eval.utils.pytorch").FasterCocoEvaluator
        loop = kind(package.COCO(dataset), [iou_type])
        for _ in range(2):
            loop.cleanup()
            for batch in (images[:3], images[2:]):
                loop.update(outputs_of(results, batch))
            loop.synchronize_between_processes()
            loop.accumulate(), loop.summarize()
        run = loop.coco_eval[iou_type]
        assert loop.stats_as_dict[iou_type] == run.stats_as_dict
        assert pickle.loads(pickle.dumps(run.eval))["params"].imgIds == sorted(images)
        return numbers(run)

    assert_agree(*on_both(client))


def test_a_batch_without_images_changes_nothing(package):
    dataset, results = make_scene()
    outputs = outputs_of(results, [image["id"] for image in dataset["images"]])
    kind = importlib.import_module("faster_coco_eval.utils.pytorch").FasterCocoEvaluator
    loop = kind(package.COCO(dataset), ["bbox"])
    loop.update({}), loop.update(outputs), loop.update({})
    loop.synchronize_between_processes()
    loop.accumulate(), loop.summarize()
    due = finish(evaluator(REAL, dataset, loop.prepare(outputs, "bbox")))
    assert_same(loop.coco_eval["bbox"].stats, due["stats"])


def test_image_ids_as_tensors():
    torch = pytest.importorskip("torch")
    dataset, results = make_scene()
    for annotation in dataset["annotations"]:
        annotation["image_id"] = torch.tensor(annotation["image_id"])
    assert_agree(*on_both(lambda package: validate(package, dataset, results)))


def test_lvis_frequencies_are_those_of_the_classes_as_evaluated():
    def client(package):
        dataset, results = lvis_scene()
        truth = package.COCO(dataset)
        run = package.COCOeval_faster(truth, truth.loadRes(results), "bbox", lvis_style=True)
        run.evaluate(), run.accumulate()
        run.params.catIds = run.params.catIds[::-1]
        assert "COCOeval_faster" in str(run)  # Which summarizes.
        return numbers(run)

    assert_agree(*on_both(client))


@pytest.mark.parametrize(("name", "value"), [("use_area", False), ("extra_calc", True)])
def test_an_option_that_is_assigned_later_is_refused_too(package, name, value):
    dataset, results = make_scene("keypoints")
    truth = package.COCO(dataset)
    run = package.COCOeval_faster(truth, truth.loadRes(results), "keypoints")
    setattr(run, name, value)
    with pytest.raises(NotImplementedError, match=f"does not cover {name}={value}"):
        run.evaluate()


@pytest.mark.parametrize("read", [True, False])
@pytest.mark.parametrize("member", ["area", "bbox"])
def test_areas_are_set_on_loading_and_then_left_to_the_client(member, read):
    def client(package):
        dataset, results = make_scene()
        truth = package.COCO(dataset)
        found = truth.loadRes(results)
        for result in results:
            result[member] = 5.0 if member == "area" else np.multiply(result["bbox"], 0.8).tolist()
        seen = {"areas": [each["area"] for each in found.anns.values()]} if read else {}
        run = package.COCOeval_faster(truth, found, "bbox")
        run.run()
        return numbers(run) | seen

    assert_agree(*on_both(client))


def test_masks():
    pixels = np.arange(20).reshape(4, 5) % 3 == 0
    polygon, runs = [0, 0, 3, 0, 3, 3], {"size": [4, 5], "counts": [3, 2, 15]}

    def client(package):
        mask = package.core.mask
        shapes = [polygon], [[0, 0, 3, 2]], [[0, 0, 3, 2], polygon], runs, mask.encode(pixels)
        made = [mask.frPyObjects(each, 4, 5) for each in (polygon, [polygon], [[0, 0, 3, 2]])]
        return made + [mask.decode(mask.segmToRle(each, 5, 4)).tolist() for each in shapes]

    ours, theirs = on_both(client)
    assert ours == theirs


def test_pycocotools_names_lead_to_the_stand_in_and_back(tmp_path):
    pytest.importorskip("torchvision")
    with standing_in() as package:
        from faster_coco_eval.utils.pytorch import FasterCocoDetection

        dataset = FasterCocoDetection(tmp_path, save(tmp_path, *make_scene())[0])
        from pycocotools import mask
        from pycocotools.cocoeval import COCOeval

        assert type(pickle.loads(pickle.dumps(dataset)).coco) is package.COCO
        assert issubclass(COCOeval, package.COCOeval_faster) and mask.segmToRle
    from pycocotools import coco, mask

    assert (coco.COCO, mask) == (REAL.COCO, REAL.mask)


def test_the_real_package_comes_back():
    real = pytest.importorskip("faster_coco_eval")
    with standing_in() as package:
        assert package is not real
        assert importlib.metadata.version("faster-coco-eval") == package.__version__
        compat.install(faster_coco_eval=False)
        assert sys.modules["faster_coco_eval"] is real
    assert importlib.metadata.version("faster-coco-eval") == real.__version__


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("from faster_coco_eval.extra import Curves", "faster_coco_eval.extra"),
        ("from faster_coco_eval.core.mask import rleToBoundary", "mask.rleToBoundary"),
        ("package.mask.rleToBoundary", "mask.rleToBoundary"),
        ("package.COCOeval_faster(iouType='boundary')", "iouType='boundary'"),
        ("package.COCOeval_faster(extra_calc=True)", "extra_calc"),
        ("package.COCOeval_faster(iouType='keypoints', use_area=False)", "use_area"),
        ("package.COCOeval_faster().extended_metrics", "extended_metrics"),
    ],
)
def test_what_is_not_covered_is_named(package, source, name):
    with pytest.raises(Exception, match=f"does not cover .*{name}"):
        exec(source)


def test_results_that_are_edited_or_read_after_loading():
    def client(package):
        dataset, results = make_scene()
        truth = package.COCO(dataset)
        run = package.COCOeval_faster(truth, truth.loadRes(results), "bbox")
        run.run()
        for result in results:
            result["score"] = 1 - result["score"]
        run.run()
        with pytest.raises(AssertionError, match="do not correspond"):
            truth.loadRes([results[0] | {"image_id": 999}])
        return numbers(run) | {"anns": run.cocoDt.anns}

    assert_agree(*on_both(client))
