"""The `browse` command."""

from __future__ import annotations

import contextlib
import os
import shlex
import sys
from typing import Any

import click

from cocoeval_lite._browser.server import LOOPBACK, MAX_PORT, Browser, check_installed
from cocoeval_lite._cli.console import note, progress, show, show_json, show_warnings
from cocoeval_lite._cli.guard import OutputFile
from cocoeval_lite._cli.options import scored, shared_options


@click.command("browse")
@click.argument("gt")
@click.argument("pred")
@click.argument("pred_b", required=False)
@click.option(
    "--at",
    type=float,
    metavar="SCORE",
    help="The confidence to start at. Default: the one with each model's best F1.",
)
@click.option(
    "--marks",
    type=OutputFile(),
    help="Keep marks in this JSON file, from one run to the next.",
)
@click.option(
    "--follow-links",
    is_flag=True,
    help="Also show images that links in the folder of --images lead to, outside it.",
)
@click.option(
    "--port",
    type=click.IntRange(0, MAX_PORT),
    default=0,
    metavar="N",
    help="The port to listen on. Default: a free one.",
)
@click.option(
    "--host",
    default=LOOPBACK,
    metavar="ADDRESS",
    help=f"The address to listen on. Default: {LOOPBACK}, which only this machine can reach.",
)
@click.option("--no-open", is_flag=True, help="Only print the address, and open no web browser.")
@shared_options()
def command(
    gt: str,
    pred: str,
    pred_b: str | None,
    at: float | None,
    marks: str | None,
    follow_links: bool,
    port: int,
    host: str,
    no_open: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Look at every error on its image, in a local web page.

    Give the folder of the images with --images, and PRED_B to see two models side by side. Label
    errors can be marked and downloaded. Ctrl-C stops the server.

    Over SSH, run it there with --port 8765. Then run the line below on your own machine, and open
    the address that was printed.

    \b
        ssh -N -L 8765:127.0.0.1:8765 USER@SERVER
    """
    from cocoeval_lite._browser.session import Session

    check_installed()
    results = [scored(gt, [path], options) for path in (pred, pred_b) if path is not None]
    first = results[0]
    first.warnings = list({str(w): w for result in results for w in result.warnings}.values())
    with progress():
        models = [result._outcomes() for result in results]
        session = Session(models, first.warnings, at, options["images"], marks, follow_links)
    first.warnings = session.warnings
    with Browser(session, host, port) as browser:
        show_warnings(session.warnings)
        if as_json:
            show_json(first._document(url=browser.url))
        else:
            show(browser.url)
        _advise(browser, options["images"])
        if not (no_open or as_json) and _has_a_screen():
            click.launch(browser.url)
        with contextlib.suppress(KeyboardInterrupt):
            browser.wait()
        if session.marks.is_temporary and len(session.marks):
            note(f"To go on with your marks, add --marks {shlex.quote(str(session.marks.path))}")


def _advise(browser: Browser, images: str | None) -> None:
    if images is None:
        note("Shapes are drawn on a blank. To see the images under them, add --images DIR.")
    if not browser._is_local:
        note("Anyone who has this address can see the images, and the connection is not encrypted.")
    elif "SSH_CONNECTION" in os.environ:
        port = browser._port
        note(f"On your own machine, first run: ssh -N -L {port}:{LOOPBACK}:{port} USER@SERVER")
    note("Open the address in a web browser. Ctrl-C stops the server.")


def _has_a_screen() -> bool:
    """Without one, a text browser might take over the terminal."""
    windows = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    return bool(windows) and sys.stdout.isatty() and "SSH_CONNECTION" not in os.environ
