"""`browse` in Chromium."""

import contextlib
import csv

import pytest

import cocoeval_lite as cl

from support.scenes import documents

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def serve(browser):
    """The page must raise no error, and ask for nothing but what its own server has."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", trouble.append)
    expect.set_options(timeout=30_000)
    with contextlib.ExitStack() as stack:

        def open_page(result, *other, **options):
            url = stack.enter_context(result.browse(*other, **options)).url
            page.on("request", lambda sent: sent.url.startswith(url) or trouble.append(sent.url))
            page.goto(url)
            return page

        yield open_page
        page.close()
    assert [str(item) for item in trouble] == []


@pytest.fixture(scope="module")
def result(example):
    return cl.evaluate(example / "coco" / "gt.json", example / "coco" / "pred.json")


def shows(page, count):
    expect(page.locator("#count b")).to_have_text(f"{count:,} case{'s' * (count != 1)}")


def test_filters_count_as_the_analyses_do_and_live_in_the_address(serve, result, example):
    page, best = serve(result, images=example / "images"), result.thresholds().overall
    shows(page, best["fp"] + best["fn"])
    page.fill("#at", "0.3")
    page.keyboard.press("Enter")
    lower = result.thresholds(at=0.3)
    shows(page, lower.overall["fp"] + lower.overall["fn"])
    page.click("#outcome-FP")
    shows(page, lower.overall["fp"])
    row = lower.per_class[1]
    page.select_option("#class", str(row["id"]))
    shows(page, row["fp"])
    page.reload()
    shows(page, row["fp"])
    page.go_back()
    shows(page, lower.overall["fp"])

    page.click("#at-all")
    shows(page, result.thresholds(at=0).overall["fp"])
    page.click("#error-Loc")
    shows(page, result.errors().types["Loc"]["count"])
    page.click("#view-summary")
    confusion = result.confusion(confidence=0)
    (cell,) = confusion.most_confused(1)
    actual, predicted = (confusion.labels.index(cell[side]) for side in ("actual", "predicted"))
    page.locator(".matrix tbody tr").nth(actual).locator("td").nth(predicted).click()
    shows(page, cell["count"])


def test_stepping_zooming_and_marking(serve, result, example):
    page = serve(result, images=example / "images")
    page.click("#tile-1")
    expect(page.locator("#place")).to_contain_text("1 of")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#place")).to_contain_text("3 of")
    name, width = page.inner_text("h1"), "document.querySelector('svg').viewBox.baseVal.width"
    page.keyboard.press("0")
    whole = page.evaluate(width)
    page.keyboard.press("+")
    assert page.evaluate(width) < whole
    page.keyboard.press("2")
    pressed = page.locator("#marks [aria-pressed=true]")
    expect(pressed).to_contain_text("Wrong class")
    page.reload()
    expect(pressed).to_contain_text("Wrong class")
    page.keyboard.press("Escape")
    expect(page.locator("#tile-3")).to_be_focused()
    page.click(".menu summary")
    with page.expect_download() as download:
        page.click("#marks-csv")
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [(row["image"], row["mark"]) for row in rows] == [(name, "class")]


def test_names_stay_text_and_nothing_is_wider_than_a_phone(serve):
    name, box = '"><img src=x onerror=fail()></script>' + "w" * 80, [10, 10, 50, 50]
    truth, predictions = documents([(0, 1, box), (1, 1, box)], [(0, 2, box, 0.9)], [name, "dog"])
    truth["images"][0] |= {"file_name": name, name: name}
    result = cl.evaluate(truth, predictions)
    page = serve(result, result)
    page.set_viewport_size({"width": 390, "height": 800})
    url = page.url
    for query in ("?class=1", "?view=images", "?view=summary", "?open=1"):
        page.goto(url + query)
        assert name in page.inner_text("main")
        assert page.locator("table:not(:visible)").count() == 0
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
