"""Semantic segmentation, against scikit-learn's confusion matrix."""

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import confusion_matrix

import cocoeval_lite as cl

from support import codes


def random_maps(labels, ignore, seed=0):
    """Runs of many lengths. The first label is only predicted, and the last only true."""
    rng = np.random.default_rng(seed)

    def painted(choices, size):
        pixels = np.repeat(rng.choice(choices, 900), rng.choice([1, 1, 2, 7, 90], 900))
        return pixels[: size[0] * size[1]].reshape(size)

    sizes = [(1, 1), (3, 11), (40, 33), (25, 64)]
    targets = [painted([*labels[1:], ignore], size) for size in sizes]
    noise = [painted([*labels[:-1], ignore], size) for size in sizes]
    keep = [painted([True, False], one.shape) & (one != labels[-1]) for one in targets]
    return list(map(np.where, keep, targets, noise)), targets


def assert_as_scikit_learn(result, predictions, targets, labels, ignore):
    true, predicted = (np.concatenate([one.ravel() for one in s]) for s in (targets, predictions))
    matrix = confusion_matrix(true, predicted, labels=[*labels, ignore])[:-1]
    tp, rows, columns = matrix.diagonal(), matrix.sum(1), matrix.sum(0)[:-1]
    iou = tp / (rows + columns - tp)
    assert [(row["id"], row["IoU"]) for row in result.per_class] == [*zip(labels, iou, strict=True)]
    due = {
        "mIoU": iou.mean(),
        "mDice": (2 * tp / (rows + columns)).mean(),
        "mAcc": (tp[1:] / rows[1:]).mean(),
        "aAcc": tp.sum() / rows.sum(),
        "fwIoU": iou @ rows / rows.sum(),
    }
    assert result.metrics == pytest.approx(due, abs=1e-14)
    assert not result.warnings


def as_palette(pixels):
    image = Image.fromarray(pixels.astype(np.uint8))
    image.putpalette(np.random.default_rng(0).bytes(768))
    return image


SAVERS = {
    "grey": lambda pixels: Image.fromarray(pixels.astype(np.uint8)),
    "grey as colour": lambda pixels: Image.fromarray(pixels.astype(np.uint8)).convert("RGB"),
    "palette": as_palette,
    "16-bit": lambda pixels: Image.fromarray(pixels.astype(np.uint16)),
}


def save_maps(folder, predictions, targets, kind="grey"):
    for name, maps in {"gt/city": targets, "pred": predictions}.items():
        (folder / name).mkdir(parents=True)
        for number, pixels in enumerate(maps):
            SAVERS[kind](pixels).save(folder / name / f"{number}.png")
    return folder / "gt", folder / "pred"


@pytest.mark.parametrize("kind", SAVERS)
def test_every_kind_of_png_scores_as_scikit_learn(kind, tmp_path):
    labels, ignore = ([0, 1, 255, 256, 40000], 65535) if kind == "16-bit" else ([0, 1, 2, 9], 255)
    maps = random_maps(labels, ignore)
    result = cl.evaluate_semantic(*save_maps(tmp_path, *maps, kind), ignore=ignore)
    assert_as_scikit_learn(result, *maps, labels, ignore)


@pytest.mark.parametrize("dtype", ["i1", "i2", ">i4", "i8", "f4"])
def test_merged_arrays_score_as_scikit_learn(dtype):
    maps = random_maps([0, 1, 2, 3], -100, seed=1)
    predictions = [np.asfortranarray(one, dtype) for one in maps[0]]
    first, second = (cl.SemanticEvaluator(ignore=-100) for _ in range(2))
    first.update(predictions[:3], maps[1][:3], image_ids=np.arange(3))
    second.update(predictions[2:], maps[1][2:], image_ids=[2, 3])
    assert_as_scikit_learn(first.merge(second).compute(), *maps, [0, 1, 2, 3], -100)


def test_a_named_class_that_neither_side_has_is_left_out_of_the_mean(tmp_path, run_cli):
    folders = save_maps(tmp_path, [np.array([[0, 1, 1, 1]])], [np.array([[0, 0, 1, 255]])])
    (tmp_path / "names.txt").write_text("road\nsky\ntram\n")
    document = run_cli("semantic", *folders, "--names", tmp_path / "names.txt", "--json").json
    ious = {row["name"]: row["IoU"] for row in document["per_class"]}
    assert (ious, document["metrics"]["mIoU"]) == ({"road": 0.5, "sky": 0.5, "tram": None}, 0.5)


def test_black_and_white_masks_are_warned_of_until_nothing_is_ignored(tmp_path, run_cli):
    folders = save_maps(tmp_path, [np.array([[0, 0, 255]])], [np.array([[0, 255, 255]])])
    assert codes(cl.evaluate_semantic(*folders)) == ["ignored-label-may-be-class"]
    document = run_cli("semantic", *folders, "--ignore", "none", "--json").json
    assert (document["metrics"]["mIoU"], document["warnings"]) == (0.5, [])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "no map for 1 image"),
        (lambda path: Image.new("RGB", (11, 3), "red").save(path), "is in colour"),
        (lambda path: Image.new("L", (11, 3)).save(path, "JPEG"), "is a JPEG file"),
        (lambda path: Image.new("L", (3, 11)).save(path), "is 3 by 11 pixels"),
        (lambda path: Image.new("L", (11, 3), 4).save(path), "labels with no name: 4"),
    ],
)
def test_unsound_maps_are_refused(spoil, message, tmp_path):
    truth, predictions = save_maps(tmp_path, *random_maps([0, 1, 2], 255))
    spoil(predictions / "1.png")
    with pytest.raises(cl.InputError, match=message):
        cl.evaluate_semantic(truth, predictions, names=["a", "b", "c"])


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        (np.zeros((2, 5, 3, 4)), "take the argmax"),
        (np.full((2, 3, 4), 0.5), "not whole"),
        (np.full((2, 3, 4), -1), "classes go from 0"),
        (np.zeros((3, 4)), "Put a single one in a list"),
        (np.zeros((1, 3, 4)), "1 predictions for 2 targets"),
    ],
)
def test_unsound_arrays_are_refused(predictions, message):
    with pytest.raises(cl.InputError, match=message):
        cl.SemanticEvaluator().update(predictions, np.zeros((2, 3, 4), int))


def test_the_table_is_saved_and_a_gate_decides_the_status(tmp_path, run_cli):
    folders = save_maps(tmp_path, [np.array([[0, 1, 1]])], [np.array([[0, 0, 1]])])
    table = tmp_path / "classes.csv"
    gates = ["mIoU=0.5", "mIoU=0.51", "AP=0.1"]
    runs = [run_cli("semantic", *folders, "--csv", table, "--min", gate) for gate in gates]
    assert [run.code for run in runs] == [0, 1, 2]
    assert table.read_text().splitlines()[1].startswith("0,0,1,0,1,0.5,")


@pytest.mark.parametrize("command", ["eval", "batch", "thresholds", "diagnose", "panoptic"])
def test_other_commands_point_to_semantic(command, tmp_path, run_cli):
    run = run_cli(command, *save_maps(tmp_path, *random_maps([0, 1, 2], 255)))
    assert run.code == 2
    assert "cocoeval-lite semantic" in run.err
