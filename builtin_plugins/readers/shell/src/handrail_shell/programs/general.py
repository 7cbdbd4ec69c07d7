"""Readers for programs that their entry fully describes, and for programs without an entry."""

from __future__ import annotations

from handrail import Unknown
from handrail_shell.arguments import UNLISTED
from handrail_shell.call import Call
from handrail_shell.programs.interpreters import run_file


def by_table(call: Call) -> None:
    if call.entry is UNLISTED:
        _unlisted(call)
        return
    roles = call.entry.operands[1:] if call.holds(call.entry.given) else call.entry.operands
    if not roles:
        return
    recursive = call.holds(call.entry.recursive)
    inputs = 0
    for index, word in enumerate(call.operands):
        role = roles[min(index, len(roles) - 1)]
        if role in ("read", "use"):
            stream = call.input(word, recursive=recursive and call.is_folder(word))
            if role == "read":
                call.add_to_output(stream)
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
        call.add_to_output(call.input())


def _unlisted(call: Call) -> None:
    call.add_to_output(call.input())
    command = call.flags.get("--", ())
    if isinstance(call.program, Unknown):
        call.opaque("the program is computed")
    elif "/" in call.argv[0] and run_file(call):
        return
    elif len(command) > 1 and call.shell.programs.find(command[0]):
        before = call.operands[: -len(command)]
        if not before or {"run", "exec"}.intersection(before):
            call.execute(command)


def transform(call: Call) -> None:
    """A filter such as `envsubst`, which prints its input in a changed form."""
    call.add_to_output(call.input())
