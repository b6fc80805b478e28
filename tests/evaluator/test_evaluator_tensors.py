import numpy as np
import pytest

from support.samples import assert_same_result, filled, make_samples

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


def test_tensors_on_another_device():
    class Elsewhere(torch.Tensor):
        def numpy(self, **_):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")

        def cpu(self):
            with torch._C.DisableTorchFunctionSubclass():
                return self.as_subclass(torch.Tensor)

    samples = make_samples()
    moved = [
        [{key: value.as_subclass(Elsewhere) for key, value in item.items()} for item in side]
        for side in as_tensors(samples, torch.float32)
    ]
    assert_same_result(filled(*moved).compute(), filled(*samples).compute())
