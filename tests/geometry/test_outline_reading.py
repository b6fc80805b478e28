import io
import json

import numpy as np
import pytest

from cocoeval_lite import InputError
from cocoeval_lite._evaluator.masks import encode_stacks
from cocoeval_lite._formats.coco.shapes import outlines_of
from cocoeval_lite._geometry.kinds import segm as masks
from cocoeval_lite._geometry.outlines import ABSENT, NESTED, RUNS, Outlines
from cocoeval_lite._scanner import records
from cocoeval_lite._scanner.chunks import Declined
from cocoeval_lite._scanner.documents import scan_document
from cocoeval_lite._scanner.outlines import scan_outlines

from support import fuzz_rounds
from support.shapes import encoded, random_bitmap, raw_shapes

FIELDS = {"image_id": records.LABEL, "segmentation": records.OUTLINE}
SCRAPS = [
    *'[]{},:"\\ -.e0159x',
    "null",
    "true",
    "[]",
    "{}",
    '"size"',
    '"counts"',
    "\\\\",
    "\\u0030",
]


def scanned(text, chunk_bytes=2**16):
    scan = scan_document(
        io.BytesIO(text.encode()),
        FIELDS,
        read_extra=lambda chunk: scan_outlines(chunk, 1).columns(),
        chunk_bytes=chunk_bytes,
    )
    return Outlines.of_columns(scan.extras)


def parsed(text):
    outlines, unreadable = outlines_of([record.get("segmentation") for record in json.loads(text)])
    assert not unreadable
    return outlines


def contents(outlines):
    """Each record's kind, size, text and parts, to the bit."""
    parts = [outlines.parts.row(part).tobytes() for part in range(outlines.first_part[-1])]
    ends = outlines.first_part
    return [
        (kind, *outlines.sizes[row], outlines.texts.row(row).tobytes())
        + (() if kind == ABSENT else tuple(parts[ends[row] : ends[row + 1]]))
        for row, kind in enumerate(outlines.kinds)
    ]


