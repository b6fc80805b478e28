"""Two folders of label maps, paired by name."""

from __future__ import annotations

from pathlib import Path

from cocoeval_lite._base.errors import InputError, counted, some
from cocoeval_lite._files.folders import Folder
from cocoeval_lite._segmentation.maps import SUFFIXES, each_image, read_classes
from cocoeval_lite._segmentation.result import SegmentationResult
from cocoeval_lite._segmentation.semantic import SemanticRules


def score_semantic(
    truth: Path, predictions: Path, rules: SemanticRules, only_predicted: bool, threads: int
) -> SegmentationResult:
    pairs = _paired(truth, predictions, only_predicted)
    tallies = each_image(lambda pair: rules.tally(*map(read_classes, pair)), pairs, threads)
    return rules.result(list(tallies))


def _paired(truth: Path, predictions: Path, only_predicted: bool) -> list[tuple[Path, Path]]:
    """By path within the folders or, where those have none in common, by stem alone."""
    files = _maps_in(truth), _maps_in(predictions)
    if not (truth.is_dir() or predictions.is_dir()):
        return [(truth, predictions)]
    true, predicted = _by_name(files[0], truth), _by_name(files[1], predictions)
    if true.keys().isdisjoint(predicted):
        true, predicted = _by_name(files[0], None), _by_name(files[1], None)
    if true.keys().isdisjoint(predicted):
        raise InputError(
            f"{predictions} has the maps {some([*predicted], 2)}, but {truth} has "
            f"{some([*true], 2)}. Name each prediction as its ground truth is named."
        )
    if not only_predicted and (missing := [name for name in true if name not in predicted]):
        raise InputError(
            f"{predictions} has no map for {counted(len(missing), 'image')} of {truth}: "
            f"{some(missing)}. Predict every image, or add --only-predicted-images."
        )
    return [(path, predicted[name]) for name, path in true.items() if name in predicted]


def _maps_in(path: Path) -> list[Path]:
    if path.suffix.lower() == ".json":
        raise InputError(
            f"{path} is no label map. Give a folder of PNGs or, for COCO's panoptic files, use "
            "`cocoeval-lite panoptic`."
        )
    if path.is_file():
        return [path]
    top = Folder.at(path)
    if files := [file for folder in top.walk() for file in folder.files(*SUFFIXES)]:
        return files
    raise InputError(f"{path} holds no label maps: {top.inventory()}. Give a folder of PNGs.")


def _by_name(files: list[Path], top: Path | None) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in files:
        folders = path.relative_to(top).parts[:-1] if top else ()
        if (first := found.setdefault("/".join([*folders, path.stem]), path)) != path:
            raise InputError(f"{first} and {path} stand for the same image. Keep only one.")
    return found
