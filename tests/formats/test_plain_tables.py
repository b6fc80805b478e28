"""The scanner of plain CSV gives what Python's reader and float() give, or declines."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cocoeval_lite._formats.tables import plain

CELLS = st.sampled_from(
    ["1", "-0", "0.25", "1e-3", "a", "é", 'a"', '"a"', " a", "", "01", "\r", "\t"]
)


def cells_of(columns):
    texts, numbers = columns
    return [texts.values[code] for code in texts.codes], numbers.tobytes()


def cells_due(text):
    rows = list(csv.reader(io.StringIO(text, newline=""), skipinitialspace=True))[1:]
    return [name for name, _ in rows], np.array([float(number) for _, number in rows]).tobytes()


@given(st.lists(st.lists(CELLS, min_size=1, max_size=3), max_size=2), st.sampled_from(["", "\n"]))
def test_it_agrees_or_declines(rows, end):
    text = "\n".join(["name,number", "b,2", *map(",".join, rows)]) + end
    if (columns := plain.plain_columns(text.encode(), ",", 2, [1], 1)) is not None:
        assert cells_of(columns) == cells_due(text)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_chunks_join_up(newline, monkeypatch):
    monkeypatch.setattr(plain, "CHUNK", 100)
    numbers = np.random.default_rng(0).normal(size=300).tolist()
    text = newline.join(["name,number", *(f"é {at % 7},{n}" for at, n in enumerate(numbers))])
    assert cells_of(plain.plain_columns(text.encode(), ",", 2, [1], 2)) == cells_due(text)
    assert plain.plain_columns(text.encode("cp1252"), ",", 2, [1], 2) is None
