"""The `warmup` command."""

from __future__ import annotations

import importlib
import pkgutil

import click

from cocoeval_lite._base.output import printable
from cocoeval_lite._cli.console import progress, show
from cocoeval_lite._native.cache import cache_folder
from cocoeval_lite._native.kernels import every_kernel

PACKAGES_WITH_KERNELS = ("_scanner", "_geometry", "_engine", "_analysis")


@click.command("warmup")
def command() -> None:
    """Compile everything now, as when building a container image.

    The code is made for this machine's processor. COCOEVAL_LITE_CACHE says where it is kept.
    """
    for name in PACKAGES_WITH_KERNELS:
        package = importlib.import_module(f"cocoeval_lite.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    with progress():
        for kernel in every_kernel:
            kernel.load()
    show(f"{len(every_kernel)} kernels are ready. Cache: {printable(cache_folder() or 'off')}")
