import pickle

import numpy as np
import pytest
import shapely
from pycocotools import mask as reference

from cocoeval_lite import InputError
from cocoeval_lite._geometry.kinds import segm as masks
from cocoeval_lite._verification.reference import fuses_polygons

from support import codes, fuzz_rounds
from support.shapes import all_overlaps, build, encoded, random_bitmap, raw_shapes

SQUARE = [[10, 10, 20, 10, 20, 20, 10, 20]]
UNKNOWN_SIZE = (np.nan, np.nan)


def exported(shapes):
    return [shapes.coco_members(row)["segmentation"] for row in range(len(shapes.areas()))]


def random_polygon(rng, size):
    reach = rng.choice([0.1, 1, 3, 30])
    parts = []
    for _ in range(rng.choice([1, 1, 2, 5])):
        points = rng.uniform(-reach, reach, (rng.choice([3, 4, 7, 40]), 2)) + rng.random(2)
        points = (points * size[::-1]).round(rng.choice([0, 1, 2, 12]))
        parts.append(np.repeat(points, rng.choice([1, 1, 2], len(points)), axis=0).ravel().tolist())
    return parts


@pytest.mark.fuzz
@pytest.mark.skipif(fuses_polygons(), reason="this pycocotools fills otherwise than on x86")
def test_fuzzed_polygons_fill_the_reference_pixels():
    for rng in fuzz_rounds(30):
        size = tuple(rng.choice([1, 2, 7, 33, 200], 2).tolist())
        polygons = [random_polygon(rng, size) for _ in range(25)]
        expected = [reference.merge(reference.frPyObjects(parts, *size)) for parts in polygons]
        built = build("segm", polygons, size, truth=True)
        counts = [mask["counts"] for mask in exported(built.shapes)]
        assert counts == [mask["counts"].decode() for mask in expected]
        assert built.areas.tolist() == reference.area(expected).tolist()


@pytest.mark.fuzz
def test_fuzzed_masks_measure_and_overlap_as_in_the_reference():
    for rng in fuzz_rounds(60):
        size = tuple(rng.choice([1, 3, 17, 90], 2).tolist())
        ours, theirs = ([encoded(random_bitmap(rng, size)) for _ in range(9)] for _ in range(2))
        crowd = rng.random(9) < 0.3
        predictions, objects = build("segm", ours, size).shapes, build("segm", theirs, size).shapes
        assert predictions.areas().tolist() == reference.area(ours).tolist()
        assert predictions.bounds.xywh().tolist() == reference.toBbox(ours).tolist()
        expected = reference.iou(ours, theirs, crowd.astype(np.uint8))
        assert all_overlaps(predictions, objects, crowd).tolist() == expected.tolist()
        pruned = all_overlaps(predictions, objects, crowd, floor=0.5)
        assert ((pruned == expected) | ((pruned == 0) & (expected < 0.5))).all()


def plain_decode(counts, pixels):
    """The runs by the format's definition, or None if they are not those of a mask."""
    runs, digits = [], []
    for letter in counts:
        if not 48 <= letter < 112 or len(digits) == 7:
            return None
        digits.append((letter - 48) % 32)
        if letter < 80:
            value = sum(digit * 32**place for place, digit in enumerate(digits))
            value -= 32 ** len(digits) * (digits[-1] >= 16)
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            digits = []
    return None if digits or sum(runs) != pixels or min(runs) < 0 else runs


@pytest.mark.fuzz
def test_fuzzed_counts_are_refused_or_read_as_the_reference_reads_them():
    outcomes = set()
    for rng in fuzz_rounds(60):
        size = tuple(rng.choice([1, 3, 17, 90], 2).tolist())
        whole = encoded(np.ones(size))
        values = [whole]
        for _ in range(40):
            counts = bytearray(encoded(random_bitmap(rng, size))["counts"].encode())
            for _ in range(rng.integers(3)):
                at = rng.integers(len(counts) + 1)
                letters = rng.integers(*rng.choice([(0, 256), (48, 112), (80, 112), (48, 49)]), 9)
                counts[at : at + rng.integers(3)] = letters[: rng.choice([0, 1, 2, 9])].tolist()
            values.append({"size": size, "counts": bytes(counts)})
        given = raw_shapes(values, size, drop=True)
        shapes = masks.build(given).shapes
        covered = all_overlaps(shapes, shapes)[:, 0]
        for row, value in enumerate(values[1:], 1):
            corrupt = plain_decode(value["counts"], size[0] * size[1]) is None
            assert corrupt == (given.faults.dropped is not None and given.faults.dropped[row])
            area = 0 if corrupt else int(reference.decode(value).sum())
            assert (shapes.areas()[row], covered[row]) == (area, area / (size[0] * size[1]))
            if area:  # The reference gives nonsense bounds to runs that are all empty.
                assert shapes.bounds.xywh()[row].tolist() == reference.toBbox(value).tolist()
            outcomes.add(corrupt)
    assert outcomes == {False, True}


