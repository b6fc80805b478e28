"""The wheel's machine code is used where it fits the sources and the processor, and only there."""

import re
import subprocess
import sys

import pytest

from cocoeval_lite._native import loading
from cocoeval_lite._native.discovery import PACKAGE, every_kernel
from cocoeval_lite._native.shipping import ship
from cocoeval_lite._native.targets import SHIPPED, host, runnable_on

from support import ROOT, kernels
from support.kernels import compiles, pick

LINUX_V3, LINUX_V2 = (target for target in SHIPPED if target.platform == "linux-x86_64")


@pytest.fixture(scope="module")
def machine_code(tmp_path_factory):
    folder = tmp_path_factory.mktemp("machine_code")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COCOEVAL_LITE_CACHE", "off")
        ship(pick, SHIPPED, folder)
    return folder


@pytest.fixture
def installed(machine_code, monkeypatch):
    monkeypatch.setenv("COCOEVAL_LITE_CACHE", "off")
    monkeypatch.delenv("NUMBA_BOUNDSCHECK", raising=False)
    monkeypatch.setattr(loading, "MACHINE_CODE", machine_code)


def test_each_of_five_platforms_gets_objects_of_its_own_kind(machine_code):
    elf, mach_o = b"\x7fELF", b"\xcf\xfa\xed\xfe"
    headers = {  # The magic number, and where the header names the architecture.
        "linux-x86_64": (elf, 18, b"\x3e\x00"),
        "win32-x86_64": (elf, 18, b"\x3e\x00"),
        "linux-aarch64": (elf, 18, b"\xb7\x00"),
        "darwin-x86_64": (mach_o, 4, b"\x07\x00\x00\x01"),
        "darwin-aarch64": (mach_o, 4, b"\x0c\x00\x00\x01"),
    }
    assert {target.platform for target in SHIPPED} == set(headers)
    for target in SHIPPED:
        folder = loading.shipped_folder(machine_code, target)
        code = loading.read_code(folder, loading.symbol_of(pick, target))
        magic, place, architecture = headers[target.platform]
        assert code.startswith(magic)
        assert code.startswith(architecture, place)


def test_it_needs_no_compile_and_no_cache(installed):
    assert not compiles()


def test_a_changed_constant_is_noticed(installed, monkeypatch):
    monkeypatch.setattr(kernels, "STEP", 2)
    assert compiles()


def test_another_platform_compiles(installed, monkeypatch):
    elsewhere = host()._replace(platform="freebsd14-x86_64")
    monkeypatch.setattr(loading, "this_computer", lambda: elsewhere)
    assert compiles()


def test_bounds_checks_pass_it_by(installed, monkeypatch):
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    assert loading.shipped_code(pick) is None


@pytest.mark.parametrize(
    ("lacking", "levels"),
    [(None, [LINUX_V3, LINUX_V2]), ("avx2", [LINUX_V2]), ("bmi2", [LINUX_V2]), ("popcnt", [])],
)
def test_a_processor_gets_no_instruction_that_it_lacks(lacking, levels):
    features = tuple(name.replace(f"+{lacking}", f"-{lacking}") for name in LINUX_V3.features)
    assert runnable_on(LINUX_V3._replace(features=features)) == levels


def test_discovery_misses_no_kernel():
    sources = [path.read_text("utf-8") for path in PACKAGE.rglob("*.py")]
    marked = re.findall(r"@(?:\w+\.)*kernel\s+def (\w+)", "\n".join(sources))
    assert sorted(kernel.__name__ for kernel in every_kernel()) == sorted(marked)


@pytest.mark.slow
def test_modules_with_kernels_import_only_what_the_build_installs():
    script = """
import importlib.metadata, sys
before = set(sys.modules)
from cocoeval_lite._native.discovery import every_kernel
every_kernel()
print(*(set(sys.modules) - before) & set(importlib.metadata.packages_distributions()))
"""
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    backend = (ROOT / "tools" / "build_backend.py").read_text("utf-8")
    installed = re.findall(r"\w+", re.search(r"NEEDED_TO_COMPILE = \((.*)\)", backend)[1])
    assert "numpy" in imported
    assert set(imported) <= {"cocoeval_lite", *installed}


def test_warmup_loads_every_kernel(run_cli):
    run = run_cli("warmup")
    assert run.code == 0
    assert run.out.startswith(f"{len(every_kernel())} kernels are ready.")
    assert len(run.err.splitlines()) <= 1
    assert all(kernel._entry for kernel in every_kernel())
