"""The pages as a reader meets them: on paper, on a phone and by keyboard."""

import pytest

import cocoeval_lite as cl

from support.checkpoints import make_predictions, make_truth
from support.people import scene
from support.scenes import random_scene, scored

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::cocoeval_lite.InputWarning")]

SIGNS = [f"regulatory--maximum-speed-limit-{speed}--g1" for speed in range(5, 150, 5)]
CLASSES = [*SIGNS, "street_sign", "W" * 70]
RUNS = [f"faster_rcnn_r50_fpn_lr0.0{run}/inference/coco_instances_results" for run in range(1, 7)]
A4 = {"width": round((210 - 2 * 12) / 25.4 * 96), "height": 1000}  # Narrower than Letter.
PHONE = {"width": 390, "height": 800}
# What reaches past the page or its card, or hides a part of itself.
CUT_OFF = """() => [...document.querySelectorAll("table, th, td, svg text, strong")]
    .filter((one) => {
        const box = one.getBoundingClientRect();
        const card = one.closest(".card").getBoundingClientRect();
        const spills = one.matches("th, td, strong") && one.scrollWidth > one.clientWidth + 1;
        return box.width && (box.right > Math.min(card.right, innerWidth) + 1 || spills);
    })
    .map((one) => one.textContent.slice(0, 40))"""


@pytest.fixture(scope="module")
def result():
    truth, predictions = random_scene(0, classes=len(CLASSES), images=200, names=CLASSES)
    for image in truth["images"]:
        image["file_name"] = f"COCO_val2014_{image['id']:012}.jpg"
    return cl.evaluate(truth, predictions)


@pytest.fixture(scope="module")
def board():
    truth = make_truth(images=40)
    runs = {name: make_predictions(truth, 0, 13 - 2 * at) for at, name in enumerate(RUNS, 1)}
    return cl.compare(truth, runs, resamples=100, iou=0.75)


def resized(page, size, media="screen"):
    page.set_viewport_size(size)
    page.emulate_media(media=media)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    return page


def cells(page, number):
    return page.locator(f"#classes tbody tr:visible > :nth-child({number})").all_text_contents()


@pytest.mark.parametrize("subject", ["result", "board"])
def test_nothing_is_wider_than_a4_in_print(visit, request, subject):
    page = resized(visit(request.getfixturevalue(subject)), A4, "print")
    assert page.locator("table").count() > 1
    assert page.evaluate(CUT_OFF) == []


@pytest.mark.parametrize("protocol", ["kitti", "wholebody"])
def test_many_metrics_with_long_names_stay_in_their_card(visit, protocol):
    page = visit(cl.evaluate(*scene(protocol, images=4), protocol=protocol))
    summary_cut_off = CUT_OFF.replace("table, th, td, svg text, strong", "#summary :is(dt, dd)")
    for size in ({"width": 1200, "height": 800}, PHONE):
        assert resized(page, size).evaluate(summary_cut_off) == []


def test_a_matrix_of_large_counts_fits_a4(visit):
    box, names = (0, 0, 9, 9), [f"{'long name ' * 4}{label}" for label in range(21)]
    objects = [(image, label, box) for label in range(1, 22) for image in range(1000)]
    page = resized(
        visit(scored(objects, [(*row, 0.5) for row in objects], names=names)), A4, "print"
    )
    assert page.locator(".matrix td:text('1,000')").count() == 21
    assert page.evaluate(CUT_OFF) == []


def test_a_narrow_leaderboard_shows_names_verdicts_and_the_best_point(visit, board):
    page = resized(visit(board), PHONE)
    assert page.evaluate(CUT_OFF) == []
    assert page.locator("#ranking tbody th").all_inner_texts() == [
        row["name"] for row in board.checkpoints
    ]
    assert 0 < page.locator("circle.best").bounding_box()["x"] < PHONE["width"]
    assert "AP at IoU 0.75" in page.inner_text("header")


def test_the_chart_puts_the_runs_in_order_at_their_values(visit, board):
    page = visit(board)
    values = {row["name"]: row["metrics"]["AP"] for row in board.checkpoints}
    assert page.locator("circle").all_text_contents() == [
        f"{run}: {values[run]:.4f}" for run in RUNS
    ]
    heights = [-dot.bounding_box()["y"] for dot in page.locator("circle").all()]
    assert sorted(RUNS, key=dict(zip(RUNS, heights, strict=True)).get) == sorted(
        RUNS, key=values.get
    )
    labels = page.locator("#progress text:has-text('faster')").all_text_contents()
    assert len(set(labels)) == len(labels) > 2


def test_long_names_can_be_read_whole(visit, result):
    page = visit(result)
    assert page.evaluate(CUT_OFF) == []
    assert sorted(cells(page, 1)) == sorted(CLASSES)
    assert result.errors().worst_images()[0]["image"] in page.inner_text("#errors")
    columns = page.locator(".matrix thead th").all_text_contents()
    assert len(set(columns)) == len(columns) == 22


def test_short_names_leave_room_for_every_column_in_a_small_window(visit):
    page = resized(visit(cl.evaluate(*random_scene(0))), {"width": 900, "height": 700})
    assert page.evaluate(CUT_OFF) == []


def test_the_order_follows_the_slider_and_sorting_shows_the_top(visit, result):
    page = visit(result)
    page.eval_on_selector("#per-class .scroll", "(box) => (box.scrollTop = 300)")
    page.locator("#classes button:text('F1')").first.click()
    assert page.eval_on_selector("#per-class .scroll", "(box) => box.scrollTop") == 0
    before = cells(page, 1)
    page.fill("#confidence", "80")
    f1 = [float(text) for text in cells(page, 8)]
    assert f1 == sorted(f1, reverse=True) and cells(page, 1) != before


def test_search_overlooks_separators_and_says_when_it_finds_nothing(visit, result):
    page = visit(result)
    for typed in ("street sign", "Street_Sign ", " sign street"):
        page.fill("#search", typed)
        assert (cells(page, 1), page.inner_text("#found")) == (["street_sign"], "1 of 31 shown.")
    page.fill("#search", "zebra")
    assert cells(page, 1) == [] and "No class" in page.inner_text("#found")


def test_the_table_is_one_tab_stop_and_keys_choose_a_row_in_sight(visit, result):
    page = visit(result)
    page.locator("#classes button").last.focus()
    for key in ["Tab", "End", *["ArrowUp"] * 20, "Space"]:
        page.keyboard.press(key)
    assert page.inner_text("#class-charts .subject") == cells(page, 1)[-21]
    heading, row = (page.locator(part).bounding_box() for part in ("#classes thead", "tr:focus"))
    assert row["y"] >= heading["y"] + heading["height"] - 1
    page.keyboard.press("Tab")
    assert page.locator("#classes :focus").count() == 0


def test_each_arrow_key_moves_the_slider_one_stop(visit, result):
    page = visit(result)
    page.focus("#confidence")
    for key in ("Home", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert page.text_content("#chosen") == "0.02"
