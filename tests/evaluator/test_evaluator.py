import copy
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import cocoeval_lite as cl

from support import codes
from support.reference import assert_identical, pycocotools_run
from support.samples import as_coco, assert_same_result, filled, make_samples


@pytest.mark.parametrize("ids", [True, False])
def test_it_is_identical_to_pycocotools(ids):
    predictions, targets = make_samples(ids=ids)
    for target in targets:
        target["area"] = 0.7 * np.prod(target["boxes"][:, 2:] - target["boxes"][:, :2], axis=1)
    due = pycocotools_run(*as_coco(predictions, targets))
    assert_identical(filled(predictions, targets).compute(), due)


@pytest.mark.parametrize(
    "options", [{"protocol": "voc07"}, {"protocol": "voc12"}, {"iou": 0.6, "max_dets": (1, 2)}]
)
def test_protocol_options(options):
    samples = make_samples()
    assert_same_result(
        filled(*samples, **options).compute(), cl.evaluate(*as_coco(*samples), **options)
    )


def test_lvis():
    predictions, targets = make_samples()
    truth, rows = as_coco(predictions, targets)
    for place, (target, image) in enumerate(zip(targets, truth["images"], strict=True)):
        checked = {
            "neg_category_ids": [4] * (place % 2),
            "not_exhaustive_category_ids": [place % 3],
        }
        target.update(checked), image.update(checked)
    frequencies = dict(enumerate("rcff", 1))
    truth["categories"] = [{"id": id_, "frequency": band} for id_, band in frequencies.items()]
    result = filled(predictions, targets, protocol="lvis", frequencies=frequencies).compute()
    assert_same_result(result, cl.evaluate(truth, rows, protocol="lvis"))


def test_a_difficult_object_need_not_be_found():
    found = {"boxes": [[0, 0, 9, 9]], "scores": [1], "labels": [0]}
    target = {"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": [0, 0], "difficult": [0, 1]}
    assert filled([found], [target], protocol="voc12").compute().metrics == {"mAP": 1}
    counted = filled([found], [target], protocol="voc12", count_difficult=True)
    assert counted.compute().metrics == {"mAP": 0.5}


def test_under_coco_a_difficult_object_counts_as_in_pycocotools():
    found = {"boxes": [[0, 0, 9, 9]], "scores": [1], "labels": [0]}
    target = {"boxes": [[0, 0, 9, 9], [20, 20, 29, 29]], "labels": [0, 0], "difficult": [0, 1]}
    result = filled([found], [target]).compute()
    assert result.metrics["AP"] == pytest.approx(51 / 101)  # The recall levels up to a half.
    assert codes(result) == ["difficult-flag"]
    assert codes(filled([found], [target], count_difficult=True).compute()) == []


def test_a_person_whose_num_keypoints_is_0_need_not_be_found():
    people = np.arange(2 * 17 * 2).reshape(2, 17, 2) * 5
    found = {"keypoints": people[:1], "scores": [1], "labels": [0]}
    target = {"keypoints": people, "labels": [0, 0], "area": [900, 900], "num_keypoints": [17, 0]}
    result = filled([found], [target], iou_type="keypoints").compute()
    assert result.metrics["AP"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("box_format", "convert"),
    [
        ("xywh", lambda b: np.hstack([b[:, :2], b[:, 2:] - b[:, :2]])),
        ("cxcywh", lambda b: np.hstack([(b[:, :2] + b[:, 2:]) / 2, b[:, 2:] - b[:, :2]])),
        ("yxyx", lambda b: b[:, [1, 0, 3, 2]]),
    ],
)
def test_box_formats_as_lists(box_format, convert):
    samples = make_samples()
    converted = [
        [
            {key: np.asarray(value).tolist() for key, value in item.items()}
            | {"boxes": convert(item["boxes"]).tolist()}
            for item in side
        ]
        for side in samples
    ]
    assert_same_result(
        filled(*converted, box_format=box_format).compute(), filled(*samples).compute()
    )


@pytest.mark.parametrize("offset", [0, -5, 2**40])
def test_classes_are_the_labels_seen_or_named(offset):
    samples = make_samples()
    due = filled(*samples).compute().metrics["AP"]
    for item in (*samples[0], *samples[1]):
        item["labels"] = item["labels"] + float(offset)
    result = filled(*samples, names={offset + 1: "ball", offset + 9: "kite"}).compute()
    assert result.class_ids == [offset + label for label in (1, 2, 3, 4, 9)]
    assert (result.class_names[0], result.class_names[-1]) == ("ball", "kite")
    assert result.metrics["AP"] == due


