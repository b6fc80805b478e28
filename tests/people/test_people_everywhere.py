"""The benchmarks of people and traffic in the loop, leaderboard, analyses and report."""

import json
import pickle

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite import plots
from cocoeval_lite._engine.resampling import draw_weights, weighted_metric

from support import codes, save
from support.checkpoints import resampled
from support.people import PARTS, by_image, save_kitti, save_odgt, scene
from support.protocols import OF_PEOPLE
from support.samples import assert_same_result, filled

LOOP_KEYS = {"category_id": "labels", "bbox": "boxes", "score": "scores"}


@pytest.fixture(scope="module", params=OF_PEOPLE)
def case(request):
    truth, rows = scene(request.param, 1, images=6 if request.param == "wholebody" else 30)
    return truth, rows, request.param, cl.evaluate(truth, rows, protocol=request.param)


def as_samples(truth, records):
    records = [dict(record) for record in records]
    for record in records:
        for member in (f"{part}_kpts" for part in PARTS if f"{part}_kpts" in record):
            record["keypoints"] = record["keypoints"] + record.pop(member)
    keys = set(records[0]) - {"id", "image_id"}
    return [
        {LOOP_KEYS.get(key, key): np.array([record[key] for record in group]) for key in keys}
        for group in by_image(truth, records)
    ]


def test_the_evaluator(case):
    truth, rows, protocol, due = case
    labelled = zip(truth["images"], as_samples(truth, truth["annotations"]), strict=True)
    targets = [{**image, "image_id": image["id"], **target} for image, target in labelled]
    names = {item["id"]: item["name"] for item in truth["categories"]}
    options = {"box_format": "xywh", "names": names, "protocol": protocol}
    evaluator = filled(as_samples(truth, rows), targets, **options)
    assert_same_result(pickle.loads(pickle.dumps(evaluator)).compute(), due)


def test_a_weighted_draw_equals_scoring_copies_of_the_images(case):
    truth, rows, protocol, due = case
    matches, weights = due._evaluation.matches, draw_weights(len(truth["images"]), 5, 0)
    metrics = matches.protocol.metrics
    drawn = {name: weighted_metric(matches, metric)(weights) for name, metric in metrics.items()}
    for draw in (0, 37, -1):
        copies = cl.evaluate(*resampled(truth, rows, weights[:, draw]), protocol=protocol)
        found = {name: values[draw] for name, values in drawn.items()}
        assert found == pytest.approx(copies.metrics, abs=1e-12, nan_ok=True)


def test_the_leaderboard_puts_the_better_model_first(case):
    truth, rows, protocol, due = case
    runs = {"nothing": [row for row in rows if row["image_id"] == 1], "all": rows}
    defined = [name for name, value in due.metrics.items() if 0.1 < value < 0.95]
    for metric in (defined[0], defined[-1]):
        board = cl.compare(truth, runs, protocol=protocol, metric=metric, resamples=50).to_dict()
        best = board["checkpoints"][0]
        assert best["metrics"] == due.to_dict()["metrics"]
        assert best["interval"][0] < due.metrics[metric] < best["interval"][1]


def test_the_analyses_count_the_headlines_objects(case, tmp_path):
    *_, protocol, due = case
    overall = due.thresholds(at=0).overall
    objects = np.array([row["objects"] for row in due.per_class])
    assert overall["tp"] + overall["fn"] == objects.sum()
    assert overall["tp"] == round(np.nansum(due.recall[0, :, 0, -1] * objects))
    errors = due.errors()
    assert (
        sum(row["count"] for name, row in errors.types.items() if name != "Miss") == overall["fp"]
    )
    assert 0 < errors.AP < 1 and "Miss" in str(due.diagnose())
    due.save_report(tmp_path / "report.html")
    has_plot = 'id="miss-rate"' in (tmp_path / "report.html").read_text("utf-8")
    assert has_plot == (protocol in ("crowdhuman", "citypersons"))


@pytest.mark.parametrize("side", ["objects", "predictions"])
def test_an_empty_side(case, side):
    truth, rows, protocol, due = case
    sides = ({**truth, "annotations": []}, rows) if side == "objects" else (truth, [])
    result = cl.evaluate(*sides, protocol=protocol)
    nothing = np.nan if side == "objects" else float(protocol == "citypersons")
    np.testing.assert_equal(result.metrics[next(iter(due.metrics))], nothing)
    assert f"no-{side}" in codes(result)


def test_another_geometry_is_refused(case):
    with pytest.raises(cl.InputError, match=r"has rules for \w+ only"):
        cl.evaluate(*case[:2], protocol=case[2], iou_type="segm")


