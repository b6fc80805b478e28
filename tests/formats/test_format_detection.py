import gzip
import json
import os
import subprocess
import sys
import threading

import pytest

import cocoeval_lite as cl
from cocoeval_lite._files.paths import natural_key
from cocoeval_lite._formats.detection import is_one_set

from support import codes
from support.files import (
    CLASSES,
    FOUND,
    OBJECTS,
    STEMS,
    assert_scores_rightly,
    coco_results,
    coco_truth,
    corners,
    fractions,
    read_predictions,
    read_truth,
    refusal,
    write,
    write_per_class,
    write_per_image,
    write_voc,
)


def of_rank(rank):
    return [record for record in coco_results() if record["image_id"] % 2 == rank]


def yolo_line(label, box, score):
    return [label, *fractions(box), score]


@pytest.fixture
def ranks(tmp_path):
    write(tmp_path / "rank9.json", json.dumps(of_rank(0)))
    lines = "\n".join(map(json.dumps, of_rank(1)))
    write(tmp_path / "rank10.jsonl.gz", gzip.compress(lines.encode()))
    write(tmp_path / "rank11.json", "[]")
    return tmp_path


def test_ranks_as_a_folder_a_glob_or_a_list(ranks):
    listed = list(ranks.iterdir())
    write(ranks / "log.txt", "finished\n")
    for source in (ranks, str(ranks / "rank*"), listed, tuple(map(str, listed))):
        assert codes(assert_scores_rightly(predictions=source)) == []
        assert "rank9.json, record 1" in read_predictions(source).locate(0)


def test_an_image_in_two_ranks_draws_a_warning(ranks):
    write(ranks / "rank11.json", json.dumps(of_rank(0)[:2]))
    (warning,) = read_predictions(ranks).warnings
    assert (warning.code, warning.count) == ("images-repeated", 1)


@pytest.mark.parametrize(("last", "expected"), [(13, ["files-missing"]), (12, []), (5000, [])])
def test_a_gap_among_the_ranks_draws_a_warning(ranks, last, expected):
    write(ranks / f"rank{last}.json", "[]")
    assert codes(assert_scores_rightly(predictions=ranks)) == expected


def test_predictions_in_subfolders_are_not_passed_over_in_silence(tmp_path):
    write_per_image(tmp_path, FOUND, yolo_line, STEMS[:2])
    write_per_image(tmp_path / "more", FOUND, yolo_line, STEMS[2:])
    (warning,) = read_predictions(tmp_path).warnings
    assert (warning.code, warning.count) == ("files-skipped", 3)
    assert_scores_rightly(predictions=warning.message.split("'")[-2])


def test_predictions_exported_as_a_split(tmp_path):
    write_per_image(tmp_path / "labels/val", FOUND, yolo_line)
    assert codes(assert_scores_rightly(predictions=tmp_path)) == []


def test_a_table_saved_as_unicode_text(tmp_path):
    rows = [["image_id", "category_id", "x", "y", "w", "h", "score"]]
    rows += [[r["image_id"], r["category_id"], *r["bbox"], r["score"]] for r in coco_results()]
    text = "\r\n".join("\t".join(map(str, row)) for row in rows)
    assert_scores_rightly(predictions=write(tmp_path / "sheet.txt", text.encode("utf-16")))


def test_a_root_with_a_folder_for_each_split(tmp_path):
    write(tmp_path / "README.roboflow.txt", "Exported today.")
    write(tmp_path / "valid/_annotations.coco.json", json.dumps(coco_truth()))
    write(tmp_path / "test/_annotations.coco.json", json.dumps(coco_truth() | {"annotations": []}))
    assert_scores_rightly(tmp_path)
    assert_scores_rightly(tmp_path, image_set="valid")
    assert len(read_truth(tmp_path, image_set="test")) == 0
    assert "'test', 'valid'" in refusal(tmp_path, image_set="train")


@pytest.mark.parametrize(
    ("folder", "spell"),
    [
        ("{}/labelTxt", lambda label, box: [*corners(box), CLASSES[label].replace(" ", "-"), 0]),
        ("{}", lambda label, box: [CLASSES[label], *box]),
        ("labels/{}", lambda label, box: [CLASSES[label], *box]),
    ],
)
def test_a_split_is_chosen_by_name_in_any_format(tmp_path, folder, spell):
    write_per_image(tmp_path / folder.format("val"), OBJECTS, spell, STEMS[:3])
    write_per_image(tmp_path / folder.format("test"), OBJECTS, spell, STEMS[3:])
    assert cl.load_ground_truth(tmp_path, image_set="test").images.ids == STEMS[3:]
    listing = write(tmp_path.parent / "few.lst", "b\n")
    assert cl.load_ground_truth(tmp_path, image_set=listing).images.ids == ["b"]


def test_an_image_set_that_is_not_there_is_never_passed_over(tmp_path):
    write(tmp_path / "valid/_annotations.coco.json", json.dumps(coco_truth()))
    for source in (tmp_path, tmp_path / "valid"):
        assert "mistyped.txt" in refusal(source, image_set="mistyped.txt")


