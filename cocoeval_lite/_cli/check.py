"""The `check` command."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from cocoeval_lite._api import protocol_of
from cocoeval_lite._base.errors import counted, some
from cocoeval_lite._base.output import document, printable
from cocoeval_lite._base.text import text_table, wrapped
from cocoeval_lite._checks.audit import counts_of, findings_in
from cocoeval_lite._checks.audit.split import Finding, Split
from cocoeval_lite._cli import CHECK_FAILED, DONE
from cocoeval_lite._cli.console import note, progress, show, show_json
from cocoeval_lite._cli.options import library_options, shared_options
from cocoeval_lite._data.options import RULES, TRUTH, Options
from cocoeval_lite._protocols.coco import LARGE, MEDIUM, SMALL

MAX_CLASSES_SHOWN = 100


@click.command("check")
@click.argument("gt")
@click.argument("other_gt", required=False)
@click.option("--strict", is_flag=True, help="Exit with status 1 on any finding.")
@click.option(
    "--ignore", multiple=True, metavar="CODE", help="Leave out a kind of finding. May be repeated."
)
@click.option(
    "--top",
    type=click.IntRange(min=0),
    default=5,
    metavar="N",
    help="The places shown for each finding. Default: 5. --json has them all.",
)
@shared_options(TRUTH, RULES)
def command(
    gt: str,
    other_gt: str | None,
    strict: bool,
    ignore: Sequence[str],
    top: int,
    as_json: bool,
    **options: Any,
) -> int:
    """Find faults in the labels, without predictions.

    It counts objects by class and size, and lists corrupt records, repeated, empty and misplaced
    boxes, rare and misspelt classes, and missing and unlabelled images. Given a second split, it
    checks that too, and lists the images that are in both. OTHER_GT may be the name of a
    split of GT, such as train.
    """
    keywords, threads = library_options(options)
    given = Options.parse(keywords)
    protocol = protocol_of(given)
    with progress():
        splits = [Split(Path(gt), protocol, given, threads)]
        others = splits[0].records.other_splits
        if other_gt in others:
            splits.append(Split(Path(gt), protocol, given.replace(image_set=other_gt), threads))
        elif other_gt is not None:
            splits.append(Split(Path(other_gt), protocol, given, threads))
        every = findings_in(splits)
    ignored = set(",".join(ignore).replace(",", " ").split())
    findings = [found for found in every if found.code not in ignored]
    counts = [
        counts_of(split, protocol.area_ranges[1:] or (SMALL, MEDIUM, LARGE)) for split in splits
    ]
    if as_json:
        listed = [
            {
                "code": code,
                "message": _with_first(message, places),
                "count": total,
                "places": places,
            }
            for code, message, total, places in findings
        ]
        show_json(document(protocol.name, protocol.iou_type, [], findings=listed, splits=counts))
    else:
        paragraphs = [text for split in counts for text in _counts(split)]
        paragraphs += [_finding(found, top) for found in findings]
        paragraphs.append(f"{counted(len(findings), 'finding') if findings else 'No findings'}.")
        show("\n\n".join(paragraphs))
    if findings and (idle := sorted(ignored - {found.code for found in every})):
        left = ", ".join(dict.fromkeys(found.code for found in findings))
        note(f"hint: --ignore {some(idle)} left nothing out. The codes found are: {left}.")
    if others and other_gt is None:
        names = " or ".join(others)
        note(printable(f"hint: One split was read. To check it against another, add {names}."))
    return CHECK_FAILED if strict and findings else DONE


def _with_first(message: str, places: Sequence[str]) -> str:
    return f"{message} The first: {places[0]}." if places else message


def _counts(split: dict[str, Any]) -> Iterator[str]:
    rows, empty = split["per_class"], split["empty_images"]
    totals = (split["objects"], "object"), (len(rows), "class"), (split["images"], "image")
    yield wrapped(f"{split['source']}: {', '.join(counted(*total) for total in totals)}") + (
        "\n" + wrapped(f"No objects in {counted(len(empty), 'image')}: {some(empty)}")
        if empty
        else ""
    )
    if not rows:
        return
    columns = list(rows[0])[2:]
    total = {name: sum(row[name] for row in rows) for name in columns}
    total |= {"name": "All", "images": split["images"] - len(empty)}
    shown = sorted(rows, key=lambda row: -row["objects"])[:MAX_CLASSES_SHOWN]
    cells = [[row["name"], *(f"{row[name]:,}" for name in columns)] for row in (total, *shown)]
    yield text_table(["Class", *map(str.capitalize, columns)], cells)
    if len(rows) > len(shown):
        yield f"--json has the other {counted(len(rows) - len(shown), 'class')}."


def _finding(found: Finding, top: int) -> str:
    lines = [wrapped(f"{found.message} [{found.code}]")]
    lines += [f"  {printable(place)}" for place in found.places[:top]]
    if 0 < top < len(found.places):
        lines.append(f"  and {len(found.places) - top:,} more")
    return "\n".join(lines)
