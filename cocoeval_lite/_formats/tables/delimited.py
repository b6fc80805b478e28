"""CSV files, with commas, semicolons, tabs or spaces between the fields."""

from __future__ import annotations

import contextlib
import csv
import io
import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

from cocoeval_lite._base.errors import InputError, counted, quote
from cocoeval_lite._data.records import Places, Records
from cocoeval_lite._files.opening import decoded, opened, whole
from cocoeval_lite._formats.folders import lists_images
from cocoeval_lite._formats.registry import Request, Source, what_is_read
from cocoeval_lite._formats.tables.headers import Header, known_names, read_header
from cocoeval_lite._formats.tables.plain import first_line, plain_table
from cocoeval_lite._formats.tables.rows import Block, read_blocks
from cocoeval_lite._scanner.tables import BOX, NUMBER, TEXT

DELIMITERS = ",;\t "
LINES_BEFORE_HEADER = 20
# keras-retinanet's table has no header.
RETINANET_NAMES = ["path", "x1", "y1", "x2", "y2", "class"]
RETINANET_ROW = r"[^,]+\.[A-Za-z]{3,4}((, ?-?[0-9.][0-9.eE+-]*){4}, ?[^,0-9.][^,]*|,{5}),?"
BLOCK_ROWS = 2**9  # Few enough to be freed before the garbage collector takes them for old.


def claims(source: Source, request: Request) -> bool:
    """Excel saves a sheet as Unicode text, with tabs, under the suffix .txt."""
    if len(source.files) != 1 or not source.is_text:
        return False
    lines = (source.start or "").splitlines()[:LINES_BEFORE_HEADER]
    # In an image's own file, a label begins with its class, and names no image.
    return any(map(_as_header, lines)) or (request.is_truth and lists_images(source.files[0]))


def read(source: Source, request: Request) -> Records:
    path = source.files[0]
    with opened(path) as file:
        if (records := _read_plain(path, file, request)) is not None:
            return records
        text = decoded(path, whole(path, file)).replace("\ufeff", "")  # Joined files have several.
    stream = io.StringIO(text, newline="")
    names, delimiter, header_line = _find_header(path, stream, request)
    header = read_header(str(path), names, request)
    lines = array("q")

    def rows() -> Iterator[list[str]]:
        reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                # Files joined end to end repeat the header.
                if any(row) and row != names:
                    lines.append(header_line + reader.line_num)
                    yield row
        except csv.Error as error:
            raise InputError(
                f"{path}, line {header_line + reader.line_num}: not valid CSV ({error}). "
                "Look for a quote that is never closed, or write the file again."
            ) from None

    def blocks(remaining: Iterator[list[str]]) -> Iterator[Block]:
        commas = delimiter == ";"
        while True:
            some_rows = list(islice(remaining, BLOCK_ROWS))
            # Either kind of decimal sign shows in the first rows.
            if len(lines) <= BLOCK_ROWS and not commas:
                commas = _show_decimal_commas(some_rows, header)
            yield _block(some_rows, names, header, decimal_commas=commas)
            if len(some_rows) < BLOCK_ROWS:
                return

    locate = Places([path], "line", numbers=lines)  # They are noted as the rows are read.
    return read_blocks(str(path), _format_name(header), locate, header, blocks(rows()), request)


def _read_plain(path: Path, file: IO[bytes], request: Request) -> Records | None:
    """A header on the first line and regular rows below it, if that is what the file is."""
    names, delimiter = _as_header(first_line(file)) or ([], " ")
    if delimiter == " ":
        return None
    header = read_header(str(path), names, request)
    kinds = dict.fromkeys(header.used, TEXT) | dict.fromkeys(header.numeric, NUMBER)
    kinds |= {box[0]: BOX for box in header.boxes if len(box) == 1}
    if (table := plain_table(file, delimiter, len(names), kinds, request.threads)) is None:
        return None
    locate, block = (
        Places([path], "line", numbers=table.lines),
        Block(table.columns.__getitem__, {}),
    )
    return read_blocks(str(path), _format_name(header), locate, header, [block], request)


def _format_name(header: Header) -> str:
    return "openimages" if header.is_open_images else "csv"


def _find_header(path: Path, stream: io.StringIO, request: Request) -> tuple[list[str], str, int]:
    """The names, the delimiter and the line's number. Titles and comments above are passed over."""
    first = ""
    for number, line in enumerate(islice(stream, LINES_BEFORE_HEADER), 1):
        first = first or line.strip("\r\n ")
        if header := _as_header(line):
            return *header, number
    for delimiter in DELIMITERS if request.is_truth else "":
        if re.fullmatch(RETINANET_ROW, first.replace(delimiter, ",").replace('"', "")):
            stream.seek(0)
            return RETINANET_NAMES, delimiter, 0
    example = "file_name,class,xmin,ymin,xmax,ymax" + ("" if request.is_truth else ",score")
    raise InputError(
        f"{path} has no header that names its columns: "
        f"{f'it begins with {quote(first)}' if first else 'it is empty'}. If it is a table of "
        f"boxes, begin it with a line such as {example}. {what_is_read(request)}"
    )


def _as_header(line: str) -> tuple[list[str], str] | None:
    for delimiter in DELIMITERS if len(line) < csv.field_size_limit() else "":
        with contextlib.suppress(csv.Error):
            names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            # A title has spaces too, and may speak of images and labels.
            if known_names(names) >= (4 if delimiter == " " else 2):
                return names, delimiter
    return None


def _show_decimal_commas(rows: Sequence[Sequence[str]], header: Header) -> bool:
    """1,250 alone may be a thousand and more, but 0,250 and 1,25 cannot."""
    columns = header.numeric
    cells = [row[at].strip() for row in rows for at in columns if at < len(row)]
    unclear = re.compile(r"-?[1-9][0-9]{0,2}(,[0-9]{3})+")
    decimals = (cell for cell in cells if "," in cell and not unclear.fullmatch(cell))
    return any(decimals) and not any("." in cell for cell in cells)


def _block(
    rows: list[list[str]], names: Sequence[str], header: Header, *, decimal_commas: bool
) -> Block:
    faults = {}
    width = len(names)
    needed = max(at + 1 for at, name in enumerate(names) if name)
    for at, row in enumerate(rows):
        if len(row) != width:
            if len(row) < needed or any(row[width:]):
                cause = f"it has {counted(len(row), 'field')} where the header has {needed}"
                faults[at] = cause, "Fix the row, and put quotes around fields with commas"
            rows[at] = (row + [""] * width)[:width]
    columns: list[Sequence[str]] = list(zip(*rows, strict=True)) or [()] * width
    if decimal_commas:
        for at in header.numeric:
            columns[at] = _with_decimal_points(columns[at])
    return Block(columns.__getitem__, faults)


def _with_decimal_points(cells: Sequence[str]) -> Sequence[str]:
    """Where a column has both commas and points, one of them groups thousands. It is left as is."""
    joined = "".join(cells)
    return [cell.replace(",", ".") for cell in cells] if "." not in joined else cells
