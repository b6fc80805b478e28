import math
import pickle

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite._files.image_sets import read_image_set

from support import codes
from support.files import (
    CLASSES,
    OBJECTS,
    STEMS,
    assert_scores_rightly,
    read_predictions,
    read_truth,
    refusal,
    voc_object,
    write,
    write_per_class,
    write_voc,
)

DOG = voc_object("dog", [1, 2, 30.5, 40])
PLAIN = f"<annotation>{DOG}</annotation>"


@pytest.fixture
def year(tmp_path):
    folder = tmp_path / "VOCdevkit" / "VOC2007"
    write_voc(folder / "Annotations")
    write(folder / "Annotations" / "other.xml", PLAIN)
    write(folder / "ImageSets/Main/val.txt", "\n".join(STEMS))
    write(folder / "ImageSets/Main/my_train.txt", "other\n")
    write(folder / "ImageSets/Main/train_val.txt", "".join(f"{stem} -1\n" for stem in STEMS))
    return folder


@pytest.mark.parametrize("place", ["", "Annotations", "..", "../.."])
def test_results_choose_their_image_set_from_any_level_of_a_devkit(year, tmp_path, place):
    write_per_class(tmp_path / "out/results/VOC2007/Main")
    assert codes(assert_scores_rightly(year / place, tmp_path / "out")) == []


@pytest.mark.parametrize("place", ["labels", "Annotations/batch/one", "valid"])
def test_other_tools_places_for_the_xml_files(tmp_path, place):
    write_voc(tmp_path / place)
    assert codes(assert_scores_rightly(tmp_path)) == []


def test_image_sets_of_nested_annotations(tmp_path):
    write_voc(tmp_path / "Annotations/one")
    write(tmp_path / "Annotations/two/other.xml", PLAIN)
    write(tmp_path / "ImageSets/Main/val.txt", "".join(f"one/{stem}\n" for stem in STEMS))
    assert_scores_rightly(tmp_path, image_set="val")
    assert_scores_rightly(tmp_path)


def test_a_class_without_a_result_file_draws_a_warning(tmp_path):
    (write_per_class(tmp_path / "out") / "comp4_det_val_dog.txt").unlink()
    result = cl.evaluate(write_voc(tmp_path / "gt"), tmp_path / "out")
    assert ("files-missing", 1) in [(warning.code, warning.count) for warning in result.warnings]


def test_lists_of_the_classification_task_are_no_image_sets(year):
    assert list(read_truth(year).image_sets) == ["my_train", "val"]
    assert read_image_set(year / "ImageSets/Main/train_val.txt") == STEMS


def test_only_the_files_of_a_chosen_set_are_read(year):
    write(year / "Annotations/other.xml", "<broken")
    assert_scores_rightly(year, image_set="val")
    listing = write(year / "mine.txt", "".join(f"JPEGImages\\{stem}.jpg\r\n\r\n" for stem in STEMS))
    assert_scores_rightly(year, image_set=listing)


def test_faults_of_image_sets(year):
    assert "'my_train', 'val'" in refusal(year, image_set="test")
    assert "lacks: 'lost'" in refusal(year, image_set=write(year / "x.txt", "b\nlost\n"))
    assert "lists no images" in refusal(year, image_set=write(year / "x.txt", "\n"))
    write_voc(year.parent / "VOC2012/Annotations")
    assert "'VOC2007', 'VOC2012'" in refusal(year.parent)


@pytest.mark.parametrize(
    "content",
    [
        f"\n<?xml version='1.0'?>{PLAIN}",
        "\ufeff" + PLAIN,
        PLAIN.encode("utf-16"),
        "<!DOCTYPE annotation>" + PLAIN,
        PLAIN.replace("dog", "\n d<!-- x -->og "),
        PLAIN.replace("dog", "<![CDATA[dog]]>"),
        PLAIN.replace("<name>", "<difficult/><name>"),
        PLAIN.replace("<name>", "<difficult> False </difficult><name>"),
        PLAIN.replace(
            "<name>", voc_object("paw", [5, 6, 7, 8]).replace("object", "part") + "<name>"
        ),
        PLAIN.replace("<xmin>1</xmin>", "").replace("</bndbox>", "<xmin> 1.0 </xmin></bndbox>"),
        PLAIN.replace("<object>", "<size><width>0</width><height/></size><object>"),
    ],
)
def test_harmless_variations_of_xml(tmp_path, content):
    records = read_truth(write(tmp_path / "a.XML", content))
    assert (records.label.values, records.boxes.tolist()) == (["dog"], [[1, 2, 30.5, 40]])
    assert records.numbers["difficult"].tolist() == [0]
    assert math.isnan(records.images.sizes[0, 0])


@pytest.mark.parametrize("name", ["créée", "дом", "μΩ", "µΩ", "قط", "图片", "güç"])
def test_names_in_any_script_need_no_declaration(tmp_path, name):
    path = write(tmp_path / "a.xml", PLAIN.replace("dog", name))
    assert read_truth(path).label.values == [name]


def test_a_filename_tag_counts_only_if_it_agrees_with_the_file(tmp_path):
    for stem in "ab":
        write(tmp_path / f"{stem}.xml", "<annotation><filename>a.jpg</filename></annotation>")
    assert read_truth(tmp_path).images.names == ["a.jpg", "b"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (voc_object("", [1, 2, 3, 4]), "no <name>"),
        (voc_object("dog", [1, 2, 3]), "<ymax> is absent"),
        (voc_object("dog", [1, "2,5", 3, 4]), "<ymin> is '2,5'"),
        (voc_object("dog", [1, 2, 3, 4], "<difficult>maybe</difficult>"), "<difficult> is 'maybe'"),
        (voc_object("dog", [1, 2, 3, 4], "<bndbox/>"), "more than one <bndbox>"),
        ("<object><name>cat</name></object>", "no <bndbox>"),
    ],
)
def test_a_bad_object_is_named_or_dropped(tmp_path, bad, cause):
    path = write_voc(tmp_path) / "b.xml"
    write(path, path.read_text().replace("</annotation>", bad + "</annotation>"))
    message = refusal(tmp_path)
    assert "b.xml, object 5" in message
    assert cause in message
    assert codes(assert_scores_rightly(tmp_path, drop_invalid=True)) == ["records-dropped"]


