"""The band along a mask's edge, made pixel by pixel, and masks thick enough to have a core."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def band_of(mask, dilation):
    height, width = mask.shape
    reach = max(round(dilation * (height**2 + width**2) ** 0.5), 1)
    core = np.pad(mask, reach)
    for axis in (0, 1):
        core = sliding_window_view(core, 2 * reach + 1, axis).all(axis=-1)
    return mask & ~core


def blob(rng, size):
    """An ellipse, which may leave the image and have pinholes."""
    y, x = np.indices(size) / np.reshape(size, (2, 1, 1)) - rng.random((2, 1, 1))
    inside = np.hypot(y / rng.uniform(0.1, 0.6), x / rng.uniform(0.1, 0.6)) < 1
    return inside & (rng.random(size) >= rng.choice([0, 0, 0.003]))
