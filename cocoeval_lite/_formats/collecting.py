"""Gather the images and objects of a labelling tool's export."""

from __future__ import annotations

from collections.abc import Sequence

from cocoeval_lite._data.records import ImageList
from cocoeval_lite._files.paths import image_stem


def images_named(names: Sequence[str]) -> ImageList:
    """Images go by their stems, as in the formats with a file for each, if those differ."""
    stems = list(map(image_stem, names))
    images = ImageList.named(names)
    return images._replace(ids=list(stems)) if len(set(stems)) == len(stems) else images
