"""Input past a limit is refused before it is built in memory, and the limit is named."""

import pytest

import cocoeval_lite as cl

from support.files import CLASSES, refusal, write, write_yolo_labels


@pytest.mark.parametrize("names", ["[" + "a," * 1_900_000 + "]", "\n- a" * 950_000], ids=["[", "-"])
def test_a_long_yaml_list_above_the_labels(tmp_path, names):
    write(tmp_path / "data.yaml", f"val: images\nnames: {names}")
    assert "limit of 200,000 values" in refusal(write_yolo_labels(tmp_path / "out"))


def test_a_yaml_file_with_as_many_names_as_open_images(tmp_path):
    names = [*CLASSES, *(f"class {index}" for index in range(3, 21_000))]
    pairs = "".join(f"  {index}: {name}\n" for index, name in enumerate(names))
    write(tmp_path / "data.yaml", f"names:\n{pairs}")
    assert cl.load_ground_truth(write_yolo_labels(tmp_path / "out")).class_names == names


@pytest.mark.parametrize("element", ["<a/>", '<a b="" c="" d="" e="" f="" g="" h="" i=""/>'])
def test_xml_of_empty_elements(tmp_path, element):
    path = write(
        tmp_path / "a.xml", f"<annotation>{element * (2**24 // len(element))}</annotation>"
    )
    assert "2,000,000 elements" in refusal(path)


def test_the_largest_class_index(tmp_path):
    path = write(tmp_path / "a.txt", "999999 0.5 0.5 0.1 0.1\n")
    assert cl.load_ground_truth(path).class_ids == [999_999]
    message = refusal(write(path, "0 0.5 0.5 0.1 0.1\n1000000 0.5 0.5 0.1 0.1\n"))
    assert "line 2" in message and "limit of 1,000,000" in message
