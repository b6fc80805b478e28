"""The report's slices and the page of a diff."""

import pytest
from PIL import Image

import cocoeval_lite as cl

from support import save
from support.models import grid

LONG = "<i>" + "heavy_fog_" * 8


def scene():
    def fields(image):
        return {"weather": "sun" if image % 3 else LONG, "site": f"/home/me/{image % 2}"}

    return grid(60, lambda image, place: image % 3 or place < 2, fields)


def test_the_report_names_weak_slices(tmp_path):
    cl.evaluate(*scene()).save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "recall 0.400 against 1.000" in page and LONG not in page and "/home/me" not in page


def test_a_report_is_written_after_the_labels_are_gone(tmp_path):
    result = cl.evaluate(*save(tmp_path, *scene()))
    (tmp_path / "gt.json").unlink()
    result.save_report(tmp_path / "report.html")
    assert "recall 0.400 against 1.000" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_the_page_of_a_diff_fits_a_phone_and_paper(browser, tmp_path):
    truth, b = scene()
    Image.new("RGB", (200, 200)).save(tmp_path / "0.png")
    diff = cl.diff(truth, grid(60, lambda *_: True)[1], b)
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", trouble.append)
    page.set_content(diff.to_html(images=tmp_path))
    assert page.inner_text("#counts strong") == "60" and page.locator("figure").count() == 1
    assert LONG in page.inner_text("#slices tbody tr")
    for media, width in (("screen", 390), ("print", 703)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        ends = "tables => tables.map(table => table.getBoundingClientRect().right)"
        assert max(page.eval_on_selector_all("table", ends)) <= width
    page.close()
    assert not trouble
