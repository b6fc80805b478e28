"""The line kernel gives what the Python reader gives, to the bit, or it declines."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cocoeval_lite._formats.text import lines, reading

from support.files import assert_scores_rightly, refusal, write, write_per_class

HEADS = ["0", "14", "2007_000027", "dog", "traffic light", "狗", "a nan b", "x" * 40, "-1.5"]
ODDITIES = [
    *(b" ", b"\t", b"\n", b"\r", b"\r\n", b"\0", b"\x0c", b"\x1c", b"\xff", b"\xef\xbb\xbf"),
    *(
        b"\xc2\xa0",
        b"\xc2\x85",
        b"\xe2\x80\xa8",
        "\u0663".encode(),
        b" difficult",
        b" nan",
        b" inf",
    ),
    *(b"-", b"+", b".", b",", b"_", b"e", b"E-", b"0", b" -0 ", b"9" * 40, b"e400", b"x"),
]


def agree(texts):
    """Whether the kernel took the texts. If it did, it must have read them rightly."""
    scanned_heads, parsed_heads = reading.Heads(), reading.Heads()
    scanned = reading.scanned_rows(reading.scan_texts(texts), scanned_heads)
    if scanned is None:
        return False
    parsed = reading.parse_rows(reading.Block([Path("a.txt")] * len(texts), texts), parsed_heads)
    assert scanned_heads.known == parsed_heads.known, texts
    for ours, theirs in [
        (scanned.heads, parsed.heads),
        *zip(scanned.numbers, parsed.numbers, strict=True),
        *zip(scanned[2:], parsed[2:], strict=True),
    ]:
        assert (ours.dtype, ours.tobytes()) == (theirs.dtype, theirs.tobytes()), texts
    return True


numbers = st.one_of(
    st.floats(1e-30, 1e30).map(repr),
    st.floats(-1e4, 1e4).map("{:.6f}".format),
    st.floats(1e-9, 1e4).map("{:.18e}".format),
    st.integers(-(10**18), 10**18).map(str),
    st.just("-0"),
)
rows = st.tuples(st.sampled_from(["", *HEADS]), st.lists(numbers, max_size=10))


@given(st.lists(st.lists(rows), min_size=1, max_size=3), st.sampled_from(["\n", " \r\n"]))
def test_files_as_tools_write_them_are_scanned(files, end):
    texts = [end.join(" ".join([head, *values]) for head, values in file) for file in files]
    assert agree([text.encode() for text in texts])


def mutated_text(draw):
    def number():
        value = draw.uniform(-1, 1) * 10 ** draw.randint(-6, 6)
        return draw.choice(["{!r}", "{:.3f}", "{:.0f}", "{:g}", "{:.25f}"]).format(value)

    text = "\n".join(
        " ".join([draw.choice(HEADS), *(number() for _ in range(draw.randint(0, 6)))])
        for _ in range(draw.randint(0, 3))
    ).encode()
    for _ in range(draw.randint(0, 2)):
        at = draw.randint(0, len(text))
        put = draw.choice(ODDITIES) if draw.random() < 0.8 else draw.randbytes(1)
        text = text[:at] + put + text[at + draw.choice([0, 0, 1, 99]) :]
    return text


def fuzz(seconds):
    draw, end = random.Random(3), time.monotonic() + seconds
    rounds = taken = 0
    while rounds < 3000 or time.monotonic() < end:
        taken += agree([mutated_text(draw) for _ in range(draw.randint(1, 2))])
        rounds += 1
    assert 0.1 < taken / rounds < 0.9
    assert agree([b"a " + b"1 " * 999 + b"1", b"a\n" * 999, b""])
    print(rounds, "rounds")


@pytest.mark.slow
@pytest.mark.fuzz
def test_mutated_files_with_bounds_checks():
    """Set COCOEVAL_LITE_FUZZ_SECONDS for a longer run."""
    subprocess.run(
        [sys.executable, __file__], env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, check=True
    )


@pytest.mark.parametrize("threads", [1, 2])
def test_scanned_and_declined_batches_make_one_table(tmp_path, monkeypatch, threads):
    monkeypatch.setattr(reading, "MIN_SCAN", 0)
    monkeypatch.setattr(reading, "BLOCK_BYTES", 300)
    path = write_per_class(tmp_path) / "comp4_det_val_road_sign.txt"
    assert_scores_rightly(predictions=tmp_path, threads=threads)
    write(path, path.read_text().replace(" 0.", " ."))
    assert_scores_rightly(predictions=tmp_path, threads=threads)
    write(tmp_path / "comp4_det_val_traffic light.txt", "\nb 0.5 1 2 3 4\nb 0.5 1\n")
    assert "light.txt, line 3" in refusal(predictions=tmp_path, threads=threads)


def test_heads_keep_their_numbers_past_a_block_with_an_odd_one(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 1)
    texts = ["a 1\nb 2", "c 3\nb\xa04", "", "d 5\n\na 6 7\nc 8"]
    read = reading.read_lines([write(tmp_path / f"{at}", t) for at, t in enumerate(texts)], 1)
    assert (read.heads.values, read.heads.codes.tolist()) == ([*"abcd"], [0, 1, 2, 1, 3, 0, 2])
    assert read.numbers.values.tolist() == [1, 2, 3, 4, 5, 6, 7, 8]
    assert read.first(read.numbers.lengths == 2).startswith(f"{tmp_path / '3'}, line 3: ")


def test_the_python_reader_gives_what_float_gives():
    words = ["+1", ".5", "5.", "007", "1E3", "-inf", "nan"]
    head, values, difficult = lines.split_line(f" a  1_0\t{' '.join(words)} Difficult")
    assert (head, difficult) == ("a 1_0", True)
    np.testing.assert_array_equal(values, [float(word) for word in words])


if __name__ == "__main__":
    fuzz(float(os.environ.get("COCOEVAL_LITE_FUZZ_SECONDS", "0")))
