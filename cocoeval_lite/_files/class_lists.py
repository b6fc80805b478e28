"""Lists of class names: classes.txt, obj.names, and the `names` of a data.yaml."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cocoeval_lite._base.errors import InputError, quote, some
from cocoeval_lite._data.option_kinds import PathLike
from cocoeval_lite._data.records import ClassList
from cocoeval_lite._files.folders import Folder
from cocoeval_lite._files.json_text import parse_json
from cocoeval_lite._files.opening import decoded, read_bytes, read_text
from cocoeval_lite._files.paths import suffix_of

YAML_SUFFIXES = (".yaml", ".yml")
NAMES_KEY = rb"(^|[\r\n])[^ -~\t\r\n]{0,3}[\"']?names[\"']? *:"  # Perhaps after a byte order mark.
MAX_YAML = 2**22
MAX_VALUES, MAX_DEPTH, MAX_ALIASES = 200_000, 100, 50  # In a YAML file.
MAX_CLASSES = 10**6
MAX_UNNAMED = 1000  # Each index that a list skips becomes a class.


def read_names(source: PathLike | Sequence[str] | Mapping[Any, str]) -> list[str]:
    """The class names, in the order of their indexes."""
    if not isinstance(source, str | os.PathLike):
        return listed_names(source, "names")
    path = Path(source)
    if suffix_of(path) in (*YAML_SUFFIXES, ".json"):
        is_json = suffix_of(path) == ".json"
        settings = (
            parse_json(path, read_bytes(path), lines_allowed=False) if is_json else read_yaml(path)
        )
        if isinstance(settings, dict) and not all(key.isdecimal() for key in settings):
            settings = settings.get("names") or settings.get("id2label") or _categories(settings)
        names = listed_names(settings, str(path))
        if "\ufffd" in "".join(names):
            read_text(path)  # That words the error, if bytes were replaced.
        return names
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    numbered = [re.fullmatch(rf"{index}[:\s]\s*(.+)", line) for index, line in enumerate(lines)]
    if len(lines) > 1 and all(numbered):
        lines = [match[1] for match in numbered if match]
    return listed_names(lines, str(path))


def _categories(dataset: Mapping[str, Any]) -> list[Any] | None:
    """The names of a COCO dataset's classes, in order of id."""
    try:
        ordered = sorted(dataset["categories"], key=lambda category: float(category["id"]))
        return [category["name"] for category in ordered]
    except (KeyError, TypeError, ValueError, OverflowError):
        return None


def listed_names(names: object, source: str) -> list[str]:
    if isinstance(names, set | frozenset):
        raise InputError(f"{source} is a set, which has no order. Give a list, in order of index.")
    if isinstance(names, Mapping):
        names = _by_index(names, source)
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else []
    if not listed or not all(isinstance(name, str | int) for name in listed):
        raise InputError(
            f"{source} holds no list of class names{f', but {quote(names)}' if names else ''}. "
            "Give one name a line, or in YAML `names:` with a list or with index: name pairs."
        )
    return [str(name) for name in listed]


def has_names(settings: Any) -> bool:
    """A data set's YAML file may leave them blank, and only count its classes."""
    names = settings.get("names") if isinstance(settings, dict) else None
    return bool(names) and names not in ("null", "~")


def _by_index(names: Mapping[Any, Any], source: str) -> list[Any]:
    for key in names:
        if not re.fullmatch(r"\d{1,9}", str(key)) or int(key) >= MAX_CLASSES:
            raise InputError(
                f"{source}: {quote(key)} is not a class index from 0 to the limit of "
                f"{MAX_CLASSES:,}. Write the names as index: name pairs."
            )
    indexed = {int(key): name for key, name in names.items()}
    count = max(indexed, default=-1) + 1
    if count - len(indexed) > MAX_UNNAMED:
        raise InputError(
            f"{source} names {len(indexed):,} of the indexes from 0 to {count - 1:,}, and skips "
            f"more than the limit of {MAX_UNNAMED:,}. Number the classes from 0 without gaps."
        )
    return [indexed.get(index, str(index)) for index in range(count)]


def read_yaml(path: Path) -> Any:
    """A YAML document with every scalar left as text, so that `no` and `1.0` remain names."""
    import yaml

    def check(count: int, limit: int, unit: str) -> None:
        if count > limit:
            raise InputError(
                f"{path} is past the limit of {limit:,} {unit} for YAML. Give the folder of "
                "labels, and with --names a text file that has one class name a line."
            )

    data = read_bytes(path)
    check(-(-len(data) >> 20), MAX_YAML >> 20, "MiB")
    # A comment may be in any encoding. `read_names` refuses a name that is.
    text, loader = decoded(path, data, "replace"), getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    values = depth = aliases = 0
    try:
        for event in yaml.parse(text, loader):  # This can stop early, and loading cannot.
            values += isinstance(event, yaml.NodeEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            check(values, MAX_VALUES, "values")
            check(aliases, MAX_ALIASES, "aliases")
            check(depth, MAX_DEPTH, "nested levels")
        return yaml.load(text, loader)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        if "nesting" in str(problem):  # The parser looks ahead, and may have a limit of its own.
            check(MAX_DEPTH + 1, MAX_DEPTH, "nested levels")
        line = mark and min(mark.line + 1, len(text.splitlines()))
        raise InputError(
            f"{path}{f', line {line}' if line else ''}: not valid YAML "
            f"({problem or 'it holds a control character'}). Fix the file."
        ) from None


def dataset_yamls(folder: Folder) -> list[Path]:
    """The YAML files that describe a data set. data.yaml comes before any other."""
    found = [
        path
        for path in folder.files(*YAML_SUFFIXES)
        if path.is_file()
        and path.stat().st_size <= MAX_YAML
        and re.search(NAMES_KEY, read_bytes(path, peek=True).replace(b"\0", b""))
    ]
    return [path for path in found if path.stem.lower() == "data"] or found


def classes_beside(labels: Path) -> ClassList | None:
    found = nearest_list(labels)
    return by_position(found[1]) if found else None


def nearest_list(labels: Path) -> tuple[Path, list[str]] | None:
    """A file and its names, looked for from a folder of labels up to its data set's root."""
    labels = labels.resolve()
    above = labels.parents[: 2 if "labels" in labels.parts[-2:] else 1]
    for place in (labels, *above):
        if not os.access(place, os.R_OK):
            break
        folder = Folder.at(place)
        lists = [path for path in folder.files("classes.txt") if len(path.stem) == len("classes")]
        files = lists or folder.files(".names")
        files = files or [path for path in dataset_yamls(folder) if has_names(read_yaml(path))]
        found = [read_names(path) for path in files]
        if any(names != found[0] for names in found):
            raise InputError(
                f"{place} holds several lists of classes: {some([path.name for path in files])}. "
                "Say with --names which one the labels use."
            )
        if found:
            return files[0], found[0]
    return None


def by_position(names: list[str]) -> ClassList:
    return ClassList(list(range(len(names))), names)
