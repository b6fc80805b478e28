"""Very many predictions are held in less memory, and nothing else about them changes."""

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._loading import building, predictions

from support.checkpoints import make_predictions, make_truth


def outcome(truth, found, **options):
    loaded = cl.load_predictions(found, cl.load_ground_truth(truth))
    fewer = truth | {"categories": truth["categories"][::-1]}
    result = cl.evaluate(fewer, loaded, **options)
    arrays = [array.tobytes() for array in (result.precision, result.recall, result.scores)]
    return loaded, (arrays, repr(result.to_dict()), repr(result.diagnose().to_dict()))


@pytest.mark.parametrize("options", [{}, {"protocol": "voc07"}, {"class_shift": 1}])
@pytest.mark.parametrize("lacks_an_image", [False, True])
def test_the_same_results(monkeypatch, options, lacks_an_image):
    truth = make_truth()
    found = make_predictions(truth)[::-1]
    found = [row for row in found if not lacks_an_image or row["image_id"] != found[-1]["image_id"]]
    found = found[len(found) // 2 :] + found[: len(found) // 2]
    _, expected = outcome(truth, found, **options)
    monkeypatch.setattr(building, "MANY_ROWS", 0)
    monkeypatch.setattr(predictions, "MANY_ROWS", 0)
    loaded, lean = outcome(truth, found, **options)
    assert lean == expected
    assert isinstance(loaded.sizing, Boxes)
    assert np.shares_memory(loaded.label, loaded.origin.records.label.codes)
