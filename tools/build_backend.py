"""Build with hatchling, and put the kernels' machine code into the wheel.

COCOEVAL_LITE_PLATFORMS=all makes it for every platform, and otherwise it is made for this one.
An editable install gets none, since its sources are about to change.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from typing import Any

from hatchling.build import *  # noqa: F403
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.wheel import WheelBuilder

# What the modules with kernels, the compiler and its cache import.
NEEDED_TO_COMPILE = ("llvmlite", "numba", "numpy", "platformdirs", "shapely")


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    """Listed in pyproject.toml, these would be installed for an editable build too."""
    dependencies = WheelBuilder(".").metadata.core.dependencies
    return [line for line in dependencies if line.startswith(NEEDED_TO_COMPILE)]


class MachineCodeHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.folder = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        platforms = os.environ.get("COCOEVAL_LITE_PLATFORMS") or "own"
        if platforms not in ("own", "all"):
            raise ValueError(f"COCOEVAL_LITE_PLATFORMS must be own or all, not {platforms!r}")
        command = [sys.executable, "-m", "cocoeval_lite._native.shipping"]
        subprocess.run([*command, self.folder.name, platforms], cwd=self.root, check=True)
        build_data["force_include"][self.folder.name] = "cocoeval_lite/_native/machine_code"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.folder.cleanup()