@pytest.mark.parametrize("protocol", ["coco", "voc12"])
def test_shards_with_ids_merge_in_any_order_and_padding_counts_once(protocol):
    predictions, targets = make_samples()
    due = filled(predictions, targets, protocol=protocol).compute()
    padded = [side + side[:1] for side in (predictions, targets)]
    shards = [filled(*(side[rank::3] for side in padded), protocol=protocol) for rank in (2, 0, 1)]
    shards = pickle.loads(pickle.dumps([cl.Evaluator(protocol=protocol), *shards]))
    merged = shards[0].merge(*shards[1:]).compute()
    assert_same_result(merged, due)
    assert codes(merged) == codes(due)


@pytest.mark.parametrize("protocol", ["coco", "voc12"])
def test_shards_without_ids_merge_one_after_the_other(protocol):
    samples = make_samples(ids=False)
    first, second = (
        filled(*(side[part] for side in samples), batch=4, protocol=protocol)
        for part in (slice(7), slice(7, None))
    )
    before = second.compute()
    first.merge(second)
    assert_same_result(first.compute(), filled(*samples, protocol=protocol).compute())
    assert_same_result(second.compute(), before)


def test_repeats_that_are_no_padding_are_reported():
    predictions, targets = make_samples()
    evaluator = filled(predictions, targets)
    due = evaluator.compute()
    next_epoch = [{**item, "scores": item["scores"] / 2} for item in predictions]
    evaluator.update(next_epoch, targets)
    assert "images-repeated" in codes(evaluator.compute())
    evaluator.update(*make_samples(seed=1))
    assert "image-id-reused" in codes(evaluator.compute())
    assert_same_result(evaluator.compute(), due)


def test_a_trial_run_that_was_not_reset_is_reported():
    predictions, targets = make_samples(40)
    seen = next(at for at, item in enumerate(predictions) if len(item["scores"]))
    trial = filled(
        [predictions[seen] | {"scores": predictions[seen]["scores"] / 2}], [targets[seen]]
    )
    # From another rank, one such image is a sampler's padding.
    assert "images-repeated" not in codes(filled(predictions, targets).merge(trial).compute())
    trial.update(predictions, targets)
    assert "images-repeated" in codes(trial.compute())


def test_a_reused_id_is_told_by_its_boxes_where_all_have_one_size():
    predictions, targets = make_samples()
    moved = [target | {"boxes": target["boxes"] + 8} for target in targets]
    assert "image-id-reused" in codes(filled(predictions * 2, targets + moved).compute())


def test_predictions_that_name_another_image_are_refused():
    predictions, targets = make_samples()
    named = [p | {"image_id": [t["image_id"]]} for p, t in zip(predictions, targets, strict=True)]
    assert_same_result(filled(named, targets).compute(), filled(predictions, targets).compute())
    with pytest.raises(cl.InputError, match=r"predictions\[0\].*same order"):
        filled(named[::-1], targets)


def shards_and_whole(parts):
    predictions, targets = make_samples(ids=False)
    size = len(targets) // parts
    cuts = [slice(start, start + size) for start in range(0, len(targets), size)]
    return [filled(predictions[c], targets[c]) for c in cuts], filled(
        predictions, targets
    ).compute()


def test_an_update_that_is_merged_twice_counts_once():
    shards, due = shards_and_whole(2)
    merged = shards[0].merge(*shards).merge(pickle.loads(pickle.dumps(shards[1])))
    assert_same_result(merged.compute(), due)


