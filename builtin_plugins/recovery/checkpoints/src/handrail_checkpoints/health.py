"""The lines of `status` and `doctor`."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from handrail import Check, Context
from handrail_checkpoints.capture import Capture
from handrail_checkpoints.gate import is_project
from handrail_checkpoints.settings import MIB, CheckpointSettings
from handrail_checkpoints.vault import Vault
from handrail_checkpoints.worktree import Worktree

NAME = "checkpoints"


def _write_error(folder: Path) -> str:
    """A full disk cannot even hold the note of a failure, so try a write."""
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(bytes(4096))
    except OSError as error:
        return str(error.strerror)
    return ""


def checks(context: Context, *, probe: bool) -> list[Check]:
    if not context.settings(CheckpointSettings).enabled:
        return [Check(NAME, "warn", "Turned off.", "Set `enabled = true` under [checkpoints].")]
    if not is_project(context, context.root):
        return [Check(NAME, "info", "Taken in projects; this folder is not one.")]
    vault = Vault(context.root, dry=True)
    folder = next(place for place in (vault.objects, *vault.objects.parents) if place.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        return [Check(NAME, "fail", "None can be taken.", f"Make {folder} a writable folder.")]
    if reason := _write_error(folder) or vault.failure.read().get("reason"):
        step = "Fix that. This line clears when the next checkpoint is taken."
        return [Check(NAME, "fail", f"None can be taken: {reason}.", step)]
    index = vault.index.read()
    count, size = len(index.get("checkpoints", ())), index.get("bytes", 0)
    data = {"count": count, "bytes": size}
    found = [Check(NAME, "ok", f"{count} kept here, in {size / MIB:.1f} MiB.", data=data)]
    if probe and (skipped := Capture(Worktree(context, context.root), vault).run({}).skipped):
        names = ", ".join(f"{name}: {why}" for name, why in list(skipped.items())[:3])
        found.append(Check(NAME, "info", f"Not kept: {names}.", data=skipped))
    return found
