import csv
import json

import pytest
from rich.cells import cell_len

from support.reference import pycocotools_run
from support.scenes import dataset

AWKWARD_NAMES = [
    "=cmd|' /C calc'!A0",
    "[bold]red[/]",
    "\x1b[2Jwipe\nnext",
    "猫" * 90,
    "@sum",
    "\ud800",
]


@pytest.fixture
def files(example):
    return example / "coco" / "gt.json", example / "coco" / "pred.json"


def test_json_has_the_reference_numbers(run_cli, files):
    run = run_cli("eval", *files, "--json")
    reference = pycocotools_run(*(json.loads(file.read_bytes()) for file in files))
    names = "AP AP50 AP75 APs APm APl AR1 AR10 AR100 ARs ARm ARl"
    assert run.json["metrics"] == dict(zip(names.split(), reference.stats, strict=True))
    assert (run.code, run.json["schema"], run.json["protocol"]) == (0, 1, "coco")
    for label, row in enumerate(run.json["per_class"]):
        assert row["AP"] == reference.eval["precision"][:, :, label, 0, -1].ravel().mean()


def test_undefined_numbers_are_null(run_cli, files):
    metrics = run_cli("eval", *files, "--iou", "0.3", "--area-ranges", "vast=1e9:1e10", "--json")
    assert [name for name, value in metrics.json["metrics"].items() if value is None] == [
        "AP50",
        "AP75",
        "AP_vast",
        "AR_vast",
    ]


@pytest.mark.parametrize(
    ("gates", "status"),
    [
        (["AP=0.4"], 0),
        (["AP=0.9"], 1),
        (["AP=0.1", "AP50=0.99"], 1),
        (["mAP=0.1"], 2),
        (["AP=40"], 2),
    ],
)
def test_gate(run_cli, files, gates, status):
    assert run_cli("eval", *files, *(f"--min={gate}" for gate in gates)).code == status


def test_an_undefined_metric_fails_its_gate(run_cli, files):
    assert run_cli("eval", *files, "--iou", "0.3", "--min", "AP50=0").code == 1


def test_names_stay_text(run_cli, tmp_path):
    classes = range(len(AWKWARD_NAMES))
    truth = dataset([{"bbox": [0, 0, 9, 9], "category_id": id_} for id_ in classes], (1,), classes)
    for category, name in zip(truth["categories"], AWKWARD_NAMES, strict=True):
        category["name"] = name
    (tmp_path / "gt.json").write_text(json.dumps(truth))
    (tmp_path / "pred.json").write_text("[]")
    run = run_cli("eval", tmp_path / "gt.json", tmp_path / "pred.json", "--csv", tmp_path / "t.csv")
    assert "\x1b" not in run.out
    assert "[bold]red[/]" in run.out
    assert max(map(cell_len, run.out.splitlines())) <= 80
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        names = [row["name"] for row in csv.DictReader(file)]
    assert names[:5] == ["'" + AWKWARD_NAMES[0], *AWKWARD_NAMES[1:4], "'@sum"]


def test_bad_input_leaves_an_earlier_table_alone(run_cli, files, tmp_path):
    (tmp_path / "t.csv").write_text("kept")
    run = run_cli("eval", files[0], tmp_path / "absent.json", "--csv", tmp_path / "t.csv")
    assert (run.code, run.out, (tmp_path / "t.csv").read_text()) == (2, "", "kept")
    assert "absent.json" in run.err


def test_the_table_never_replaces_an_input(run_cli, files, tmp_path):
    (tmp_path / "pred.json").write_text("[]")
    run = run_cli("eval", files[0], tmp_path / "pred.json", "--csv", tmp_path / "pred.json")
    assert (run.code, (tmp_path / "pred.json").read_text()) == (2, "[]")


def test_parts_from_several_ranks(run_cli, files, tmp_path):
    found = json.loads(files[1].read_bytes())
    parts = [tmp_path / f"rank{rank}.json" for rank in range(2)]
    for rank, part in enumerate(parts):
        part.write_text(json.dumps([row for row in found if row["image_id"] % 2 == rank]))
    assert (
        run_cli("eval", files[0], *parts, "--json").json == run_cli("eval", *files, "--json").json
    )


def test_every_command_has_help(run_cli):
    from cocoeval_lite._cli import COMMANDS

    assert all(name in run_cli("--help").out for name in COMMANDS)
    assert all(run_cli(name, "--help").code == 0 for name in COMMANDS)