def test_gathering_within_machines_and_then_across_them(monkeypatch):
    """Threads stand in for four ranks, and a group is a barrier with a list to swap parts in."""
    shards, due = shards_and_whole(4)
    own = threading.local()

    def all_gather_object(parts, part, group):
        barrier, board = group
        board[own.rank % len(board)] = pickle.dumps(part)
        barrier.wait(30)
        parts[:] = map(pickle.loads, board)

    ranks = SimpleNamespace(
        is_available=lambda: True,
        is_initialized=lambda: True,
        get_world_size=lambda group: len(group[1]),
        all_gather_object=all_gather_object,
    )
    monkeypatch.setitem(sys.modules, "torch.distributed", ranks)
    *machines, world = [(threading.Barrier(size), [None] * size) for size in (2, 2, 4)]

    def be_a_rank(rank):
        own.rank = rank
        return shards[rank].gather(machines[rank // 2]).gather(world)

    with ThreadPoolExecutor(4) as pool:
        for gathered in pool.map(be_a_rank, range(4)):
            assert_same_result(gathered.compute(), due)


def test_what_cannot_be_merged():
    evaluator = filled(*make_samples())
    due = evaluator.compute()
    sound = filled(*make_samples(30))
    for other, words in (
        (cl.Evaluator(iou=0.5), "differ in protocol"),
        (cl.Evaluator("xywh"), "differ in box_format"),
        (filled(*make_samples(ids=False)), "image_id"),
        ([sound], "Only evaluators"),
    ):
        with pytest.raises(cl.InputError, match=words):
            evaluator.merge(sound, other)
    assert_same_result(evaluator.compute(), due)


def test_it_copies_what_it_is_given_and_changes_none_of_it():
    samples = make_samples()
    for item in samples[0]:
        item["boxes"] = item["boxes"].astype(float)
    kept = copy.deepcopy(samples)
    evaluator = filled(*samples, batch=1)
    np.testing.assert_equal(samples, kept)
    for item in (*samples[0], *samples[1]):
        for value in item.values():
            np.asarray(value).fill(0)
    assert_same_result(evaluator.compute(), filled(*kept).compute())


def test_compute_reset_and_copy():
    predictions, targets = make_samples()
    evaluator = filled(predictions[:9], targets[:9])
    early, twin = evaluator.compute(), copy.copy(evaluator)
    evaluator.update([], [])
    evaluator.update(predictions[9:], targets[9:])
    assert_same_result(evaluator.gather().compute(), filled(predictions, targets).compute())
    assert_same_result(twin.compute(), early)
    evaluator.reset()
    with pytest.raises(cl.InputError, match="no images"):
        evaluator.compute()
    evaluator.update([{"boxes": [], "scores": [], "labels": []}], [{"boxes": [], "labels": []}])
    assert np.isnan(evaluator.compute().metrics["AP"])


FOUND = {"boxes": [[0, 0, 9, 9], [1, 1, 8, 8]], "scores": [0.9, 0.8], "labels": [1, 1]}
TARGET = {"boxes": [[0, 0, 9, 9]], "labels": [1], "image_id": 1000}


@pytest.mark.parametrize(
    ("found", "target", "words"),
    [
        ({"scores": [0.9, np.nan]}, {}, r"Update 8, predictions\[1\], row 1: the score is .*NaN"),
        ({"scores": None}, {}, 'has no "scores".* Predictions come first'),
        ({"scores": [0.9]}, {}, r"shape \[1\]. With 2 labels"),
        ({"boxes": np.zeros((4, 2))}, {}, r"give it the shape \[2, 4\]"),
        ({"boxes": [[0, 0, 9, 9], [1, 1]]}, {}, "Give an array or a tensor"),
        ({"boxes": [[0, 0, 9, 9], [5, 5, 2, 2]]}, {}, "set the box format to xywh"),
        ({"labels": [1, 1.5]}, {}, "not a whole number"),
        ({"labels": ["cat", "dog"]}, {}, "numbers"),
        ({}, {"boxes": [[0, 0, np.inf, 9]]}, r"targets\[1\], row 0: the box"),
        ({}, {"area": [-1]}, "area is -1, which is negative"),
        ({}, {"iscrowd": [0.5]}, "iscrowd is .*Write 0 or 1"),
        ({}, {"image_id": [1, 2]}, "one whole number"),
        ({}, {"image_id": None}, "give none an id"),
    ],
)
def test_bad_input_is_refused_and_loses_nothing(found, target, words):
    evaluator = filled(*make_samples())
    due = evaluator.compute()
    with pytest.raises(cl.InputError, match=words):
        evaluator.update([FOUND, FOUND | found], [TARGET, TARGET | target])
    assert_same_result(evaluator.compute(), due)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [((FOUND, TARGET), "a list with a dict"), (([FOUND], []), "one of each for every image")],
)
def test_bad_lists(arguments, words):
    with pytest.raises(cl.InputError, match=words):
        cl.Evaluator().update(*arguments)


def test_invalid_rows_can_be_dropped():
    evaluator = cl.Evaluator(drop_invalid=True)
    for id_ in ("a", "b"):
        evaluator.update([FOUND | {"scores": [0.9, np.nan]}], [TARGET | {"image_id": id_}])
    with pytest.warns(cl.InputWarning, match="2 over all updates"):
        assert evaluator.compute().per_class[0]["predictions"] == 2


@pytest.mark.slow
def test_torch_is_not_imported():
    script = (
        "import sys, cocoeval_lite as cl; e = cl.Evaluator();"
        f"e.update([{FOUND}], [{TARGET}]); e.gather().compute(); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("shift", "scale", "due"),
    [(0, 1, []), (-1, 1, ["classes-mismatched"]), (0, 1 / 640, ["nothing-matches"])],
)
def test_sides_that_do_not_belong_together_draw_a_warning(shift, scale, due):
    boxes = np.array([[10.0, 10, 90, 90], [200, 50, 300, 180], [400, 300, 460, 420]])
    labels = np.array([1, 2, 3])
    evaluator = cl.Evaluator()
    for step in range(10):
        found = {"boxes": boxes + step + 1, "labels": labels + shift, "scores": [0.9, 0.8, 0.7]}
        evaluator.update([found], [{"boxes": (boxes + step) * scale, "labels": labels}])
    assert codes(evaluator.compute()) == due
