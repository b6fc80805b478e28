"""One table gives the flags, the help, the keywords and the wording of messages."""

import inspect
import json
import pickle
import pydoc
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite._data.option_kinds import SWITCH
from cocoeval_lite._data.options import OPTIONS, flag_of
from cocoeval_lite._data.wording import Wording

FIXTURES = Path(__file__).parent.parent / "data" / "fixtures"
GT, PRED = FIXTURES / "coco" / "gt.json", FIXTURES / "coco" / "pred.json"
UNSCORED = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 5, 5], "score": float("nan")}]
SWITCHES = [name for name, option in OPTIONS.items() if option.kind is SWITCH]
TAKERS = {
    cl.evaluate: {"truth", "predictions", "rules"},
    cl.compare: {"truth", "predictions", "rules"},
    cl.load_ground_truth: {"truth"},
    cl.load_predictions: {"predictions"},
    cl.Evaluator: {"rules", "loop"},
}


def in_corners():
    found = json.loads(PRED.read_bytes())
    for record in found:
        x, y, width, height = record["bbox"]
        record["bbox"] = [x, y, x + width, y + height]
    return found


@pytest.mark.parametrize("taker", TAKERS, ids=lambda taker: taker.__name__)
def test_help_shows_every_keyword_with_its_type_and_default(taker):
    parameters, page = inspect.signature(taker).parameters, pydoc.render_doc(taker)
    assert all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values())
    for name, option in OPTIONS.items():
        if TAKERS[taker] & set(option.sides):
            assert parameters[name].default == option.kind.default
            assert f"{name}: {option.kind.accepted!r} = {option.kind.default!r}" in page


def test_giving_every_default_changes_nothing():
    defaults = {name: option.kind.default for name, option in OPTIONS.items()}
    assert cl.evaluate(GT, PRED, **defaults).to_dict() == cl.evaluate(GT, PRED).to_dict()


@pytest.mark.parametrize("command", ["eval", "batch", "diagnose"])
def test_each_flag_stands_under_its_heading(command, run_cli):
    sections = dict(
        part.split(":\n", 1)
        for part in run_cli(command, "--help").out.split("\n\n")
        if ":\n" in part
    )
    for name, option in OPTIONS.items():
        assert f"  {flag_of(name)} " in sections[option.group]
    assert "--json" in sections["Options"]


@pytest.mark.parametrize("name", SWITCHES)
@pytest.mark.parametrize("value", ["false", "", 2, [False], np.array([True, False])], ids=repr)
def test_a_switch_takes_only_true_or_false(name, value):
    with pytest.raises(cl.InputError, match=f"{name} must be True or False"):
        cl.evaluate(GT, PRED, **{name: value})
    if name in inspect.signature(cl.Evaluator).parameters:
        with pytest.raises(cl.InputError, match=f"{name} must be True or False"):
            cl.Evaluator(**{name: value})


@pytest.mark.parametrize("off", [False, 0, np.False_, None], ids=repr)
def test_a_switch_may_be_a_numpy_bool_or_a_bit(off):
    assert cl.evaluate(GT, PRED, normalized=off).metrics == cl.evaluate(GT, PRED).metrics


@pytest.mark.parametrize(
    "call", [cl.Evaluator, lambda **keywords: cl.evaluate(GT, PRED, **keywords)]
)
def test_a_misspelt_keyword_is_named_with_the_right_one(call):
    with pytest.raises(TypeError) as refusal:
        call(max_det=100)
    assert str(refusal.value) == "unexpected keyword argument 'max_det'. Did you mean 'max_dets'?"


def test_a_warning_names_keywords_and_its_json_names_flags(tmp_path, run_cli):
    path = tmp_path / "corners.json"
    path.write_text(json.dumps(in_corners()))
    printed = run_cli("eval", GT, path, "--json").json["warnings"]
    assert "add --box-format xyxy." in printed[0]["message"]
    for call in (cl.evaluate, lambda gt, pred: cl.compare(gt, [pred], resamples=0)):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = call(GT, path)
        assert 'add box_format="xyxy".' in result.warnings[0].message
        assert (caught[0].message, caught[0].filename) == (result.warnings[0], __file__)
        assert result.to_dict()["warnings"] == printed
        assert pickle.loads(pickle.dumps(result.warnings[0])).to_dict() == printed[0]


