"""Checks what Handrail needs from the machine: a recent git and a working state folder."""

from collections.abc import Iterator

from handrail import Check, git
from handrail.state import locked, state_dir, write_atomic

PROBE_BYTES = 64 * 1024
"""More than one block, since a full disk may still take a tiny file."""


def machine_checks() -> Iterator[Check]:
    """Yield a failed check for each thing that is wrong, and nothing if all is well."""
    try:
        git.program()
    except git.GitError as error:
        yield Check("git", "fail", error.message, error.hint)
    if not state_dir().exists():
        return
    probe = state_dir() / "probe"
    try:
        with locked(probe):
            write_atomic(probe, bytes(PROBE_BYTES), 0o600)
            probe.unlink()
    except (OSError, NotImplementedError) as error:
        message = (
            f"Nothing can be stored in {state_dir()}, so checkpoints and log entries are lost: "
            f"{error}."
        )
        step = "Free some space there, or move the folder to a local disk that supports locks."
        yield Check("storage", "fail", message, step)
