"""Programs whose table says it all, and those that have none."""

from __future__ import annotations

from handrail import Unknown
from handrail_shell.call import Call
from handrail_shell.programs.interpreters import run_file
from handrail_shell.table import UNLISTED, find_spec


def by_table(call: Call) -> None:
    if call.spec is UNLISTED:
        _unlisted(call)
        return
    roles = call.spec.operands[call.holds("given") :]
    recursive = call.holds("recursive")
    inputs = 0
    for index, word in enumerate(call.operands if roles else ()):
        role = roles[min(index, len(roles) - 1)]
        if role in ("read", "use"):
            stream = call.input(word, recursive=recursive and call.is_folder(word))
            if role == "read":
                call.pass_on(stream)
                inputs += 1
        elif role == "delete":
            call.delete(word, recursive=recursive)
        elif role == "write" and word != "-":
            call.write(word)
        elif role == "edit":
            call.write(word, mode="edit")
        elif role == "metadata":
            call.write(word, mode="metadata", recursive=recursive)
    if "read" in roles and not inputs:
        call.pass_on(call.input())


def _unlisted(call: Call) -> None:
    call.pass_on(call.input())
    command = call.flags.get("--", ())
    if isinstance(call.program, Unknown):
        call.opaque("the program is computed")
    elif "/" in call.argv[0] and run_file(call):
        return
    elif len(command) > 1 and find_spec(command[0]) is not UNLISTED:
        before = call.operands[: -len(command)]
        if not before or {"run", "exec"}.intersection(before):
            call.execute(command)


def transform(call: Call) -> None:
    """It changes its input and passes that on, whatever its operands."""
    call.pass_on(call.input())
