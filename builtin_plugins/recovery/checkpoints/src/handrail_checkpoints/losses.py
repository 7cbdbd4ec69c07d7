"""Tells a loss from ordinary work, between two states of a worktree."""

from __future__ import annotations

import os
from typing import Any

from handrail_checkpoints.commits import committed, opened
from handrail_checkpoints.vault import Checkpoint, Tree, Vault, content_id
from handrail_checkpoints.worktree import is_runtime_file

_EMPTY = content_id(b"")


def record_losses(vault: Vault, earlier: list[Checkpoint], now: Tree) -> None:
    """Mark what was lost since the last checkpoint, and clear older losses that have come back."""
    for checkpoint in (each for each in earlier if each.lost):
        lost = vault.lost(checkpoint)
        still = {name: loss for name, loss in lost.items() if not _is_back(vault, now, name, loss)}
        if len(still) < len(lost):
            checkpoint.lost = vault.put_json(still) if still else ""
    for last in earlier[-1:]:
        lost = _lost_between(vault, last, now)
        if last.is_undo:
            lost = {name: loss for name, loss in lost.items() if name not in last.touched}
        last.lost = vault.put_json(lost) if lost else ""


def _is_there(vault: Vault, name: str) -> bool:
    """A folder that has taken a file's name is not that file."""
    path = vault.root / name
    is_file = os.path.islink(path) or os.path.isfile(path)
    return is_file or (name.endswith("/.git") and os.path.isdir(path))


def _is_back(vault: Vault, now: Tree, name: str, loss: list[Any]) -> bool:
    _, content, was_committed = loss
    if name in now.files and not name.endswith("/.git"):
        return bool(now.files[name].content == content)
    return (was_committed or name.endswith("/.git")) and _is_there(vault, name)


def _lost_between(vault: Vault, last: Checkpoint, now: Tree) -> dict[str, list[Any]]:
    before = vault.tree(last)
    emptied = {name for name, kept in now.files.items() if kept.content == _EMPTY}
    vanished = before.files.keys() - now.files.keys() - now.skipped.keys()
    not_from_commit = {*before.deleted, *before.files, *before.skipped}
    suspects = {*now.deleted, *emptied, *_vanished_repositories(before, now)} - not_from_commit
    held = {n: k for n, k in committed(vault, before, suspects).items() if n not in not_from_commit}
    held |= {name: before.files[name] for name in vanished | (emptied & before.files.keys())}
    present = {name for name in held if name not in emptied and _is_there(vault, name)}
    in_head = committed(vault, now, present)
    moved = {kept.content for name, kept in now.files.items() if name not in before.files}
    for folder in {"", *map(now.holder, held)} if held else ():
        contents, edited_on = _committed_since(vault, last, before, now, folder)
        moved |= contents
        in_head = {name: kept for name, kept in in_head.items() if name not in edited_on}

    lost = {}
    for name, kept in held.items():
        if name in present:
            how, differs = "reverted", in_head.get(name, kept).content != kept.content
            is_lost = differs and kept.content not in moved
        elif name in emptied:
            how, is_lost = "emptied", kept.content != _EMPTY
        else:
            how, is_lost = "deleted", kept.content not in moved or kept.content == _EMPTY
        if is_lost and not is_runtime_file(f"/{name}", kept.size):
            lost[name] = [how, kept.content, name not in before.files]
    return lost


def _vanished_repositories(before: Tree, now: Tree) -> list[str]:
    """One whose commit has turned up in a new folder was only moved."""
    moved = {head for folder, head in now.heads.items() if folder not in before.heads}
    return [f for f in before.inner.keys() - now.inner.keys() if before.heads[f] not in moved]


def _committed_since(
    vault: Vault, last: Checkpoint, before: Tree, now: Tree, folder: str
) -> tuple[set[str], set[str]]:
    """The contents in a repository's commits, on any branch, that followed the checkpoint.

    Also their files, if HEAD moved by a commit, which may hold further edits, and not by a reset.
    """
    old, new = before.heads.get(folder), now.heads[folder]
    with opened(vault, now, folder) as repo:
        if not (repo and new):
            return set(), set()
        earlier = ("--ignore-missing", f"^{old}") if old else ()
        options = ("--format=", "--raw", "-z", "--no-abbrev", "--no-renames", "--root", "--reverse")
        since = f"--since=@{int(last.time) - 1}"
        fields = repo.text("log", *options, since, *earlier, "--branches", new).split("\0")
        pairs = zip(fields[::2], fields[1::2], strict=False)
        files = {folder + name: facts.split()[3] for facts, name in pairs}
        move = repo.text("log", "-g", "-1", "--format=%gs") if files and new != old else "reset"
    return set(files.values()), set() if move.startswith(("reset", "checkout")) else set(files)
