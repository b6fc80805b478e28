"""The `warmup` command."""

from __future__ import annotations

import click

from cocoeval_lite._base.output import printable
from cocoeval_lite._cli.console import progress, show
from cocoeval_lite._native.cache import cache_folder
from cocoeval_lite._native.discovery import every_kernel


@click.command("warmup")
def command() -> None:
    """Compile now whatever this install has no machine code for.

    A wheel needs this only on an unusual platform. COCOEVAL_LITE_CACHE says where code is kept.
    """
    kernels = every_kernel()
    with progress():
        for kernel in kernels:
            kernel.load()
    show(f"{len(kernels)} kernels are ready. Cache: {printable(cache_folder() or 'off')}")
