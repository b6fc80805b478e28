"""The ultralytics protocols beside a plain twin. tools/check_ultralytics.py runs the real one."""

import math

import numpy as np
import pytest
from PIL import Image

import cocoeval_lite as cl
from cocoeval_lite._analysis.named_metrics import of_class
from cocoeval_lite._engine.resampling import draw_weights, weighted_metric

from support import save
from support.checkpoints import make_predictions, make_truth, resampled
from support.reference import pycocotools_run
from support.scenes import documents, random_scene

GENERATIONS = {  # Whether a prediction has second choices, and whether the curve ends in a ramp.
    "ultralytics": (True, False),
    "ultralytics-8.4.37": (False, False),
    "ultralytics-legacy": (False, True),
}
HERE = (10, 10, 40, 40)


def iou(*boxes):
    (a, b, c, d), (e, f, g, h) = (np.float32([x, y, x + w, y + v]) for x, y, w, v in boxes)
    none = np.float32(0)
    shared = max(min(c, g) - max(a, e), none) * max(min(d, h) - max(b, f), none)
    return shared / ((c - a) * (d - b) + (g - e) * (h - f) - shared + np.float32(1e-7))


def hits(objects, ranked, threshold, second_choices):
    taken = set()
    for row in ranked:
        overlaps = {
            at: iou(item["bbox"], row["bbox"])
            for at, item in enumerate(objects)
            if item["image_id"] == row["image_id"] and not (second_choices and at in taken)
        }
        best = max(overlaps, key=overlaps.get, default=None)
        is_hit = best is not None and best not in taken and overlaps[best] >= np.float32(threshold)
        taken.update([best] * bool(is_hit))
        yield is_hit


def area(recall, precision, ramp):
    xs = np.r_[0, recall, [] if ramp else recall[-1], 1]
    ys = np.maximum.accumulate(np.r_[1, precision, [] if ramp else 0, 0][::-1])[::-1]
    samples = np.interp(np.linspace(0, 1, 101), xs, ys)
    return (samples[1:] + samples[:-1]).sum() / 200


def twin(truth, rows, second_choices, ramp):
    labelled = [item for item in truth["annotations"] if not item["iscrowd"]]
    labels = sorted({item["category_id"] for item in labelled})
    ap, curves = np.zeros((len(labels), 10)), np.zeros((2, len(labels), 1000))
    for at, label in enumerate(labels):
        objects = [item for item in labelled if item["category_id"] == label]
        ranked = sorted((r for r in rows if r["category_id"] == label), key=lambda r: -r["score"])
        for step in range(10 * bool(ranked)):
            found = np.cumsum(list(hits(objects, ranked, 0.5 + step / 20, second_choices)))
            recall, precision = found / len(objects), found / np.arange(1, len(found) + 1)
            ap[at, step] = area(recall, precision, ramp)
            if step == 0:
                axes = -np.linspace(0, 1, 1000), -np.float32([row["score"] for row in ranked])
                curves[:, at] = np.interp(*axes, precision, 1), np.interp(*axes, recall, 0)
    f1 = (2 * curves.prod(axis=0) / (curves.sum(axis=0) + 1e-16)).mean(axis=0)
    best = np.convolve(np.r_[[f1[0]] * 50, f1, [f1[-1]] * 50], [1 / 101] * 101, "valid").argmax()
    means = ap, ap[:, 0], ap[:, 5], *curves[..., best]
    return dict(zip(("mAP50-95", "mAP50", "mAP75", "P", "R"), map(np.mean, means), strict=True))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("protocol", GENERATIONS)
def test_a_plain_twin_agrees(protocol, seed):
    truth, rows = random_scene(seed, classes=1 + seed, crowds=0.1, ties=seed == 2)
    rows = [row for row in rows if row["category_id"] != 4]
    due = twin(truth, rows, *GENERATIONS[protocol])
    assert cl.evaluate(truth, rows, protocol=protocol).metrics == pytest.approx(due, abs=1e-12)


def test_the_generations_differ_in_second_choices_and_in_the_tail():
    objects = [(0, 1, (0, 0, 100, 100)), (0, 1, (10, 0, 100, 100))]
    scene = documents(objects, [(0, 1, (0, 0, 100, 100), 0.9), (0, 1, (1, 0, 100, 100), 0.8)])
    found = [cl.evaluate(*scene, protocol=name).metrics["mAP50"] for name in GENERATIONS]
    # Half the recall at precision 1, and then a ramp down from 1/2.
    assert found == pytest.approx([0.995, 0.495, 0.495 + 0.0025 + 0.125])


@pytest.mark.parametrize("protocol", ["ultralytics", "ultralytics-legacy"])
def test_the_draws_of_one_class_equal_scoring_copies(protocol):
    truth = make_truth()
    rows, weights = make_predictions(truth, score_steps=50), draw_weights(12, 0, 0)
    matches = cl.evaluate(truth, rows, protocol=protocol)._evaluation.matches
    metrics = matches.protocol.metrics
    due = cl.evaluate(*resampled(truth, rows, weights[:, 3]), protocol=protocol).per_class
    for name in ("mAP50", "P", "R"):
        drawn = weighted_metric(matches, of_class(metrics[name], 1))(weights)
        assert drawn[3] == pytest.approx(due[1][name], abs=1e-12)
    drawn = weighted_metric(matches, metrics["mAP50-95"]).by_class(weights)
    assert drawn[:, 3] == pytest.approx([row["AP"] for row in due], abs=1e-12, nan_ok=True)


def test_a_limit_is_for_each_image():
    scene = documents([(0, 1, HERE), (0, 2, HERE)], [(0, 1, HERE, 0.9), (0, 2, HERE, 0.8)])
    result = cl.evaluate(*scene, protocol="ultralytics", max_dets=1)
    assert [row["AP"] for row in result.per_class] == pytest.approx([0.995, 0])


