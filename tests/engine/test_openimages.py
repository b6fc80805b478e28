"""The Open Images challenge, from its CSV files, beside a plain twin."""

import json

import numpy as np
import pytest

import cocoeval_lite as cl


def node(name, *children):
    return {"LabelName": name, "Subcategory": list(children)}


TREE = node(
    "root",
    node("animal", node("pet", node("cat"), node("dog"))),
    node("toy", node("dog")) | {"Part": [node("cat")]},
)
ABOVE = {"cat": ["pet", "animal"], "dog": ["pet", "animal", "toy"], "pet": ["animal"]}
NAMES = ["animal", "cat", "dog", "pet", "toy"]
HEADERS = {
    "boxes": "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf",
    "labels": "ImageID,Source,LabelName,Confidence",
    "found": "ImageID,LabelName,XMin,XMax,YMin,YMax,Score",
}


def make_scene(seed):
    """Corners lie on a grid, so that overlaps tie and fall on the threshold."""
    rng = np.random.default_rng(seed)

    def box():
        (x, y), (w, h) = rng.integers(0, 3, 2) / 8, rng.integers(2, 6, 2) / 8
        return [x, x + w, y, y + h]

    boxes, labels, found = [], [], []
    for image in (f"{number:02}e" for number in range(25)):
        for _ in range(rng.integers(5)):
            boxes.append([image, rng.choice(NAMES[1:4]), *box(), int(rng.random() < 0.3)])
        labels += [[image, "x", name, rng.integers(2)] for name in NAMES if rng.random() < 0.15]
        found += [[image, rng.choice(NAMES), *box(), rng.random() - 0.1] for _ in range(16)]
        found.append([image, "pet", 0.25, 0.25, 0, 1, 0.99])
    return {"boxes": boxes, "labels": labels, "found": found}


def write(folder, scene):
    for name, rows in scene.items():
        lines = [HEADERS[name], *(",".join(map(str, row)) for row in rows)]
        (folder / f"{name}.csv").write_text("\n".join(lines) + "\n")
    (folder / "tree.json").write_text(json.dumps(TREE))
    options = {"image_labels": folder / "labels.csv", "hierarchy": folder / "tree.json"}
    return (folder / "boxes.csv", folder / "found.csv"), options | {"protocol": "openimages"}


def overlap(box, other, is_group):
    sides = (min(box[k + 1], other[k + 1]) - max(box[k], other[k]) for k in (0, 2))
    shared = np.prod([max(side, 0) for side in sides])
    own, others = ((b[1] - b[0]) * (b[3] - b[2]) for b in (box, other))
    return shared / (own if is_group else own + others - shared)


def covers(general, specific):
    return general in (specific, *ABOVE.get(specific, ()))


def class_ap(name, boxes, labels, found):
    objects = [row for row in boxes if covers(name, row[1])]
    checked = {row[0] for row in objects}
    checked |= {
        i for i, _, own, sign in labels if (covers(name, own) if sign else covers(own, name))
    }
    taken, outcomes = set(), []
    for image, own, *box, score in sorted(found, key=lambda row: -row[-1]):
        if own != name or image not in checked or box[0] == box[1]:
            continue
        single, group = (
            max(
                (
                    (overlap(box, row[2:6], kind), -at)
                    for at, row in enumerate(objects)
                    if (row[0], row[6]) == (image, kind)
                ),
                default=(0, None),
            )
            for kind in (0, 1)
        )
        if single[0] >= 0.5 and single[1] not in taken:
            taken.add(single[1])
            outcomes.append(1)
        elif group[0] < 0.5:
            outcomes.append(0)
        elif group[1] not in taken and score > 0:
            taken.add(group[1])
            outcomes.append(1)
    precision = np.cumsum(outcomes) / np.arange(1, len(outcomes) + 1)
    return sum(precision[at:].max() for at in np.flatnonzero(outcomes)) / len(objects)


@pytest.mark.parametrize("seed", range(6))
def test_a_plain_twin_agrees(seed, tmp_path):
    scene = make_scene(seed)
    files, options = write(tmp_path, scene)
    result, due = cl.evaluate(*files, **options), {n: class_ap(n, **scene) for n in NAMES}
    assert {row["name"]: row["AP"] for row in result.per_class} == pytest.approx(due, abs=1e-12)
    assert result.metrics == pytest.approx({"mAP": np.mean(list(due.values()))}, abs=1e-12)


