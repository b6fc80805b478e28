"""Regions in which nothing was labelled, such as KITTI's DontCare."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from cocoeval_lite._base.arrays import Flags, expand_ranges
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.records import Records

MAX_CROWDS = 20_000_000


def with_ignored_regions(records: Records, is_region: Flags) -> Records:
    """Each region becomes a crowd of every class, so that a prediction inside it costs nothing."""
    readable = np.ones(len(records), bool)
    readable[[fault.row for fault in records.unreadable]] = False
    if not (is_region := is_region & readable).any():
        return records
    classes = np.unique(records.label.codes[readable & ~is_region])
    if int(is_region.sum()) * len(classes) > MAX_CROWDS:
        raise InputError(
            f"{records.source} has {is_region.sum():,} ignored regions for {len(classes):,} "
            f"classes, which is past the limit of {MAX_CROWDS:,} pairs. Check the class column."
        )
    copies = np.where(is_region, len(classes), 1)
    rows = np.repeat(np.arange(len(records)), copies)
    whole, crowd = records.take_in_place(rows), is_region[rows]
    codes = whole.label.codes
    codes[crowd] = classes[expand_ranges(np.zeros_like(copies[is_region]), copies[is_region])]
    return replace(
        whole,
        label=IdColumn(codes, whole.label.values).without_unused(),
        numbers={**whole.numbers, "iscrowd": np.maximum(crowd, whole.numbers.get("iscrowd", 0.0))},
    )
