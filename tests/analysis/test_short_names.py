import pytest
from rich.cells import cell_len

from cocoeval_lite._base.text import shorten, text_table


@pytest.mark.parametrize(
    "pattern",
    [
        "regulatory--maximum-speed-limit-{}--g1",
        "COCO_val2014_0000000000{}.jpg",
        "lr{}/inference/coco_instances_results",
        "experiments/faster_rcnn/seed_{}/inference/coco_instances_results",
        "交通标志交通标志交通标志{}交通标志交通标志交通标志",
    ],
)
@pytest.mark.parametrize("width", [12, 24])
def test_names_that_differ_anywhere_still_differ(pattern, width):
    names = shorten([pattern.format(number) for number in (30, 50, 55)], width)
    assert len(set(names)) == 3
    assert max(map(cell_len, names)) <= width


def test_a_long_name_keeps_both_ends_and_a_short_one_everything():
    assert shorten(["abcdefghijklmnop", "cat", "a\n"], 12) == ["abcd…jklmnop", "cat", "a\\n"]


def test_a_table_keeps_its_width_and_its_names_apart():
    rows = [[f"{'folder/' * 20}{number}.jpg", 1] for number in range(3)]
    lines = text_table(["Image", "FP"], rows).splitlines()
    assert len(set(lines)) == 5 and {len(line) for line in lines} == {80}
