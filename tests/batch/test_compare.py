import csv
import gc
import gzip
import io
import json
import re
import shutil
import weakref
from pathlib import Path

import lxml.html
import pytest

import cocoeval_lite as cl
from cocoeval_lite._batch import scoring
from cocoeval_lite._batch.sources import named_checkpoints

from support.checkpoints import make_predictions, make_truth, write_run


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path)


def verdicts(board):
    return {row["name"]: row["verdict"] for row in board.checkpoints}


def test_the_json_document(run, run_cli):
    gt, folder = run
    done = run_cli("batch", gt, folder, "--json")
    assert done.code == 0
    assert (done.json["schema"], done.json["protocol"]) == (1, "coco")
    rows = done.json["checkpoints"]
    assert [row["name"] for row in rows] == ["epoch_10", "epoch_2", "epoch_1"]
    assert [row["verdict"] for row in rows] == ["best", "worse", "worse"]
    for row in rows:
        alone = cl.evaluate(gt, folder / f"{row['name']}.json").to_dict()["metrics"]
        assert row["metrics"] == alone
        assert row["delta"] == alone["AP"] - rows[0]["metrics"]["AP"]
        assert row["interval"][0] < alone["AP"] < row["interval"][1]
        assert row["delta_interval"][0] <= row["delta"] <= row["delta_interval"][1]
    assert done.json == cl.compare(gt, folder, threads=1).to_dict()
    assert done.json != run_cli("batch", gt, folder, "--json", "--seed", 1).json
    assert "[3/3]" in done.err


@pytest.mark.parametrize(
    ("options", "metric"),
    [({"metric": "AP75"}, "AP75"), ({"protocol": "voc07"}, "mAP"), ({"metric": "AR1"}, "AR1")],
)
def test_another_metric(run, options, metric):
    board = cl.compare(*run, resamples=50, **options)
    best, second, _ = board.checkpoints
    assert board.metric == metric
    assert second["delta"] == second["metrics"][metric] - best["metrics"][metric]
    low, high = second["interval"]
    assert low < second["metrics"][metric] < high
    (file,) = run[1].glob(f"{second['name']}.*")
    alone = cl.evaluate(run[0], file, protocol=options.get("protocol", "coco"))
    assert [low, high] == pytest.approx(alone.intervals(resamples=50).metrics[metric])


def test_without_resamples_there_is_no_verdict(run):
    board = cl.compare(*run, resamples=0)
    assert verdicts(board) == {"epoch_10": "best", "epoch_2": None, "epoch_1": None}
    assert all(row["interval"] is None for row in board.checkpoints)
    assert "interval" not in str(board)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--metric", "mAP"], "Choose from AP, AP50"),
        (["--resamples", "-1"], "resamples must be"),
        (["--resamples", "10000000"], "100,000"),
        (["--seed", "-1"], "seed must be"),
        (["--stop-when-idle", "1"], "--watch"),
        (["--csv", "absent/board.csv"], "folder does not exist"),
        (["--html", "."], "it is a folder"),
    ],
)
def test_bad_usage(run, run_cli, arguments, words):
    done = run_cli("batch", *run, *arguments)
    assert (done.code, done.out) == (2, "")
    assert words in done.err


def test_files_folders_and_globs_go_in_natural_order(run):
    _, folder = run
    due = ["epoch_1", "epoch_2", "epoch_10"]
    files = sorted(folder.iterdir())
    for given in (folder, str(folder / "epoch_*.json"), files, [folder, files[0]]):
        assert list(named_checkpoints(given)) == due


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["x/e1/pred.json", "x/e2/pred.json"], ["e1/pred", "e2/pred"]),
        (["a.csv", "a.json"], ["a.csv", "a.json"]),
        (["far/away/lr0.1.json.gz", "near.json"], ["lr0.1", "near"]),
    ],
)
def test_names_are_as_short_as_tells_them_apart(paths, names):
    assert list(named_checkpoints(paths)) == names


