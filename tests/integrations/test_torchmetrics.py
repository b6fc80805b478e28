"""Every expected value is that of torchmetrics' own class."""

import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cocoeval_lite as cl

from support.samples import assert_same_result, filled, make_samples, with_masks

torch = pytest.importorskip("torch")
torchmetrics = pytest.importorskip("torchmetrics")
Reference = torchmetrics.detection.MeanAveragePrecision
from cocoeval_lite.integrations.torchmetrics import MeanAveragePrecision  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def tensors(seed=0, dtype=torch.float32, images=12):
    """With boxes off the grid, some stated areas, and predictions in images with no object."""
    rng, samples = np.random.default_rng(seed), with_masks(make_samples(images, seed))
    predictions, targets = samples
    predictions[1], predictions[2] = predictions[2], predictions[1]
    for key in ("boxes", "labels", "iscrowd", "masks"):
        targets[0][key] = targets[0][key][:0]
    for target in targets[::2]:
        target["area"] = rng.choice([0.0, 500.0, 20000.0], len(target["labels"]))
    sides = [[{k: torch.tensor(v) for k, v in item.items()} for item in side] for side in samples]
    for item in (*sides[0], *sides[1]):
        item["boxes"] = (item["boxes"] * 1.1).to(dtype)
    return sides


def computed(kind, predictions, targets, **options):
    metric = kind(**options)
    for start in range(0, len(targets), 5):
        metric.update(predictions[start : start + 5], targets[start : start + 5])
    return metric.compute()


def assert_same(values, due):
    assert list(values) == list(due)
    torch.testing.assert_close(values, due, rtol=0, atol=0)


def assert_as_torchmetrics(predictions, targets, **options):
    due = computed(Reference, predictions, targets, **options)
    assert_same(computed(MeanAveragePrecision, predictions, targets, **options), due)
    return due


@pytest.mark.parametrize("iou_type", ["bbox", "segm", ("bbox", "segm")])
@pytest.mark.parametrize(
    "options",
    [
        {"class_metrics": True},
        {"average": "micro"},
        {"max_detection_thresholds": [2, 1, 3]},
        {"max_detection_thresholds": [1, 100, 300], "iou_thresholds": [0.75, 0.1]},
    ],
)
def test_keys_and_values(iou_type, options):
    due = assert_as_torchmetrics(*tensors(), iou_type=iou_type, **options)
    assert any(0 < value < 1 for key, value in due.items() if key.endswith("map_75"))


@pytest.mark.parametrize(
    "options",
    [
        {"box_format": "xywh"},
        {"box_format": "cxcywh"},
        {"rec_thresholds": [0.0, 0.3, 0.9]},
        {"average": "micro", "class_metrics": True},
        {"backend": "faster_coco_eval", "max_detection_thresholds": [1, 2, 3]},
    ],
)
def test_other_arguments(options):
    assert 0 < assert_as_torchmetrics(*tensors(1), **options)["map"] < 1


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.int64])
@pytest.mark.parametrize("box_format", ["xyxy", "cxcywh"])
def test_overlaps_have_its_rounding(dtype, box_format):
    check_extended(*tensors(2, dtype), box_format=box_format)


def test_extended_summary_of_masks():
    check_extended(*tensors(), iou_type="segm", max_detection_thresholds=[1, 2, 3])


def check_extended(*samples, **options):
    values, due = (
        computed(kind, *samples, extended_summary=True, **options)
        for kind in (MeanAveragePrecision, Reference)
    )
    assert any(len(table) for table in due["ious"].values())
    assert_same(values, due)


def test_inverted_boxes_are_scored():
    predictions, targets = tensors()
    for at, item in enumerate((*predictions[::2], *targets[::5])):
        item["boxes"][:1] = item["boxes"][:1, [2, 1, 0, 3] if at % 2 else [2, 3, 0, 1]]
    check_extended(predictions, targets)