def test_ranks_of_text_files(tmp_path):
    write_per_image(tmp_path / "rank0", FOUND, yolo_line, STEMS[:2])
    write_per_image(tmp_path / "rank1", FOUND, yolo_line, STEMS[2:])
    assert_scores_rightly(predictions=tmp_path / "rank*")
    assert_scores_rightly(predictions=tmp_path / "*" / "*.txt")


def test_ranks_saved_as_datasets_must_share_their_ids(tmp_path):
    for rank in (0, 1):
        images = [image for image in coco_truth()["images"] if image["id"] % 2 == rank]
        dataset = coco_truth() | {"annotations": of_rank(rank), "images": images}
        write(tmp_path / f"{rank}.json", json.dumps(dataset))
    assert_scores_rightly(predictions=tmp_path)
    dataset["categories"][0]["name"] = "other"
    write(tmp_path / "1.json", json.dumps(dataset))
    assert "share their ids" in refusal(predictions=tmp_path)


def test_a_folder_with_one_json_file_is_ground_truth(tmp_path):
    write(tmp_path / "_annotations.coco.json", json.dumps(coco_truth()))
    write(tmp_path / "README.roboflow.txt", "Exported today.")
    write(tmp_path / "a.jpg", "")
    assert_scores_rightly(tmp_path)
    write(tmp_path / "more.json", "{}")
    assert "'more.json'" in refusal(tmp_path)


@pytest.mark.parametrize("name", ["results", "results.txt", "results[1].JSON"])
def test_json_under_any_name(tmp_path, name):
    assert_scores_rightly(predictions=write(tmp_path / name, json.dumps(coco_results())))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize(
    ("name", "options"), [("p.json", {}), ("p.txt", {}), ("p", {"pred_format": "jsonl"})]
)
def test_a_pipe_is_opened_once(tmp_path, name, options):
    os.mkfifo(tmp_path / name)
    text = "\n".join(map(json.dumps, coco_results()))
    threading.Thread(target=write, args=(tmp_path / name, text), daemon=True).start()
    assert_scores_rightly(predictions=tmp_path / name, **options)


def test_what_cannot_be_read_is_described(tmp_path):
    assert "No file matches" in refusal(predictions=tmp_path / "*.json")
    assert "Cannot read" in refusal(tmp_path / "lost.xml")
    assert "it is empty" in refusal(tmp_path)
    assert "damaged" in refusal(write(tmp_path / "labels.zip", "PK"))
    assert "Unpack" in refusal(write(tmp_path / "labels.7z", "7z"))
    assert "evaluate()" in refusal(predictions=write(tmp_path / "results.pkl", "x"))
    assert "1 .zip file" in refusal(tmp_path)
    assert "1 .pkl file" in refusal(predictions=tmp_path)
    assert "Darknet" in refusal(write(tmp_path / "obj.data", "classes = 3\n"))
    assert "no yolo ground truth" in refusal(write_voc(tmp_path / "gt"), gt_format="yolo")


def test_swapped_arguments(tmp_path):
    assert "swapped" in refusal(predictions=write_voc(tmp_path / "gt"))
    assert "swapped" in refusal(predictions=write(tmp_path / "data.yaml", "val: x"))
    assert "swapped" in refusal(write_per_class(tmp_path / "out"))


def test_one_set_or_many(tmp_path):
    assert is_one_set(write_per_class(tmp_path / "epoch_1"))
    assert is_one_set(write_per_image(tmp_path / "epoch_2/labels", FOUND, yolo_line).parent)
    assert is_one_set(write_per_image(tmp_path / "epoch_3", [], yolo_line))
    write(tmp_path / "log.txt", "epoch 1 done\n")
    assert not is_one_set(tmp_path)
    assert not is_one_set(write(tmp_path / "files/epoch_1.json", "[]").parent)
    write(tmp_path / "files/epoch_2.json", "[]")
    assert not is_one_set(write(tmp_path / "files/results.txt", "1 0.5 0.4 0.3 0.2 0.1\n").parent)
    assert is_one_set(write(tmp_path / "epoch_1/settings.json", "{}").parent)


def test_natural_order():
    names = ["10", "epoch", "epoch_02", "epoch_9", "epoch_10", "epoch_10b"]
    assert sorted(names[3:] + names[:3], key=natural_key) == names


@pytest.mark.slow
def test_json_files_load_no_other_reader(tmp_path):
    paths = [
        write(tmp_path / f"{name}.json", json.dumps(value))
        for name, value in (("gt", coco_truth()), ("pred", coco_results()))
    ]
    script = "import sys, cocoeval_lite as cl; cl.evaluate(*sys.argv[1:]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, *paths], text=True).split()
    assert "cocoeval_lite._formats.coco.records" in loaded
    assert {"cocoeval_lite._formats.detection", "lxml", "yaml", "PIL"}.isdisjoint(loaded)