def test_a_folder_may_mix_formats_and_hold_other_things(example, tmp_path, run_cli):
    source = example / "checkpoints" / "epoch_1.json"
    rows = json.loads(source.read_text())
    gt = Path(shutil.copy(example / "coco" / "gt.json", tmp_path))
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(source.read_bytes()))
    (tmp_path / "b.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for name in ("shards", "weights"):
        (tmp_path / name).mkdir()
    for rank in range(2):
        shard = [row for row in rows if row["image_id"] % 2 == rank]
        (tmp_path / "shards" / f"rank{rank}.json").write_text(json.dumps(shard))
    (tmp_path / "weights" / "last.pt").write_bytes(b"\0")
    (tmp_path / "train.log").write_text("loss 0.3")
    for _ in range(2):  # What the first run writes is no checkpoint to the second.
        outputs = "--out", tmp_path / "kept", "--csv", tmp_path / "board.csv"
        found = run_cli("batch", gt, tmp_path, "--json", *outputs).json["checkpoints"]
        assert [(row["name"], row["delta"]) for row in found] == [("a", 0), ("b", 0), ("shards", 0)]


def test_folders_of_text_files_are_checkpoints(example, tmp_path):
    voc = example / "voc"
    due = cl.evaluate(voc, voc / "results", protocol="voc07").metrics
    for name in ("epoch_9", "epoch_10"):
        shutil.copytree(voc / "results", tmp_path / name)
    board = cl.compare(voc, tmp_path, protocol="voc07")
    assert verdicts(board) == {"epoch_9": "best", "epoch_10": "tied"}
    assert board.checkpoints[1]["metrics"] == due
    assert verdicts(cl.compare(voc, tmp_path / "epoch_9")) == {"epoch_9": "best"}


def test_the_epochs_of_a_run_are_not_pooled_as_shards(run, tmp_path):
    gt, folder = run
    rows = json.loads((folder / "epoch_2.json").read_text())
    (tmp_path / "padded").mkdir()
    for rank, images in enumerate((range(1, 22), range(21, 41))):
        shard = [row for row in rows if row["image_id"] in images]
        (tmp_path / "padded" / f"rank{rank}.json").write_text(json.dumps(shard))
    for _ in range(2):  # The second time, from the store.
        board = cl.compare(gt, tmp_path, out=tmp_path / "kept")
        assert verdicts(board) == {"padded": "best", "run": "failed"}
        assert "give a glob" in board.checkpoints[1]["error"]


def test_a_folder_that_is_named_never_goes_missing(run, tmp_path):
    gt, folder = run
    shutil.copytree(folder, tmp_path / "other" / "far" / "down")
    (tmp_path / "idle" / "labels").mkdir(parents=True)  # As YOLO leaves it when it finds nothing.
    board = cl.compare(gt, [folder, tmp_path / "other", tmp_path / "idle"], resamples=0)
    rows = {row["name"]: row for row in board.checkpoints}
    assert rows["idle"]["metrics"]["AP"] == 0
    assert "holds no predictions" in rows["other"]["error"]
    with pytest.raises(cl.InputError, match="further down, give a glob"):
        cl.compare(gt, tmp_path / "other")


def test_no_checkpoints(run, tmp_path):
    (tmp_path / "empty").mkdir()
    for given in (tmp_path / "empty", [], {}):
        with pytest.raises(cl.InputError, match="no checkpoints"):
            cl.compare(run[0], given)


def test_bad_checkpoints_fail_and_change_nothing_else(run, run_cli):
    gt, folder = run
    before = run_cli("batch", gt, folder, "--json").json["checkpoints"]
    (folder / "epoch_3.json").write_text((folder / "epoch_1.json").read_text()[:500])
    done = run_cli("batch", gt, folder, folder / "absent.json", "--json")
    *sound, absent, cut = done.json["checkpoints"]
    assert (done.code, sound) == (1, before)
    assert (cut["name"], cut["verdict"], cut["delta"]) == ("epoch_3", "failed", None)
    assert "epoch_3.json" in cut["error"] and "No such file" in absent["error"]
    assert "Failed: epoch_3" in run_cli("batch", gt, folder).out
    with pytest.warns(cl.InputWarning, match="epoch_3 was not scored"):
        cl.compare(gt, folder)


def test_every_output_survives_when_all_fail(run):
    board = cl.compare(run[0], {"a": "absent.json"})
    assert board.best is None
    for text in (str(board), board.to_csv(), board.to_markdown(), board.to_html()):
        assert "No such file" in text
    assert str(board).startswith("Protocol coco, bbox: 1 checkpoint, none scored\n")


@pytest.mark.parametrize(("columns", "lines"), [(80, 5), (120, 4)])
def test_rows_keep_within_the_terminal(run, monkeypatch, columns, lines):
    monkeypatch.setenv("COLUMNS", str(columns))
    gt, folder = run
    long = "faster_rcnn_r50/inference/coco_instances_results"
    board = cl.compare(gt, {long: folder / "epoch_1.json", "last": folder / "epoch_2.json"})
    table = str(board).split("\n\n")[1].splitlines()
    assert len(table) == lines and table[3].startswith(long)
    assert len({len(line) for line in table if line != long}) == 1
    assert max(map(len, table)) <= columns


def test_a_metric_that_is_undefined_cannot_rank(run):
    board = cl.compare(*run, iou=0.5, metric="AP75")
    assert all("AP75 is undefined" in row["error"] for row in board.checkpoints)


def test_checkpoints_on_other_images_are_not_compared():
    truth = make_truth()
    rows = make_predictions(truth)
    without = [[row for row in rows if row["image_id"] != image] for image in (1, 2)]
    checkpoints = {"odd": without[1], "a": without[0], "b": without[0]}
    board = cl.compare(truth, checkpoints, only_predicted_images=True)
    assert verdicts(board) == {"a": "best", "b": "tied", "odd": "failed"}
    assert "--image-set" in board.checkpoints[-1]["error"]


def test_warnings_name_their_checkpoint():
    truth = make_truth()
    loaded = cl.load_ground_truth(truth)
    good = cl.load_predictions(make_predictions(truth), loaded)
    board = cl.compare(loaded, {"good": good, "idle": []})
    messages = {warning.code: warning.message for warning in board.warnings}
    assert messages["no-predictions"].startswith("idle: ")
    assert "12 images" in messages["few-images"]


def test_no_columns_are_kept(run, monkeypatch):
    loaded, read = [], scoring.as_predictions

    def noting(*arguments):
        predictions = read(*arguments)
        assert sum(earlier() is not None for earlier in loaded) == 0
        loaded.append(weakref.ref(predictions))
        return predictions

    monkeypatch.setattr(scoring, "as_predictions", noting)
    gc.disable()
    try:
        board = cl.compare(*run, threads=1)
    finally:
        gc.enable()
    assert "failed" not in verdicts(board).values()
    assert [earlier() for earlier in loaded] == [None] * 3


def test_names_stay_text_everywhere():
    truth = make_truth(images=40)
    truth["categories"][0]["name"] = "<i>class</i>"
    names = ["=1+1|<b>x</b>\x1b[31m", "a_very_long_name_" * 5 + "_1"]
    board = cl.compare(
        truth, {n: make_predictions(truth, noise=1 + 9 * at) for at, n in enumerate(names)}
    )
    assert "\x1b" not in str(board) and names[1] in str(board)
    assert next(csv.DictReader(io.StringIO(board.to_csv()[1:])))["name"] == "'" + names[0]
    lines = [line for line in board.to_markdown().splitlines() if line.startswith("|")]
    assert [len(re.findall(r"(?<!\\)\|", line)) for line in lines] == [7] * 4
    for page in (board.to_html(), board._repr_html_()):
        assert not lxml.html.fromstring(page).xpath("//b|//i")


def test_the_files(run, run_cli, tmp_path):
    gt, folder = run
    paths = {kind: tmp_path / f"board.{kind}" for kind in ("csv", "markdown", "html")}
    flags = [word for kind, path in paths.items() for word in (f"--{kind}", path)]
    rows = run_cli("batch", gt, folder, "--json", *flags).json["checkpoints"]
    with paths["csv"].open(encoding="utf-8-sig") as file:
        table = [(r["name"], float(r["AP"]), float(r["delta_low"])) for r in csv.DictReader(file)]
    assert table == [(r["name"], r["metrics"]["AP"], r["delta_interval"][0]) for r in rows]
    assert f"| epoch_10 | {rows[0]['metrics']['AP']:.4f} |" in paths["markdown"].read_text()

    page = lxml.html.parse(paths["html"])
    points = json.loads(page.xpath("string(//*[@id='data'])"))["points"]
    assert [(point["name"], point["value"]) for point in points] == [row[:2] for row in table[::-1]]
    first, best = (cl.evaluate(gt, folder / f"epoch_{n}.json").per_class[:3] for n in (1, 10))
    gains = {new["name"]: new["AP"] - old["AP"] for old, new in zip(first, best, strict=True)}
    due = sorted((name for name in gains if gains[name] > 0), key=gains.get, reverse=True)
    assert page.xpath("//*[@id='gained']//tbody//th/text()") == due
