"""The options that every command takes, before or after its name."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

from handrail._errors import HandrailError

F = TypeVar("F", bound=Callable[..., Any])
_FLAGS = {
    "json": "Print one JSON object.",
    "no-input": "Never ask a question.",
    "quiet": "Print only errors and findings.",
    "offline": "Never use the network.",
    "verbose": "Show tracebacks.",
}
_NATIVE: dict[str, list[type]] = {
    "boolean": [bool],
    "integer": [int],
    "float": [int, float],
    "object": [dict],
}


class GlobalOption(click.Option):
    """Marks an option that the frame adds to every command."""


class DefaultGroup(click.Group):
    """A click group that runs its first subcommand when no subcommand is named."""

    ignore_unknown_options = True

    def __init__(self, *args: Any, **named: Any) -> None:
        named |= {"invoke_without_command": True, "callback": click.pass_context(self._alone)}
        super().__init__(*args, **named)

    def _alone(self, ctx: click.Context) -> Any:
        return None if ctx.invoked_subcommand else ctx.invoke(next(iter(self.commands.values())))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        named = args if args[0] in self.commands else [next(iter(self.commands)), *args]
        return super().resolve_command(ctx, named)


def options(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    """Combine click options and arguments into one decorator, for commands that share them."""
    return lambda command: reduce(lambda inner, add: add(inner), reversed(decorators), command)


class _JsonObject(click.types.UnprocessedParamType):
    """JSON text on the command line, or an object within `--input`."""

    name = "object"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            value = json.loads(value) if isinstance(value, str) else value
        except (ValueError, RecursionError) as error:
            self.fail(f"it is not JSON: {error}.", param, ctx)
        return value if isinstance(value, dict) else self.fail("it is no JSON object.", param, ctx)


JSON_OBJECT = _JsonObject()
"""A click type that takes JSON text on the command line, or an object within `--input`."""


def _store(ctx: click.Context, option: click.Parameter, value: Any) -> None:
    if value and ctx.obj:
        setattr(ctx.obj, str(option.name), value)


def _take_input(ctx: click.Context, _: click.Parameter, value: str | None) -> None:
    """Use the JSON object of `--input` as the values of the command's arguments and options."""
    if value is None or ctx.resilient_parsing:
        return
    hint = f"`handrail schema {ctx.command_path.partition(' ')[2]}` describes the input."
    try:
        if value.startswith("@"):
            given = json.loads((ctx.obj.cwd / value[1:]).read_bytes())
        else:
            given = json.loads(sys.stdin.buffer.read() if value == "-" else value)
    except (OSError, ValueError, RecursionError) as error:
        raise HandrailError("bad_input", f"--input cannot be read: {error}.", hint) from error
    if not isinstance(given, dict):
        raise HandrailError("bad_input", "--input must be a JSON object.", hint)
    if unknown := given.keys() - {parameter.name for parameter in own_parameters(ctx.command)}:
        raise HandrailError("bad_input", f"--input has the unknown key '{min(unknown)}'.", hint)
    given = {key: value for key, value in given.items() if value is not None}
    for parameter in own_parameters(ctx.command):
        if parameter.name in given and not _fits(given[parameter.name], parameter):
            message = f"--input gives '{parameter.name}' a value of the wrong type."
            raise HandrailError("bad_input", message, hint)
    ctx.default_map = given


def _fits(value: Any, parameter: click.Parameter) -> bool:
    """Check a JSON value's type, since click converts text but trusts any other value."""
    several = parameter.multiple or parameter.nargs != 1
    if several != isinstance(value, list):
        return False
    kind = parameter.type.name.removesuffix(" range")
    items = value if several else [value]
    return all(type(item) in (str, *_NATIVE.get(kind, ())) for item in items)


def own_parameters(command: click.Command) -> list[click.Parameter]:
    """Return a command's arguments and options, without the global options."""
    return [p for p in command.params if p.expose_value and not isinstance(p, GlobalOption)]


def add_global_options(command: click.Command, *, hidden: bool = True) -> click.Command:
    """Add the global options to a command and its subcommands. Only the main help lists them."""
    if any(isinstance(parameter, GlobalOption) for parameter in command.params):
        return command
    shared: dict[str, Any] = {"expose_value": False, "is_eager": True, "hidden": hidden}
    folder = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
    added = [
        GlobalOption([f"--{name}"], is_flag=True, help=text, callback=_store, **shared)
        for name, text in _FLAGS.items()
    ]
    added.append(
        GlobalOption(["--cwd"], type=folder, help="Act in this folder.", callback=_store, **shared)
    )
    if isinstance(command, click.Group):
        for below in command.commands.values():
            add_global_options(below)
    elif own_parameters(command):
        shared |= {"hidden": False, "metavar": "JSON|@FILE|-", "callback": _take_input}
        added.append(GlobalOption(["--input"], help="Give the arguments as JSON.", **shared))
    command.params = [*command.params, *added]
    return command
