"""D-FINE, DEIM and RT-DETRv2 give pycocotools' names to faster-coco-eval."""

import json
import subprocess
import sys

import pytest

import cocoeval_lite as cl

from support import ROOT

pytestmark = pytest.mark.slow

PATHS = [str(ROOT / "data/fixtures/coco" / name) for name in ("gt.json", "pred.json")]
TAKE_OVER = "import faster_coco_eval; faster_coco_eval.init_as_pycocotools()"
IMPORT = "from cocoeval_lite import compat"
SCORE = """
import json, pickle, sys
from cocoeval_lite._base.reference import real_pycocotools

truth = compat.COCO(sys.argv[1])
run = compat.COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
run.evaluate(), run.accumulate(), run.summarize()
assert pickle.loads(pickle.dumps(run.eval))["params"].maxDets == [1, 10, 100]
assert compat.mask.encode.__module__ == "pycocotools.mask"
assert real_pycocotools().COCOeval.__module__ == "pycocotools.cocoeval"

def owner():
    import pycocotools.cocoeval
    return pycocotools.cocoeval.COCOeval.__module__.split(".")[0]

owners = [owner()]
compat.install()
owners.append(owner())
compat.uninstall()
assert faster_coco_eval.coco.COCO is faster_coco_eval.COCO
print(json.dumps([run.stats[0], run.result().metrics["AP"], *owners, owner()]))
"""


def last_line(*arguments):
    pytest.importorskip("faster_coco_eval")
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("launcher", "steps"),
    [
        ([], [TAKE_OVER, IMPORT]),
        ([], [IMPORT, TAKE_OVER]),
        (["-m", "cocoeval_lite", "run"], [TAKE_OVER, IMPORT]),
    ],
)
def test_the_drop_in_scores_in_either_order_and_leaves_the_names_alone(launcher, steps):
    printed = last_line(*launcher, "-c", "\n".join([*steps, SCORE]), *PATHS)
    due = cl.evaluate(*PATHS).metrics["AP"]
    assert json.loads(printed) == [
        due,
        due,
        "faster_coco_eval",
        "cocoeval_lite",
        "faster_coco_eval",
    ]


def test_verify_runs_the_real_pycocotools():
    script = f"""
{TAKE_OVER}
faster_coco_eval.COCOeval_faster.evaluate = None
import runpy
runpy.run_module("cocoeval_lite", run_name="__main__")
"""
    last_line("-c", script, "verify", *PATHS)  # It exits with 0 only if the two agree.