def test_every_way_in_raises_with_keywords():
    truth = json.loads(GT.read_bytes())
    truth["annotations"][0]["area"] = -1
    sample = {"boxes": [[0, 0, 5, 5]], "labels": [1]}
    for call in (
        lambda: cl.evaluate(GT, UNSCORED),
        lambda: cl.load_predictions(UNSCORED, GT),
        lambda: cl.load_ground_truth(truth),
        lambda: cl.compare(truth, [PRED]),
        lambda: cl.Evaluator().update([sample | {"scores": [np.nan]}], [sample]),
    ):
        with pytest.raises(cl.InputError, match=r"with drop_invalid=True\.$"):
            call()


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Add --iou-type segm, or not.", 'Add iou_type="segm", or not.'),
        ("With --class-shift -1 --normalized, AP", "With class_shift=-1 normalized=True, AP"),
        ("Add --normalized --input-size 640x384.", "Add normalized=True input_size=(640, 384)."),
        ("(use --iou-type obb)", '(use iou_type="obb")'),
        ("The truth's list, with --names.", "The truth's list, with `names=`."),
        ("Point --images at the model's files", "Point `images=` at the model's files"),
        ("--resize needs --input-size, such", "`resize=` needs `input_size=`, such"),
        ("Choose another with --metric.", "Choose another with `metric=`."),
        ("with save_conf=True (--save-conf)", None),
        ("the class 'a --names b' and \"it's --iou 0.5 \"", None),
        ("Run `cocoeval-lite eval a b --class-shift -1 `", None),
        ("runs/--names/a.json, x--iou and --names.json", None),
    ],
)
def test_flags_become_keywords_and_nothing_else_changes(written, shown):
    assert Wording().text(written) == (shown or written)


def test_paths_that_look_like_flags_stay_as_they_are(tmp_path):
    odd = "run --iou 0.5 --normalized b"
    with pytest.raises(cl.InputError, match=odd):
        cl.evaluate(GT, tmp_path / f"{odd}.json")
    shutil.copy(PRED, tmp_path / "good.json")
    (tmp_path / f"{odd}.json").write_text(json.dumps(UNSCORED))
    for source in (tmp_path, tmp_path / "*.json"):
        for call in (cl.evaluate, cl.compare):
            with pytest.raises((cl.InputError, cl.InputWarning)) as said, warnings.catch_warnings():
                warnings.simplefilter("error")
                call(GT, source)
            assert f"{odd}.json" in str(said.value)
            assert "drop_invalid=True" in str(said.value)


def test_diagnose_in_python_is_the_command_with_keywords(tmp_path, run_cli):
    path = tmp_path / "corners.json"
    path.write_text(json.dumps(in_corners()))
    diagnosis = cl.evaluate(GT, path).diagnose(confidence=0.4, top=2)
    arguments = "diagnose", GT, path, "--at", 0.4, "--top", 2
    assert diagnosis.to_dict() == run_cli(*arguments, "--json").json
    assert "--box-format xyxy" in run_cli(*arguments).out
    assert 'box_format="xyxy"' in str(diagnosis)
    best = diagnosis.repairs[0]
    assert best["keywords"] == {"box_format": "xyxy"}
    assert best["AP"] == pytest.approx(cl.evaluate(GT, PRED).metrics["AP"])


def test_verify_in_python_is_the_command(run_cli):
    verification = cl.evaluate(str(GT), str(PRED)).verify()
    assert (verification.identical, verification.explanations) == (True, [])
    times = {"seconds": None, "reference_seconds": None}
    assert verification.to_dict() | times == run_cli("verify", GT, PRED, "--json").json | times
    assert str(verification).endswith("Identical, bit for bit.")


def test_verify_takes_a_loop_and_refuses_other_protocols():
    evaluator = cl.Evaluator()
    target = {"boxes": [[0, 0, 10, 10]], "labels": [1]}
    evaluator.update([{"boxes": [[0, 0, 10, 8]], "labels": [1], "scores": [0.5]}], [target])
    verification = evaluator.compute().verify()
    assert verification.identical
    assert [found["code"] for found in verification.explanations] == ["converted"]
    with pytest.raises(cl.InputError, match='can verify protocol="coco"'):
        cl.evaluate(GT, PRED, protocol="voc12").verify()


def test_verify_compares_what_was_scored_though_the_file_has_changed(tmp_path):
    result = cl.evaluate(GT, shutil.copy(PRED, tmp_path))
    (tmp_path / "pred.json").write_text(json.dumps(in_corners()))
    assert result.verify().identical
