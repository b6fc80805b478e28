"""Results on disk, one JSON file each. docs/checkpoints.md specifies the format."""

from __future__ import annotations

import itertools
import json
import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cocoeval_lite._analysis.statistics import Allowance, rarity
from cocoeval_lite._base.errors import InputError, InputWarning
from cocoeval_lite._base.inputs import note_input
from cocoeval_lite._base.output import jsonable, write_atomically
from cocoeval_lite._batch.corrections import CORRECTIONS
from cocoeval_lite._batch.keys import digest
from cocoeval_lite._batch.scoring import Score

FORMAT, VERSION = "cocoeval-lite result", 1
MAX_ENTRY = 2**28


class Store:
    """Entries are only ever added, and whole, so any number of runs may share a folder."""

    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot keep results in {folder}: {error.strerror}. Choose another folder."
            ) from None
        self.folder = folder

    def load(
        self, key: str, source: str, holds: Callable[[int, Score], bool]
    ) -> tuple[Score | None, list[Path]]:
        """The first sound entry that `holds`. Failing that, the entries that are not sound."""
        present = list(itertools.takewhile(os.path.lexists, self._places(key)))
        for path in present:
            if score := read_entry(path, key, source, holds):
                return score, []
        return None, [path for path in present if not read_entry(path, key, source)]

    def save(self, key: str, source: str, score: Score) -> None:
        made = len(CORRECTIONS)
        result = {
            "key": key,
            "corrections": made,
            "source": source,
            "metrics": score.metrics,
            "draws": score.draws.tolist(),
            **score.allowance._asdict(),
            "class_ap": score.class_ap.tolist(),
            "class_objects": score.class_objects.tolist(),
            "image_count": score.image_count,
            "rarity": score.rarity,
            "units": score.units,
            "image_digest": score.image_digest,
            "warnings": [warning.to_dict() for warning in score.warnings],
        }
        # The checksum ignores the order of keys, and the order of metrics matters.
        result = jsonable({**result, "metrics": list(score.metrics.items())})
        entry = {"format": FORMAT, "version": VERSION, "sha256": digest(result), "result": result}
        for path in self._places(key):
            if not os.path.lexists(path):
                return write_atomically(path, json.dumps(entry, allow_nan=False) + "\n")
            if read_entry(path, key, source, lambda known, _: known >= made):
                return None  # Another run got there first.

    def _places(self, key: str) -> Iterator[Path]:
        """An entry that is damaged, outdated or newer stays, and the next name is used."""
        yield self.folder / f"{key}.result"
        yield from (self.folder / f"{key}.{number}.result" for number in itertools.count(2))


def read_entry(
    path: Path, key: str, source: str, holds: Callable[[int, Score], bool] = lambda *_: True
) -> Score | None:
    """None unless it is whole, of a known version, and the entry for this key.

    `holds` is asked too, with the number of corrections that the entry knew of, and its score.
    """
    note_input(path)
    try:
        if not path.is_file() or path.stat().st_size > MAX_ENTRY:
            return None
        entry = json.loads(path.read_bytes())
        result = entry["result"]
        found = entry["format"], entry["version"], entry["sha256"], result["key"]
        if found != (FORMAT, VERSION, digest(result), key):
            return None
        score = _score_of(result).reworded(result["source"], source)
        return score if holds(result.get("corrections", 0), score) else None
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None


def _score_of(result: dict[str, Any]) -> Score:
    return Score(
        {name: math.nan if value is None else value for name, value in result["metrics"]},
        np.array(result["draws"], np.float64),
        Allowance(result["widening"], result["freedom"]),
        np.array(result["class_ap"], np.float64),
        np.array(result["class_objects"], np.int64),
        result["image_count"],
        result["image_digest"],
        [InputWarning(**warning) for warning in result["warnings"]],
        result.get("rarity", rarity(np.array(result["class_objects"], np.int64))),
        result.get("units", result["image_count"]),
    )
