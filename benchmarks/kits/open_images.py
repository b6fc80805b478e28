"""Open Images at the size of the challenge's validation set, from its CSV files.

hotcoco takes no image labels, so every predicted class is verified in its image. Both sides then
score the same predictions, and we read the labels besides. vernier has no such protocol.
hotcoco's number is close to the official kit's, but not the same.
"""

import json

import numpy as np
import workload

import cocoeval_lite as cl
from kits import Row

IMAGES, CLASSES, PARENTS = 41_620, 500, 25
CORNERS = "XMin,XMax,YMin,YMax"


def write(folder, scale):
    rng, images = np.random.default_rng(0), max(round(IMAGES * scale), 2)
    truth = workload.make_truth(rng, images, CLASSES, 5.5)
    image, label, box, score = workload.make_predictions(rng, truth, images, CLASSES, 50)
    kept = np.isin(image, truth[0]) & np.isin(label, truth[1])  # hotcoco refuses the others.
    ids = np.array([f"{number:016x}" for number in rng.integers(2**63, size=images).tolist()])
    names = np.array([f"/m/0{number:04x}" for number in range(CLASSES)])

    def save(name, header, image, label, *numbers):
        columns = (
            ids[image].tolist(),
            names[label].tolist(),
            *(map(str, n.tolist()) for n in numbers),
        )
        lines = map(",".join, zip(*columns, strict=True))
        (folder / name).write_text("\n".join([f"ImageID,LabelName,{header}", *lines, ""]))

    def corners(boxes):
        x, y, width, height = (boxes / ([workload.WIDTH, workload.HEIGHT] * 2)).T
        return np.round([x, x + width, y, y + height], 6)

    groups = (rng.random(len(truth[0])) < 0.06).astype(int)
    save("boxes.csv", f"{CORNERS},IsGroupOf", *truth[:2], *corners(truth[2]), groups)
    save("pred.csv", f"Score,{CORNERS}", image[kept], label[kept], score[kept], *corners(box[kept]))
    checked = np.unique((image * CLASSES + label)[kept])
    present = np.isin(checked, truth[0] * CLASSES + truth[1]).astype(int)
    save("labels.csv", "Confidence", *np.divmod(checked, CLASSES), present)
    tree = [
        {
            "LabelName": name,
            "Subcategory": [{"LabelName": one} for one in names[PARENTS + at :: PARENTS]],
        }
        for at, name in enumerate(names[:PARENTS])
    ]
    (folder / "tree.json").write_text(json.dumps({"LabelName": "/m/root", "Subcategory": tree}))
    return f"{images:,} images, {kept.sum():,} predictions"


def ours(folder):
    options = {"image_labels": folder / "labels.csv", "hierarchy": folder / "tree.json"}
    files = folder / "boxes.csv", folder / "pred.csv"
    return cl.evaluate(*files, protocol="openimages", **options).metrics["mAP"]


def hotcoco(folder):
    import hotcoco

    truth = hotcoco.COCO.from_oid(str(folder / "boxes.csv"))
    found = truth.load_res_oid(str(folder / "pred.csv"))
    ids = {item["name"]: item["id"] for item in truth.loadCats(truth.getCatIds())}
    tree = hotcoco.Hierarchy.from_file(str(folder / "tree.json"), ids)
    run = hotcoco.COCOeval(truth, found, "bbox", oid_style=True, hierarchy=tree)
    run.run()
    return run.stats[0]


OPEN_IMAGES = Row(write, ours, {"hotcoco": hotcoco}, tolerance=0.005)
