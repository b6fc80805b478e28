"""Tables and paragraphs for a terminal or a notebook, in which users' names stay plain text."""

from __future__ import annotations

from collections.abc import Sequence

from cocoeval_lite._base.output import printable

WIDTH = 80
GAP = "  "
NARROWEST_NAME = 12


def wrapped(text: str, first: str = "", rest: str = "") -> str:
    """A paragraph for the terminal, in which paths and options stay whole."""
    import textwrap

    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def text_table(header: Sequence[str], rows: Sequence[Sequence[object]], left: int = 1) -> str:
    """The first `left` columns are names, which are cut to keep within WIDTH."""
    from rich.cells import cell_len, set_cell_size

    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    widths = [min(width, WIDTH) for width in widths]
    room = WIDTH - len(GAP) * (len(widths) - 1)
    while sum(widths) > room and max(widths[:left], default=0) > NARROWEST_NAME:
        widths[widths.index(max(widths[:left]))] -= 1

    def fitted(cell: str, column: int) -> str:
        spare = widths[column] - cell_len(cell)
        if spare < 0:
            return set_cell_size(cell, widths[column] - 1) + "…"
        return cell + " " * spare if column < left else " " * spare + cell

    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(GAP.join(map(fitted, line, range(len(line)))).rstrip() for line in lines)


def html_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    from html import escape

    def line(tag: str, cells: Sequence[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"
