"""Every option of every command, for tests that a new one must not escape."""

import click

from cocoeval_lite import _cli

COMMANDS = {name: _cli._program.get_command(None, name) for name in _cli.COMMANDS}
OPTIONS = [
    (name, parameter)
    for name, command in COMMANDS.items()
    for parameter in command.params
    if isinstance(parameter, click.Option) and not parameter.is_flag
]


def arguments_for(command, truth, predictions, *options):
    """A command line that gives each of the command's arguments the truth or the predictions."""
    count = sum(isinstance(parameter, click.Argument) for parameter in COMMANDS[command].params)
    return [command, truth, *[predictions] * (count - 1), *options]
