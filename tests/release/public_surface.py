"""What a program may rely on, as one fact a line, found through public names alone.

To pin a new release, run this file with that release installed and `tests` on the path, and add the
lines that it prints to released.txt. No line there is ever changed or removed.
"""

import contextlib
import csv
import inspect
import io
import json
import tempfile
import warnings
from pathlib import Path

import click

import cocoeval_lite as cl
from cocoeval_lite import _cli, compat, integrations, plots

from support.label_maps import STUFF, THINGS, random_images, save_panoptic

FIXTURES = Path(__file__).resolve().parents[2] / "data" / "fixtures"
GT, PRED = FIXTURES / "coco" / "gt.json", FIXTURES / "coco" / "pred.json"
OTHER_PRED = FIXTURES / "checkpoints" / "epoch_1.json"

# A value for each keyword that a signature need not show.
KEYWORDS = {
    "protocol": "voc12",
    "iou_type": "bbox",
    "iou": 0.5,
    "max_dets": (1, 10),
    "area_ranges": {"tiny": (0, 256)},
    "sigmas": None,
    "count_difficult": True,
    "names": None,
    "images": FIXTURES / "images",
    "drop_invalid": True,
    "gt_format": "coco",
    "gt_box_format": "xywh",
    "image_set": None,
    "pred_format": "coco",
    "box_format": "xywh",
    "score_column": "last",
    "normalized": False,
    "input_size": (640, 384),
    "resize": None,
    "class_shift": 0,
    "contiguous_classes": False,
    "coco_classes": False,
    "join_by": "id",
    "only_predicted_images": True,
    "class_agnostic": True,
    "class_map": None,
    "classes": None,
    "dilation": None,
    "group_by": None,
    "hierarchy": None,
    "image_labels": None,
    "lrp": True,
    "metadata": None,
}
# These two also hold columns, which are private.
DOCUMENTED = {
    "GroundTruth": {"__len__", "image_ids", "class_ids", "class_names", "iou_type", "warnings"},
    "Predictions": {"__len__", "warnings"},
}
VERBS = (" is ", " requires ")
HOOKS = {"__len__", "__getitem__", "__iter__", "_repr_html_"}
RETURNS_DATA = (
    "to_dict",
    "most_confused",
    "worst_images",
    "label_errors",
    "predictions",
    "objects",
)


def python_facts():
    for module in (cl, plots, compat, compat.mask, integrations):
        for name in module.__all__:
            value, label = getattr(module, name), f"{module.__name__}.{name}"
            yield label
            if inspect.isfunction(value) and module is not compat.mask:
                yield from signature_facts(label, value)
    yield f"InputError is a ValueError: {issubclass(cl.InputError, ValueError)}"
    yield f"InputWarning is a UserWarning: {issubclass(cl.InputWarning, UserWarning)}"
    evaluators = cl.Evaluator, cl.PanopticEvaluator, cl.SemanticEvaluator
    for kind in (*evaluators, cl.InputWarning, compat.COCO, compat.COCOeval, compat.Params):
        yield from signature_facts(kind.__name__, kind.__init__)
    for instance in instances():
        yield from member_facts(instance)


def instances():
    truth = cl.load_ground_truth(GT)
    predictions = cl.load_predictions(PRED, truth)
    result = cl.evaluate(truth, predictions)
    yield from (truth, predictions, result, cl.Evaluator(), cl.InputWarning("code", "message"))
    yield from (result.thresholds(), result.confusion(), result.errors(), result.calibration())
    yield from (
        result.curves(),
        result.curves().overall,
        result.presence(),
        result.presence().roc(),
    )
    yield cl.compare(truth, {"a": predictions}, resamples=2)
    yield from (result.intervals(resamples=20), result.slices(resamples=20), result.diagnose())
    yield from (result.verify(), cl.diff(truth, predictions, OTHER_PRED, resamples=20))
    maps = cl.PanopticEvaluator(THINGS, STUFF)
    maps.update(*random_images(0, 2))
    yield from (maps, maps.compute())
    with contextlib.redirect_stdout(io.StringIO()):
        dataset = compat.COCO(str(GT))
        stand_ins = [dataset, compat.COCOeval(dataset, dataset.loadRes(str(PRED)), "bbox")]
    yield from (*stand_ins, compat.Params("keypoints"))


def member_facts(instance):
    kind = type(instance).__name__
    inherited = [
        name for base in (tuple, Exception) if isinstance(instance, base) for name in dir(base)
    ]
    for name in DOCUMENTED.get(kind) or dir(instance):
        if (name in HOOKS or not name.startswith("_")) and name not in inherited:
            value, label = getattr(instance, name), f"{kind}.{name}"
            yield label
            if inspect.ismethod(value) and name not in HOOKS:
                yield from signature_facts(label, value)
                if not kind.startswith("COCO") and name in RETURNS_DATA:
                    yield from shape_facts(f"{label}()", value())
            elif not kind.startswith("COCO") and isinstance(value, dict | list):
                yield from shape_facts(label, value)
    if isinstance(instance, tuple):
        yield f"{kind} unpacks as {', '.join(instance._fields)}"


