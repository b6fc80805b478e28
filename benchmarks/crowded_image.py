"""The analysis commands beside `eval`, on one image whose boxes all overlap.

`python crowded_image.py [BOXES]`
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import print_table, run_once


def write_scene(folder: Path, count: int) -> list[str]:
    rng = np.random.default_rng(0)
    objects, predictions = (
        [{"image_id": 1, "category_id": 1, "bbox": box} for box in boxes.tolist()]
        for boxes in rng.random((2, count, 4)) * 20 + [100, 100, 200, 200]
    )
    truth = {
        "images": [{"id": 1, "width": 640, "height": 480}],
        "categories": [{"id": 1, "name": "thing"}],
        "annotations": [row | {"id": id_} for id_, row in enumerate(objects, 1)],
    }
    (folder / "gt.json").write_text(json.dumps(truth))
    (folder / "pred.json").write_text(
        json.dumps([p | {"score": rng.random()} for p in predictions])
    )
    return [str(folder / "gt.json"), str(folder / "pred.json")]


def main(count: int = 20_000) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        files = write_scene(Path(folder), count)
        for protocol in ("coco", "voc12"):
            for name, *more in (["eval"], ["diagnose"], ["report", "-o", f"{folder}/page.html"]):
                command = [sys.executable, "-m", "cocoeval_lite", name, *files, *more]
                seconds, peak = min(run_once([*command, "--protocol", protocol], 2) for _ in "12")
                if name == "eval":
                    baseline = seconds
                rows.append([protocol, name, f"{seconds / baseline:.1f}", f"{peak:.0f}"])
    print_table(f"{count:,} boxes a side", ["Protocol", "Command", "Times eval", "Peak MB"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
