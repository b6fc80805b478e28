"""What the commands and pages say under the benchmarks of people and traffic."""

from itertools import compress

import numpy as np
import pytest

import cocoeval_lite as cl

from support import codes, save
from support.people import save_kitti, save_odgt, scene
from support.protocols import OF_PEOPLE


@pytest.fixture(scope="module", params=OF_PEOPLE)
def case(request):
    truth, rows = scene(request.param, 1, {"wholebody": 6, "kitti": 120}.get(request.param, 30))
    return truth, rows, {"protocol": request.param, "lrp": True}


@pytest.fixture(scope="module")
def kitti(tmp_path_factory):
    truth, rows = scene("kitti", images=30)
    return save_kitti(tmp_path_factory.mktemp("kitti"), truth, rows), len(truth["annotations"])


def test_the_labels_as_predictions_have_no_lrp_error(case):
    truth, _, options = case
    counted = cl.evaluate(truth, [], **options)._evaluation.matches.countable[0]
    rows = [item | {"score": 1} for item in compress(truth["annotations"], counted)]
    assert cl.evaluate(truth, rows, **options).metrics["oLRP"] == pytest.approx(0, abs=1e-6)


def test_losing_predictions_is_worse_whichever_way_a_metric_faces(case):
    truth, rows, options = case
    few = [row for row in rows if row["image_id"] == 1]
    for metric in ("Pedestrian_AP40_hard" if options["protocol"] == "kitti" else None, "oLRP"):
        found = cl.diff(truth, rows, few, metric=metric, resamples=50, **options).to_dict()
        is_error = found["metric"].startswith(("MR", "oLRP"))
        assert (found["verdict"], found["delta"] > 0) == ("worse", is_error)


def test_a_slice_of_images_scores_as_those_images_alone(case):
    truth, rows, options = case
    images = [image | {"side": "ab"[image["id"] % 2]} for image in truth["images"]]
    result = cl.evaluate(truth | {"images": images}, rows, **options)
    even = [item for item in truth["annotations"] if item["image_id"] % 2 == 0]
    alone = truth | {"images": images[1::2], "annotations": even}
    due = cl.evaluate(alone, [row for row in rows if row["image_id"] % 2 == 0], **options)
    np.testing.assert_equal(result.slices("side", resamples=2).slices[0]["metrics"], due.metrics)
    low, high = result.intervals(resamples=20).metrics["oLRP"]
    assert low < result.metrics["oLRP"] < high


def test_the_gates_of_errors(tmp_path, run_cli):
    command = "eval", *save(tmp_path, *scene("citypersons")), "--protocol", "citypersons", "--lrp"
    gates = {("--max", "MR_heavy=1,oLRP=1"): 0, ("--max", "oLRP=0"): 1, ("--min", "MR_all=0"): 2}
    assert {gate: run_cli(*command, *gate).code for gate in gates} == gates


def test_a_dontcare_region_counts_once(kitti, run_cli):
    (labels, results), lines = kitti
    assert f" {lines} objects" in run_cli("eval", labels, results).out
    assert f" {lines - lines // 7} objects" in run_cli("check", labels).out
    assert f"{lines} objects" in str(cl.diff(labels, results, results, resamples=2))


def test_kittis_report_and_slices_give_its_own_terms(kitti, tmp_path):
    paths, lines = kitti
    result = cl.evaluate(*paths, protocol="kitti")
    result.save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert f"({lines // 7} crowds)" in page and ">IoU 0.50 (Car 0.7)</th>" in page
    for text in (page, " ".join(str(result.slices(resamples=2)).split())):
        assert "Car_AP40_moderate takes 41 objects of its class to reach 1" in text


def test_citypersons_names_its_images_by_im_name(tmp_path):
    truth, rows = scene("citypersons")
    due = cl.evaluate(truth, rows, protocol="citypersons")
    for image in truth["images"]:
        image["im_name"] = f"ulm_{100 - image['id']}_leftImg8bit.png"
    named = [row | {"image_id": f"ulm_{100 - row['image_id']}_leftImg8bit"} for row in rows]
    result = cl.evaluate(*save(tmp_path, truth, named), protocol="citypersons")
    np.testing.assert_equal(result.metrics, due.metrics)


@pytest.mark.parametrize("protocol", ["crowdhuman", "kitti"])
def test_an_image_left_out_of_the_results_gets_a_warning(protocol, tmp_path):
    truth, rows = scene(protocol, images=30)
    write = save_kitti if protocol == "kitti" else save_odgt
    labels, found = write(tmp_path, truth, [row for row in rows if row["image_id"] != 9])
    assert "few-images-covered" not in codes(cl.evaluate(labels, found, protocol=protocol))
    if protocol == "kitti":
        (found / "000008.txt").unlink()
    else:
        lines = found.read_text().splitlines()
        found.write_text("\n".join(line for line in lines if '"dtboxes": []' not in line))
    assert "few-images-covered" in codes(cl.evaluate(labels, found, protocol=protocol))
