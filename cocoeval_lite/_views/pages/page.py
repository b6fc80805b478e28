"""Fill in a template. Whatever it is given stays text."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Sequence
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from cocoeval_lite import __version__
from cocoeval_lite._base.errors import counted
from cocoeval_lite._base.output import fraction, printable
from cocoeval_lite._base.text import shorten

MAX_NAME = 300
_ROOT = re.compile(r"(?<![^\s'\"`(\[=])(?:[A-Za-z]:|~|\.\.)?[\\/]+(?=\S)")
_FOLDERS = re.compile(r"(?:[^\s'\"\\/]*[\\/])*(?=[^\s'\"\\/])|")


def render(template_name: str, **context: Any) -> str:
    return _environment().get_template(template_name).render(context)


def without_folders(message: str) -> str:
    """Full paths cut to their last part. The folders are no business of a page's readers."""
    kept = ""
    while root := _ROOT.search(message):
        kept, message = kept + message[: root.start()], message[root.start() :]
        end = len(root[0])
        if not message.startswith(("//", "\\\\")):  # A network share is not to be asked.
            # Only the disk can tell a folder with spaces in its name from the words after a path.
            ends = (slash.end() for slash in re.finditer(r"[\\/](?=\S)", message))
            end = max([end, *(at for at in ends if os.path.isdir(message[:at]))])  # noqa: PTH112
        message = _FOLDERS.sub("", message[end:], count=1)
    return printable(kept + message)


def without_roots(names: Sequence[str]) -> dict[str, str]:
    """For the names that are full paths, as little of their ends as tells them apart."""
    paths = {name: re.split(r"[\\/]+", name) for name in names if _ROOT.match(name)}
    depth, distinct = 1, len({tuple(parts) for parts in paths.values()})
    while len({tuple(parts[-depth:]) for parts in paths.values()}) < distinct:
        depth += 1
    return {name: "/".join(parts[-depth:]) for name, parts in paths.items()}


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cocoeval_lite._views.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(asset=_asset, version=__version__)
    environment.filters.update(
        counted=counted,
        fraction=fraction,
        thousands="{:,}".format,
        name=lambda text: shorten([text], MAX_NAME)[0],
        shorten=shorten,
        printable=printable,
        without_folders=without_folders,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def _asset(name: str) -> Markup:
    """A style sheet or script of ours, to be placed in the page."""
    return Markup(
        (resources.files("cocoeval_lite._views.pages") / "assets" / name).read_text("utf-8")
    )