@pytest.mark.parametrize("iou_type", ["bbox", "segm", ("bbox", "segm")])
@pytest.mark.parametrize("emptied", [(0,), (1,), (0, 1), None])
def test_nothing_on_a_side(iou_type, emptied):
    sides = tensors(images=4) if emptied else ([], [])
    for side in emptied or ():
        sides[side] = [{k: v[:0] for k, v in item.items() if v.ndim} for item in sides[side]]
    assert_as_torchmetrics(*sides, iou_type=iou_type, class_metrics=True)


def test_forward_reset_and_copies_in_a_collection():
    predictions, targets = tensors()

    def history(kind):
        both = torchmetrics.MetricCollection({"a": kind(), "b": kind(average="micro")}).to("cpu")
        seen = [both(predictions[:6], targets[:6]), both.compute()]
        both.update(predictions[6:], targets[6:])
        seen += [both.compute(), both.clone().compute(), pickle.loads(pickle.dumps(both)).compute()]
        both.reset()
        both.update(predictions[6:], targets[6:])
        return [*seen, both.compute()]

    torch.testing.assert_close(history(MeanAveragePrecision), history(Reference), rtol=0, atol=0)


def test_merged_states_are_one_pass():
    predictions, targets = tensors()
    first = MeanAveragePrecision()
    second = copy.deepcopy(first)
    first.update(predictions[:6], targets[:6])
    second.update(predictions[6:], targets[6:])
    first.compute()
    first.merge_state(second)
    assert_same(first.compute(), computed(Reference, predictions, targets))


def test_ranks_are_interleaved_as_a_sampler_dealt_them(monkeypatch):
    predictions, targets = tensors()
    ranks = [MeanAveragePrecision(distributed_available_fn=lambda: True) for _ in range(2)]
    for rank, metric in enumerate(ranks):
        metric.update(predictions[rank::2], targets[rank::2])

    def gather(parts, own, group):
        parts[:] = own, pickle.loads(pickle.dumps(ranks[1]._batches))

    monkeypatch.setattr(torch.distributed, "get_world_size", lambda group: 2)
    monkeypatch.setattr(torch.distributed, "all_gather_object", gather)
    values = ranks[0].compute()
    ranks[0].update(predictions[:1], targets[:1])  # It has its own images back.
    assert len(ranks[0]._batches) == 2
    assert_same(values, computed(Reference, predictions, targets))


def test_a_dist_sync_fn_gathers_the_ranks():
    predictions, targets = tensors()
    barrier, sent = threading.Barrier(2, timeout=60), {}

    def run(rank):
        def gather(tensor, group):
            sent[rank] = tensor
            barrier.wait()
            parts = torch.stack([sent[0], sent[1]])  # As strict as all_gather about lengths.
            barrier.wait()
            return list(parts)

        metric = MeanAveragePrecision(dist_sync_fn=gather, distributed_available_fn=lambda: True)
        metric.update(predictions[rank::2], targets[rank::2])
        return metric.compute()

    with ThreadPoolExecutor(2) as pool:
        for values in pool.map(run, range(2)):
            assert_same(values, computed(Reference, predictions, targets))


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_result_is_the_evaluators_and_counts_an_id_once(iou_type):
    samples = with_masks(make_samples())
    metric = MeanAveragePrecision(iou_type=iou_type)
    metric.update(*samples)
    metric.update(samples[0][:1], samples[1][:1])
    result = metric.result(names={1: "cat"})
    assert_same_result(result, filled(*samples, iou_type=iou_type).compute())
    assert result.class_names[0] == "cat"


def test_an_undefined_map_is_explained():
    with pytest.warns(cl.InputWarning, match="faster_coco_eval"):
        computed(MeanAveragePrecision, *tensors(), max_detection_thresholds=[1, 10, 300])


@pytest.mark.parametrize(
    "options",
    [
        {"box_format": "yxyx"},
        {"iou_type": "obb"},
        {"iou_thresholds": 0.5},
        {"max_detection_thresholds": [100]},
        {"average": "mean"},
        {"class_metrics": 1},
        {"unknown": 1},
    ],
)
def test_what_it_refuses(options):
    for kind in (Reference, MeanAveragePrecision):
        with pytest.raises(ValueError):
            kind(**options)
