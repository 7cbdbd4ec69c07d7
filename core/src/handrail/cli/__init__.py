"""The frame in which every command runs.

A command is a plain click command. It receives the `Invocation` through `@click.pass_obj`, and
returns a `Result` or raises `HandrailError`. The frame adds the global options and prints the
result.
"""

from handrail.cli._frame import all_commands, command_list, run
from handrail.cli._invocation import (
    Invocation,
    Result,
    check_lines,
    counted,
    plain,
    printable,
    table,
)
from handrail.cli._options import JSON_OBJECT, DefaultGroup, options, own_parameters

__all__ = [
    "JSON_OBJECT",
    "DefaultGroup",
    "Invocation",
    "Result",
    "all_commands",
    "check_lines",
    "command_list",
    "counted",
    "options",
    "own_parameters",
    "plain",
    "printable",
    "run",
    "table",
]