def test_native_files_get_a_hint(case, tmp_path, run_cli):
    truth, rows, protocol, _ = case
    paths = {"kitti": save_kitti, "crowdhuman": save_odgt}.get(protocol, save)(
        tmp_path, truth, rows
    )
    assert f"add --protocol {protocol}." in run_cli("eval", *paths).err


def test_a_repair_lowers_the_miss_rate():
    truth, rows = scene("citypersons", 1, images=60)
    due = cl.evaluate(truth, rows, protocol="citypersons").metrics["MR_reasonable"]
    for row in rows:
        row["category_id"] = 0
    best = cl.evaluate(truth, rows, protocol="citypersons").diagnose().to_dict()["repairs"][0]
    assert best["AP"] == due < 1


def test_the_miss_rate_is_drawn_on_log_scales():
    from matplotlib.figure import Figure

    curves = cl.evaluate(*scene("crowdhuman"), protocol="crowdhuman").curves()
    ax = plots.miss_rate(curves, ax=Figure().subplots())
    x, y = ax.lines[0].get_data()
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert x[:-1] == pytest.approx(curves.overall.fp / 12)
    assert y[:-1] == pytest.approx(curves.overall.fn / curves.overall.objects)


@pytest.mark.parametrize(
    ("protocol", "member"),
    [("kitti", "occlusion"), ("citypersons", "vis_ratio"), ("wholebody", "face_kpts")],
)
@pytest.mark.parametrize("value", [None, "high", [1, 2]])
def test_a_member_that_the_rules_need_is_named(protocol, member, value, tmp_path):
    truth, rows = scene(protocol, images=2)
    truth["annotations"][1].update({member: value, "ignore": 0})
    with pytest.raises(cl.InputError, match=f'"{member}".*(image [12]|record 2)'):
        cl.evaluate(*save(tmp_path, truth, rows), protocol=protocol)


@pytest.mark.parametrize("options", [{"classes": ["Car"]}, {"max_dets": 5}, {"iou": (0.5, 0.7)}])
def test_kitti_refuses_what_its_rules_cannot_honour(options):
    with pytest.raises(cl.InputError, match="The kitti protocol"):
        cl.evaluate(*scene("kitti"), protocol="kitti", **options)


def test_members_under_cvats_attributes_count(tmp_path):
    truth, rows = scene("citypersons")
    due = cl.evaluate(truth, rows, protocol="citypersons")
    for item in truth["annotations"]:
        item["attributes"] = {"vis_ratio": item.pop("vis_ratio")}
    assert_same_result(cl.evaluate(*save(tmp_path, truth, rows), protocol="citypersons"), due)


@pytest.mark.parametrize(
    ("protocol", "code"),
    [("crowdhuman", "not-clipped"), ("crowdpose", "crowd-index-missing"), ("kitti", "few-objects")],
)
def test_warnings(protocol, code):
    truth, rows = scene(protocol)
    truth["images"][0] = {"id": 1}
    assert code in codes(cl.evaluate(truth, rows, protocol=protocol))


def test_odgt_as_people_save_it(tmp_path):
    truth, found = save_odgt(tmp_path, *scene("crowdhuman"))
    due = cl.evaluate(truth, found, protocol="crowdhuman")
    text = "\ufeff" + found.read_text().replace("\n", "\r\n\r\n")
    (dump := tmp_path / "dump-30.json").write_bytes(text.encode())
    assert_same_result(cl.evaluate(truth, dump, protocol="crowdhuman"), due)
    for path in (truth, found):  # As one list, which the scanner leaves to the library.
        path.write_text(json.dumps([*map(json.loads, path.read_text().splitlines())], indent=1))
    assert_same_result(cl.evaluate(truth, found, protocol="crowdhuman"), due)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-20], "line 12: not valid JSON"),
        (lambda text: text + text, "on both line 1 and line 13"),
        (lambda text: text.replace("dtboxes", "gtboxes"), "swapped"),
        (lambda text: text.replace('"box"', '"bbox"'), 'no box has the member "box"'),
        (lambda text: text.replace('"score": ', '"score": "x", "_": ', 1), "line 1, box 1"),
        (lambda text: text + json.dumps({"dtboxes": []}), 'line 13 lacks an "ID"'),
    ],
)
def test_a_damaged_odgt_is_refused_with_its_line(change, message, tmp_path):
    truth, found = save_odgt(tmp_path, *scene("crowdhuman"))
    found.write_text(change(found.read_text()))
    with pytest.raises(cl.InputError, match=message):
        cl.evaluate(truth, found, protocol="crowdhuman")
