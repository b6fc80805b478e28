"""Tables and paragraphs for a terminal or a notebook, in which users' names stay plain text."""

from __future__ import annotations

from collections.abc import Sequence

from cocoeval_lite._base.output import printable

WIDTH = 80
GAP = "  "
MIN_NAME_WIDTH = 12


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


def shorten(names: Sequence[str], width: int) -> list[str]:
    """Printable names of at most `width` columns, cut in the middle.

    Those that would then read alike keep the part where they first differ, not their end.
    """
    from rich.cells import cell_len, set_cell_size

    def cut(name: str, keep_from: int | None = None) -> str:
        head, rest = set_cell_size(name, width // 3), width - width // 3 - 1
        if keep_from is None:
            return f"{head}…{set_cell_size(name[::-1], rest)[::-1]}"
        return f"{head}…{set_cell_size(name[keep_from:], rest - 1)}…"

    names = [printable(name) for name in names]
    alike: dict[str, set[str]] = {}
    for name in names:
        if cell_len(name) > width:
            alike.setdefault(cut(name), set()).add(name)
    short: dict[str, str] = {}
    for text, group in alike.items():
        differs = (len(set(letters)) > 1 for letters in zip(*group, strict=False))
        start = max([*differs, True].index(True) - width // 8, 0)
        short |= {name: cut(name, start) if len(group) > 1 else text for name in group}
    return [short.get(name, name) for name in names]


def text_table(header: Sequence[str], rows: Sequence[Sequence[object]], left: int = 1) -> str:
    """The first `left` columns are names, which are cut to keep within WIDTH."""
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    widths = [min(width, WIDTH) for width in widths]
    room = WIDTH - len(GAP) * (len(widths) - 1)
    while sum(widths) > room and max(widths[:left], default=0) > MIN_NAME_WIDTH:
        widths[widths.index(max(widths[:left]))] -= 1

    def padded(cell: str, column: int) -> str:
        spare = " " * (widths[column] - cell_len(cell))
        return cell + spare if column < left else spare + cell

    lines.insert(1, ["-" * width for width in widths])
    cut = zip(*map(shorten, zip(*lines, strict=True), widths), strict=True)
    return "\n".join(GAP.join(map(padded, line, range(len(line)))).rstrip() for line in cut)


def html_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    from html import escape

    def line(tag: str, cells: Sequence[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"
