"""`capabilities`, `schema` and `examples`: Handrail described for agents."""

from __future__ import annotations

import json
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import click

from handrail import HandrailError, Registry, limits
from handrail.cli import Invocation, Result, all_commands, own_parameters, plain, table

_JSON_TYPES = {"integer": "integer", "integer range": "integer", "boolean": "boolean"}
_JSON_TYPES |= {"float": "number", "float range": "number", "object": "object"}


def _property(parameter: click.Parameter) -> dict[str, Any]:
    value: dict[str, Any] = {"type": _JSON_TYPES.get(parameter.type.name, "string")}
    if isinstance(parameter.type, click.Choice):
        value["enum"] = plain(list(parameter.type.choices))
    if parameter.multiple or parameter.nargs != 1:
        value = {"type": "array", "items": value}
    if isinstance(parameter.default, str | int | float):
        value["default"] = parameter.default
    described = getattr(parameter, "help", None)
    if described:
        value["description"] = described
    return value


def input_schema(name: str, command: click.Command) -> dict[str, Any]:
    parameters = own_parameters(command)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"handrail {name}",
        "description": command.get_short_help_str(200),
        "type": "object",
        "properties": {parameter.name: _property(parameter) for parameter in parameters},
        "required": [parameter.name for parameter in parameters if parameter.required],
        "additionalProperties": False,
    }


def _unknown(name: str) -> HandrailError:
    return HandrailError(
        "unknown_command", f"There is no command '{name}'.", "See `handrail schema`."
    )


@click.command()
@click.pass_obj
def capabilities(invocation: Invocation) -> Result:
    """List the commands, hosts, gates, formats and limits of this installation."""
    context = invocation.context
    registry = Registry(context)
    gates = [gate.name for gate in registry.gates]
    with suppress(HandrailError):  # `handrail plugins` is the place that reports a broken plugin.
        gates += [gate.name for _, gate in registry.file_gates()]
    data = {
        "version": version("handrail"),
        "commands": [
            {"name": command.name, "help": command.help, "people_only": command.people_only}
            for command in sorted(invocation.commands, key=lambda command: command.name)
        ],
        "hosts": {
            name: host.capabilities for name, host in sorted(Registry(context).hosts.items())
        },
        "gates": sorted(set(gates)),
        "formats": sorted(registry.formats),
        "input": ["arguments", "--input JSON", "--input @FILE", "--input -"],
        "exit_codes": {
            "0": "fine",
            "1": "a stop, a finding or a failed check",
            "2": "could not do it",
        },
        "limits": {name.lower(): getattr(limits, name) for name in limits.STATED},
    }
    names = {"commands": sorted(command.name for command in invocation.commands)}
    listed = plain(data) | names
    rows = [
        (key, ", ".join(listed[key]) or "none") for key in ("commands", "hosts", "gates", "formats")
    ]
    return Result(data, table([("version", data["version"]), *rows]))


@click.command()
@click.argument("command", nargs=-1)
@click.pass_obj
def schema(invocation: Invocation, command: tuple[str, ...]) -> Result:
    """Print the JSON Schema of what COMMAND takes with --input. Without one, list them."""
    name, commands = " ".join(command), all_commands(invocation)
    if not name:
        rows = {name: each.get_short_help_str(200) for name, each in commands.items()}
        return Result({"schemas": rows}, table(rows.items()))
    if name not in commands:
        raise _unknown(name)
    described = input_schema(name, commands[name])
    return Result(described, json.dumps(described, indent=2))


@click.command()
@click.argument("command", nargs=-1)
@click.pass_obj
def examples(invocation: Invocation, command: tuple[str, ...]) -> Result:
    """Show example command lines, for COMMAND or for all."""
    name = " ".join(command)
    entries = [o for o in invocation.commands if not name or o.name.split()[0] == command[0]]
    if not entries:
        raise _unknown(name)
    lines = sorted(line for entry in entries for line in entry.examples)
    lines = [line for line in lines if f"handrail {name}" in line] or lines
    return Result({"examples": lines}, "\n".join(lines))
