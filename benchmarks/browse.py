"""How soon `browse` shows its first grid, and answers each filter, in Chromium.

`python browse.py FOLDER`, where the folder is from `workload.py val`. Each image is the same
generated photograph. It needs the browse extra, playwright and Chromium.
"""

import argparse
import json
import os
import shutil
import statistics
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import cocoeval_lite as cl

FILTERS = {
    "An outcome": "outcome=FN",
    "An error type": "error=Loc",
    "A class": "class={class_id}",
    "A slice": "slice.border=touching",
    "IoU and size, by overlap": "overlap_min=0.3&size_max=96&sort=overlap",
    "Likely label errors": "suspect=missing",
    "A cell of the confusion matrix": "actual=(background)&predicted={class_id}",
    "Whole images, by errors": "view=images&outcome=FP&outcome=FN&sort=errors",
    "One image": "outcome=FP&open=1000",
    "The summary": "view=summary",
}
# Until the frame after the one that has the new page.
FOLLOW = """async (address) => {
  const start = performance.now();
  history.pushState(null, "", address);
  await load();
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  if (document.querySelector("main > .problem")) throw new Error(address);
  return performance.now() - start;
}"""
PICTURES_SHOWN = """[...document.images].every(
  (image) => image.naturalWidth || image.getBoundingClientRect().top > innerHeight)"""


def write_images(truth: Path, folder: Path) -> None:
    noise = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
    Image.fromarray(noise).resize((640, 480)).save(folder / "source.jpg", quality=90)
    for image in json.loads(truth.read_bytes())["images"]:
        os.link(folder / "source.jpg", folder / image["file_name"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    settings = parser.parse_args()
    warnings.simplefilter("ignore", cl.InputWarning)
    with tempfile.TemporaryDirectory() as images, sync_playwright() as playwright:
        write_images(settings.folder / "gt.json", Path(images))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        result = cl.evaluate(settings.folder / "gt.json", settings.folder / "pred.json")
        start = time.perf_counter()
        with result.browse(images=images) as browser:
            page.goto(browser.url, wait_until="domcontentloaded")
            page.wait_for_function(f"() => {PICTURES_SHOWN}")
            seconds = time.perf_counter() - start
            print(f"The first grid and its pictures: {seconds:.2f} s after the evaluation.\n")

            def milliseconds(query: str, confidence: float) -> float:
                times = []
                for round_ in range(settings.rounds):  # Nothing is kept for a new confidence.
                    page.wait_for_function(f"() => {PICTURES_SHOWN}")
                    times.append(page.evaluate(FOLLOW, f"?{query}&at={confidence - round_ * 1e-9}"))
                return statistics.median(times)

            print("| Filter | At the best F1, ms | At every score, ms |\n| :-- | --: | --: |")
            confidences = result.thresholds().overall["threshold"], 0
            for name, query in FILTERS.items():
                query = query.format(class_id=result.class_ids[0])
                print(f"| {name} |", *(f"{milliseconds(query, at):.0f} |" for at in confidences))


if __name__ == "__main__":
    main()
