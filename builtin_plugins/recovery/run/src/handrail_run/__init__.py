"""`handrail run`: keeps every file that a command's processes delete or overwrite, on Linux.

`launch` starts the processes, `seccomp` pauses their system calls, `calls` and `paths` work out
which file a call is about, and `keeper` decides whether to keep that file.
"""

from __future__ import annotations

from pathlib import Path

from handrail import Check, Command, Context, Occasion, hookimpl
from handrail_kit.services.checkpoints import Checkpoints

requires = (Checkpoints,)
starts_with = ("run", "checkpoints")
"""Loading the other plugins would delay the command. `places.with_all_plugins` loads them later."""


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "run",
            "handrail_run.cli:run",
            "Run an agent so that files it destroys anywhere on the machine can be restored.",
            ("handrail run -- claude --dangerously-skip-permissions", "handrail run -- make test"),
            area="Every day",
        )
    ]


@hookimpl
def handrail_programs() -> list[Path]:
    return [Path(__file__).with_name("programs.toml")]


@hookimpl
def handrail_health(occasion: Occasion, context: Context) -> list[Check] | None:
    if occasion not in ("status", "doctor"):
        return None
    from handrail_run.availability import health

    return [health(context)]