def matches_up_to(overlap, truth, rows, **options):
    around = overlap - 1e-4, overlap + 1e-4
    result = cl.evaluate(truth, rows, protocol="ultralytics", iou=around, **options)
    return result.recall[:, 0, 0, 0].tolist()


def test_oks_takes_a_share_of_the_box_and_counts_people_without_points():
    posed, bare = {"keypoints": [20, 20, 2, 30, 30, 0]}, {"keypoints": [0] * 6}
    truth, rows = documents([(0, 1, HERE, posed), (0, 1, HERE, bare)], [(0, 1, HERE, 0.9)])
    rows[0]["keypoints"] = [50, 20, 1, 0, 0, 1]
    for sigmas, sigma in ((None, 1 / 2), ([0.4, 9], 0.4)):
        oks = math.exp(-(30**2) / (2 * (2 * sigma) ** 2 * 0.53 * 40 * 40))
        assert matches_up_to(oks, truth, rows, iou_type="keypoints", sigmas=sigmas) == [0.5, 0]


@pytest.mark.parametrize("turn", [0, 0.7])
def test_oriented_boxes_are_gaussians(turn):
    truth, rows = documents([(0, 1, HERE, {"obb": [50, 50, 60, 12, turn]})], [(0, 1, HERE, 0.9)])
    rows[0]["obb"] = [50 + 9 * math.cos(turn), 50 + 9 * math.sin(turn), 60, 12, turn]
    distance = 9**2 / (8 * 60**2 / 12)
    overlap = 1 - math.sqrt(1 - math.exp(-distance))
    assert matches_up_to(overlap, truth, rows, iou_type="obb") == [1, 0]


def yolo_set(folder, labels, predictions, settings=None):
    for name, text in {"labels/val/a.txt": labels, "found/a.txt": predictions}.items():
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(text)
    if settings is None:
        return folder / "labels/val", folder / "found"
    (folder / "images/val").mkdir(parents=True)
    Image.new("RGB", (100, 100)).save(folder / "images/val/a.png")
    (folder / "data.yaml").write_text(f"val: images/val\nnames: [cat]\n{settings}")
    return folder / "data.yaml", folder / "found"


def test_fractions_need_no_sizes_and_repeated_lines_count_once(tmp_path):
    tiny = "0 0.5 0.5 0.001 0.001"
    files = yolo_set(tmp_path, f"{tiny}\n{tiny}\n", f"{tiny} 0.9\n")
    result = cl.evaluate(*files, protocol="ultralytics")
    assert result.metrics["mAP50-95"] == pytest.approx(0.995) and not result.warnings


@pytest.mark.parametrize(
    ("points", "settings", "sigma"),
    [(2, "kpt_oks_sigmas: [0.1, 0.1]", 0.1), (2, "", 1 / 2), (17, "", 1 / 17)],
)
def test_a_data_set_may_prescribe_sigmas(points, settings, sigma, tmp_path):
    box, settings = "0 0.5 0.5 0.4 0.4", f"kpt_shape: [{points}, 2]\n{settings}"
    lines = box + " 0.5 0.5" * points, box + " 0.55 0.5" * points + " 0.9"
    oks = math.exp(-(5**2) / (2 * (2 * sigma) ** 2 * 0.53 * 40 * 40))
    assert matches_up_to(oks, *yolo_set(tmp_path, *lines, settings), iou_type="keypoints") == [1, 0]


def test_pose_lines_with_visibilities(tmp_path):
    box, hidden = "0 0.5 0.5 0.4 0.4", " 0 0 0"
    lines = f"{box} 0.4 0.6 2 0.6 0.4 1{hidden * 2}", f"{box}{' 0.4 0.6 0.93' * 4} 0.9"
    oks = (1 + math.exp(-(2 * 20**2) / (2 * (2 / 4) ** 2 * 0.53 * 40 * 40))) / 2
    files = yolo_set(tmp_path, *lines, "kpt_shape: [4, 3]")
    assert matches_up_to(oks, *files, iou_type="keypoints") == [1, 0]
    (files[1] / "a.txt").write_text(f"{box} 0.9")
    with pytest.raises(cl.InputError, match="hold no keypoints"):
        cl.evaluate(*files, protocol="ultralytics", iou_type="keypoints")


@pytest.mark.parametrize("protocol", GENERATIONS)
def test_verify_walks_from_every_generation_to_pycocotools(protocol, tmp_path, run_cli):
    truth, rows = random_scene(1, classes=1, crowds=0.1, ties=False)
    command = "verify", *save(tmp_path, truth, rows), "--protocol", protocol
    run = run_cli(*command, "--json")
    assert run.code == 0 and run.json["explained"] and not run.json["identical"]
    due = {name: twin(truth, rows, *rules)["mAP50-95"] for name, rules in GENERATIONS.items()}
    due["coco"] = pycocotools_run(truth, rows).stats[0]
    named = {step["protocol"]: step["AP"] for step in run.json["steps"] if step["protocol"]}
    assert named == pytest.approx(due, abs=1e-12) and run.json["reference"]["AP"] == due["coco"]
    without_crowds = truth | {"annotations": [a for a in truth["annotations"] if not a["iscrowd"]]}
    assert run.json["steps"][-2]["AP"] == pycocotools_run(without_crowds, rows).stats[0]
    codes = ["ramp", "single-choice", "trapezoids", "overlap", "limit", "crowds"]
    explained = [one["code"] for one in run.json["explanations"]]
    assert explained == codes[2 - list(GENERATIONS).index(protocol) :]
    text = run_cli(*command).out
    assert f"{due['coco']:.4f}" in text and "…" not in text
