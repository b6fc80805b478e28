"""Large groups are searched by tiles, which must find just what comparing all with all finds."""

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite._geometry import box_search, tiles
from cocoeval_lite._geometry.box_search import ANY_CONTACT, BoxSearch
from cocoeval_lite._geometry.boxes import Boxes


def scattered(rng, count):
    sizes = np.exp(rng.normal(2, 1, (count, 2))) * (rng.random((count, 1)) > 0.02)
    return np.hstack([rng.uniform(-50, 900, (count, 2)), sizes]).round(rng.integers(3))


def joined(blocks):
    blocks = list(blocks)
    last = [block.predictions[[0, -1]] for block in blocks if len(block.objects)]
    assert (np.diff(np.ravel(last))[1::2] > 0).all()  # No prediction is split between blocks.
    return [np.concatenate(column).tobytes() for column in zip(*blocks, strict=True)]


@pytest.mark.parametrize("seed", range(12))
def test_tiles_find_the_same_pairs_in_the_same_order(seed, monkeypatch):
    monkeypatch.setattr(tiles, "LARGE_GROUP", 4)
    monkeypatch.setattr(tiles, "MANY_PAIRS", 0)
    monkeypatch.setattr(tiles, "MAX_SHARE_FOUND", 1)
    monkeypatch.setattr(box_search, "BLOCK_PAIRS", 300)
    rng, inclusive = np.random.default_rng(seed), seed % 2 == 1
    objects = scattered(rng, 3000)
    sources = rng.integers(3000, size=800)
    boxes = objects[sources] + rng.integers(3, size=(800, 4))
    ends = np.array([0, 1, 17, 17, 600, 3000], np.int32)
    group = np.searchsorted(ends, sources, side="right") - 1
    group[:5] = 2
    groups = np.column_stack([ends[group], ends[group + 1]])
    edges = Boxes(objects).edges(np.arange(3000, dtype=np.int32), inclusive)
    floor = (ANY_CONTACT, 0.1, 0.5)[seed % 3]
    search = BoxSearch(Boxes(boxes), edges, rng.random(3000) < 0.05, inclusive, floor)
    rows = np.arange(800, dtype=np.int32)
    expected = joined(search.among_all(rows, groups))
    assert len(expected[0]) > 4 * 300
    assert joined(tiles.find_pairs(search, rows, groups)) == expected


def test_a_mosaic_compares_each_prediction_with_few_objects(monkeypatch):
    side, compared, among_all = 150, [], BoxSearch.among_all

    def counting(search, rows, groups):
        compared.append(np.diff(groups).sum())
        return among_all(search, rows, groups)

    monkeypatch.setattr(BoxSearch, "among_all", counting)
    cells = [[20 * x, 20 * y, 10, 10] for x in range(side) for y in range(side)]
    rows = [{"image_id": 1, "category_id": 1, "bbox": box} for box in cells]
    truth = {"images": [{"id": 1}], "categories": [{"id": 1, "name": "cell"}], "annotations": rows}
    found = [row | {"score": 1 / number} for number, row in enumerate(rows[::2], 1)]
    assert cl.evaluate(truth, found, max_dets=[len(found)]).metrics[f"AR{len(found)}"] == 0.5
    assert sum(compared) < len(found) * len(rows) / 10
