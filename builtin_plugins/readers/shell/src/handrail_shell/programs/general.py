"""Readers for programs that their entry in the table fully describes."""

from __future__ import annotations

from handrail_shell.call import Call


def by_table(call: Call) -> None:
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


def transform(call: Call) -> None:
    """A filter such as `envsubst`, which prints its input in a changed form."""
    call.add_to_output(call.input())
