"""Keeps the store within its age and size."""

from __future__ import annotations

import shutil
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from handrail import HandrailError
from handrail.state import state_dir
from handrail_checkpoints.settings import MIB, CheckpointSettings
from handrail_checkpoints.vault import FOLDER, Checkpoint, Vault

MOST_CHECKPOINTS = 200
SLACK = 0.8
"""Pruning reads every checkpoint, so it goes further than it must and runs seldom."""
DAY = 86400


def prune(
    vault: Vault, checkpoints: list[Checkpoint], size: int, settings: CheckpointSettings
) -> tuple[list[Checkpoint], int, list[Path]]:
    """The checkpoints that stay, their size, and the files to remove once that is recorded."""
    oldest, largest = time.time() - settings.keep_days * DAY, settings.max_size_mb * MIB
    if len(checkpoints) <= MOST_CHECKPOINTS and size <= largest and checkpoints[0].time >= oldest:
        return checkpoints, size, []
    sizes = {path.name: path.stat().st_size for path in vault.objects.iterdir()}
    needs = {each.id: _contents(vault, each) for each in checkpoints}
    users = Counter(content for contents in needs.values() for content in contents)
    size = sum(sizes.get(content, 0) for content in users)
    for each in sorted(checkpoints[:-1], key=lambda c: (c.time >= oldest, bool(c.lost), c.time)):
        crowded = len(needs) > MOST_CHECKPOINTS * (1 if each.lost else SLACK)
        if each.time < oldest or crowded or size > largest * (1 if each.lost else SLACK):
            for content in needs.pop(each.id):
                users[content] -= 1
                size -= 0 if users[content] else sizes.get(content, 0)
    unused = [vault.objects / name for name in sizes if not users[name]]
    return [each for each in checkpoints if each.id in needs], size, unused


def _contents(vault: Vault, checkpoint: Checkpoint) -> set[str]:
    contents = {checkpoint.tree, checkpoint.lost}
    with suppress(HandrailError):
        tree = vault.tree(checkpoint)
        files = [*tree.files.values(), *tree.staged.values()]
        contents |= {kept.content for kept in files}
        for folder in (kept for kept in files if kept.is_git_folder):
            contents |= {kept.content for kept in vault.files_in(folder).values()}
    return contents


def remove_abandoned(in_use: Vault, settings: CheckpointSettings) -> None:
    """Worktrees in which no call is made any more never prune themselves."""
    for index in (state_dir() / FOLDER).glob("*/index.json"):
        with suppress(OSError):
            age = time.time() - index.stat().st_mtime
            if age > settings.keep_days * DAY and index != in_use.index.path:
                shutil.rmtree(index.parent)
