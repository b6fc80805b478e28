"""Every kernel does the same as Python and as machine code, and so does each function of `bits`.

Each call that the scenes make is run both ways, and every array is compared afterwards. Python
also checks each index. A new kernel needs a scene here only if none of these reaches it.
"""

import numpy as np

import cocoeval_lite as cl
from cocoeval_lite._analysis.named_metrics import metric_named
from cocoeval_lite._engine.resampling import draw_weights, weighted_metric
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._native import bits
from cocoeval_lite._native.discovery import every_kernel
from cocoeval_lite._native.kernels import Kernel
from cocoeval_lite._scanner import elements, lines

from support import people, save
from support.checkpoints import make_predictions, make_truth
from support.interpreter import interpreted
from support.label_maps import STUFF, THINGS, random_images
from support.protocols import FOR_ANY_SCENE
from support.shapes import encoded

IMAGES = 3


def scene(iou_type="bbox"):
    truth = make_truth(images=IMAGES, iou_type=iou_type)
    return truth, make_predictions(truth, iou_type=iou_type)


def every_geometry(folder):
    for iou_type in GEOMETRIES:
        cl.evaluate(*save(folder, *scene(iou_type)), iou_type=iou_type, threads=1)


def every_protocol(folder):
    for protocol in FOR_ANY_SCENE:
        cl.evaluate(*scene(), protocol=protocol, iou_type="bbox", threads=1)
    for protocol in ("kitti", "crowdhuman"):
        cl.evaluate(*people.scene(protocol, images=3), protocol=protocol, threads=1)


def lrp_from_a_table(folder):
    table = folder / "found.csv"
    spelt = '{image_id},{category_id},"{bbox}",{score}'
    lines = ["image_id,category_id,bbox,score", *(spelt.format(**row) for row in scene()[1])]
    table.write_text("\n".join(lines))
    cl.evaluate(scene()[0], table, lrp=True, threads=1)


def other_shapes(folder):
    truth, predictions = scene("segm")
    bitmap = np.zeros((200, 200), np.uint8)
    bitmap[20:90, 30:36] = 1
    predictions[0]["segmentation"] = encoded(bitmap)
    predictions[1]["segmentation"] = {"size": [200, 200], "counts": [4020, 70, 35910]}
    for iou_type in ("segm", "polygon"):
        cl.evaluate(*save(folder, truth, predictions), iou_type=iou_type, threads=1)
    truth, _ = scene("obb")
    turned = [row | {"bbox": [*row["bbox"], 0.3]} for row in scene()[1]]
    cl.evaluate(truth, turned, iou_type="obb", threads=1)


def panoptic_maps(folder):
    evaluator = cl.PanopticEvaluator(THINGS, STUFF, boundary=True)
    evaluator.update(*random_images(0, 1))


def analyses(folder):
    result = cl.evaluate(*scene(), threads=1)
    result.errors(), result.scores
    truth, predictions = scene()
    ids = [category["id"] for category in truth["categories"]]
    mistaken = [
        row | {"category_id": ids[ids.index(row["category_id"]) - 1]} for row in predictions
    ]
    assert cl.evaluate(truth, mistaken, threads=1).confusion(confidence=0).most_confused()
    cl.diff(*scene(), scene()[1][::2], at=0, resamples=10, threads=1).to_dict()
    matches = result._evaluation.matches
    weighted_metric(matches, matches.protocol.metrics["AP50"])(draw_weights(IMAGES, 0, 0))
    for name in ("F1", "recall@0.5"):
        metric = metric_named(name, matches.protocol, matches.truth)
        weighted_metric(matches, metric)(draw_weights(IMAGES, 0, 0))


def scanners(folder):
    truth, predictions = scene()
    odd = {"note": 'é\n"', "more": [1.5, {"a": None}, -2e-7], "iscrowd": False}
    named = [row | odd | {"image_id": str(row["image_id"])} for row in predictions]
    cl.evaluate(*save(folder, truth, named), threads=1)
    truth["annotations"][0] |= odd
    assert "note" in cl.load_ground_truth(save(folder, truth, [])[0], threads=1).attributes
    assert elements.scan([b"<a>\n<b>1</b><long_element /></a>"], ["a", "a/b"])
    assert lines.scan([b"traffic light 0.1234567890123456789012 -3 1e22\r\n\n7 9007199254740993"])


def test_every_kernel_does_the_same_when_interpreted(tmp_path, monkeypatch):
    run_compiled, called = Kernel.__call__, set()

    def run_both_ways(kernel, *arguments, **keywords):
        named = dict(zip(kernel.parameters, arguments, strict=False)) | keywords
        written = {
            name: value
            for name, value in named.items()
            if isinstance(value, np.ndarray) and value.flags.writeable
        }
        before = {name: array.copy() for name, array in written.items()}
        with np.errstate(all="ignore"):
            result = interpreted(kernel.function, called)(**named)
        expected = {name: array.tobytes() for name, array in written.items()}
        for name, array in written.items():
            array[...] = before[name]
        assert run_compiled(kernel, **named) == (result or 0), kernel.__name__
        differing = [name for name, array in written.items() if array.tobytes() != expected[name]]
        assert not differing, kernel.__name__
        return int(result or 0)

    monkeypatch.setattr(Kernel, "__call__", run_both_ways)
    for run_scenes in (
        every_geometry,
        every_protocol,
        lrp_from_a_table,
        other_shapes,
        panoptic_maps,
        analyses,
        scanners,
    ):
        run_scenes(tmp_path)
    twins = [function for function in vars(bits).values() if hasattr(function, "inline")]
    assert {function.__name__ for function in (*every_kernel(), *twins)} - called == set()