def test_the_evaluator_takes_a_hierarchy_and_absent_classes():
    scene = make_scene(0)
    scene["labels"] = [row for row in scene["labels"] if not row[3]]
    evaluator = cl.Evaluator(protocol="openimages", names=NAMES, hierarchy=TREE)
    for image in sorted({row[0] for row in scene["found"]}):
        boxes, labels, found = ([row for row in rows if row[0] == image] for rows in scene.values())
        target, predicted = (
            {
                "boxes": np.reshape([[row[k] for k in (2, 4, 3, 5)] for row in rows], (-1, 4)),
                "labels": [NAMES.index(row[1]) for row in rows],
                last: [row[6] for row in rows],
            }
            for rows, last in ((boxes, "iscrowd"), (found, "scores"))
        )
        absent = [NAMES.index(row[2]) for row in labels]
        evaluator.update([predicted], [target | {"neg_category_ids": absent}])
    due = [class_ap(name, **scene) for name in NAMES]
    assert [row["AP"] for row in evaluator.compute().per_class] == pytest.approx(due, abs=1e-12)


def test_labels_as_a_spreadsheet_saves_them_and_in_a_store(tmp_path, run_cli):
    files, options = write(tmp_path, make_scene(1))
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command = "batch", *files, *flags, "--out", tmp_path / "store", "--resamples=8", "--json"
    due, lines = cl.evaluate(*files, **options).metrics, options["image_labels"].read_text().split()
    quoted = ['"' + line.replace(",", '";"') + '"' for line in lines]
    options["image_labels"].write_text("\r\n".join(quoted), "utf-8-sig", newline="")
    assert run_cli(*command).json["checkpoints"][0]["metrics"] == due
    options["image_labels"].write_text("\n".join(lines[:-8]))
    assert run_cli(*command).json["checkpoints"][0]["metrics"]["mAP"] > due["mAP"]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("labels.csv", HEADERS["boxes"], "no table of image labels"),
        ("labels.csv", HEADERS["labels"] + "\n00e,x,cat,0.8", "people verified"),
        ("labels.csv", HEADERS["labels"] + "\n00e,x,cat,1\n00e,cat", "line 3"),
        ("labels.csv", HEADERS["labels"] + "\nother,x,cat,1", "same split"),
        ("labels.csv", HEADERS["labels"] + "\n00e,x,/m/01yrx,1", "none of the classes"),
        ("tree.json", "[1]", "no class tree"),
        ("tree.json", '{"cat": "pet"}', "no classes"),
        ("tree.json", json.dumps(node("root", node("/m/01yrx"))), "none of the classes"),
        ("found.csv", HEADERS["found"] + "\nother,cat,0,1,0,1,0.5", "same split"),
    ],
)
def test_a_wrong_file_is_refused(name, text, words, tmp_path):
    files, options = write(tmp_path, make_scene(0))
    (tmp_path / name).write_text(text)
    with pytest.raises(cl.InputError, match=words):
        cl.evaluate(*files, **options)


def test_what_is_missing_is_said(tmp_path):
    scene = make_scene(0)
    scene["found"] = [row for row in scene["found"] if row[0] == scene["boxes"][0][0]]
    files, options = write(tmp_path, scene)
    result = cl.evaluate(*files, protocol="openimages", hierarchy=node("root", node("cat")))
    assert {"no-image-labels", "classes-outside-hierarchy"} <= {w.code for w in result.warnings}
    with pytest.raises(cl.InputError, match="no use for `image_labels"):
        cl.evaluate(*files, image_labels=options["image_labels"])


@pytest.mark.parametrize("suffix", ["", ".jpg"])
def test_any_table_of_boxes_gains_the_images_that_have_only_labels(suffix, tmp_path):
    scene = make_scene(2)
    named = {name: [[row[0] + suffix, *row[1:]] for row in rows] for name, rows in scene.items()}
    (boxes, found), options = write(tmp_path, named)
    due = pytest.approx(np.mean([class_ap(name, **scene) for name in NAMES]), abs=1e-12)
    assert cl.evaluate(boxes, found, **options).metrics["mAP"] == due
    plain = "image,class,xmin,xmax,ymin,ymax,iscrowd"
    boxes.write_text(boxes.read_text().replace(HEADERS["boxes"], plain))
    assert cl.evaluate(boxes, found, **options).metrics["mAP"] == due
