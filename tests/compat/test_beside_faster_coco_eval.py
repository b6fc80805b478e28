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


@pytest.mark.parametrize("steps", [[TAKE_OVER, IMPORT], [IMPORT, TAKE_OVER]])
def test_the_drop_in_scores_in_either_order_and_leaves_the_names_alone(steps):
    printed = last_line("-c", "\n".join([*steps, SCORE]), *PATHS)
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


@pytest.mark.parametrize("first", ["version('faster-coco-eval')", TAKE_OVER])
def test_run_stands_in_without_the_package(first):
    script = f"""
import sys
from importlib.machinery import PathFinder
from importlib.metadata import version

def hiding(find):
    return lambda asked, *more: (
        None if str(getattr(asked, "name", asked)).startswith("faster") else find(asked, *more)
    )

PathFinder.find_spec = hiding(PathFinder.find_spec)
PathFinder.find_distributions = hiding(PathFinder.find_distributions)
{first}
from faster_coco_eval import COCO, COCOeval_faster

truth = COCO(sys.argv[1])
run = COCOeval_faster(truth, truth.loadRes(sys.argv[2]), "bbox")
run.run()
print(run.stats_as_dict["AP_all"], version("faster_coco_eval"))
"""
    value, version = last_line("-m", "cocoeval_lite", "run", "-c", script, *PATHS).split()
    assert float(value) == cl.evaluate(*PATHS).metrics["AP"] and version.startswith("1.8")


def test_the_evaluator_gathers_two_ranks(tmp_path):
    pytest.importorskip("torchvision")
    script = f"""
import os, sys, torch
sys.path.insert(0, {str(ROOT / "tests")!r})
from faster_coco_eval import COCO
from faster_coco_eval.utils.pytorch import FasterCocoEvaluator
from support.faster import make_scene, outputs_of

dataset, results = make_scene()
images = [image["id"] for image in dataset["images"]]

def score(share):
    loop = FasterCocoEvaluator(COCO(dataset), ["bbox"])
    loop.update(outputs_of(results, share))
    loop.synchronize_between_processes(), loop.accumulate(), loop.summarize()
    return loop.stats_as_dict

rank = int(os.fork() == 0)
alone = score(images)
store = torch.distributed.FileStore({str(tmp_path / "store")!r}, 2)
torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
together = score(images[3:] if rank else images[:4])
torch.distributed.barrier()
if not rank:
    os.wait()
    print(together == alone, flush=True)
os._exit(0)
"""
    assert last_line("-m", "cocoeval_lite", "run", "-c", script) == "True"