def random_runs(rng, pixels):
    """Few or many runs of every order of size, some empty, that fill a mask."""
    start = rng.integers(pixels)
    steps = rng.integers(0, 2 ** rng.integers(1, rng.integers(2, 33), rng.choice([1, 4, 90])))
    flips = start + np.cumsum(steps)
    return np.diff([0, *flips[flips < pixels], pixels]).tolist()


@pytest.mark.fuzz
def test_fuzzed_runs_of_any_length_measure_and_overlap_as_their_intervals():
    sizes = [(480, 640), (4000, 6000), (65535, 65537), (1, 2**32 - 1), (2**32 - 1, 1)]
    for rng in fuzz_rounds(40):
        height, width = size = sizes[rng.integers(len(sizes))]
        runs = [random_runs(rng, height * width) for _ in range(8)]
        shapes = build("segm", [{"size": size, "counts": row} for row in runs], size).shapes
        spans = [np.cumsum(row)[: len(row) & ~1].reshape(-1, 2) for row in runs]
        spans = [row[row[:, 0] < row[:, 1]] for row in spans]
        areas = np.array([sum(row[1::2]) for row in runs])
        assert shapes.areas().tolist() == areas.tolist()
        for row in np.flatnonzero(areas):
            x, y = np.divmod(spans[row] - [0, 1], height)
            top, bottom = (0, height) if np.diff(x).any() else (y.min(), y.max() + 1)
            assert shapes.bounds.values[row].tolist() == [x.min(), top, x.max() + 1, bottom]
        shared = np.zeros((8, 8))
        for one, other in np.ndindex(8, 8):
            ends = np.minimum.outer(spans[one][:, 1], spans[other][:, 1])
            starts = np.maximum.outer(spans[one][:, 0], spans[other][:, 0])
            shared[one, other] = (ends - starts).clip(0).sum()
        expected = shared / np.maximum(areas[:, None] + areas - shared, 1)
        assert all_overlaps(shapes, shapes).tolist() == expected.tolist()


def test_every_spelling_gives_one_mask():
    bitmap = np.zeros((40, 50), bool)
    bitmap[10:20, 10:20] = True
    mask = encoded(bitmap)
    points = np.reshape(SQUARE, (4, 2))
    spellings = [
        mask,
        {"size": (40, 50), "counts": mask["counts"].encode()},
        {"size": [40, 50], "counts": [410, *[10, 30] * 9, 10, 1220]},
        SQUARE,
        SQUARE[0],
        points,
        points.tolist(),
        [points.tolist()],
        np.array(SQUARE),
        bitmap,
        bitmap[None].astype(np.float32),
        bitmap.astype(np.uint8) * 255,
    ]
    built = build("segm", spellings)
    assert exported(built.shapes) == [mask] * len(spellings)
    assert not built.warnings


def test_the_first_result_decides_between_box_and_mask_areas():
    box, none = [0, 0, 3, 4], [np.nan] * 4
    assert build("segm", [SQUARE] * 2, boxes=[box, none]).areas.tolist() == [12, 100]
    assert build("segm", [SQUARE] * 2, boxes=[none, box]).areas.tolist() == [100, 100]
    assert build("segm", [SQUARE], boxes=[box], truth=True).areas.tolist() == [100]


def test_a_box_stands_in_for_a_missing_predicted_mask():
    boxes = [[3.3, 4.6, 20.2, 9.9], [0, 0, 1, 1]]
    built = build("segm", [None, SQUARE], boxes=boxes)
    expected = reference.frPyObjects(np.array(boxes[:1]), 40, 50)[0]
    assert exported(built.shapes)[0]["counts"] == expected["counts"].decode()
    assert codes(built) == ["boxes-as-shapes"]
    with pytest.raises(InputError, match="record 1: there is no segmentation"):
        build("segm", [None, SQUARE], boxes=boxes, truth=True)


