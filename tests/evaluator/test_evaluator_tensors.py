import tracemalloc

import numpy as np
import pytest
from pycocotools import mask as mask_api

from cocoeval_lite import InputError
from cocoeval_lite._evaluator import masks

from support.samples import assert_same_result, filled, make_samples, with_masks

torch = pytest.importorskip("torch")


def as_tensors(samples, dtype):
    def tensor(value):
        value = torch.as_tensor(value)
        return value.to(dtype).requires_grad_() if value.is_floating_point() else value

    return [
        [{key: tensor(value) for key, value in item.items()} for item in side] for side in samples
    ]


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_tensors_of_any_precision_that_need_gradients(dtype, iou_type):
    samples = make_samples()
    for item in (*samples[0], *samples[1]):
        item["masks"] = (np.arange(100) < item["boxes"][:, 2, None, None, None]) * 0.75
    tensors = as_tensors(samples, getattr(torch, dtype))
    due = filled(*samples, iou_type=iou_type).compute()
    assert_same_result(filled(*tensors, iou_type=iou_type).compute(), due)


@pytest.fixture
def elsewhere():
    """Moves a tensor to a pretended device, and lists the sizes of what is read back from it."""

    class Elsewhere(torch.Tensor):
        is_cpu = False

        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            name = getattr(function, "__name__", "")
            if name in ("numpy", "__array__"):
                raise TypeError("can't convert cuda:0 device type tensor to numpy")
            if name not in ("cpu", "to", "item", "tolist", "__bool__", "__int__", "__float__"):
                return super().__torch_function__(function, types, args, kwargs)
            with torch._C.DisableTorchFunctionSubclass():
                move.transfers.append(args[0].numel())
                return function(args[0].as_subclass(torch.Tensor), *args[1:], **kwargs or {})

    def move(samples):
        return [
            [{key: value.as_subclass(Elsewhere) for key, value in item.items()} for item in side]
            for side in as_tensors(samples, torch.float32)
        ]

    move.transfers = []
    return move


def test_each_field_of_a_batch_is_one_transfer(elsewhere):
    samples = make_samples()
    for target in samples[1]:
        target |= {"width": 110, "height": 104, "weather": 3, "image": np.zeros((3, 8, 8))}
    evaluator = filled(*elsewhere(samples), batch=20)
    # Boxes, scores and labels; boxes, labels, iscrowd, image_id, width, height and weather.
    assert len(elsewhere.transfers) == 3 + 7
    assert_same_result(evaluator.compute(), filled(*samples).compute())


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
def test_masks_leave_their_device_as_runs_in_one_transfer(elsewhere, dtype):
    samples = with_masks(make_samples(ids=False), dtype)
    evaluator = filled(*elsewhere(samples), batch=20, iou_type="segm")
    assert len(elsewhere.transfers) == 3 + 3  # Masks in place of boxes, and iscrowd or scores.
    pixels = sum(item["masks"].size for side in samples for item in side)
    assert sum(elsewhere.transfers) < pixels / 100
    assert_same_result(evaluator.compute(), filled(*samples, iou_type="segm").compute())


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize("size", [(1, 1), (1, 9), (9, 1), (7, 5)])
def test_runs_are_those_of_pycocotools(elsewhere, monkeypatch, size, on_device):
    for limit in ("HOST_PIXELS", "DEVICE_PIXELS"):
        monkeypatch.setattr(masks, limit, 20)
    stack = np.random.default_rng(0).random((30, *size)) < np.linspace(0, 1, 30)[:, None, None]
    given = elsewhere([[{"masks": stack}]])[0][0]["masks"] if on_device else stack
    texts = masks.encode_stacks({0: given}, str)[0].texts
    due = mask_api.encode(np.asfortranarray(stack.transpose(1, 2, 0), np.uint8))
    assert [texts.row(row).tobytes() for row in range(30)] == [rle["counts"] for rle in due]


def test_nan_in_a_mask_on_a_device_names_its_image(elsewhere):
    samples = with_masks(make_samples(), np.float32)
    image = max(at for at, item in enumerate(samples[0]) if len(item["labels"]))
    samples[0][image]["masks"][-1, 5, 5] = np.nan
    with pytest.raises(InputError, match=rf"predictions\[{image}\]: A mask holds NaN"):
        filled(*elsewhere(samples), batch=20, iou_type="segm")


def test_memory_does_not_grow_with_the_pixels_of_a_stack():
    mask = np.zeros((500, 500), np.float32)
    mask[100:400, 200:220] = 1
    item = {"labels": np.zeros(200), "scores": np.ones(200)}
    item["masks"] = torch.from_numpy(mask).expand(200, -1, -1)
    evaluator = filled([item], [item], iou_type="segm")  # Kernels load outside the measurement.
    tracemalloc.start()
    evaluator.update([item], [item])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * mask.size / 10


def test_tensors_of_unlike_types_and_shapes_are_not_rounded():
    predictions, targets = make_samples()
    for target in targets:
        target["image_id"] += 2**40
    tensors = as_tensors((predictions, targets), torch.float32)
    tensors[1][0]["image_id"] = tensors[1][0]["image_id"].double()
    tensors[1][1]["iscrowd"] = targets[1]["iscrowd"]
    for item in tensors[0]:
        item["labels"] = item["labels"] if len(item["labels"]) else torch.tensor([])
        item["boxes"] = item["boxes"].squeeze(0)
    assert_same_result(filled(*tensors, batch=20).compute(), filled(predictions, targets).compute())
