import json
import os
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from cocoeval_lite._native.discovery import every_kernel

pytest.register_assert_rewrite("support")

from support import ROOT  # noqa: E402
from support.loading import load_kernel  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

# Tests that run their own file as a script import `support` there too.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [os.environ.get("PYTHONPATH"), str(ROOT / "tests")])
)

NO_PUBLIC_DATA = "the public annotation sets are not beside this checkout"
SKIPPED = "cocoeval-lite/skipped"


def pytest_addoption(parser):
    parser.addoption(
        "--remaining",
        action="store_true",
        help="run the slow tests and those that the last run skipped, and fail on any skip",
    )


def pytest_sessionstart(session):
    """Share out the compiling before the workers start, or each would compile every kernel."""
    if workers := session.config.getoption("numprocesses", None):
        with ProcessPoolExecutor(workers) as pool:
            list(pool.map(load_kernel, range(len(every_kernel()))))


def pytest_collection_modifyitems(config, items):
    if config.getoption("remaining"):
        skipped = config.cache.get(SKIPPED, None)
        if skipped is None:
            raise pytest.UsageError("--remaining must follow another run")
        items[:] = [
            item
            for item in items
            if item.get_closest_marker("slow") or item.nodeid.startswith(tuple(skipped))
        ]


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "workerinput") or not hasattr(config, "cache"):
        return
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    reports = reporter.stats.get("skipped", [])
    skipped = [report.nodeid for report in reports if NO_PUBLIC_DATA not in str(report.longrepr)]
    if not config.getoption("remaining"):
        config.cache.set(SKIPPED, skipped)
    elif skipped:
        reporter.write_line(f"\nThese must not be skipped: {', '.join(skipped)}", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(NO_PUBLIC_DATA)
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
