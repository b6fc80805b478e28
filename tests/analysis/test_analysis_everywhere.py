"""Every analysis agrees with the result's own numbers, whatever the protocol, shape or input."""

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite._geometry import GEOMETRIES

from support.protocols import FOR_ANY_SCENE
from support.scenes import counts_of, documents, random_scene, with_every_shape

HERE = (10, 10, 40, 40)


def check_agreement(result):
    found = np.nan_to_num(result.recall[0, :, 0, -1]) * [row["objects"] for row in result.per_class]
    tp, fp, fn = counts_of(result.thresholds(at=-1e9).per_class).T
    assert tp == pytest.approx(found)
    matrix = result.confusion(confidence=-1e9).matrix()
    assert matrix.diagonal()[:-1].tolist() == tp.tolist()
    assert matrix.sum(axis=0)[:-1].tolist() == (tp + fp).tolist()
    assert matrix.sum(axis=1)[:-1].tolist() == (tp + fn).tolist()
    errors = result.errors()
    ap = next(result.metrics[name] for name in ("AP50", "mAP50", "mAP") if name in result.metrics)
    assert np.array_equal(errors.AP, ap, equal_nan=True)
    assert sum(row["count"] for name, row in errors.types.items() if name != "Miss") == fp.sum()
    predictions = errors.predictions()
    hits = np.array(predictions["outcome"], str) == "TP"
    assert hits.sum() == tp.sum() and (predictions["iou"][hits] >= 0.5).all()
    assert errors.objects()["outcome"].count("FN") == fn.sum()
    return errors


@pytest.mark.parametrize(
    "options",
    [
        *({"protocol": name} for name in FOR_ANY_SCENE),
        *(
            {"iou_type": name, "sigmas": [0.1] * 4 if geometry.is_points else None}
            for name, geometry in GEOMETRIES.items()
        ),
        {"max_dets": 1},
    ],
    ids=str,
)
def test_protocols_and_geometries(options, tmp_path):
    from PIL import Image

    result = cl.evaluate(*with_every_shape(*random_scene(3, crowds=0.1)), **options)
    errors = check_agreement(result)
    assert errors.types["Cls"]["count"] and errors.types["Loc"]["count"]
    for image in range(12):
        Image.new("RGB", (200, 200)).save(tmp_path / f"{image}.png")
    result.save_report(tmp_path / "report.html", images=tmp_path)
    assert 'class="predicted" d="M' in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("objects", "predictions"),
    [
        ([(0, 1, HERE)], []),
        ([], [(0, 1, HERE, 0.5)]),
        ([], []),
        ([(0, 1, HERE)], [(0, 9, HERE, 0.5), (0, 2, HERE, 0.5)]),
        ([(0, 1, HERE, {"iscrowd": 1})], [(0, 1, HERE, 0.5)]),
        ([(0, 1, HERE)], [(0, 1, HERE, -3.5), (0, 2, HERE, 80.0)]),
        ([(0, 1, HERE)], [(0, 1, HERE, 0.0)]),
        ([(0, 1, HERE)], [(0, 1, HERE, 1e-30), (0, 2, HERE, 1e300)]),
    ],
)
def test_degenerate_input(objects, predictions, tmp_path):
    result = cl.evaluate(*documents(objects, predictions))
    assert "Miss" in str(check_agreement(result))
    assert "Pooled" in str(result.thresholds())
    assert result.presence().overall["tp"] <= len(objects)
    result.save_report(tmp_path / "report.html")
    assert "nan" not in (tmp_path / "report.html").read_text("utf-8").split("<main>")[1].split()


def test_a_result_without_files_or_names(tmp_path):
    evaluator = cl.Evaluator(box_format="xywh")
    evaluator.update(
        [{"boxes": [HERE, HERE], "scores": [0.9, 0.4], "labels": [3, 5]}],
        [{"boxes": [HERE], "labels": [3]}],
    )
    result = evaluator.compute()
    assert check_agreement(result).types["Cls"]["count"] == 1
    assert result.curves().of(3).tp.tolist() == [1]
    result.save_report(tmp_path / "report.html")
    assert "<h1>Detection report</h1>" in (tmp_path / "report.html").read_text("utf-8")
