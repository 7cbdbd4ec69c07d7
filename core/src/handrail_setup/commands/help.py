"""`handrail help`."""

import click

from handrail.cli import Invocation, Result, command_list, run


@click.command()
@click.argument("command", nargs=-1)
@click.pass_obj
def show_help(invocation: Invocation, command: tuple[str, ...]) -> Result | int:
    """List every command by area, or show the help of COMMAND."""
    if command:
        return run([*command, "--help"], invocation.plugins, invocation.env, invocation.cwd)
    areas = command_list(invocation.commands)
    formatter = click.HelpFormatter(max_width=100)
    for area, rows in areas.items():
        with formatter.section(area):
            formatter.write_dl(rows)
    return Result({area: dict(rows) for area, rows in areas.items()}, formatter.getvalue())