def test_boxes_come_from_masks_where_there_are_none():
    rng = np.random.default_rng(0)
    values = [encoded(random_bitmap(rng, (40, 50))) for _ in range(20)]
    built = build("bbox", values)
    assert built.shapes.xywh().tolist() == reference.toBbox(values).tolist()
    assert built.areas.tolist() == reference.area(values).tolist()
    mixed = build("bbox", [SQUARE, SQUARE], UNKNOWN_SIZE, boxes=[[1, 2, 3, 4], [np.nan] * 4])
    assert mixed.shapes.xywh().tolist() == [[1, 2, 3, 4], [10, 10, 10, 10]]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({"size": [40, 50], "counts": "5"}, "add up to its 40 x 50 pixels"),
        ({"size": [40, 50], "counts": ""}, "add up to"),
        ({"size": [40, 50], "counts": "b'`n1'"}, "bytes.decode"),
        ({"size": [40, 50], "counts": []}, "add up to"),
        ({"size": [40, 50], "counts": [2001, -1]}, "add up to"),
        ({"size": [40, 50], "counts": [1999.5, 0.5]}, "add up to"),
        ({"size": [40, 50], "counts": [np.nan, 1e300]}, "add up to"),
        ({"size": [0, 50], "counts": "0"}, r"size is \[0, 50\]"),
        ({"size": [2**62, 2**62], "counts": [0]}, "size is"),
        ([[1, 2, 3, 4]], "fewer than three points"),
        ([[]], "fewer than three points"),
        ([[0, 0, 5, np.nan, 9, 9]], "not finite"),
        ([[0, 0, 5, 1e300, 9, 9]], "not finite"),
        ([], "no segmentation"),
    ],
)
def test_corrupt_masks_are_refused_or_dropped(value, cause):
    with pytest.raises(InputError, match=f"record 2: .*{cause}"):
        build("segm", [SQUARE, value, SQUARE])
    given = raw_shapes([SQUARE, value, SQUARE], drop=True)
    assert masks.build(given).areas.tolist() == [100, 0, 100]
    assert given.faults.dropped.tolist() == [False, True, False]


def test_stray_points_are_left_out_as_in_the_reference():
    polygons = [[*SQUARE, [1, 2, 30, 35]], [[*SQUARE[0], 7]]]
    built = build("segm", polygons)
    expected = [reference.merge(reference.frPyObjects(parts, 40, 50)) for parts in polygons]
    assert built.areas.tolist() == reference.area(expected).tolist()
    assert (codes(built), built.warnings[0].count) == (["malformed-polygons"], 2)


def test_normalised_polygons_and_bitmaps_as_lists_warn():
    for value in (np.divide(SQUARE, 50).tolist(), np.eye(40, 50, dtype=int).tolist()):
        assert codes(build("segm", [value])) == ["polygons-within-one-pixel"]


def test_a_mask_of_another_size_warns_and_never_matches():
    small, right = encoded(np.ones((20, 25))), encoded(np.ones((40, 50)))
    built = build("segm", [small])
    assert codes(built) == ["mask-size-mismatch"]
    overlaps = all_overlaps(built.shapes, build("segm", [right]).shapes)
    assert overlaps.tolist() == reference.iou([small], [right], [0]).tolist()


def test_without_image_sizes_the_masks_must_agree():
    small, large = (build("segm", [np.ones(s, bool)], UNKNOWN_SIZE) for s in [(4, 5), (40, 50)])
    assert all_overlaps(small.shapes, small.shapes).tolist() == [[1]]
    with pytest.raises(InputError, match=r"\[4, 5\].*\[40, 50\]"):
        all_overlaps(small.shapes, large.shapes)
    with pytest.raises(InputError, match="size of the image is unknown"):
        build("segm", [SQUARE], UNKNOWN_SIZE)


def test_cost_follows_the_image_and_not_the_coordinates():
    far = 9e11
    assert build("segm", [[-far, -far, far, -far, far, far, -far, far]]).areas.tolist() == [2000]
    assert build("segm", [[10, -far, 11, far, 21, far, 20, -far]]).areas.tolist() == [400]


def test_claimed_sizes_are_limited():
    wide = [[0, 0, 1e9, 0, 1e9, 3, 0, 3]]
    with pytest.raises(InputError, match="a mask has from 1 to 4,294,967,295 pixels"):
        build("segm", [wide], (1e9, 1e9))
    with pytest.raises(InputError, match=r"cross more than .* --iou-type polygon"):
        build("segm", [wide], (4, 1e9))
    with pytest.raises(InputError, match="polygons as wide as this"):
        build("segm", [wide] * 100, (4, 1e6))
    given = raw_shapes([SQUARE, wide, SQUARE], (40, 1e8), drop=True)
    assert masks.build(given).areas.tolist() == [100, 0, 100]


def test_masks_survive_take_concatenate_and_pickle():
    rng = np.random.default_rng(1)
    values = [encoded(random_bitmap(rng, (40, 50))) for _ in range(6)]
    shapes = build("segm", values).shapes
    pieces = [shapes.take(np.array(rows, int)) for rows in ([4, 1], [], [1, 5])]
    joined = pickle.loads(
        pickle.dumps(masks.Masks.concatenate([build("segm", []).shapes, *pieces]))
    )
    assert exported(joined) == [values[row] for row in (4, 1, 1, 5)]
    assert (all_overlaps(joined, shapes) == all_overlaps(shapes, shapes)[[4, 1, 1, 5]]).all()


def test_an_outline_encloses_just_the_pixels():
    rng = np.random.default_rng(2)
    y, x = np.indices((9, 11)) + 0.5
    for _ in range(30):
        bitmap = random_bitmap(rng, (9, 11))
        inside = np.zeros_like(bitmap)
        for path in build("segm", [bitmap], (9, 11)).shapes.outline(0):
            inside ^= shapely.contains_xy(shapely.Polygon(path), x, y)
        assert (inside == bitmap).all()
