import base64
import io
import json
import re

import lxml.html
import numpy as np
import pytest
from PIL import Image

import cocoeval_lite as cl
from cocoeval_lite._views.paths import without_folders

from support import save
from support.reference import reference_counts
from support.scenes import documents, random_scene, scored

NAMES = [
    "</script><script>window.ran=1</script>",
    '<img src=x onerror="window.ran=1">',
    "{{7*7}}",
    "猫",
]
HERE = (10, 20, 40, 40)


def stops_of(html):
    return [float(stop) for stop in json.loads(re.search(r'"stops":(\[.*?\])', html)[1])]


def column(page, number):
    return page.locator(f"#classes tbody tr > :nth-child({number})").all_text_contents()


@pytest.mark.slow
def test_slider_shows_pycocotools_counts(visit):
    scene = random_scene(0, crowds=0.1)
    result = cl.evaluate(*scene)
    page = visit(result)
    recommended = page.text_content("#chosen")
    assert float(recommended) == result.thresholds().overall["threshold"]
    for confidence in (0.15, 0.72):
        page.fill("#confidence", str(stops_of(page.content()).index(confidence)))
        counts = reference_counts(*scene, confidence)
        tp, fp, fn = counts.sum(axis=0)
        shown = [float(text) for text in page.locator(".readout strong").all_text_contents()]
        expected = [tp / (tp + fp), tp / (tp + fn), 2 * tp / (2 * tp + fp + fn), tp, fp, fn]
        assert shown == pytest.approx(expected, abs=0.00051)
        recalls = [f"{own[0] / (own[0] + own[2]):.3f}" for own in counts]
        in_table = dict(zip(column(page, 1), column(page, 7), strict=True))
        assert [in_table[name] for name in result.class_names] == recalls
    page.click("#reset")
    assert page.text_content("#chosen") == recommended


@pytest.mark.slow
def test_table_sorts_filters_and_shows_a_class(visit):
    page = visit(cl.evaluate(*random_scene(0, classes=20, images=60)))
    objects = [int(text) for text in column(page, 2)]
    for descending in (False, True):
        page.click("#classes button:text('Objects')")
        assert [int(text) for text in column(page, 2)] == sorted(objects, reverse=descending)
    page.fill("#search", "class 17")
    page.click("#classes tbody tr:visible")
    assert page.locator("#classes tbody tr:visible").count() == 1
    assert page.locator("#class-charts .subject").all_text_contents() == ["class 17"] * 2


@pytest.mark.slow
def test_names_stay_text_and_the_page_fits_a_phone(visit, tmp_path):
    truth, predictions = random_scene(0, names=NAMES)
    for image in truth["images"]:
        image["file_name"] = f'"><b onclick=x>{image["id"]}.png'
        Image.new("RGB", (200, 200)).save(tmp_path / image["file_name"])
    page = visit(cl.evaluate(truth, predictions), images=tmp_path)
    assert sorted(column(page, 1)) == sorted(NAMES)
    assert page.evaluate("window.ran") is None
    assert page.locator("[onclick], [onerror]").count() == 0
    assert page.evaluate(
        "document.images.length && [...document.images].every(i => i.naturalWidth)"
    )
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.slow
@pytest.mark.parametrize(
    ("objects", "predictions", "found"),
    [
        ([], [], "0"),
        ([(0, 1, HERE)], [], "0"),
        ([], [(0, 1, HERE, 0.5)], "0"),
        ([(0, 1, HERE)], [(0, 1, HERE, 87.5), (0, 1, HERE, -2)], "1"),
        ([(0, 1, HERE)], [(0, 1, HERE, 0.00002), (0, 1, HERE, 0.00001)], "1"),
    ],
)
def test_degenerate_input_draws_cleanly(visit, objects, predictions, found):
    page = visit(scored(objects, predictions))
    assert page.text_content("#tp") == found
    for section in page.eval_on_selector_all("section", "all => all.map(one => one.innerHTML)"):
        assert not re.search(r"\bnan\b|undefined|infinity", section, re.IGNORECASE)


def test_warnings_come_before_the_details(tmp_path):
    result = scored([(0, 1, HERE)], [(0, 1, HERE, 0.9), (0, 9, HERE, 0.9)])
    result.save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.index(result.warnings[0].code) < page.index("Choose a confidence")


