"""The scanner gives what `json.loads` gives, to the bit, or it declines."""

import contextlib
import io
import json
import math
import os
import random
import struct
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cocoeval_lite._scanner.chunks import Declined
from cocoeval_lite._scanner.documents import scan_document
from cocoeval_lite._scanner.records import BOX, FLAG, LABEL, NUMBER

FIELDS = {"image_id": LABEL, "category_id": LABEL, "bbox": BOX, "score": NUMBER, "iscrowd": FLAG}
FUZZ_SECONDS = float(os.environ.get("COCOEVAL_LITE_FUZZ_SECONDS", 0))
TRAPS = ['"}, {"image_id": 9, "score": 1}, {"', '"annotations": [{', "\\", "é\u2028猫", "]}", "\n{"]


def scanned(data, lines=False, chunk_bytes=2**20, threads=1):
    """The scanner's columns, checked against the library's, or None if it declines."""
    try:
        scan = scan_document(
            io.BytesIO(data), FIELDS, lines=lines, chunk_bytes=chunk_bytes, threads=threads
        )
    except Declined:
        return None
    if lines:
        rows, pending = [], ""
        for line in data.decode("utf-8-sig").split("\n"):  # A record may run over several.
            pending += line + "\n"
            with contextlib.suppress(json.JSONDecodeError):
                rows, pending = [*rows, json.loads(pending)], ""
        assert not pending.strip(" \t\r\n")
    else:
        rows = json.loads(data)
    if isinstance(rows, dict):
        rest, rows = rows, rows.pop("annotations")
        assert json.dumps(scan.rest) == json.dumps(rest)
    for name, kind in FIELDS.items():
        values = [row.get(name) for row in rows]
        if kind == LABEL:
            labels = scan.labels.get(name)
            ours = [labels.values[code] for code in labels.codes] if labels else [None] * len(rows)
            assert ours == values
            continue
        if kind == BOX:
            values = [value or [math.nan] * 4 for value in values]
        expected = np.array(values, float)
        ours = scan.numbers.get(name, np.full(expected.shape, math.nan))
        assert ours.tobytes() == expected.tobytes(), name
    return scan


def number_text(rng):
    kind = rng.randrange(8)
    if kind == 0:
        return repr(float(np.float32(rng.uniform(-5, 1500))))
    if kind == 1:
        return repr(rng.random() * 10.0 ** rng.randint(-30, 30))
    if kind == 2:
        return f"{rng.uniform(-1, 700):.{rng.randint(0, 12)}f}"
    if kind == 3:
        return f"{rng.uniform(-9, 9):.{rng.randint(0, 16)}{rng.choice('eE')}}"
    if kind == 4:  # Half way between two floats.
        return str((2 * rng.randrange(2**52, 2**53) + 1) << rng.randrange(8))
    return rng.choice(["0", "-0", "-0.0", "0e0", "1", "640", "2.48e-05", "0.1", "1E+2", "12.50"])


def junk(rng, depth=0):
    kind = rng.randrange(7 if depth < 3 else 4)
    if kind < 2:
        return json.dumps(rng.choice(TRAPS) * rng.randrange(4), ensure_ascii=rng.random() < 0.5)
    if kind == 2:
        return number_text(rng)
    if kind == 3:
        return rng.choice(["true", "false", "null"])
    if kind == 4:
        return "[" + ", ".join(number_text(rng) for _ in range(rng.randrange(20))) + "]"
    items = [junk(rng, depth + 1) for _ in range(rng.randrange(4))]
    if kind == 5:
        return "[" + ",".join(items) + "]"
    return "{" + ", ".join(f'"{rng.choice(list(FIELDS))}": {item}' for item in items) + "}"


def document(rng, lines):
    gaps = rng.choice([[""], [" "], ["", " ", "\t  "], [" " * 40] + ["\r\n "] * (not lines)])
    quoted, steady = rng.random() < 0.3, rng.random() < 0.6

    def padded(text):
        return gaps[0] + text if steady else rng.choice(gaps) + text + rng.choice(gaps)

    def record():
        image = rng.choice([rng.randrange(5), rng.randrange(-(2**62), 2**63)])
        members = {
            "image_id": json.dumps(f"{rng.choice(TRAPS)}{image}" if quoted else image),
            "category_id": rng.choice(["1", "17", "3.0"]),
            "bbox": "[" + ",".join(padded(number_text(rng)) for _ in range(4)) + "]",
            "score": number_text(rng),
            "iscrowd": rng.choice(["0", "1", "true", "false", "null"]),
            "a_rather_long_name_that_fills_more_than_a_vector": junk(rng),
            "scores": junk(rng),
        }
        names = [
            name for name in members if name.endswith("_id") or rng.random() < 0.7 + 0.25 * steady
        ]
        if not steady:
            rng.shuffle(names)
        return (
            "{"
            + ",".join(padded(f'"{name}"') + ":" + padded(members[name]) for name in names)
            + "}"
        )

    records = [padded(record()) for _ in range(rng.randint(1, 12))]
    if lines:
        return ("\n".join(records) + rng.choice(["", "\n", "\r\n\n"])).encode()
    text = "[" + ",".join(records) + "]"
    if rng.random() < 0.4:
        text = f'{{"info": {junk(rng)}, "annotations": {text}, "images": {junk(rng)}}}'
    return text.encode(rng.choice(["utf-8", "utf-8-sig"]))