BOMB = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (PLAIN[:40], "cut short"),
        (PLAIN.replace("dog", "狗").encode("gbk"), "UTF-8"),
        (PLAIN.replace("dog", "图片").encode("gbk"), "seems to be GBK"),
        (f'<!DOCTYPE a [<!ENTITY e0 "x">{BOMB}]>' + PLAIN.replace("dog", "&e11;"), "entities"),
        (
            ('<!DOCTYPE a [<!ENTITY g "g">]>' + PLAIN.replace("dog", "do&g;")).encode("utf-16"),
            "entities",
        ),
        ('<!DOCTYPE a [<!ENTITY g SYSTEM "g.txt">]>' + PLAIN.replace("dog", "&g;"), "entities"),
        ('<!DOCTYPE a SYSTEM "a.dtd">' + PLAIN.replace("dog", "do&g;"), "entities"),
        ("<a>" * 5000 + "</a>" * 5000, "nested"),
        (f"<annotation><objects>{DOG}</objects></annotation>", "not Pascal VOC"),
        ("<annotations><image/></annotations>", "the image has no name"),
        ("<svg/>", "not Pascal VOC"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused(tmp_path, content, cause):
    write(tmp_path / "bad.xml", content)
    message = refusal(tmp_path)
    assert "bad.xml" in message
    assert cause in message


@pytest.mark.parametrize(
    "name",
    [
        "comp3_det_test_{}.txt",
        "comp4_0b6f-41c2_det_test_{}.txt",
        "comp4-27463_det_test_{}.txt",
        "det_val_2007_{}.txt",
        "{}.txt",
    ],
)
def test_names_of_result_files(tmp_path, name):
    assert_scores_rightly(write_voc(tmp_path / "gt"), write_per_class(tmp_path / "out", name))


def test_a_file_name_may_spell_a_space_as_an_underscore(tmp_path):
    write_per_class(tmp_path)
    (tmp_path / "comp4_det_val_traffic light.txt").rename(
        tmp_path / "comp4_det_val_traffic_light.txt"
    )
    assert_scores_rightly(predictions=tmp_path)


def test_an_empty_file_names_its_class_and_lines_keep_their_order(tmp_path):
    write(tmp_path / "comp4_det_test_horse.txt", "")
    write(tmp_path / "comp4_det_test_guide_dog.txt", "b 0.5 1 2 3 4\n\na 0.5 1 2 3 4\n")
    records = read_predictions(tmp_path)
    assert (records.label.values, records.image_set) == (["guide_dog", "horse"], "test")
    assert [records.image.at(row) for row in (0, 1)] == ["b", "a"]
    assert records.locate(1).endswith("guide_dog.txt, line 3")


def test_results_of_several_sets_or_runs(tmp_path):
    write_per_class(tmp_path)
    write(tmp_path / "comp4_det_test_dog.txt", "unseen 0.5 1 2 3 4\n")
    assert_scores_rightly(predictions=tmp_path)
    write_per_class(tmp_path, "comp3_det_val_{}.txt")
    assert "comp3_det_val_*.txt" in refusal(predictions=tmp_path)
    assert_scores_rightly(predictions=tmp_path / "comp3_det_val_*.txt")


@pytest.mark.parametrize(
    "bad", ["b 0.5 1 2 3", "b 0.5 1 2 3 4 5", "b 0,5 1 2 3 4", "b 0.5 1 2 3 x"]
)
def test_a_bad_result_line_is_named_or_dropped(tmp_path, bad):
    path = write_per_class(tmp_path) / "comp4_det_val_dog.txt"
    write(path, f"\n{bad}\n{path.read_text()}")
    assert f"dog.txt, line 2: {bad!r}" in refusal(predictions=tmp_path)
    assert_scores_rightly(predictions=tmp_path, drop_invalid=True)


def test_images_without_objects_are_listed(tmp_path):
    truth = cl.load_ground_truth(write_voc(tmp_path))
    assert (truth.image_ids, len(truth)) == (STEMS, len(OBJECTS))
    assert truth.class_names == sorted(CLASSES)


def test_other_elements_are_attributes(tmp_path):
    cvat = "<attribute><name>lit</name><value>True</value></attribute>"
    extras = [
        "<pose>Left</pose><truncated>1</truncated><part><name>head</name></part>",
        f"<truncated>0</truncated><occluded>1</occluded><attributes>{cvat}</attributes>",
    ]
    source = "<source><database>Made up</database></source>"
    for stem, about, extra in zip("ba", (source, ""), extras, strict=True):
        dog = voc_object("dog", [1, 1, 9, 9], extra)
        write(tmp_path / f"{stem}.xml", f"<annotation>{about}{dog}</annotation>")
    truth = pickle.loads(pickle.dumps(cl.load_ground_truth(tmp_path)))
    (tmp_path / "a.xml").unlink()
    expected = {"truncated": [0, 1], "occluded": [1, np.nan], "lit": [1, np.nan]}
    found = {name: column.tolist() for name, column in truth.attributes.items()}
    np.testing.assert_equal(found, expected | {"pose": [None, "Left"]})
    assert truth.images.attributes["source.database"].tolist() == [None, "Made up"]
