"""Takes a checkpoint before a call, and stops a delete that none could cover."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from handrail import Context, Delete, Finding, HandrailError, Registry, Run, Script, Verdict, Write
from handrail.git import GitError
from handrail_checkpoints.capture import Capture
from handrail_checkpoints.settings import CheckpointSettings
from handrail_checkpoints.timeline import take
from handrail_checkpoints.vault import Tree, Vault
from handrail_checkpoints.worktree import Worktree, is_output, repository

LONGEST_COMMAND = 300
_SHARED_FOLDERS = ("/tmp", "/var/tmp", "/private/tmp")


def check(context: Context) -> Iterator[Finding]:
    command = _command(context)
    for root, effects in _worktrees(context).items():
        names = {effect: _name(effect, root) for effect in effects}
        named = dict.fromkeys(name for e, name in names.items() if not getattr(e, "bulk", False))
        deleted = [name for e, name in names.items() if isinstance(e, Delete) and not e.moved_to]
        try:
            tree, reason = _checkpoint(context, root, command, named, needed=bool(deleted))
        except (OSError, HandrailError) as error:
            tree, reason = Tree(), str(error).rstrip(".")
            yield _failure(context, root, reason)
        if unkept := list(_unkept(context, root, tree, [n for n in deleted if n in named])):
            yield Finding(
                "checkpoints.unkept",
                Verdict.ASK,
                f"This would delete uncommitted work that no checkpoint can keep: {reason}.",
                "Commit or move it first, or have a person approve the delete.",
                tuple(context.name(root / name) for name in unkept),
            )


def _failure(context: Context, root: Path, reason: str) -> Finding:
    if not context.dry_run:
        Vault(root).failure.write({"reason": reason})
    message = f"No checkpoint could be taken, so this call cannot be undone: {reason}."
    return Finding("checkpoints.failed", Verdict.WARN, message, "Run `handrail doctor`.")


def _checkpoint(
    context: Context, root: Path, command: str, named: dict[str, None], *, needed: bool
) -> tuple[Tree, str]:
    """What was kept, and why anything else was not."""
    if not context.settings(CheckpointSettings).enabled:
        return Tree(), "checkpoints are turned off"
    if not context.dry_run:
        _, tree = take(context, root, command, named, needs_tree=needed)
        Vault(root).failure.path.unlink(missing_ok=True)
    elif needed:
        tree = Capture(Worktree(context, root), Vault(root, dry=True), named).run({})
    else:
        tree = Tree()
    reasons = (tree.skipped[name] for name in named if name in tree.skipped)
    return tree, next(reasons, "there are too many files")


def _unkept(context: Context, root: Path, tree: Tree, names: list[str]) -> Iterator[str]:
    names = [n for n in names if n not in tree.files and not is_output(n) and _is_file(root / n)]
    if not names:
        return
    repo = repository(context, root)
    try:
        states = {e.name: e.staged for e in repo.status.entries} if repo else None
    except GitError:
        states = None
    for name in names:
        # Whether an ignored file is work is for the guard to say.
        if states is None or states.get(name, "!") != "!":
            yield name


def _is_file(path: Path) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def _name(effect: Write | Delete, root: Path) -> str:
    return str(effect.path)[len(str(root)) + 1 :].replace(os.sep, "/")


def is_project(context: Context, root: Path) -> bool:
    """The home and the temp folder are too wide to keep."""
    shared = (*_SHARED_FOLDERS, context.env.get("TMPDIR", "").rstrip("/"))
    return not context.home.is_relative_to(root) and str(root) not in shared


def _worktrees(context: Context) -> dict[Path, list[Write | Delete]]:
    """The project's worktrees and nested repositories that the call may change."""
    family = context.repo.worktrees if context.repo else [context.root]
    family = [root for root in family if is_project(context, root)]
    certain = all(script.cwd_known for script in context.effects_of(Script))
    found: dict[Path, list[Write | Delete]] = {
        root: [] for root in family if root == context.root or not certain
    }
    roots: dict[Path, Path | None] = {root: root for root in family}
    for effect in context.effects:
        is_metadata = isinstance(effect, Write) and effect.mode == "metadata"
        if isinstance(effect, Write | Delete) and effect.path and not is_metadata:
            folder, changes = effect.path.parent, [effect]
        elif isinstance(effect, Run) and effect.cwd and not effect.described:
            folder, changes = effect.cwd, []
        else:
            continue
        if folder not in roots:
            roots[folder] = _holder(context, folder, family)
        if (root := roots[folder]) and not effect.remote:
            found.setdefault(root, []).extend(changes)
    return found


def _holder(context: Context, folder: Path, family: list[Path]) -> Path | None:
    root = next((root for root in family if folder.is_relative_to(root)), None)
    if not root or ".git" in folder.parts[len(root.parts) :]:
        return None
    repo = context.repository_at(folder)
    return repo.root if repo and repo.root.is_relative_to(root) else root


def _command(context: Context) -> str:
    tool = context.event.tool
    assert tool
    if tool.command is None:
        paths = (context.name(change.path) for change in context.changes[:5])
        return " ".join([tool.name, *paths])[:LONGEST_COMMAND]
    if not Registry(context).can_redact:
        programs = (run.program for run in context.effects_of(Run) if type(run.program) is str)
        return ", ".join(dict.fromkeys(programs))[:LONGEST_COMMAND]
    # Redact well past the cut, which could otherwise split a secret and leave half of it showing.
    return context.redact(tool.command[: LONGEST_COMMAND * 20])[:LONGEST_COMMAND]
