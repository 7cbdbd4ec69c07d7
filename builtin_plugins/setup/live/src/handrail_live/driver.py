"""Runs a program beside the scripted model."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from handrail_kit.hosts.roles import Launch
from handrail_kit.processes import end_group
from handrail_live.model import ScriptedModel


@dataclass
class Session:
    """What happened in one run of a program."""

    results: list[str | None]
    """The result of each step. It is None for a text step and for one that was not reached."""
    requests: list[str]
    """Each request that offered tools, as JSON text."""
    output: str
    exit_code: int | None
    """None if the program ran out of time."""


def write_file(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def prepare(launch: Launch) -> None:
    """Write the scratch files that the host needs."""
    for edit in launch.edits:
        write_file(edit.path, edit.add(edit.path.read_text("utf-8") if edit.path.exists() else ""))


def run(
    model: ScriptedModel, argv: Sequence[str], cwd: Path, env: Mapping[str, str], timeout: float
) -> Session:
    """Run the program without a terminal, and end whatever it leaves running."""
    program = shutil.which(argv[0], path=env.get("PATH")) or argv[0]
    with TemporaryFile("w+", encoding="utf-8", errors="replace") as output:
        process = subprocess.Popen(
            [program, *argv[1:]],
            cwd=cwd,
            env={**env, "PWD": str(cwd)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout)
            exit_code = process.poll()
        finally:
            end_group(process)
        output.seek(0)
        return Session(model.results, model.requests, output.read(), exit_code)
