import json
import os
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")

from support import ROOT  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

# Tests that run their own file as a script import `support` there too.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [os.environ.get("PYTHONPATH"), str(ROOT / "tests")])
)


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public annotation sets are not beside this checkout")
    return folder


@pytest.fixture
def sums_as_stored():
    """numpy before 2.3 sums one buffer at a time, which moves the last bit of a stored figure."""
    usual = np.setbufsize(2**20)
    yield
    np.setbufsize(usual)


@pytest.fixture(scope="session")
def example():
    return ROOT / "data" / "fixtures"


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run_cli(capsys):
    from cocoeval_lite._cli import run

    def run_command(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        return Run(code, *capsys.readouterr())

    return run_command
