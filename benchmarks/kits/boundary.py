"""Boundary IoU on masks like those of COCO's val2017. hotcoco has no Boundary IoU."""

import os

import shape_workloads

import cocoeval_lite as cl
from kits import Row


def write(folder, scale):
    images = max(round(shape_workloads.IMAGES * scale), 1)
    shape_workloads.write("masks", folder, images=images)
    return f"{images:,} images"


def ours(folder):
    return cl.evaluate(folder / "gt.json", folder / "pred.json", iou_type="boundary").metrics["AP"]


def vernier(folder):
    from vernier import instance

    evaluator = instance.Evaluator(iou=instance.Boundary(), parity_mode="strict")
    sides = ((folder / name).read_bytes() for name in ("gt.json", "pred.json"))
    return evaluator.evaluate(*sides, num_threads=os.cpu_count()).stats[0]


BOUNDARY = Row(write, ours, {"vernier": vernier})
