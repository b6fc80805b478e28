"""The scanner of plain VOC files gives what lxml gives, to the bit, or it declines."""

import os
import random
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from cocoeval_lite._data.options import Options
from cocoeval_lite._formats.registry import Request
from cocoeval_lite._formats.voc import annotations, objects, plain

FILE = """<annotation>
\t<folder>照片</folder><filename> a.jpg</filename><path/>
\t<owner><name>somebody</name></owner>
\t<size><width>640</width><height>480</height><depth>3</depth></size>
\t<object>
\t\t<name>traffic light</name><pose /><difficult>1</difficult>
\t\t<bndbox><xmin>1</xmin><ymin>2.5</ymin><xmax>30</xmax><ymax>4e1</ymax></bndbox>
\t\t<part><name>lamp</name><bndbox><xmin>7</xmin></bndbox></part>
\t</object>
\t<object>
\t\t<bndbox><xmax>8</xmax><xmin>-0</xmin><ymax>9</ymax><ymin>
\t\t\t.1
\t\t</ymin></bndbox><name>狗</name>
\t</object>
</annotation>
"""
SPELLINGS = [
    FILE,
    FILE.replace("\n", "\r\n"),
    f"\ufeff<?xml version='1.0' encoding='utf-8'?>\n{FILE}",
    '<?xml version="1.0" ?>' + FILE.replace("<annotation>", '<annotation verified="yes">'),
    "<annotation><filename>other.jpg</filename></annotation>",
    "<annotation/>",
]
ODDITIES = [
    *(bytes([byte]) for byte in b"<>/&:=_-.0 \t\r\n\0\x0b\x0c\x1c\x7f\xff"),
    *(text.encode() for text in "\ufeff\ufffe\x85\xa0\u0663"),
    *(b"&amp;", b"]]>", b"<!-- -->", b"<![CDATA[1]]>", b"<?a?>", b' a="1"', b"nan", b"true"),
    *(b"<a>1</a>", b"<robndbox/>", b"<size/>", b"<bndbox/>", b"<Object/>", b"<name/>", b"a" * 40),
    *(b"<object/>", b"<annotation/>", b"<annotations/>", b"<a>" * 300 + b"</a>" * 300),
]


def agree(texts):
    """Whether the scanner took the files. If it did, it must have read them rightly."""
    files = {stem: Path(f"{stem}.xml") for stem in "abcdefgh"[: len(texts)]}
    if (scanned := plain.scan_annotations(list(files), texts)) is None:
        return False
    parsed = annotations.parse_annotations(files, texts, Request(True, "bbox", Options(), 1))

    def contents(read):
        arrays = read.labels.codes, read.boxes, read.difficult, read.counts, read.sizes
        exactly = [(array.dtype, array.shape, array.tobytes()) for array in arrays]
        return exactly, read.labels.values, read.names, read.turned, list(read.unreadable)

    assert contents(scanned) == contents(parsed), texts
    return True


def mutated_file(draw):
    pieces = re.findall(rb"<[^<]*?>|[^<]+", draw.choice(SPELLINGS).encode())
    for _ in range(draw.randint(0, 2)):
        at = draw.randrange(len(pieces) + 1)
        run = pieces[at : at + draw.choice([1, 3, 14])]
        if (way := draw.randrange(4)) == 0:
            del pieces[at : at + len(run)]
        elif way == 1:
            pieces.insert(draw.randint(0, len(pieces)), b"".join(run))
        elif way == 2:
            pieces.insert(at, draw.choice(ODDITIES))
        elif run:
            cut = draw.randint(0, len(run[0]))
            pieces[at] = run[0][:cut] + draw.choice(ODDITIES) + run[0][cut + draw.randint(0, 1) :]
    return b"".join(pieces)


def fuzz(rounds, seconds=0.0):
    draw, end, taken = random.Random(5), time.monotonic() + seconds, []
    while len(taken) < rounds or time.monotonic() < end:
        taken.append(agree([mutated_file(draw) for _ in range(draw.randint(1, 2))]))
    assert 0.1 < np.mean(taken) < 0.9
    print(len(taken), "rounds")


def test_files_as_tools_write_them_are_scanned():
    assert agree([text.encode() for text in SPELLINGS])


def test_mutated_files():
    fuzz(1000)


@pytest.mark.slow
@pytest.mark.fuzz
def test_mutated_files_with_bounds_checks():
    """Set COCOEVAL_LITE_FUZZ_SECONDS for a longer run."""
    subprocess.run(
        [sys.executable, __file__], env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, check=True
    )


def test_scanned_and_declined_blocks_make_one_table(tmp_path, monkeypatch):
    monkeypatch.setattr(objects, "MIN_SCANNED", 0)
    monkeypatch.setattr(objects, "BLOCK_FILES", 1)
    turned = "<robndbox><cx>5</cx><cy>5</cy><w>4</w><h>2</h><angle>0</angle></robndbox>"
    files = {stem: tmp_path / f"{stem}.xml" for stem in "abc"}
    texts = FILE, FILE.replace("狗", ""), FILE.replace("<pose />", turned)
    for path, text in zip(files.values(), texts, strict=True):
        path.write_bytes(text.encode())
    records = objects.read_annotations("", files, Request(True, "obb", Options(), 1))
    assert [records.label.at(row) for row in range(1, 6, 2)] == ["狗", "", "狗"]
    assert [records.locate(fault.row) for fault in records.unreadable] == [
        f"{files['b']}, object 2"
    ]
    assert set(records.outlines.numbers.row(4)) == {3, 4, 6, 7}
    assert records.images.names == ["a.jpg", "b", "c"]


if __name__ == "__main__":
    fuzz(3000, float(os.environ.get("COCOEVAL_LITE_FUZZ_SECONDS", "0")))