def mutated(rng, data):
    at = rng.randrange(len(data))
    piece = rng.choice(
        [b"", bytes([rng.randrange(256)]), *(bytes([b]) for b in b'",:[]{}.-+e0\\ \n')]
    )
    copied = data[rng.randrange(len(data)) :][: rng.randrange(30)]
    return rng.choice(
        [data[:at] + piece + data[at + rng.randrange(2) :]] * 6
        + [data[:at], data[:at] + copied + data[at:]]
    )


@pytest.mark.fuzz
def test_generated_and_mutated_documents():
    rng, deadline = random.Random(0), time.monotonic() + FUZZ_SECONDS
    rounds = accepted_mutants = 0
    while rounds < 400 or time.monotonic() < deadline:
        rounds += 1
        lines = rng.random() < 0.25
        data = document(rng, lines)
        chunking = rng.choice([7, 33, 150, 700, 2**20]), rng.choice([1, 1, 1, 3])
        assert scanned(data, lines, *chunking) is not None, data
        for _ in range(8):
            chunk_bytes = rng.choice([90, 2**20, 2**20])
            accepted_mutants += scanned(mutated(rng, data), lines, chunk_bytes) is not None
    assert accepted_mutants > rounds / 2


def as_scores(texts):
    return ("[" + ",".join(f'{{"image_id":1,"score":{text}}}' for text in texts) + "]").encode()


def test_floats_as_detectors_print_them():
    rng = np.random.default_rng(0)
    wide = rng.random(20_000) * 10.0 ** rng.integers(-40, 30, 20_000)
    values = [
        *wide.tolist(),
        *wide.astype(np.float32).tolist(),
        *rng.random(20_000).round(5).tolist(),
    ]
    assert scanned(as_scores(map(repr, values))) is not None


@settings(max_examples=400)
@given(
    st.one_of(
        st.from_regex(r"-?[0-9]{1,22}(\.[0-9]{0,34})?([eE][-+]?[0-9]{0,4})?", fullmatch=True),
        st.text("0123456789.-+eE", max_size=8),
        st.binary(min_size=8, max_size=8).map(lambda bits: repr(struct.unpack("d", bits)[0])),
    )
)
def test_any_spelling_of_a_number(text):
    outcome = scanned(as_scores([text]))
    if text.isdecimal() and text == str(int(text)) and len(text) < 20:
        assert outcome is not None


@pytest.mark.parametrize(
    "member",
    [
        '"score": NaN',
        '"score": 1, "score": 2',
        '"sc\\u006fre": 2',
        '"bbox": [1, 2, 3]',
        '"bbox": [1, 2, 3, 4, 5]',
        '"category_id": 1.5',
        '"category_id": 9223372036854775808',
        '"extra": [1, 2,]',
        '"extra": [01]',
        '"extra": "\\x"',
        '"extra": "\t"',
        '"extra": {"a"}',
        '"extra": ' + "[" * 99 + "]" * 99,
    ],
)
def test_declines_what_it_cannot_be_sure_of(member):
    assert scanned(f'[{{"image_id": 1, {member}}}]'.encode()) is None


def test_annotations_inside_another_member_are_not_taken():
    inner = '"annotations": [{"image_id": 1}]'
    assert scanned(f'{{"info": {{{inner}}}, "annotations": [{{"image_id": 2}}]}}'.encode()) is None


@pytest.mark.parametrize(
    ("names", "readable"),
    [
        (["a" * 15, "a" * 8, "a" * 7, "猫" * 5], True),
        (["a" * 16], False),
        (["a" * 20, "b" * 28], False),
        (["猫" * 6], False),
        ([f"field{number}" for number in range(30)], True),
        ([f"field{number}" for number in range(40)], False),
    ],
)
def test_fields_of_any_name_and_number_are_read_or_declined(names, readable):
    record = {"image_id": 1} | {name: number + 0.5 for number, name in enumerate(names)}
    file = io.BytesIO(json.dumps([record], ensure_ascii=False).encode())
    fields = {"image_id": LABEL} | dict.fromkeys(names, NUMBER)
    with contextlib.nullcontext() if readable else pytest.raises(Declined):
        numbers = scan_document(file, fields).numbers
        assert [numbers[name][0] for name in names] == [record[name] for name in names]
