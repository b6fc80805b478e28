"""A stand-in for `Trainer` and an image processor. tools/frameworks.py runs the real ones."""

from types import SimpleNamespace

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite.integrations.transformers import compute_metrics

from support.samples import assert_same_result, filled, make_samples

torch = pytest.importorskip("torch")

QUERIES, CLASSES, WIDTH, HEIGHT = 6, 5, 256, 128


class Processor:
    """Halves an image, and may pad it to a square."""

    def __init__(self, do_pad):
        self.do_pad = do_pad

    def __call__(self, images, do_pad, return_tensors):
        return {"pixel_values": torch.empty(1, 3, images.height // 2, images.width // 2)}

    def post_process_object_detection(self, outputs, threshold, target_sizes):
        scores, labels = outputs.logits.max(-1)
        centre, size = (outputs.pred_boxes * target_sizes[:, None, [1, 0, 1, 0]]).split(2, -1)
        boxes = torch.cat([centre - size / 2, centre + size / 2], -1)
        return [
            {"scores": scores[at, kept], "labels": labels[at, kept], "boxes": boxes[at, kept]}
            for at, kept in enumerate(scores > threshold)
        ]


def batches(padded, convert=torch.as_tensor):
    """Outputs and labels of four images at a time, as `Trainer` hands them over."""
    frame = np.array([WIDTH, WIDTH if padded else HEIGHT])

    def fractions(boxes):
        start, end = boxes[:, :2] / frame, boxes[:, 2:] / frame
        return np.hstack([(start + end) / 2, end - start])

    predictions, targets = make_samples()
    logits, boxes, labels = np.zeros((20, QUERIES, CLASSES)), np.zeros((20, QUERIES, 4)), []
    for at, (found, target) in enumerate(zip(predictions, targets, strict=True)):
        rows = np.arange(len(found["labels"]))
        logits[at, rows, found["labels"]] = found["scores"]
        boxes[at, rows] = fractions(found["boxes"])
        label = {"class_labels": target["labels"], "boxes": fractions(target["boxes"])}
        label |= {"iscrowd": target["iscrowd"], "image_id": [target["image_id"]]}
        label |= {"orig_size": [HEIGHT, WIDTH], "size": frame[::-1] // 2}
        labels.append({key: convert(value) for key, value in label.items()})
    for some in (slice(start, start + 4) for start in range(0, 20, 4)):
        hidden = convert(np.zeros((4, QUERIES, 4)))
        yield ({"loss": 0.0}, convert(logits[some]), convert(boxes[some]), hidden), labels[some]


def evaluated(outputs, labels):
    return SimpleNamespace(predictions=outputs, label_ids=labels)


@pytest.mark.parametrize("padded", [False, True])
def test_batch_by_batch_and_all_at_once(padded, tmp_path):
    metrics = compute_metrics(Processor(padded), names={1: "cat"}, per_class=True, save_to=tmp_path)
    due = filled(*make_samples(), names={1: "cat"}).compute()
    for at, batch in enumerate(batches(padded)):
        values = metrics(evaluated(*batch), compute_result=at == 4)
    assert_same_result(metrics.result, due)
    assert values["AP/cat"] == due.per_class[0]["AP"]
    outputs, labels = map(list, zip(*batches(padded, np.asarray), strict=True))
    assert metrics(evaluated(outputs, labels)) == values
    saved = cl.evaluate(tmp_path / "gt.json", tmp_path / "predictions" / "epoch_2.json")
    assert_same_result(saved, due)


def test_joined_labels_name_the_argument_that_keeps_them_apart():
    (outputs, labels), (more, others), *_ = batches(False)
    outputs = {}, torch.cat([outputs[1], more[1]]), torch.cat([outputs[2], more[2]])
    pairs = zip(labels, others, strict=True)
    labels = [{key: torch.cat([one[key], other[key]]) for key in one} for one, other in pairs]
    with pytest.raises(cl.InputError, match=r"8 images into 4\. .* batch_eval_metrics=True"):
        compute_metrics(Processor(False))(evaluated(outputs, labels))


def test_another_data_set_is_scored_but_not_saved(tmp_path):
    metrics = compute_metrics(Processor(False), save_to=tmp_path)
    first, second, *_ = batches(False)
    metrics(evaluated(*first))
    with pytest.warns(cl.InputWarning, match="not saved.*other images"):
        assert "AP" in metrics(evaluated(*second))
    assert [path.name for path in (tmp_path / "predictions").iterdir()] == ["epoch_1.json"]


def test_several_processes_are_refused_before_and_during_training(monkeypatch):
    metrics = compute_metrics(Processor(False))
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 2)
    with pytest.raises(cl.InputError, match="one process, and this run has 2"):
        metrics(evaluated(*next(batches(False))))
    with pytest.raises(cl.InputError, match="one process, and this run has 2"):
        compute_metrics(Processor(False))