def random_value(rng):
    def numbers():
        values = rng.normal(0, 10.0 ** rng.integers(-6, 9), rng.integers(12))
        return [[value, round(value, 2), int(value)][rng.integers(3)] for value in values.tolist()]

    def mask():
        return encoded(random_bitmap(rng, rng.integers(1, 400, 2) // [1, 30] + 1))

    makers = [
        lambda: None,
        numbers,
        lambda: [numbers() for _ in range(rng.integers(4))],
        mask,
        lambda: dict(reversed(mask().items())),
        lambda: {"counts": numbers(), "size": rng.integers(0, 999, 2).tolist()},
    ]
    return makers[rng.integers(len(makers))]()


def dumped(rng, value):
    layouts = [{}, {"indent": 2}, {"separators": (",", ":")}, {"separators": (" ,\r\n", "\t: ")}]
    return json.dumps(value, **layouts[rng.integers(4)])


def test_the_scanner_reads_what_tools_write():
    rng = np.random.default_rng(0)
    for _ in range(12):
        values = [{"image_id": 1, "segmentation": random_value(rng)} for _ in range(40)]
        text = dumped(rng, [*values, *[{"image_id": 2}] * 90])
        assert contents(scanned(text, 700)) == contents(parsed(text))


@pytest.mark.fuzz
def test_fuzzed_outlines_are_declined_or_read_as_json_reads_them():
    outcomes = set()
    for rng in fuzz_rounds(1500):
        value = dumped(rng, random_value(rng))
        for _ in range(rng.integers(1, 3)):
            at = rng.integers(len(value) + 1)
            value = (
                value[:at]
                + rng.choice([*SCRAPS, "", "", "\t\\", "\0"])
                + value[at + rng.choice([0, 1, 3]) :]
            )
        after = rng.choice(["", ', {"image_id": 2, "segmentation": [[1]], "note": "}]"}'])
        text = f'[{{"image_id": 1, "segmentation": {value}}}{after}]'
        try:
            outlines = scanned(text)
        except Declined:
            outcomes.add("declined")
        else:
            assert contents(outlines) == contents(parsed(text)), text
            outcomes.add("read")
    assert outcomes == {"declined", "read"}


@pytest.mark.parametrize(
    "value",
    [
        "text",
        5,
        [[1, 2], 3],
        [1, [2, 3]],
        [[1, 2, "x"]],
        [10**400],
        [{"size": [1, 1], "counts": "1"}],
        {"size": [1, 1]},
        {"size": [1, 1, 1], "counts": "1"},
        {"size": [1.5, 1], "counts": "1"},
        {"size": [10**30, 1], "counts": "1"},
        {"size": [1, 1], "counts": None},
        {"size": [1, 1], "counts": {"a": [1]}},
    ],
)
def test_what_is_no_shape_is_declined_and_then_named(value):
    with pytest.raises(Declined):
        scanned(json.dumps([{"image_id": 1, "segmentation": value}]))
    outlines, unreadable = outlines_of([[1, 2], value, [[3], [4]]])
    assert [fault.row for fault in unreadable] == [1]
    assert contents(outlines) == contents(outlines_of([[1, 2], None, [[3], [4]]])[0])


@pytest.mark.parametrize(
    "value",
    [
        *["[1 2]", "[1, 2,]", "[,]", "[01, 2]", "[1., 2]", "[[1] [2]]", "[[1],]", "[[1]}", "[1"],
        '{"size" [1, 1], "counts": "1"}',
        '{"size": [1, 1] "counts": "1"}',
        '{"size": [1, 1], "counts": "1",}',
        '{"size": [1, 1], "counts": [1,]}',
        '{"size": [1, 1], "counts": "\t\\1"}',
        '{"size": [1, 1], "counts": "1}',
    ],
)
def test_what_is_no_json_is_declined(value):
    text = f'[{{"image_id": 1, "segmentation": {value}}}]'
    with pytest.raises(json.JSONDecodeError):
        json.loads(text)
    with pytest.raises(Declined):
        scanned(text)


def test_bitmaps_encode_as_in_the_reference():
    rng = np.random.default_rng(1)
    for size in [(1, 1), (1, 9), (9, 1), (7, 2), (30, 41)]:
        bitmaps = np.array([random_bitmap(rng, size) for _ in range(20)])
        for given in (bitmaps, np.asfortranarray(bitmaps, np.uint8), bitmaps[:, None] * 1.0):
            outlines = encode_stacks({0: given}, str)[0]
            shapes = masks.build(raw_shapes([None] * 20, size)._replace(outlines=outlines)).shapes
            found = [shapes.coco_members(row)["segmentation"] for row in range(20)]
            assert found == [encoded(bitmap) for bitmap in bitmaps]


def test_a_bitmap_is_never_taken_for_coordinates():
    arrays = [np.eye(8, dtype=bool), np.eye(8, dtype=int), np.zeros((17, 3), int), np.eye(1, 8)]
    assert outlines_of(arrays)[0].kinds.tolist() == [RUNS, RUNS, NESTED, NESTED]


def test_soft_and_misshapen_bitmaps_are_refused():
    soft = np.full((1, 4, 5), 0.3)
    with pytest.raises(InputError, match=r"\[N, H, W\]"):
        encode_stacks({0: soft[0]}, str)
    assert "threshold" in outlines_of(list(soft), masks=True)[1][0].remedy


def test_moving_leaves_visibility_and_run_lengths_alone():
    scale, shift = np.array([[2, 3]] * 2), np.array([[10, 20]] * 2)
    outlines, _ = outlines_of([[1] * 6, {"size": [1, 2], "counts": [1, 1]}])
    assert outlines.moved(scale, shift).parts.values.tolist() == [12, 23] * 3 + [1, 1]
    assert outlines.as_keypoints().moved(scale, shift).numbers.row(0).tolist() == [12, 23, 1] * 2
