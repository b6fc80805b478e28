"""What `browse` counts, lists, marks and downloads. No server is started."""

from collections import Counter

import pytest

import cocoeval_lite as cl

from support.browsing import Client, count, number
from support.scenes import random_scene, scored

HERE, THERE, ASIDE = [10, 10, 40, 40], [100, 100, 40, 40], [10, 100, 20, 20]
SHIFTED = [30, 10, 40, 40]  # It meets HERE at an IoU of 1/3.
CAT, DOG = 1, 2
# One image for each kind of case.
OBJECTS = [(image, CAT, HERE) for image in (0, 1, 2, 3, 4, 5, 6, 6)]
OBJECTS += [(7, CAT, [0, 0, 200, 200], {"iscrowd": 1})]
PREDICTIONS = [
    (0, CAT, HERE, 0.9),
    (0, CAT, HERE, 0.6),  # Dupe
    (1, DOG, HERE, 0.8),  # Cls
    (2, CAT, SHIFTED, 0.7),  # Loc
    (3, DOG, SHIFTED, 0.65),  # Both, and a Miss
    (4, CAT, HERE, 0.2),  # Low
    (5, CAT, ASIDE, 0.95),  # Bkg, and a Miss
    (6, CAT, HERE, 0.85),  # On a repeated label
    (7, CAT, THERE, 0.75),  # Ignored
    (7, DOG, THERE, 0.55),  # Bkg, but on the crowd
]


@pytest.fixture(scope="module")
def result():
    return scored(OBJECTS, PREDICTIONS)


@pytest.fixture
def client(result):
    return Client(result, confidence=0.5)


def images_of(rows):
    return [int(row["image_id"]) for row in rows]


@pytest.mark.parametrize("protocol", ["coco", "voc12", "ultralytics"])
def test_counts_agree_with_thresholds_and_diagnose(protocol):
    result = cl.evaluate(*random_scene(1, crowds=0.1), protocol=protocol)
    client = Client(result)
    for at in (0, 0.5):
        thresholds = result.thresholds(at=at)
        by_class = {f"&class={row['id']}": row for row in thresholds.per_class}
        for query, row in {"": thresholds.overall, **by_class}.items():
            page = client.page(f"?at={at}&outcome=FN{query}")
            for outcome in ("tp", "fp", "fn"):
                assert count(page, f"outcome-{outcome.upper()}") == row[outcome]
            assert count(page) == row["fn"]
    for name, row in result.diagnose().to_dict()["errors"].items():
        assert len(client.rows(f"?at=0&error={name}")) == row["count"]
    missing = client.rows("?at=0.5&suspect=missing")
    expected = result.errors(confidence=0.5).label_errors(1000)
    assert [int(row["prediction"]) for row in missing] == [row["row"] for row in expected] != []


def test_every_count_of_the_summary_leads_to_that_many_cases(monkeypatch):
    monkeypatch.setattr("cocoeval_lite._analysis.confusion.EXCERPT_CLASSES", 2)
    client = Client(cl.evaluate(*random_scene(2, crowds=0.1)), confidence=0.3)
    page = client.page("?view=summary")
    for section in ("classes", "error-types", "confusion", "slices"):
        links = page.xpath(f"//*[@id='{section}']//td/a")
        assert len(links) > 8
        assert [len(client.rows(a.get("href"))) for a in links] == list(map(number, links))


@pytest.mark.parametrize(
    ("query", "images"),
    [
        ("outcome=TP", [0, 6]),
        ("outcome=FP", [5, 1, 2, 3, 0, 7]),
        ("outcome=FP&sort=score", [7, 0, 3, 2, 1, 5]),
        ("outcome=FP&sort=-overlap&overlap_min=0.3&class=1", [0, 2]),
        ("outcome=FP&score_min=0.65&score_max=0.8", [1, 2, 3]),
        ("outcome=FP&size_max=20", [5]),
        ("outcome=FN&sort=image", [1, 2, 3, 4, 5, 6]),
        ("outcome=ignored", [7, 7]),
        ("outcome=FP&outcome=FN&sort=errors", [1, 1, 2, 2, 3, 3, 5, 5, 0, 4, 6, 7]),
        ("error=Low", [4]),
        ("error=Low&at=0.2", []),
        ("error=Near", [1, 2]),
        ("actual=1&predicted=2", [1]),
        ("actual=(background)&predicted=2", [3, 7]),
        ("name=4.PNG+", [4]),
        ("slice.objects_in_image=2", [6, 6]),
        ("suspect=missing", [5]),
        ("suspect=class", [1]),
        ("suspect=loose", [2]),
        ("suspect=repeat", [6]),
    ],
)
def test_filters_and_orders(client, query, images):
    assert images_of(client.rows(f"?{query}")) == images


def test_pages_and_images_continue_the_list(monkeypatch, client):
    monkeypatch.setattr("cocoeval_lite._browser.pages.CROPS_IN_PAGE", 5)
    names = [row["image"] for row in client.rows("?sort=-size")]
    pages = [client.page(f"?sort=-size&page={page}") for page in (1, 2, 3, 99)]
    assert [name for page in pages for name in page.xpath("//figcaption/span/text()")] == names
    whole = client.page("?view=images&outcome=FP&outcome=FN").xpath("//figcaption/b/text()")
    assert whole == [f"{image}.png" for image in (5, 1, 2, 3, 0, 7, 4, 6)]


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("error=Cls", "says dog, and lies on a label of cat at IoU 1.000"),
        ("error=Loc", "IoU 0.333, where 0.5 is needed"),
        ("error=Low", "its score of 0.200 is below the confidence"),
        ("error=Near", "One of dog, with a score of 0.800"),
        ("outcome=ignored", "lies on a crowd"),
    ],
)
def test_the_image_says_why(client, query, reason):
    page = client.page(f"?{query}&open=1")
    (text,) = page.xpath("//button[@data-case=//*/@data-chosen]/*[@class='reason']/text()")
    assert reason in text


