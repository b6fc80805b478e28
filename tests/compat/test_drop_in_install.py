"""`install()` and `cocoeval-lite run`."""

import os
import pickle
import signal
import subprocess
import sys
import textwrap
from unittest import mock

import pytest

from cocoeval_lite import compat
from cocoeval_lite._base.reference import real_pycocotools

from support import save
from support.drop_in import REAL, assert_same, evaluator, finish, make_scene


@pytest.fixture
def installed():
    compat.install()
    yield
    compat.uninstall()


def imported():
    import pycocotools.coco
    from pycocotools import cocoeval, mask
    from pycocotools.cocoeval import COCOeval, Params

    assert cocoeval.COCOeval is COCOeval and Params is compat.Params
    assert mask.encode is compat.mask.encode
    return pycocotools.coco.COCO, COCOeval


def test_install_is_explicit_repeatable_and_reversible():
    assert imported() == REAL[:2]
    try:
        for _ in range(2):
            compat.install()
            assert imported() == (compat.COCO, compat.COCOeval)
            assert real_pycocotools() == REAL
    finally:
        compat.uninstall()
    assert imported() == REAL[:2]


def test_star_imports_and_patches(installed):
    names = {}
    exec("from pycocotools.coco import *", names)
    assert names["COCO"] is compat.COCO and names["maskUtils"] is REAL.mask
    with mock.patch("pycocotools.cocoeval.COCOeval", "theirs"):
        assert imported()[1] == "theirs"
    assert imported()[1] is compat.COCOeval
    with mock.patch("pycocotools.cocoeval.Params", lambda iouType: iouType):
        assert compat.COCOeval().params == "segm"
    assert isinstance(compat.COCOeval().params, compat.Params)


def test_the_reference_stays_itself(installed):
    run = evaluator(real_pycocotools(), *make_scene())
    assert type(run.cocoDt) is REAL.COCO
    assert_same(finish(pickle.loads(pickle.dumps(run))), finish(run))


def test_verify_still_reaches_the_reference(installed, run_cli, tmp_path):
    dataset, results = make_scene()
    for annotation in dataset["annotations"]:
        annotation["id"] = 0
    verdict = run_cli("verify", *save(tmp_path, dataset, results), "--json").json
    assert verdict["metrics"]["AP"] > 0 and verdict["reference"]["AP"] == 0


@pytest.fixture
def launch(tmp_path):
    def run(source, *arguments, drop_in=True, **environment):
        (tmp_path / "code").mkdir(exist_ok=True)
        (tmp_path / "code" / "train.py").write_text(textwrap.dedent(source))
        done = subprocess.run(
            [sys.executable, *(["-m", "cocoeval_lite", "run"] if drop_in else []), *arguments],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("sys.exit(7)", 7),
        ("open('absent.txt')", 1),
        ("raise KeyboardInterrupt", -signal.SIGINT),
    ],
)
def test_a_script_runs_as_under_python(launch, ending, status):
    source = f"""
        import sys
        print(__name__, __file__, sys.argv, sys.path, "numpy" in sys.modules)
        {ending}
    """
    line = "code/train.py", "--help", "-h", "--", "two words"
    ours = launch(source, *line)
    assert ours == launch(source, *line, drop_in=False)
    assert ours[0] == status


@pytest.mark.slow
@pytest.mark.parametrize(
    "first", ["import pycocotools.cocoeval", "import cocoeval_lite.compat", "import pycocotools"]
)
def test_a_script_and_its_children_get_the_drop_in(launch, first):
    source = f"""
        {first}
        import multiprocessing
        from pycocotools.coco import COCO
        from pycocotools.cocoeval import COCOeval

        def report():
            print(COCO.__module__, COCOeval.__module__, flush=True)

        if __name__ == "__main__":
            report()
            multiprocessing.get_context("spawn").Process(target=report).start()
    """
    line = f"{compat.COCO.__module__} {compat.COCOeval.__module__}\n"
    assert launch(source, "code/train.py") == (0, 2 * line, "")


@pytest.mark.slow
def test_a_module_and_the_environments_own_sitecustomize(launch, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("import builtins; builtins.MARK = 5")
    source = "from pycocotools.coco import COCO; print(MARK, COCO.__module__)"
    search_path = os.pathsep.join(str(tmp_path / name) for name in ("site", "code"))
    outcome = launch(source, "-m", "train", PYTHONPATH=search_path)
    assert outcome == (0, f"5 {compat.COCO.__module__}\n", "")


@pytest.mark.slow
def test_a_missing_script(launch):
    status, _, message = launch("", "absent.py")
    assert status == 2 and "absent.py" in message and "Traceback" not in message
