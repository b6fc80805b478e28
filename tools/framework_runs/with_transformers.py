"""A pretrained DETR under `Trainer`, on Pascal VOC photographs from ../shared/data/voc100."""

import json
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModelForObjectDetection, Trainer, TrainingArguments

from cocoeval_lite import InputError
from cocoeval_lite.integrations.transformers import compute_metrics
from framework_runs import agree, pycocotools_stats, ranked, say, versions

MODEL, IMAGES = "facebook/detr-resnet-50", 10
VOC = Path(__file__).resolve().parents[3] / "shared" / "data" / "voc100"
COCO_NAMES = {
    "aeroplane": "airplane",
    "diningtable": "dining table",
    "motorbike": "motorcycle",
    "pottedplant": "potted plant",
    "sofa": "couch",
    "tvmonitor": "tv",
}


def run(folder):
    versions("transformers", "accelerate", "torch")
    model = AutoModelForObjectDetection.from_pretrained(MODEL)
    size = {"max_height": 256, "max_width": 256}
    processor = AutoImageProcessor.from_pretrained(
        MODEL, size=size, do_pad=True, pad_size={"height": 256, "width": 256}
    )
    truth = ground_truth(model.config.label2id)
    samples = [sample(processor, truth, image) for image in truth["images"]]

    def trainer(metrics, **options):
        arguments = TrainingArguments(
            folder,
            use_cpu=True,
            report_to="none",
            remove_unused_columns=False,
            per_device_eval_batch_size=4,
            per_device_train_batch_size=2,
            save_strategy="no",
            **options,
        )
        return Trainer(model, arguments, collate, samples, samples, compute_metrics=metrics)

    metrics = compute_metrics(processor, names=model.config.id2label, save_to=folder / "scores")
    steps = {"max_steps": 2, "eval_strategy": "steps", "eval_steps": 1, "learning_rate": 1e-6}
    training = trainer(metrics, batch_eval_metrics=True, **steps)
    training.train()
    logged = [row["eval_AP"] for row in training.state.log_history if "eval_AP" in row]
    saved = ranked(folder / "scores")
    agree("training's log and batch", logged, [saved["epoch_1"], saved["epoch_2"]], 1e-12)

    due = pycocotools_stats(truth, detections(model, processor, truth, samples))
    agree("in batches, and pycocotools", metrics.result.metrics.values(), due, 1e-6)
    trainer(metrics, eval_do_concat_batches=False).evaluate()
    agree("all at once, and pycocotools", metrics.result.metrics.values(), due, 1e-6)
    try:
        trainer(metrics).evaluate()
    except InputError as error:
        say(f"with neither argument: {error}")
    else:
        raise AssertionError("Joined labels were scored.")


def ground_truth(ids):
    dataset = json.loads((VOC / "coco_pair" / "gt.json").read_text())
    names = {one["id"]: COCO_NAMES.get(one["name"], one["name"]) for one in dataset["categories"]}
    images = dataset["images"][:IMAGES]
    annotations = [
        one | {"category_id": ids[names[one["category_id"]]]}
        for one in dataset["annotations"]
        if one["image_id"] in {image["id"] for image in images}
    ]
    categories = [{"id": id_} for id_ in set(ids.values())]
    return {"images": images, "annotations": annotations, "categories": categories}


def sample(processor, truth, image):
    objects = [one for one in truth["annotations"] if one["image_id"] == image["id"]]
    picture = Image.open(VOC / "JPEGImages" / image["file_name"]).convert("RGB")
    annotations = {"image_id": image["id"], "annotations": objects}
    made = processor(images=picture, annotations=annotations, return_tensors="pt")
    return {key: made[key][0] for key in ("pixel_values", "pixel_mask", "labels")}


def collate(samples):
    """With no pixel mask, as in Hugging Face's example, so boxes are fractions of the square."""
    pixels = torch.stack([one["pixel_values"] for one in samples])
    return {"pixel_values": pixels, "labels": [one["labels"] for one in samples]}


@torch.no_grad()
def detections(model, processor, truth, samples):
    """By plain inference, with the padding read from each pixel mask."""
    rows = []
    for image, one in zip(truth["images"], samples, strict=True):
        outputs = model.eval()(one["pixel_values"][None])
        filled = [one["pixel_mask"].any(axis).float().mean().item() for axis in (1, 0)]
        frame = image["height"] / filled[0], image["width"] / filled[1]
        (found,) = processor.post_process_object_detection(outputs, 0.0, [frame])
        found["boxes"][:, 2:] -= found["boxes"][:, :2]
        columns = (found[key].tolist() for key in ("boxes", "scores", "labels"))
        rows += [
            {"image_id": image["id"], "bbox": box, "score": score, "category_id": label}
            for box, score, label in zip(*columns, strict=True)
        ]
    return rows
