"""A format is one reader and one line of the registry."""

import json

import pytest

import cocoeval_lite as cl
from cocoeval_lite import _formats
from cocoeval_lite._cli import run
from cocoeval_lite._data.options import OPTIONS, PREDICTIONS, TRUTH
from cocoeval_lite._formats.registry import FILE, FILES, FORMATS, Format, format_names

from support.files import (
    STEMS,
    assert_scores_rightly,
    coco_results,
    coco_truth,
    reference_ap,
    refusal,
    write,
)


@pytest.fixture
def register():
    before = FORMATS[:]
    yield lambda entry: FORMATS.insert(0, entry)
    FORMATS[:] = before


def read_toy(source, request):
    found = [record for path in source.files for record in json.loads(path.read_text())["toy"]]
    return _formats.read(found, request)


def is_toy(source, request):
    return bool(source.files) and source.start.startswith('{"toy"')


def toy(records):
    return json.dumps({"toy": records})


def test_a_new_suffix_is_read_stated_and_found_by_batch(tmp_path, register):
    path = write(tmp_path / "runs/a.toy", toy(coco_results()))
    assert "not COCO JSON" in refusal(predictions=path)
    register(Format("toy", "Toy", (PREDICTIONS,), (FILE,), (".toy",), read_toy))
    assert_scores_rightly(predictions=path)
    assert_scores_rightly(predictions=path.parent)
    assert_scores_rightly(
        predictions=write(tmp_path / "a.csv", path.read_text()), pred_format="toy"
    )
    assert "Toy" in refusal(predictions=write(tmp_path / "a.bin", "?"))
    write(tmp_path / "runs/b.toy", toy([]))
    board = cl.compare(coco_truth(), path.parent, resamples=0).to_dict()["checkpoints"]
    assert [row["name"] for row in board] == ["a", "b"]
    assert board[0]["metrics"]["AP"] == pytest.approx(reference_ap())


def test_a_json_file_for_each_image_is_claimed_before_coco(tmp_path, register):
    register(Format("toy", "Toy", (PREDICTIONS,), (FILES,), (".json",), read_toy, is_toy))
    for number, stem in enumerate(STEMS, 1):
        found = [record for record in coco_results() if record["image_id"] == number]
        write(tmp_path / f"run/{stem}.json", toy(found))
    assert_scores_rightly(predictions=tmp_path / "run")
    assert_scores_rightly(predictions=tmp_path / "run/*.json")
    assert_scores_rightly(predictions=write(tmp_path / "all.json", toy(coco_results())))
    assert_scores_rightly(predictions=write(tmp_path / "coco.json", json.dumps(coco_results())))
    board = cl.compare(coco_truth(), tmp_path / "run", resamples=0).to_dict()["checkpoints"]
    assert [row["name"] for row in board] == ["run"]


def test_a_reader_sees_only_what_it_declares(tmp_path, register):
    seen = []

    def read(source, request):
        seen.append((request.options.in_force(), request.truth_classes))
        return read_toy(source, request)

    register(Format("toy", "Toy", (PREDICTIONS,), (FILE,), (".toy",), read, consults=("join_by",)))
    path = write(tmp_path / "a.toy", toy(coco_results()))
    loaded = cl.load_predictions(path, coco_truth(), drop_invalid=True)
    assert_scores_rightly(predictions=loaded, box_format="xywh")
    assert_scores_rightly(predictions=loaded, join_by="id")
    assert seen == [({}, None), ({"join_by": "id"}, None)]


def test_readers_consult_options_that_exist():
    assert {name for entry in FORMATS for name in entry.consults} <= {TRUTH, *OPTIONS}


def test_the_flags_offer_every_format(capsys):
    run(["eval", "--help"])
    words = "".join(capsys.readouterr().out.split())
    for side in (TRUTH, PREDICTIONS):
        assert ",".join(format_names(side)) in words


@pytest.mark.parametrize("content", ["some words", '{"shapes": []}'])
def test_a_file_in_no_format_is_refused_with_their_list(tmp_path, content):
    path = write(tmp_path / "labels.dat", content)
    for side, message in ((TRUTH, refusal(path)), (PREDICTIONS, refusal(predictions=path))):
        assert all(entry.title in message for entry in FORMATS if side in entry.sides)
        assert "swapped" not in message
