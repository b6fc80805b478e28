"""Fill in a template. Whatever it is given stays text."""

from __future__ import annotations

import functools
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from cocoeval_lite import __version__
from cocoeval_lite._analysis.slice_words import interval_text, value_text
from cocoeval_lite._base.errors import counted
from cocoeval_lite._base.output import fraction, printable
from cocoeval_lite._base.text import shorten
from cocoeval_lite._views.paths import without_folders

MAX_NAME = 300


def render(template_name: str, **context: Any) -> str:
    return _environment().get_template(template_name).render(context)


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
        interval=interval_text,
        value=value_text,
        without_folders=without_folders,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def _asset(name: str) -> Markup:
    """A style sheet or script of ours, to be placed in the page."""
    return Markup(
        (resources.files("cocoeval_lite._views.pages") / "assets" / name).read_text("utf-8")
    )
