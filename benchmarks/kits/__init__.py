"""The rows of protocols.py: a generated workload for each benchmark, and the ways to score it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    write: Callable[[Path, float], str]  # Writes a share of the real size, and says how much.
    ours: Callable[[Path], float]  # From the folder to the headline number.
    peers: Mapping[str, Callable[[Path], float]]  # Each imports its package when it is called.
    tolerance: float = 1e-9
