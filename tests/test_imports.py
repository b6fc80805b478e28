import os
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from cocoeval_lite._native import linking
from cocoeval_lite._native.cache import cache_folder

# All that a plain `eval` may import, with what these import. Anything else waits for its first use.
LIBRARIES = """
    __future__ _blake2 atexit click contextvars ctypes dataclasses gc importlib.util json llvmlite
    locale numpy pathlib runpy signal struct threading unicodedata zlib
"""
OWN_MODULES = 105  # Each costs a third of a millisecond, and each dataclass nearly one.
OWN_PACKAGES = """
    _api _base _checks _cli _data _engine _files _formats _geometry _loading _native _protocols
    _result _scanner _views
"""


def test_no_module_is_in_an_import_circle():
    """lint-imports compares siblings, so it misses a circle through a package's `__init__`."""
    grimp = pytest.importorskip("grimp")
    graph = grimp.build_graph("cocoeval_lite", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    # Sorting raises an error that names the circle, if there is one.
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 100


def modules_after(statement, *arguments):
    script = f"import sys\ntry: {statement}\nfinally: print('\\n', *sys.modules)"
    environment = os.environ | {"COCOEVAL_LITE_CACHE": str(cache_folder() or "off")}
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.check_output(command, env=environment, text=True).splitlines()[-1].split()


@pytest.fixture(scope="module")
def imported_by_eval(example):
    files = example / "coco/gt.json", example / "coco/pred.json"
    statement = "import runpy; runpy.run_module('cocoeval_lite', run_name='__main__')"
    modules = modules_after(statement, "eval", *files, "--json")
    # The first run may have had to compile.
    return modules_after(statement, "eval", *files, "--json") if "numba" in modules else modules


def test_eval_imports_few_libraries(imported_by_eval):
    allowed = LIBRARIES.split() + ([] if linking.SUPPORTED else ["llvmlite.binding"])
    others = set(imported_by_eval) - set(modules_after(f"import {', '.join(allowed)}"))
    assert {name for name in others if not name.startswith("cocoeval_lite")} == set()


def test_eval_imports_little_of_ours(imported_by_eval):
    own = [name.partition(".")[2] for name in imported_by_eval if name.startswith("cocoeval_lite.")]
    assert {name.partition(".")[0] for name in own} == set(OWN_PACKAGES.split())
    assert [name for name in own if name.startswith("_protocols.")] == ["_protocols.coco"]
    formats = {name.split(".")[1] for name in own if name.startswith("_formats.")}
    assert formats == {"registry", "coco"}
    assert len(own) <= OWN_MODULES
