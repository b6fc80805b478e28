"""The input and protocol options that every command takes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from cocoeval_lite._api import quiet_evaluate
from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._cli.console import progress, show
from cocoeval_lite._cli.guard import InputPath
from cocoeval_lite._data.option_kinds import FOLDER, SWITCH
from cocoeval_lite._data.options import OPTIONS, Option, Options, flag_of, options_of
from cocoeval_lite._result import Result

Command = TypeVar("Command", bound=Callable[..., Any])


def _flag(option: Option[Any]) -> Callable[[Command], Command]:
    kind = option.kind
    settings: dict[str, Any] = {"type": kind.from_text, "metavar": kind.metavar}
    if kind is SWITCH:
        settings = {"is_flag": True}
    elif kind.choices:
        settings = {"type": click.Choice(list(kind.choices()))}
    elif kind is FOLDER:
        settings["type"] = InputPath(exists=True, file_okay=False)
    elif kind.is_path:
        settings["type"] = InputPath(readable=False)  # The reader says what is wrong with it.
    return click.option(flag_of(option.name), help=option.help, **settings)


def _show_help(context: click.Context, _: click.Parameter, asked: bool) -> None:
    """As click's own, but with the table's options under their headings."""
    if not asked or context.resilient_parsing:
        return
    sections: dict[str, list[tuple[str, str]]] = {"Options": []}
    for parameter in context.command.get_params(context):
        if isinstance(parameter, click.Option) and (record := parameter.get_help_record(context)):
            option = OPTIONS.get(parameter.name or "")
            if option and option.kind.choices:  # A long list cannot be wrapped on the left.
                choices = ", ".join(option.kind.choices())
                record = f"{parameter.opts[0]} NAME", f"{option.help} One of: {choices}."
            sections.setdefault(option.group if option else "Options", []).append(record)
    page = context.make_formatter()
    context.command.format_usage(context, page)
    context.command.format_help_text(context, page)
    for heading, records in sections.items():
        with page.section(heading):
            page.write_dl(records)
    show(page.getvalue().rstrip())
    context.exit()


def scoring_options(command: Command) -> Command:
    """The arguments GT and PRED..., and the shared options. Put it below a command's own."""
    command = click.argument("pred", nargs=-1, required=True)(shared_options()(command))
    return click.argument("gt")(command)


def shared_options(*sides: str) -> Callable[[Command], Command]:
    """The table's options that concern these sides, or all of them, and --threads and --json."""
    shared: list[Any] = [
        *map(_flag, options_of(*sides).values()),
        click.option(
            "--threads",
            help="Default: the cores this process may use.",
            type=click.IntRange(min=1),
            metavar="N",
        ),
        click.option("--json", "as_json", is_flag=True, help="Print one JSON document."),
        click.help_option("-h", "--help", callback=_show_help),
    ]

    def with_options(command: Command) -> Command:
        for decorate in reversed(shared):
            command = decorate(command)
        return command

    return with_options


def library_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], int]:
    """The keywords that were given, and the number of threads."""
    given = {name: value for name, value in options.items() if value is not None}
    return given, thread_count(given.pop("threads", None))


def scored(gt: str, pred: Sequence[str], options: Mapping[str, Any]) -> Result:
    """Several PRED are the parts of one set of predictions."""
    given, threads = library_options(options)
    source = Path(pred[0]) if len(pred) == 1 else [Path(part) for part in pred]
    with progress():
        return quiet_evaluate(Path(gt), source, threads, Options.parse(given))
