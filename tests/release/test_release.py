"""What was released keeps working. Additions pass, and removals and changes fail."""

import ast
import json
import shutil
from pathlib import Path

import pytest
from public_surface import facts

import cocoeval_lite as cl

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
STORE = ROOT / "tests" / "batch" / "store_version_1"


def pinned(name):
    lines = (HERE / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def test_names_signatures_flags_and_fields_remain():
    lost = sorted(set(pinned("released.txt")) - facts())
    assert not lost, "\n".join(["No longer true:", *lost])


def test_codes_of_warnings_repairs_and_explanations_remain():
    """The tests of each subject show when a code is given. This shows that none is renamed."""
    spelled_out = {
        node.value
        for path in Path(cl.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant)
    }
    assert set(pinned("codes.txt")) - spelled_out == set()


@pytest.mark.parametrize("line", pinned("formats.txt"), ids=lambda line: line.split()[0])
def test_files_are_recognised_as_the_same_format(line):
    gt, gt_format, pred, pred_format, *counts = line.split()

    def read(gt_format=None, pred_format=None):
        truth = cl.load_ground_truth(ROOT / gt, gt_format=gt_format)
        predictions = cl.load_predictions(ROOT / pred, truth, pred_format=pred_format)
        assert [len(truth), len(predictions)] == [int(count) for count in counts]
        return truth.image_ids, cl.evaluate(truth, predictions).to_dict()["per_class"]

    assert read() == read(gt_format, pred_format)


def test_the_stored_sample_opens_and_resumes(tmp_path, run_cli):
    out = shutil.copytree(STORE, tmp_path / "out")
    (entry,) = out.glob("*.result")
    before = entry.read_bytes()
    inputs = STORE / "gt.json", STORE / "pred.json"
    run = run_cli("batch", *inputs, "--resamples", 20, "--out", out, "--json")
    assert "(stored)" in run.err
    assert run.json["checkpoints"][0]["metrics"] == dict(json.loads(before)["result"]["metrics"])
    assert (list(out.glob("*.result")), entry.read_bytes()) == ([entry], before)
