"""Name a record among those of many files, with no object for each file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cocoeval_lite._base.arrays import Indexes, Ints


@dataclass(frozen=True, eq=False)
class Places:
    paths: Sequence[Path]
    offsets: Ints  # The first row of each file.
    noun: str
    numbers: Ints | None = None  # Where they are not 1, 2, 3, ... in each file.

    def __call__(self, row: int) -> str:
        file = int(np.searchsorted(self.offsets, row, side="right")) - 1
        number = row - self.offsets[file] + 1 if self.numbers is None else self.numbers[row]
        return f"{self.paths[file]}, {self.noun} {number}"

    def files(self) -> Indexes:
        """The file of every row."""
        return np.repeat(np.arange(len(self.paths), dtype=np.int32), np.diff(self.offsets))
