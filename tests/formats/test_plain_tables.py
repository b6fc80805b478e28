"""The scanner of plain CSV gives what Python's reader and float() give, or declines."""

import csv
import io
import json
import os
import random
import subprocess
import sys
import time

import numpy as np
import pytest

from cocoeval_lite._formats.tables import plain
from cocoeval_lite._scanner.tables import BOX, NUMBER, TEXT

from support.files import refusal, write

WANTED = {1: TEXT, 2: NUMBER, 3: BOX}  # The first and the last column are passed over.
TEXTS = ["a", "é 1", "", "007", "a,b;c", "a ", "x" * 40]
ODDITIES = [
    *(bytes([byte]) for byte in b',;" \t\r\n\0\x0c\xff[]-+._e0'),
    *(b'""', b"\r\n", b"\xef\xbb\xbf", b"\xc2\x85", b"nan", b"9" * 40, b"\n,,,,\n"),
]


def table(draw, rows, delimiter, newline, quoting):
    def number():
        return draw.choice([-0.0, 3, round(draw.uniform(0, 640), 2), draw.uniform(-1, 1) / 1e4])

    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=delimiter, lineterminator=newline, quoting=quoting)
    writer.writerow(["", "name", "number", "box", "note"])
    for at in range(rows):
        name, note = (draw.choice([*TEXTS, 'say "a"']) for _ in range(2))
        writer.writerow([at, name, number(), [number() for _ in range(4)], note])
    return stream.getvalue().encode()


def agree(data, delimiter=",", threads=1):
    """Whether the scanner took the file. If it did, it must have read it rightly."""
    if (scanned := plain.plain_table(io.BytesIO(data), delimiter, 5, WANTED, threads)) is None:
        return False
    stream = io.StringIO(data.decode().replace("\ufeff", ""), newline="")
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = [(reader.line_num, *row) for row in reader if any(row)][1:]
    lines, _, names, numbers, boxes, _ = zip(*rows, strict=True)
    texts = scanned.columns[1]
    assert tuple(texts.values[code] for code in texts.codes) == names, data
    assert tuple(scanned.lines) == lines, data
    assert scanned.columns[2].tobytes() == np.array(list(map(float, numbers))).tobytes(), data
    boxes = [json.loads(box, parse_int=float) for box in boxes]
    assert scanned.columns[3].tobytes() == np.array(boxes).tobytes(), data
    return True


def fuzz(rounds, seconds=0.0):
    draw, end, taken = random.Random(7), time.monotonic() + seconds, []
    while len(taken) < rounds or time.monotonic() < end:
        delimiter, newline = draw.choice(",;\t"), draw.choice(["\n", "\r\n"])
        data = table(draw, draw.randint(0, 3), delimiter, newline, draw.randrange(3))
        for _ in range(draw.randint(0, 2)):
            at = draw.randint(data.index(b"\n") + 1, len(data))
            put = draw.choice([*ODDITIES, b"", draw.randbytes(1)])
            data = data[:at] + put + data[at + draw.choice([0, 0, 1, 999]) :]
        taken.append(agree(data, delimiter))
    assert 0.1 < np.mean(taken) < 0.9
    print(len(taken), "rounds")


def test_mutated_tables():
    fuzz(1000)


@pytest.mark.slow
@pytest.mark.fuzz
def test_mutated_tables_with_bounds_checks():
    """Set COCOEVAL_LITE_FUZZ_SECONDS for a longer run."""
    subprocess.run(
        [sys.executable, __file__], env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, check=True
    )


# On Windows, csv.writer ends rows in the last way unless the file is opened with newline="".
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r\r\n"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
def test_tables_as_programs_write_them_are_scanned_in_chunks(newline, quoting, monkeypatch):
    monkeypatch.setattr(plain, "CHUNK", 500)
    data = table(random.Random(0), 60, ",", newline, quoting)
    assert agree(data, threads=2) and agree(data.rstrip()) and agree(data + b"\n\n")
    assert not agree(data.decode().encode("cp1252"))


def test_a_fault_in_a_scanned_table_has_its_line(tmp_path):
    text = 'file_name, class, bbox, score\n\n\n"", cat, "[1, 2, 3, 4]", 0.5\n'
    assert "line 4: it has no image" in refusal(predictions=write(tmp_path / "a.csv", text))


if __name__ == "__main__":
    fuzz(3000, float(os.environ.get("COCOEVAL_LITE_FUZZ_SECONDS", "0")))