def test_stays_under_2_mb_with_any_number_of_classes(tmp_path):
    classes, rng = 3000, np.random.default_rng(0)
    names = [f"{number} " + "类" * 200 for number in range(classes)]
    objects = [(label % 100, label + 1, HERE) for label in range(classes)]
    rows = np.zeros((classes * 100, 7))
    rows[:, 0], rows[:, 1:5], rows[:, 5] = np.arange(len(rows)) % 100, HERE, rng.random(len(rows))
    rows[:, 6] = np.arange(len(rows)) // 100 + 1
    cl.evaluate(documents(objects, [], names)[0], rows).save_report(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 2_000_000


@pytest.mark.parametrize(("orientation", "side"), [(1, 200), (6, 200), (1, 100)])
def test_outline_lands_on_the_object_in_turned_and_resized_images(tmp_path, orientation, side):
    pixels = np.zeros((200, 200), np.uint8)
    pixels[20:60, 10:50] = 255
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = Image.fromarray(np.rot90(pixels) if orientation == 6 else pixels)
    stored.resize((side, side)).save(tmp_path / "0.png", exif=exif)
    scored([(0, 1, HERE)], []).save_report(tmp_path / "report.html", images=tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    crop = Image.open(io.BytesIO(base64.b64decode(re.search('base64,([^"]+)', page)[1])))
    corners = np.array(re.search('class="labelled" d="M([^Z]+)', page)[1].split(), int)
    corners = corners.reshape(4, 2)
    bright = crop.convert("L").point(lambda value: value > 128).getbbox()
    assert bright == pytest.approx([*corners.min(axis=0), *corners.max(axis=0)], abs=2)


def test_missing_and_damaged_images_are_named_and_left_out(tmp_path):
    Image.new("RGB", (200, 200)).save(tmp_path / "0.png")
    (tmp_path / "1.png").write_bytes(b"not an image")
    result = scored([(image, 1, HERE) for image in range(3)], [])
    with pytest.warns(cl.InputWarning) as caught:
        result.save_report(tmp_path / "report.html", images=tmp_path)
    messages = {item.message.code: item.message.message for item in caught}
    assert "2.png" in messages["pictures-not-found"] and "1.png" in messages["pictures-unreadable"]
    assert (tmp_path / "report.html").read_text("utf-8").count("<figure>") == 1
    with pytest.raises(cl.InputError, match="not a folder"):
        result.save_report(tmp_path / "report.html", images=tmp_path / "absent")


def test_the_gallery_shows_the_crowd_under_a_false_positive(tmp_path):
    Image.new("RGB", (200, 200)).save(tmp_path / "0.png")
    objects = [(0, 2, (0, 0, 100, 100), {"iscrowd": 1}), (0, 1, (150, 150, 40, 40))]
    predictions = [(0, 1, (10, 10, 40, 40), 0.9), (0, 1, (150, 150, 40, 40), 0.8)]
    result = cl.evaluate(*documents(objects, predictions))
    result.save_report(tmp_path / "report.html", images=tmp_path)
    assert "near ignored dog" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.filterwarnings("ignore::cocoeval_lite.InputWarning")
def test_the_slider_spans_the_widest_scores(tmp_path):
    box = (10, 10, 40, 40)
    result = cl.evaluate(*documents([(0, 1, box)], [(0, 1, box, 1e308), (0, 1, box, -1e308)]))
    result.save_report(tmp_path / "report.html")
    assert '"stops":["-1e+308","-9.8e+307",' in (tmp_path / "report.html").read_text("utf-8")


def text_of(result, tmp_path, **options):
    result.save_report(tmp_path / "report.html", **options)
    return (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.filterwarnings("ignore::cocoeval_lite.InputWarning")
@pytest.mark.parametrize(
    ("low", "span", "stray"), [(0.99, 0.01, 0.99), (0.99, 0.01, 0.02), (0, 1e-5, 0), (90, 1, 90)]
)
def test_the_slider_stops_among_the_scores_however_close_they_lie(tmp_path, low, span, stray):
    scores = low + span * np.random.default_rng(0).random(400)
    predictions = [(image, 1, HERE, score) for image, score in enumerate([*scores.tolist(), stray])]
    result = scored([(image, 1, HERE) for image in range(400)], predictions)
    kept = [(scores >= stop).sum() for stop in stops_of(text_of(result, tmp_path))]
    assert (kept[0], kept[-1]) == (400, 0) and np.diff(kept).min() >= -20


def test_the_page_says_what_it_measures_and_what_it_leaves_out(tmp_path):
    objects = [(0, 1, HERE), (1, 1, HERE, {"iscrowd": 1})]
    predictions = [(0, 1, HERE, 0.9), (1, 1, HERE, 0.8), (1, 1, HERE, 0.7)]
    page = lxml.html.fromstring(text_of(scored(objects, predictions, iou=0.75), tmp_path))
    headline = page.xpath("(//*[@class='numbers'])[1]/div")
    assert [[*one.itertext()] for one in headline] == [
        [name, "1.000", "IoU 0.75"] for name in ("AP", "AP75")
    ]
    text = " ".join(page.xpath("string(//main)").split())
    assert "ignores 1 object (1 crowd) and, at IoU 0.75, 2 predictions" in text
    assert "Of 2 classes in the labels, those with no objects" in text
    assert "--images FOLDER" in text
    assert {"IoU", "AP", "F1", "ROC", "FROC", "ECE"} <= set(
        page.xpath("//*[@id='terms']//dt/text()")
    )


def test_difficult_objects_are_mentioned(tmp_path):
    result = scored([(0, 1, HERE), (1, 1, HERE, {"difficult": 1})], [], protocol="voc12")
    assert "1 object (1 marked difficult)" in text_of(result, tmp_path)


@pytest.mark.filterwarnings("ignore::cocoeval_lite.InputWarning")
def test_pages_hold_no_local_folders(tmp_path):
    folder = tmp_path / "secret project, 2nd try"
    folder.mkdir()
    truth, _ = documents([(0, 1, HERE), (1, 1, HERE)], [])
    for image in truth["images"]:
        image["file_name"] = rf"C:\Users\secret\day{image['id']}\frame.png"
    gt, pred = save(folder, truth, [])
    report = text_of(cl.evaluate(gt, pred), tmp_path)
    board = cl.compare(gt, {"empty": pred, "absent": folder / "secret" / "gone.json"}).to_html()
    assert "pred.json holds no predictions" in report and "day1/frame.png" in report
    assert "gone.json" in board
    for page in (report, board):
        assert "secret" not in page and tmp_path.name not in page


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("/no/such/a.json lacks images of /no/b.json.", "a.json lacks images of b.json."),
        (r"Cannot read 'D:\runs\a.json' (~/runs/b.json).", "Cannot read 'a.json' (b.json)."),
        ("runs/a.json has 3 / 4 of w/h.", "runs/a.json has 3 / 4 of w/h."),
    ],
)
def test_only_full_paths_are_cut_from_a_message(message, shown):
    assert without_folders(message) == shown
