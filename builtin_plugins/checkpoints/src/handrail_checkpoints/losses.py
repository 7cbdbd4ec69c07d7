"""Tells a loss from ordinary work, between two states of a worktree."""

from __future__ import annotations

import os
from typing import Any

from handrail.git import Repository
from handrail_checkpoints.commits import committed
from handrail_checkpoints.vault import Checkpoint, Tree, Vault, content_id

_EMPTY = content_id(b"")


def record_losses(
    vault: Vault, repo: Repository | None, earlier: list[Checkpoint], now: Tree
) -> None:
    """Mark what was lost since the last checkpoint, and clear older losses that have come back."""
    for checkpoint in (each for each in earlier if each.lost):
        lost = vault.lost(checkpoint)
        still = {name: loss for name, loss in lost.items() if not _is_back(vault, now, name, loss)}
        if len(still) < len(lost):
            checkpoint.lost = vault.put_json(still) if still else ""
    for last in earlier[-1:]:
        lost = _lost_between(vault, repo, last, now)
        if last.is_undo:
            lost = {name: loss for name, loss in lost.items() if name not in last.touched}
        last.lost = vault.put_json(lost) if lost else ""


def _is_back(vault: Vault, now: Tree, name: str, loss: list[Any]) -> bool:
    _, content, was_committed = loss
    if name in now.files:
        return bool(now.files[name].content == content)
    return bool(was_committed) and os.path.lexists(vault.root / name)


def _lost_between(
    vault: Vault, repo: Repository | None, last: Checkpoint, now: Tree
) -> dict[str, list[Any]]:
    before = vault.tree(last)
    emptied = {name for name, kept in now.files.items() if kept.content == _EMPTY}
    vanished = before.files.keys() - now.files.keys() - now.skipped.keys()
    from_commit = ({*now.deleted} | emptied) - {*before.deleted} - before.files.keys()
    held = committed(repo, before.head, from_commit - before.skipped.keys())
    held |= {name: before.files[name] for name in vanished | (emptied & before.files.keys())}
    present = {name for name in held if name not in emptied and os.path.lexists(vault.root / name)}
    in_head = committed(repo, now.head, present)
    moved = {kept.content for name, kept in now.files.items() if name not in before.files}
    recommitted = _committed_since(repo, last, before, now) if held else {}
    moved |= set(recommitted.values())
    edited_on = recommitted if recommitted and _ended_in_commit(repo, before, now) else {}

    lost = {}
    for name, kept in held.items():
        if name in present:
            reverted = name in in_head and in_head[name].content != kept.content
            how = (
                "reverted"
                if reverted and name not in edited_on and kept.content not in moved
                else ""
            )
        elif name in emptied:
            how = "emptied" if kept.content != _EMPTY else ""
        else:
            how = "deleted" if kept.content not in moved or kept.content == _EMPTY else ""
        if how:
            lost[name] = [how, kept.content, name not in before.files]
    return lost


def _committed_since(
    repo: Repository | None, last: Checkpoint, before: Tree, now: Tree
) -> dict[str, str]:
    """The content of each file in the commits, on any branch, that followed the checkpoint."""
    if not (repo and now.head):
        return {}
    earlier = ("--ignore-missing", f"^{before.head}") if before.head else ()
    options = ("--format=", "--raw", "-z", "--no-abbrev", "--no-renames", "--root", "--reverse")
    since = f"--since=@{int(last.time) - 1}"
    fields = repo.text("log", *options, since, *earlier, "--branches", now.head).split("\0")
    return {name: facts.split()[3] for facts, name in zip(fields[::2], fields[1::2], strict=False)}


def _ended_in_commit(repo: Repository | None, before: Tree, now: Tree) -> bool:
    """Whether HEAD moved by a commit, which may hold further edits, and not by a reset."""
    if not (repo and now.head) or now.head == before.head:
        return False
    return not repo.text("log", "-g", "-1", "--format=%gs").startswith(("reset", "checkout"))
