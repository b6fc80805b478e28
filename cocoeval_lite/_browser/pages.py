"""The page for an address: a grid, one image, or the summary."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from cocoeval_lite._analysis.curves import format_threshold
from cocoeval_lite._browser.address import CONFIDENCES, SETTINGS, Address
from cocoeval_lite._browser.cases import Cases
from cocoeval_lite._browser.drawing import Scene
from cocoeval_lite._browser.listing import OUTCOME_NAMES, RANGES, SORTS, Listing
from cocoeval_lite._browser.marks import MARKS
from cocoeval_lite._browser.session import LETTERS, Session
from cocoeval_lite._browser.summary import summary
from cocoeval_lite._views.pages.page import render

VIEWS = {"crops": "Crops", "images": "Images", "summary": "Summary"}
CROPS_IN_PAGE, IMAGES_IN_PAGE = 60, 24
CHIP_TITLES = dict.fromkeys(("outcome", "found"), "")
CHIP_TITLES |= {"actual": "labelled as", "predicted": "predicted as", "suspect": "likely:"} | {
    f"{column}_{end}": f"{column} {sign}"
    for column in RANGES
    for end, sign in (("min", "≥"), ("max", "≤"))
}
FIRST_LIST = [("outcome", "FP"), ("outcome", "FN")]


def page(session: Session, address: Address) -> str:
    address = address if address.pairs else Address(FIRST_LIST)
    view = address.choice("view", VIEWS)
    if view == "summary":
        address = address.only(*SETTINGS)
    listing = Listing(session, address)
    if view == "summary":
        template, content = "summary", summary(listing)
    elif address.text("open") and len(listing):
        template, content = "image", _image(listing)
    else:
        template, content = "grid", _grid(listing)
    return render(
        f"browse/{template}.html",
        session=session,
        listing=listing,
        address=address,
        settings=address.only(*SETTINGS),
        view=view,
        views=VIEWS,
        sorts=SORTS,
        letters=LETTERS,
        marks=MARKS,
        outcome_names=OUTCOME_NAMES,
        confidence_names=CONFIDENCES,
        score_ranges=[_score_range(cases) for cases in session.models],
        **content,
    )


def _page_length(listing: Listing) -> int:
    return IMAGES_IN_PAGE if listing.by_image else CROPS_IN_PAGE


def _scene(listing: Listing, cases: list[int]) -> Scene:
    return Scene(listing, int(listing.cases.image[cases[0]]))


def _grid(listing: Listing) -> dict[str, Any]:
    length = _page_length(listing)
    pages = math.ceil(len(listing) / length)
    start = listing.address.place("page", pages) * length
    tiles = []
    for cases in listing.entries(start, start + length):
        scene = _scene(listing, cases).with_cases(cases)
        counts = np.bincount(listing.cases.outcome[cases], minlength=len(OUTCOME_NAMES))
        tiles.append((scene if listing.by_image else scene.cropped(), counts.tolist()))
    place = {"start": start, "page": start // length + 1, "pages": pages}
    return {"tiles": tiles, "chips": _chips(listing), **place}


def _chips(listing: Listing) -> dict[str, str]:
    """Each filter in force, in words."""
    chips = {}
    for name in listing.filters:
        facet = listing.facets.get("class" if name in ("actual", "predicted") else name)
        names = dict(zip(facet.keys, facet.names, strict=True)) if facet else {}
        values = " or ".join(names.get(value, value) for value in listing.address.all(name))
        chips[name] = f"{CHIP_TITLES.get(name, name.removeprefix('slice.') + ':')} {values}"
    return chips


def _image(listing: Listing) -> dict[str, Any]:
    place = listing.address.place("open", len(listing))
    (cases,) = listing.entries(place, place + 1)
    scene = _scene(listing, cases).with_everything(cases[0])
    page = place // _page_length(listing) + 1
    return {"scene": scene, "chosen": cases[0], "place": place + 1, "page": page}


def _score_range(cases: Cases) -> tuple[str, str]:
    """A confidence that keeps every prediction, and the highest score."""
    scores = cases.curve.confidence
    if len(scores) == 0:
        return "0", "1"
    return format_threshold(scores[-1], cases.curve), str(scores[0])
