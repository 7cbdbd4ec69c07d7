"""Finds the command, runs it, and prints its result or its error."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from handrail._crashes import complete_traceback
from handrail._errors import HandrailError
from handrail._extensions import Command
from handrail._plugins import Plugins
from handrail._registry import Registry
from handrail.cli._invocation import Invocation, Result, plain
from handrail.cli._options import add_global_options

_NEED_NO_FOLDER = ("--cwd", "--help", "-h", "--version")
_MAIN_AREAS = ("Every day", "Set-up")
"""The areas that `handrail --help` shows. `handrail help` shows all."""


def command_list(commands: Iterable[Command]) -> dict[str, list[tuple[str, str]]]:
    """Return the name and description of each top-level command, grouped by area."""
    by_name = {command.name: command for command in commands}
    areas: dict[str, list[tuple[str, str]]] = {}
    for name, command in sorted(by_name.items()):
        if name.rpartition(" ")[0] not in by_name:
            areas.setdefault(command.area, []).append((name, command.help))
    return {area: areas[area] for area in sorted(areas, key=lambda a: (a not in _MAIN_AREAS, a))}


class MainGroup(click.Group):
    """Lists the commands from their descriptions, and imports only the command that is run."""

    def __init__(self, commands: Sequence[Command]) -> None:
        super().__init__("handrail", help="A guardrail for AI coding agents.")
        self.epilog = "`handrail help` lists the other commands."
        self.registered = {command.name: command for command in commands}
        self.context_settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
        click.version_option(package_name="handrail", message="handrail %(version)s")(self)
        add_global_options(self, hidden=False)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({name.split()[0] for name in self.registered})

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for area, rows in command_list(self.registered.values()).items():
            if area in _MAIN_AREAS:
                with formatter.section(area):
                    formatter.write_dl(rows)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        subcommands = {
            n.split()[1]: c for n, c in self.registered.items() if n.startswith(f"{name} ")
        }
        if name not in self.registered and not subcommands:
            return None
        command = _load(self.registered[name]) if name in self.registered else click.Group(name)
        if isinstance(command, click.Group):
            for word, entry in subcommands.items():
                command.add_command(add_global_options(_load(entry)), word)
        return add_global_options(command)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            nearest = get_close_matches(args[0], names, 1)
            raise HandrailError(
                "unknown_command",
                f"There is no command '{args[0]}'.",
                f"Did you mean `{nearest[0]}`?" if nearest else "`handrail help` lists them.",
            )
        name, command, rest = super().resolve_command(ctx, args)
        if ctx.obj:
            ctx.obj.command = " ".join([args[0], *_subcommands(command, rest)])
        return name, command, rest


def _load(entry: Command) -> click.Command:
    command: click.Command = resolve_name(entry.target)
    command.help = command.help or entry.help
    return command


def _subcommands(command: click.Command | None, words: list[str]) -> list[str]:
    path = []
    for word in words:
        if isinstance(command, click.Group) and word in command.commands:
            command = command.commands[word]
            path.append(word)
    return path


def all_commands(invocation: Invocation) -> dict[str, click.Command]:
    """Import every command that can be run, and return the commands by their words."""

    def walk(group: click.Group, prefix: str) -> Iterator[tuple[str, click.Command]]:
        ctx = click.Context(group)
        for name in group.list_commands(ctx):
            command = group.get_command(ctx, name)
            if command is None or command.hidden:
                continue
            if not isinstance(command, click.Group) or command.invoke_without_command:
                yield prefix + name, command
            if isinstance(command, click.Group):
                yield from walk(command, f"{prefix}{name} ")

    return dict(walk(MainGroup(invocation.commands), ""))


def _execute(invocation: Invocation, argv: Sequence[str]) -> Any:
    main = MainGroup(invocation.commands)
    try:
        return main.main(list(argv), "handrail", standalone_mode=False, obj=invocation)
    except click.exceptions.NoArgsIsHelpError as error:
        return Result({"help": error.format_message()}, error.format_message())
    except click.ClickException as error:
        hint = " ".join(filter(None, ("See `handrail", invocation.command, "--help`.")))
        if (entry := main.registered.get(invocation.command)) and entry.examples:
            hint = f"For example: `{entry.examples[0]}`. {hint}"
        raise HandrailError("usage", error.format_message(), hint) from error
    except click.Abort as error:
        raise HandrailError("interrupted", "Interrupted.") from error
    except OSError as error:
        raise HandrailError("io", str(error)) from error


def run(
    argv: Sequence[str], plugins: Plugins, env: Mapping[str, str], cwd: Path | None = None
) -> int:
    """Run one `handrail` command line, print its output, and return its exit status."""
    try:
        invocation = Invocation(plugins, env, cwd or Path.cwd())
    except FileNotFoundError:
        invocation = Invocation(plugins, env, Path(os.sep))
        if not any(word.partition("=")[0] in _NEED_NO_FOLDER for word in argv):
            hint = "Change to another, or name one with --cwd."
            gone = HandrailError("no_folder", "The current folder no longer exists.", hint)
            _print_error(invocation, gone, "--json" in argv)
            return 2
    colour = False if env.get("NO_COLOR") else None
    try:
        result = _execute(invocation, argv)
    except Exception as error:
        options = argv[: argv.index("--")] if "--" in argv else argv
        if invocation.verbose or "--verbose" in options:
            sys.excepthook(type(error), error, error.__traceback__)
        _print_error(invocation, error, invocation.json or "--json" in options)
        return 2
    if not isinstance(result, Result):
        return result if isinstance(result, int) else 0
    if invocation.json:
        click.echo(
            json.dumps({"ok": True, "command": invocation.command, "data": plain(result.data)})
        )
    elif result.text and (result.failed or not invocation.quiet):
        text = result.text.encode("utf-8", "backslashreplace").decode()
        click.echo(text.removesuffix("\n"), color=colour)
    return int(result.failed)


def _print_error(invocation: Invocation, error: Exception, as_json: bool) -> None:
    if not isinstance(error, HandrailError):
        message = f"Unexpected {type(error).__name__}: {error}"
        error = HandrailError("internal", message, "Run it with --verbose to see where.")
    if Registry(invocation.context).can_redact:
        complete_traceback(error, invocation.context.redact)
    message, hint = invocation.context.redact(error.message), error.hint
    if error.code in ("needs_plugin", "unknown_format"):
        hint += _missing_plugins(invocation)
    if as_json:
        details = {"code": error.code, "message": message, "hint": hint}
        click.echo(json.dumps({"ok": False, "command": invocation.command, "error": details}))
    else:
        click.echo(f"Error: {message}\n{hint}".rstrip(), err=True)


def _missing_plugins(invocation: Invocation) -> str:
    plugins, name = invocation.plugins, invocation.command.partition(" ")[0]
    owners = {owner for owner, entry in plugins.collect("handrail_commands") if entry.name == name}
    unmet = Registry(invocation.context).unmet_requirements
    missing = ", ".join(needed for owner, needed in unmet if owner in owners)
    return f" `handrail {name}` needs plugins that are not installed: {missing}." if missing else ""
