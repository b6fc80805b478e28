"""A list of images gives the same through the scanner as through `json`."""

import io
import json
import random

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite._data.records import ImageList
from cocoeval_lite._formats.coco import images as scanned_images
from cocoeval_lite._scanner.documents import scan_document
from cocoeval_lite._scanner.records import LABEL

OBJECT = {"id": 1, "image_id": 7, "category_id": 1, "bbox": [0, 0, 5, 5]}
ODD_MEMBERS = {
    "id": [7, 8.0, "9", None],
    "file_name": ["", None, 5, 'é"\\ ,}.jpg', ["a"]],
    "width": [0, -1, None, "640", 1e400, 0.5],
    "weather": ["rain", 3, {"images": [{"id": 1, "file_name": "inner.jpg"}]}],
    "neg_category_ids": [[1]],
    "not_exhaustive_category_ids": [[1]],
}


@pytest.fixture(autouse=True)
def scan_short_lists(monkeypatch):
    monkeypatch.setattr(scanned_images, "WORTH_SCANNING", 0)


def dataset(rng):
    images = [{"id": n, "file_name": f"{n}.jpg", "width": 64, "height": 48} for n in (12, 7, 10)]
    for _ in range(rng.randrange(3)):
        image, key = rng.choice(images), rng.choice(list(ODD_MEMBERS))
        image[key] = rng.choice(ODD_MEMBERS[key])
        if rng.random() < 0.2:
            del image[rng.choice(list(image))]
    members = {"images": images, "annotations": [OBJECT], "categories": [{"id": 1, "name": "a"}]}
    members["info"] = rng.choice([{}, {}, {}, {"images": [{"id": 3, "file_name": "other.jpg"}]}])
    return dict(rng.sample(list(members.items()), len(members)))


def outcome(source):
    try:
        truth = cl.load_ground_truth(source)
    except cl.InputError:
        return None
    ids, names, sizes, attributes = truth.images
    columns = {name: column.tolist() for name, column in attributes.items()}
    return repr((ids, names, np.asarray(sizes).tolist(), columns, truth.federation))


def test_a_file_gives_what_its_parsed_json_gives(tmp_path):
    rng, path, scanned = random.Random(0), tmp_path / "gt.json", 0
    for _ in range(200):
        text = json.dumps(dataset(rng), indent=rng.choice([None, 2]))
        path.write_text(text)
        assert outcome(path) == outcome(json.loads(text)), text
        file, read_rest = io.BytesIO(text.encode()), scanned_images.members_with_images
        rest = scan_document(file, {"image_id": LABEL}, read_rest=read_rest).rest
        scanned += isinstance(rest["images"], ImageList)
    assert 50 < scanned < 200
