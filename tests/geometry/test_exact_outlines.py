"""The `polygon` and `obb` geometries."""

import math
import pickle

import numpy as np
import pytest
import shapely
from pycocotools import mask as reference
from shapely import affinity

from cocoeval_lite import InputError
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.kinds import obb as oriented

from support import codes
from support.shapes import all_overlaps, build, encoded, random_bitmap, raw_shapes

SQUARE = [0, 0, 10, 0, 10, 10, 0, 10]
BOW_TIE = [0, 0, 10, 10, 10, 0, 0, 10]
UNKNOWN_SIZE = (np.nan, np.nan)


def shapely_overlaps(ours, theirs, crowd):
    ours, theirs = np.array(ours)[:, None], np.array(theirs)
    whole = np.where(crowd, shapely.area(ours), shapely.area(shapely.union(ours, theirs)))
    return shapely.area(shapely.intersection(ours, theirs)) / whole


def star(rng, points):
    """Concave, but never crossing itself."""
    angles = (np.arange(points) + rng.uniform(0, 0.9, points)) * 2 * math.pi / points
    radii = rng.uniform(3, 15, (points, 1))
    return radii * np.column_stack([np.cos(angles), np.sin(angles)]) + rng.uniform(0, 15, 2)


def test_polygons_of_several_concave_parts():
    rng = np.random.default_rng(0)
    records = [[star(rng, 9) for _ in range(rng.integers(1, 4))] for _ in range(20)]
    regions = [shapely.union_all([shapely.Polygon(part) for part in parts]) for parts in records]
    shapes, crowd = build("polygon", records, UNKNOWN_SIZE).shapes, rng.random(20) < 0.3
    expected = shapely_overlaps(regions, regions, crowd)
    assert all_overlaps(shapes, shapes, crowd) == pytest.approx(expected, abs=1e-12)
    near = all_overlaps(shapes, shapes, crowd, floor=0.3) >= 0.3
    assert (near == (expected >= 0.3)).all()


def test_crossing_flat_and_bridged_outlines():
    line = [0, 0, 5, 5, 10, 10]
    bridged = [0, 0, 2, 0, 8, 0, 10, 0, 10, 10, 8, 10, 8, 0, 2, 0, 2, 10, 0, 10]
    built = build("polygon", [SQUARE, BOW_TIE, line, bridged, [3] * 6, [line, SQUARE]])
    assert built.areas.tolist() == [100, 50, 0, 40, 0, 100]
    assert all_overlaps(built.shapes, built.shapes)[0].tolist() == [1, 0.5, 0, 0.4, 0, 1]


def test_masks_count_as_the_squares_of_their_pixels():
    rng = np.random.default_rng(1)
    masks = [encoded(random_bitmap(rng, (9, 11))) for _ in range(20)]
    shapes, crowd = build("polygon", masks, (9, 11)).shapes, rng.integers(0, 2, 20)
    assert (
        all_overlaps(shapes, shapes, crowd).tolist() == reference.iou(masks, masks, crowd).tolist()
    )


def test_an_exported_polygon_keeps_its_holes():
    bitmap = np.ones((9, 11), bool)
    bitmap[2:4, 2:4] = bitmap[5:7, 6:9] = False
    parts = build("polygon", [bitmap], (9, 11)).shapes.coco_members(0)["segmentation"]
    assert (reference.decode(reference.merge(reference.frPyObjects(parts, 9, 11))) == bitmap).all()


@pytest.mark.parametrize("origin", [0, 20_000])
def test_quadrilaterals_in_either_winding_convex_or_not(origin):
    rng = np.random.default_rng(2)
    corners = [star(rng, 4)[:: rng.choice([1, -1])] + origin for _ in range(60)]
    regions, crowd = [shapely.Polygon(points) for points in corners], rng.random(60) < 0.3
    built = build("obb", corners)
    assert 0 < built.shapes.convex.sum() < 60
    assert built.areas == pytest.approx(shapely.area(regions))
    expected = shapely_overlaps(regions, regions, crowd)
    errors = np.abs(all_overlaps(built.shapes, built.shapes, crowd) - expected)
    convex = built.shapes.convex
    assert errors[convex][:, convex].max() < 1e-11
    assert errors.max() < (origin + 30) * 1e-13  # The others meet on a grid of 14 digits.


def test_quadrilaterals_on_a_coarse_grid_with_shared_edges_and_corners():
    corners = np.random.default_rng(3).integers(0, 4, (150, 8))[70:]
    exact, clipped = (build(kind, corners.tolist()).shapes for kind in ("polygon", "obb"))
    assert np.abs(all_overlaps(clipped, clipped) - all_overlaps(exact, exact)).max() < 1e-12


def test_the_angle_is_in_radians_and_clockwise_on_the_screen():
    # y points down, so turning clockwise takes the right-hand end of a bar down.
    corners = build("obb", [[0, 0, 20, 0.001, math.pi / 4]]).shapes.outline(0)[0]
    assert corners[corners[:, 0].argmax()] == pytest.approx([50**0.5] * 2, abs=0.001)
    rng = np.random.default_rng(4)
    boxes = rng.uniform([0, 0, 1, 1, -4], [9, 9, 20, 9, 4], (30, 5))
    regions = [
        affinity.rotate(
            shapely.box(x - w / 2, y - h / 2, x + w / 2, y + h / 2), a, use_radians=True
        )
        for x, y, w, h, a in boxes
    ]
    shapes = build("obb", boxes.tolist()).shapes
    overlaps = all_overlaps(shapes, shapes)
    assert overlaps == pytest.approx(shapely_overlaps(regions, regions, False), abs=1e-12)
    assert (overlaps.diagonal() == 1).all()