@pytest.mark.parametrize(
    "query", ["class=9", "at=nan", "sort=x", "model=B", "found=both", "slice.x=1", "open=x"]
)
def test_an_address_that_means_nothing_is_refused(client, query):
    response = client.get(f"?{query}")
    assert (response.status_code, query.partition("=")[0] in response.text) == (400, True)


def test_two_models(result):
    better = [(4, CAT, HERE, 0.9), (0, CAT, HERE, 0.9), (5, CAT, ASIDE, 0.6), (4, DOG, THERE, 0.7)]
    client = Client(result, scored(OBJECTS, better), confidence=0.5)
    for model in "AB":
        for found, images in {"only_a": [6], "only_b": [4], "both": [0]}.items():
            assert images_of(client.rows(f"?model={model}&found={found}")) == images
        assert count(client.page(f"?model={model}"), "found-neither") == 5
    assert images_of(client.rows("?found=false_alone")) == [1, 2, 3, 0, 7]
    assert images_of(client.rows("?found=false_alone&model=B")) == [4]
    assert images_of(client.rows("?found=false_alone&at_b=0.65"))[0] == 5
    badges = client.page("?found=only_b").xpath("//figcaption//*[contains(@class, 'badge')]/text()")
    assert badges == ["FN · Low", "TP"]
    with pytest.raises(cl.InputError, match="not scored on the same"):
        Client(result, scored(OBJECTS[1:], better))


def test_the_closest_false_positives_that_the_confidences_keep_are_paired():
    def false(*shifts):
        return scored(OBJECTS, [(0, CAT, [100 + x, 100, 40, 40], score) for x, score in shifts])

    client = Client(false((0, 0.9), (6, 0.3), (20, 0.8)), false((5, 0.7), (-12, 0.2)))
    for query, alone in {
        "at=0&at_b=0": [120],
        "at=0&at_b=0.5": [100, 120],
        "at=0.5&at_b=0.5": [120],
    }.items():
        rows = client.rows(f"?found=false_alone&{query}")
        assert [float(row["prediction_x"]) for row in rows] == alone


def test_two_models_are_counted_as_diff_counts_them():
    truth, predictions = random_scene(3, crowds=0.1)
    a, b = predictions[::2] + predictions[1::6], predictions[::3]
    client = Client(cl.evaluate(truth, a), cl.evaluate(truth, b), confidence=0.3)
    changes = cl.diff(truth, a, b, at=0.3, resamples=10).to_dict()
    for model, change in (("A", "gone"), ("B", "new")):
        page = client.page(f"?model={model}")
        assert {key: count(page, f"found-{key}") for key in changes["objects"]} == changes[
            "objects"
        ]
        assert count(page, "found-false_alone") == changes["false_positives"][change] > 0


def test_marks_are_found_again_after_the_files_change(result, tmp_path):
    path = tmp_path / "marks.json"
    client = Client(result, confidence=0.5, marks=path)
    for query, mark in (("suspect=missing", "missing"), ("error=Low", "loose")):
        assert client.mark(f"?{query}&open=1", mark).status_code == 204
    assert client.mark("?open=1", "other").status_code == 400

    def marks(client, query=""):
        return {(row["image"], row["outcome"], row["mark"]) for row in client.rows(query, "marks")}

    assert marks(client) == {("5.png", "FP", "missing"), ("4.png", "FN", "loose")}
    assert marks(client, "?at=0") == {("5.png", "FP", "missing"), ("4.png", "TP", "loose")}
    assert count(client.page("?mark=missing&at=0.99")) == 1
    another = Client(scored(OBJECTS[::-1], PREDICTIONS[:1]), marks=path)
    assert marks(another) == {("4.png", "FN", "loose")}
    another.mark("?mark=loose&open=1", "")
    assert marks(Client(result, marks=path)) == {("5.png", "FP", "missing")}


def test_coco_json_has_the_list_and_may_have_the_other_labels(client):
    def annotations(query):
        dataset = client.get(f"list.json?{query}").json
        assert len(cl.load_ground_truth(dataset)) == len(dataset["annotations"])
        assert {image["id"] for image in dataset["images"]} == {3, 5, 6}
        return Counter(
            (
                row["image_id"],
                row["attributes"]["source"],
                row["attributes"].get("error"),
                *row["bbox"],
            )
            for row in dataset["annotations"]
        )

    listed = Counter((image, "label", "Miss", *HERE) for image in (3, 5, 6))
    listed[(5, "prediction", "Bkg", *ASIDE)] = 1
    assert annotations("error=Miss&error=Bkg&class=1") == listed
    listed[(6, "label", None, *HERE)] = 1
    assert annotations("error=Miss&error=Bkg&class=1&labels=all") == listed


@pytest.mark.parametrize("objects", [OBJECTS, []])
@pytest.mark.parametrize("predictions", [PREDICTIONS, [], [(0, 9, HERE, 1), (0, CAT, HERE, 1)]])
def test_every_view_copes_with_an_empty_side(objects, predictions):
    result = scored(objects, predictions, images=8)
    client = Client(result, result, confidence=0)
    assert count(client.page("?outcome=FP")) == result.thresholds(at=0).overall["fp"]
    for address in ("?view=images", "?view=summary", "?open=1", "list.csv", "list.json"):
        assert client.get(address).status_code == 200