def signature_facts(label, function):
    parameters = [
        parameter
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self" and parameter.kind is not parameter.VAR_KEYWORD
    ]
    required = [p.name for p in parameters if p.default is p.empty and p.kind != p.VAR_POSITIONAL]
    yield f"{label} requires ({', '.join(required)})"
    for position, parameter in enumerate(parameters):
        if parameter.kind is parameter.VAR_POSITIONAL:
            yield f"{label} takes any number of arguments"
        elif parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{label} takes {parameter.name} at {position}"
        if parameter.default is not parameter.empty:
            yield f"{label} takes {parameter.name}={parameter.default!r}"


def keyword_facts():
    truth = cl.load_ground_truth(GT)
    calls = {
        "evaluate": lambda **keyword: cl.evaluate(GT, PRED, **keyword),
        "load_ground_truth": lambda **keyword: cl.load_ground_truth(GT, **keyword),
        "load_predictions": lambda **keyword: cl.load_predictions(PRED, truth, **keyword),
        "compare": lambda **keyword: cl.compare(truth, [PRED], resamples=0, **keyword),
        "Evaluator": cl.Evaluator,
    }
    for label, call in calls.items():
        for name, value in KEYWORDS.items():
            with contextlib.suppress(TypeError, cl.InputError):
                call(**{name: value})
                yield f"{label} accepts {name}"


def flag_facts():
    context = click.Context(_cli._program)
    commands = {name: _cli._program.get_command(context, name) for name in _cli.COMMANDS}
    for name, command in {"cocoeval-lite": _cli._program, **commands}.items():
        required = [p.nargs for p in command.params if p.required]
        yield f"{name} requires ({', '.join('many' if n < 0 else 'one' for n in required)})"
        for option in command.params:
            for flag in option.opts if isinstance(option, click.Option) else ():
                yield f"{name} {flag}{'' if option.is_flag else ' VALUE'}"
                if option.multiple:
                    yield f"{name} {flag} repeats"
                yield from (f"{name} {flag} {c}" for c in getattr(option.type, "choices", ()))


def output_facts():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lines = {
            "eval": [GT, PRED, "--csv", folder / "eval.csv"],
            "eval --protocol voc07": [GT, PRED],
            "eval --protocol voc12": [GT, PRED],
            "eval --protocol lvis": [as_lvis(folder / "lvis.json"), PRED],
            "eval --protocol dota --iou-type polygon": [GT, PRED],
            "eval --max-dets 1,10,300": [GT, PRED],
            "verify --class-shift 1": [GT, PRED],
            "diagnose": [GT, PRED],
            "diagnose --class-shift 1": [GT, PRED],
            "thresholds": [GT, PRED, "--export", folder / "thresholds.json"],
            "thresholds --min-precision 0.9": [GT, PRED, "--export", folder / "thresholds.csv"],
            "report": [GT, PRED, "-o", folder / "report.html"],
            "batch --resamples 20": [GT, PRED, "absent.json", "--csv", folder / "batch.csv"],
            "eval --intervals --lrp": [GT, PRED],
            "eval --protocol ultralytics": [GT, PRED],
            "eval --protocol openimages": [GT, PRED],
            "eval --protocol aitod": [GT, PRED],
            "eval --protocol crowdhuman": [GT, PRED],
            "thresholds --min-precision 0.8 --guarantee 0.9": [GT, PRED],
            "slices": [GT, PRED],
            "diff": [GT, PRED, OTHER_PRED],
            "check": [GT],
            "panoptic": save_panoptic(folder, *random_images(0, 2)),
        }
        for line, arguments in lines.items():
            yield from shape_facts(f"{line} --json ", printed_json(*line.split(), *arguments))
        exported = json.loads((folder / "thresholds.json").read_text(encoding="utf-8"))
        yield from shape_facts("thresholds.json ", exported)
        for table in folder.glob("*.csv"):
            header = next(csv.reader(table.read_text(encoding="utf-8-sig").splitlines()))
            yield from (f"{table.name} has {cell} at {at}" for at, cell in enumerate(header))


def as_lvis(path):
    dataset = json.loads(GT.read_text(encoding="utf-8"))
    for image in dataset["images"]:
        image.update(neg_category_ids=[], not_exhaustive_category_ids=[])
    for at, category in enumerate(dataset["categories"]):
        category["frequency"] = "rcf"[at % 3]
    path.write_text(json.dumps(dataset), encoding="utf-8")
    return path


def printed_json(*arguments):
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()) as err,
    ):
        _cli.run([*map(str, arguments), "--json"])
    assert out.getvalue(), err.getvalue()
    return json.loads(out.getvalue())


def shape_facts(label, value):
    """The path of every member, and the type of every plain value."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{label}.{key}"
            yield from shape_facts(f"{label}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from shape_facts(f"{label}[]", item)
    elif label.endswith(".schema"):
        yield f"{label} is {value}"
    elif type(value) in (bool, int, float, str):
        yield f"{label} is {type(value).__name__}"


def facts():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cl.InputWarning)
        return {*python_facts(), *keyword_facts(), *flag_facts(), *output_facts()}


if __name__ == "__main__":
    found = facts()
    implied = {fact.partition(word)[0] for fact in found for word in VERBS if word in fact}
    print("\n".join(sorted(found - implied)))
