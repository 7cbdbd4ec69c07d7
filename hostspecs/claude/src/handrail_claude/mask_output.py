"""Masks secrets in the file in which Claude Code has collected a failed command's output.

`exit_trap` runs this as a program, with the project and the hook client as its arguments. The hook
is asked as it would be after a command that succeeded. To start quickly, this file imports only the
standard library.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

MOST_BYTES = 1 << 20
"""Claude Code shows far less of a failed command's output than this."""
SECONDS = 10
OUTPUTS = (1, 3)
"""The shell's standard output, and its standard error, which the trap has moved."""
NOTE = (
    "[Handrail replaced a credential in this output with [redacted]. "
    "The real value is unchanged. Do not write the mask back.]"
)


def path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")


def host_output() -> int | None:
    """The command may have sent its output to a file of the user's, which must stay as it is."""
    for descriptor in OUTPUTS:
        try:
            path = path_of(descriptor)
        except OSError:
            continue
        if re.search(r"/claude[^/]*/.+/tasks/[\w-]+\.output$", path):
            return descriptor
    return None


def working_folder(project: str) -> str:
    """The folder whose env files count. The command may have left the project."""
    try:
        return os.getcwd() if Path.cwd().is_relative_to(project) else project
    except OSError:
        return project


def masked(text: str, folder: str, client: list[str]) -> str | None:
    """The text with its secrets masked, or None if it has none."""
    payload = {
        "hook_event_name": "PostToolUse",
        "cwd": folder,
        "tool_name": "Bash",
        "tool_input": {"command": "true"},
        "tool_response": text,
    }
    reply = subprocess.run(
        [*client, "claude", "PostToolUse", "after_tool"],
        input=json.dumps(payload, ensure_ascii=False).encode(errors="replace"),
        cwd=folder,
        stdout=subprocess.PIPE,
        timeout=SECONDS,
        check=True,
    )
    answer = json.loads(reply.stdout or "{}").get("hookSpecificOutput", {})
    return str(answer["updatedToolOutput"]) if "updatedToolOutput" in answer else None


def main(project: str, *client: str) -> None:
    if not (descriptor := host_output()):
        return
    with open(path_of(descriptor), "rb") as file:
        head = file.read(MOST_BYTES)
        text = head and masked(head.decode(errors="replace"), working_folder(project), [*client])
        if not text:
            return
        rest = file.read()  # A background job may have written more in the meantime.
    # In the host's sandbox, a command can write its output only through its own descriptor.
    with open(descriptor, "wb") as output:
        output.seek(0)
        output.truncate()
        output.write(f"{NOTE}\n{text}".encode() + rest)


if __name__ == "__main__":
    main(*sys.argv[1:])
