"""The manual's examples run, its links lead somewhere, and it lists every warning code."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\n)?```(python|sh)\n(.*?)```", re.DOTALL)


@pytest.mark.slow
@pytest.mark.skipif(shutil.which("bash") is None, reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    for language, command in (("python", [sys.executable]), ("sh", ["bash", "-e"])):
        code = "\n".join(text for skip, kind, text in blocks if kind == language and not skip)
        run = subprocess.run(
            [*command, "-c", code],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "MPLBACKEND": "Agg"},
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs


def test_every_warning_code_is_explained():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "cocoeval_lite").rglob("*.py"))
    codes = set(re.findall(r'(?:InputWarning|Suspicion)\(\s*"([a-z0-9-]+)"', source)) - {"combined"}
    manual = (ROOT / "docs" / "troubleshooting.md").read_text("utf-8")
    assert len(codes) > 20
    assert {code for code in codes if f"`{code}`" not in manual} == set()
