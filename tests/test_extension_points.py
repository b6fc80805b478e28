"""A format, a geometry, a protocol and an option, each registered in one place, work everywhere.

Two images have an object each. The first prediction is in the right column of its image but too
low down, and the second is exact but unsure. So the toy geometry finds both, and the toy protocol
drops the second if the toy option's floor is above its score.
"""

import dataclasses
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite import _cli
from cocoeval_lite._batch import cluster, scoring
from cocoeval_lite._data import option_kinds
from cocoeval_lite._data.columns import UNKNOWN
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.options import OPTIONS, PREDICTIONS, RULES, Option, Options
from cocoeval_lite._data.records import Records
from cocoeval_lite._formats.registry import FILE, FORMATS, Format
from cocoeval_lite._geometry import GEOMETRIES, Geometry
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.shapes import BuiltShapes
from cocoeval_lite._protocols import PROTOCOLS, coco

OBJECT, FOUND, SCORES = [10, 10, 20, 20], [[10, 60, 20, 20], [10, 10, 20, 20]], [0.9, 0.3]
ONE_OF_TWO = pytest.approx(51 / 101)  # Precision is 1 at the recall levels from 0 to 0.5.
KEYWORDS = {"protocol": "sure", "iou_type": "column", "score_floor": "floor.txt"}
FLAGS = "--protocol", "sure", "--iou-type", "column", "--score-floor", "floor.txt"


def read_toy(source, request):
    """The format: image, class, score and box on each line, with bars between."""
    rows = np.loadtxt(source.files[0], delimiter="|", ndmin=2)
    image, label = (IdColumn.of_integers(column.astype(int)) for column in rows.T[:2])
    boxes, numbers = rows[:, 3:].copy(), {"score": rows[:, 2].copy()}
    return Records(str(source.path), "toy", str, image, label, boxes, numbers=numbers)


def build(raw):
    """The geometry: only a box's columns count."""
    boxes = Boxes(raw.boxes.xywh() * [1, 0, 1, 0] + [0, 0, 0, 10])
    return BuiltShapes(boxes, boxes.areas())


@dataclasses.dataclass(frozen=True)
class Above:
    floor: float

    def __call__(self, predictions, protocol):
        label = np.where(predictions.score > self.floor, predictions.label, np.int32(UNKNOWN))
        return coco.select(predictions, protocol)._replace(label=label)


def sure(options):
    """The protocol: COCO's, without the predictions at or below a floor."""
    floor = float(Path(options.score_floor).read_text()) if options.score_floor else 0.0
    return dataclasses.replace(coco.coco(options), select=Above(floor))


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    toy = Format("toy", "toy lines", (PREDICTIONS,), (FILE,), (".toy",), read_toy)
    floor = Option("Toys", (RULES,), option_kinds.FILE, "Holds the score to pass.")
    FORMATS.insert(0, toy)
    monkeypatch.setitem(GEOMETRIES, "column", Geometry(__name__))
    monkeypatch.setitem(PROTOCOLS, "sure", sure)
    # These two lines are what an entry in the body of the class does.
    monkeypatch.setattr(Options, "score_floor", floor, raising=False)
    floor.__set_name__(Options, "score_floor")
    commands = [f"{_cli.__name__}.{module}" for module in _cli.COMMANDS.values()]
    for name in commands:  # A command takes its flags when it is imported.
        sys.modules.pop(name, None)
    yield
    FORMATS.remove(toy)
    del OPTIONS["score_floor"]
    for name in commands:
        sys.modules.pop(name, None)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = {
        "images": [{"id": n, "width": 100, "height": 100} for n in (1, 2)],
        "categories": [{"id": 1, "name": "post"}],
        "annotations": [{"id": n, "image_id": n, "category_id": 1, "bbox": OBJECT} for n in (1, 2)],
    }
    Path("gt.json").write_text(json.dumps(truth))
    Path("floor.txt").write_text("0.5")
    Path("run").mkdir()
    rows = [[n + 1, 1, SCORES[n], *FOUND[n]] for n in (0, 1)]
    np.savetxt("run/a.toy", rows, delimiter="|")


def test_eval_and_evaluate(run_cli):
    def ap(*flags):
        return run_cli("eval", "gt.json", "run/a.toy", *flags, "--json").json["metrics"]["AP"]

    assert ap(*FLAGS, "--pred-format", "toy") == ONE_OF_TWO
    assert ap(*FLAGS[:4]) == pytest.approx(1)
    assert ap(*FLAGS[:2], *FLAGS[4:]) == 0
    assert cl.evaluate("gt.json", "run/a.toy", **KEYWORDS).metrics["AP"] == ONE_OF_TWO
    page = run_cli("eval", "--help").out
    assert all(word in page for word in ("Toys:\n  --score-floor FILE", "sure", "column", "toy"))


def test_batch_stores_by_the_content_of_the_option(run_cli):
    def batch():
        run = run_cli("batch", "gt.json", "run", *FLAGS, "--out", "kept", "--json")
        return run.json["checkpoints"][0]["metrics"]["AP"], "(stored)" in run.err

    assert (batch(), batch()) == ((ONE_OF_TWO, False), (ONE_OF_TWO, True))
    Path("floor.txt").write_text("0.1")
    assert batch() == (pytest.approx(1), False)
    cl.compare("gt.json", "run", out="kept", **KEYWORDS)
    assert len(list(Path("kept").glob("*.result"))) == 2


def test_the_resampler_on_a_worker_in_another_folder(monkeypatch):
    job = scoring.make_job("gt.json", KEYWORDS, None, 50, 0, 1)
    sent, checkpoint = pickle.dumps(cluster._portable(job)), str(Path("run/a.toy").absolute())
    monkeypatch.chdir("run")
    received = pickle.loads(sent)
    assert Path(received.options.score_floor).read_text() == "0.5"
    draws = cluster.score_paths(received, [checkpoint], cl.__version__).draws
    assert {round(101 * draw) for draw in draws} == {0, 51, 101}  # Neither, one or both are found.


def test_evaluator():
    halves = [cl.Evaluator("xywh", **KEYWORDS) for _ in FOUND]
    for evaluator, box, score in zip(halves, FOUND, SCORES, strict=True):
        found = {"boxes": [box], "scores": [score], "labels": [1]}
        evaluator.update([found], [{"boxes": [OBJECT], "labels": [1]}])
    assert (
        halves[0].merge(pickle.loads(pickle.dumps(halves[1]))).compute().metrics["AP"] == ONE_OF_TWO
    )


def test_the_report_and_the_analyses(run_cli):
    assert run_cli("report", "gt.json", "run/a.toy", *FLAGS, "-o", "report.html").code == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert all(word in page for word in ("sure", "column", "0.505"))
    counts = run_cli("thresholds", "gt.json", "run/a.toy", *FLAGS, "--json").json["overall"]
    assert (counts["tp"], counts["fp"], counts["fn"]) == (1, 0, 1)
    errors = run_cli("diagnose", "gt.json", "run/a.toy", *FLAGS, "--json").json["errors"]
    assert {name for name, error in errors.items() if error["count"]} == {"Miss"}


def test_the_option_s_file_is_guarded_as_an_input(run_cli):
    assert run_cli("eval", "gt.json", "run/a.toy", *FLAGS, "--csv", "floor.txt").code == 2
    assert Path("floor.txt").read_text() == "0.5"
