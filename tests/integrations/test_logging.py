"""Flat dicts, saved epochs, and stand-ins for loggers. tools/frameworks.py runs the real ones."""

import math
import subprocess
import sys
from types import ModuleType, SimpleNamespace
from unittest.mock import Mock

import pytest

import cocoeval_lite as cl
from cocoeval_lite.integrations import _loggers, log, save_epoch

from support.samples import assert_same_result, filled, make_samples, with_masks


@pytest.fixture(scope="module")
def result():
    return filled(
        *make_samples(), names={1: "c+", 2: "c#", 3: "<b>fish/égg", 4: "unseen"}
    ).compute()


def test_a_flat_dict_has_defined_numbers_under_keys_that_loggers_take(result):
    assert math.isnan(result.metrics["APl"])
    due = {f"val/{name}": value for name, value in result.metrics.items() if name[-1] != "l"}
    assert result.to_flat_dict("val/") == due
    keys = "val/AP/c_.1", "val/AP/c_.2", "val/AP/_b_fish_égg"
    due |= {key: row["AP"] for key, row in zip(keys, result.per_class, strict=False)}
    assert result.to_flat_dict("val/", per_class=True) == due


def test_tensorboard(result):
    writer = Mock(["add_scalar", "add_text", "add_figure"])
    log(result, SimpleNamespace(experiment=writer), 7)
    due = [(*pair, 7) for pair in result.to_flat_dict("val/").items()]
    assert [call.args for call in writer.add_scalar.mock_calls] == due
    assert "&lt;b&gt;fish" in writer.add_text.call_args.args[1]
    figures = [call.args[1] for call in writer.add_figure.mock_calls]
    assert len(figures) == 4 and all(figure.axes[0].has_data() for figure in figures)


@pytest.fixture
def module(monkeypatch):
    monkeypatch.setattr(_loggers, "_figures", lambda result: {"plot": "figure"})

    def make(name, **members):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
        vars(sys.modules[name]).update(members)
        return sys.modules[name]

    return make


def test_mlflow(result, module):
    client, run = Mock(), SimpleNamespace(info=SimpleNamespace(run_id="id"))
    log(result, module("mlflow", MlflowClient=lambda: client, active_run=lambda: run), 7)
    client.log_metric.assert_any_call("id", "val/AP", result.metrics["AP"], step=7)
    client.log_figure.assert_called_once_with("id", "figure", "val/plot/step_7.png")
    table = client.log_dict.call_args.args[1]
    rows = [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]
    assert rows == result.to_dict()["per_class"]
    with pytest.raises(cl.InputError, match="start_run"):
        log(result, module("mlflow", active_run=lambda: None))


def test_wandb(result, module):
    wandb = module("wandb", log=Mock(), Table=lambda columns, data: len(data), Image=str.upper)
    log(result, wandb, 7, prefix="")
    due = result.to_flat_dict() | {"classes": 4, "plot": "FIGURE"}
    wandb.log.assert_called_once_with(due, step=7)


def test_any_other_logger_is_pointed_to_the_flat_dict(result):
    with pytest.raises(cl.InputError, match="to_flat_dict"):
        log(result, object())


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_saved_epochs_score_as_they_did(tmp_path, iou_type):
    predictions, targets = with_masks(make_samples())
    # The first predicts no class 4 and nothing in an image without objects, whose size is unknown.
    first = [{key: part[item["labels"] < 4] for key, part in item.items()} for item in predictions]
    bare = next(at for at, item in enumerate(targets) if not len(item["labels"]))
    predictions[bare] = max(predictions, key=lambda item: len(item["labels"]))
    epochs = [filled(side, targets, iou_type=iou_type).compute() for side in (first, predictions)]
    paths = [save_epoch(epochs[0], tmp_path, 9), save_epoch(epochs[1], tmp_path)]
    assert [path.name for path in paths] == ["epoch_9.json", "epoch_10.json"]
    assert_same_result(cl.evaluate(tmp_path / "gt.json", paths[0], iou_type=iou_type), epochs[0])
    board = cl.compare(tmp_path / "gt.json", paths[0].parent, iou_type=iou_type, resamples=0)
    found = {row["name"]: row["metrics"]["AP"] for row in board.to_dict()["checkpoints"]}
    assert found == {"epoch_9": epochs[0].metrics["AP"], "epoch_10": epochs[1].metrics["AP"]}


def test_a_folder_of_other_ground_truth_is_left_alone(tmp_path):
    predictions, targets = make_samples(ids=False)
    path = save_epoch(filled(predictions, targets).compute(), tmp_path, 1)
    before = path.read_bytes(), (tmp_path / "gt.json").read_bytes()
    with pytest.raises(cl.InputError, match=r"shuffled.*image_id"):
        save_epoch(filled(predictions[::-1], targets[::-1]).compute(), tmp_path, 1)
    assert (path.read_bytes(), (tmp_path / "gt.json").read_bytes()) == before


@pytest.mark.slow
def test_no_framework_is_imported_until_it_is_used():
    code = (
        "import sys; from cocoeval_lite.integrations import transformers, ultralytics; "
        "sys.exit(len({'torch', 'torchmetrics', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
