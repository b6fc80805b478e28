"""The manual's examples run as shown, its links lead somewhere, and it lists every warning code."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cocoeval_lite._data.options import RESIZES

from support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
WARNINGS = ROOT / "docs" / "warnings.md"
ROW = re.compile(r"^\| `([a-z0-9-]+)` \|", re.MULTILINE)
BLOCK = re.compile(
    r"(<!-- not run -->\n)?```(python|sh)\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL
)


@pytest.mark.slow
@pytest.mark.skipif(shutil.which("bash") is None, reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    for language, command in (("python", [sys.executable]), ("sh", ["bash", "-e"])):
        examples = [block[2:] for block in blocks if block[:2] == ("", language)]
        if not examples:
            continue
        run = subprocess.run(
            [*command, "-c", "\n".join(code for code, _ in examples)],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "MPLBACKEND": "Agg"},
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stderr
        for _, shown in examples:
            assert shown in run.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs


def codes_in(source):
    """Codes given outright, and hyphenated names in a file that passes codes in variables."""
    makers = r"\b(?:InputWarning|Suspicion|_?warn)\(\s*"
    codes = set(re.findall(makers + r'"([a-z0-9-]+)"', source))
    if re.search(makers + r"(?:code\b|\[)", source):
        codes |= set(re.findall(r'"([a-z]+(?:-[a-z0-9]+)+)"', source))
    return codes - {"combined", "utf-8", *RESIZES}


def test_the_table_of_warnings_has_the_codes_of_the_source():
    sources = [path.read_text("utf-8") for path in (ROOT / "cocoeval_lite").rglob("*.py")]
    tabled = ROW.findall(WARNINGS.read_text("utf-8"))
    assert len(tabled) == len(set(tabled)) > 40
    assert set().union(*map(codes_in, sources)) - set(tabled) == set()
    assert [code for code in tabled if not any(f'"{code}"' in text for text in sources)] == []