def test_whole_coordinates_give_exactly_one_half():
    for width in range(1, 60):
        boxes = [[x, 0, x + 3 * width, 0, x + 3 * width, 7, x, 7] for x in (5, 5 + width)]
        shapes = build("obb", boxes).shapes
        assert all_overlaps(shapes, shapes)[0, 1] == 0.5


def test_every_spelling_gives_one_oriented_box():
    points = np.reshape(SQUARE, (4, 2))
    spellings = [SQUARE, [SQUARE], points, points.tolist(), [*SQUARE, 0, 0], [5, 5, 10, 10, 0]]
    given = raw_shapes(spellings)
    for outlines in (given.outlines, oriented.as_corners(given.outlines)):
        built = oriented.build(given._replace(outlines=outlines))
        assert (built.shapes.corners == points).all()
        assert not built.warnings
    assert oriented.as_corners(given.outlines).numbers.row(5).tolist() == SQUARE


def test_suspicious_oriented_boxes_warn():
    assert codes(build("obb", [[5, 5, 4, 2, 45]])) == ["angles-in-degrees"]
    assert codes(build("obb", [None], boxes=[[1, 2, 3, 4]])) == ["boxes-as-shapes"]
    crossed = build("obb", [BOW_TIE])
    assert (codes(crossed), crossed.areas.tolist()) == (["crossed-quadrilaterals"], [50])


@pytest.mark.parametrize(
    ("iou_type", "value", "cause"),
    [
        ("obb", [1, 2, 3, 4], "upright box"),
        ("obb", SQUARE[:6], "neither four corners"),
        ("obb", [*SQUARE, 3, 3], "neither four corners"),
        ("obb", [SQUARE[:4], SQUARE[4:]], "neither four corners"),
        ("obb", {"size": [1, 5], "counts": [1] * 5}, "neither four corners"),
        ("obb", [5, 5, -1, 2, 0], "negative width"),
        ("obb", [5, 5, 1, 2, np.inf], "not finite"),
        ("obb", None, "no oriented box"),
        ("polygon", [1, 2, 3, 4], "fewer than three points"),
        ("polygon", [np.nan, *SQUARE[1:]], "not finite"),
        ("polygon", {"size": [40, 50], "counts": "5"}, "add up to"),
    ],
)
def test_corrupt_outlines_are_refused_or_dropped(iou_type, value, cause):
    with pytest.raises(InputError, match=f"record 2: .*{cause}"):
        build(iou_type, [SQUARE, value, SQUARE])
    given = raw_shapes([SQUARE, value, SQUARE], drop=True)
    assert GEOMETRIES[iou_type].build(given).areas[[0, 2]].tolist() == [100, 100]
    assert given.faults.dropped.tolist() == [False, True, False]


@pytest.mark.parametrize("iou_type", ["polygon", "obb"])
def test_shapes_survive_take_concatenate_and_pickle(iou_type):
    shapes = build(iou_type, [SQUARE, BOW_TIE]).shapes
    pieces = [build(iou_type, []).shapes, shapes.take(np.array([1, 0]))]
    joined = pickle.loads(pickle.dumps(type(shapes).concatenate(pieces)))
    assert all_overlaps(joined, shapes).tolist() == [[0.5, 1], [1, 0.5]]
    assert joined.coco_members(1) == {"segmentation": [SQUARE]}


def test_edges_that_all_but_coincide():
    """Rectangles that share a corner and are turned alike share the lesser width and height."""
    rng = np.random.default_rng(5)
    sides = rng.integers(1, 6, (12, 2))
    shared = np.minimum(sides[:, None], sides).prod(axis=2)
    expected = shared / (sides.prod(axis=1)[:, None] + sides.prod(axis=1) - shared)
    for angle in [math.pi / 2, *rng.uniform(0, 3, 10)]:
        turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
        corners = (sides[:, None] * np.reshape(SQUARE, (4, 2))) @ turn + 7
        shapes = build("polygon", corners.tolist(), UNKNOWN_SIZE).shapes
        assert all_overlaps(shapes, shapes) == pytest.approx(expected, abs=1e-12)


def test_slanted_whole_coordinates_sit_exactly_on_a_threshold():
    for run in range(2, 30):
        whole, half = [0, 0, run, 1, run + 3, 8, 3, 7], [0, 0, run, 1, run + 3, 8]
        shapes = build("polygon", [whole, half]).shapes
        assert all_overlaps(shapes, shapes).tolist() == [[1, 0.5], [0.5, 1]]


def test_an_overlay_that_loses_a_face_is_made_again_on_a_grid(monkeypatch):
    def faulty(ours, theirs, grid_size=None, sound=shapely.intersection):
        return sound(ours, theirs, grid_size=grid_size) if grid_size else shapely.boundary(ours)

    monkeypatch.setattr(shapely, "intersection", faulty)
    shapes = build("polygon", [SQUARE, BOW_TIE]).shapes
    assert all_overlaps(shapes, shapes).tolist() == [[1, 0.5], [0.5, 1]]


def test_a_speckled_mask_becomes_a_valid_region_of_just_its_pixels():
    rng = np.random.default_rng(6)
    bitmaps = [rng.random((12, 9)) < share for share in np.linspace(0.1, 1, 30)]
    regions = build("polygon", bitmaps, (12, 9)).shapes.regions
    assert shapely.is_valid(regions).all()
    for bitmap, region in zip(bitmaps, regions, strict=True):
        y, x = np.nonzero(bitmap)
        assert region.equals(shapely.union_all(shapely.box(x, y, x + 1, y + 1)))
