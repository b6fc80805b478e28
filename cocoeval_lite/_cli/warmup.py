"""The `warmup` command."""

from __future__ import annotations

import click

from cocoeval_lite._base.output import printable
from cocoeval_lite._cli.console import progress, show
from cocoeval_lite._native.cache import cache_folder
from cocoeval_lite._native.discovery import every_kernel


@click.command("warmup")
def command() -> None:
    """Compile everything now, as when building a container image.

    The code is made for this machine's processor. COCOEVAL_LITE_CACHE says where it is kept.
    """
    kernels = every_kernel()
    with progress():
        for kernel in kernels:
            kernel.load()
    show(f"{len(kernels)} kernels are ready. Cache: {printable(cache_folder() or 'off')}")
