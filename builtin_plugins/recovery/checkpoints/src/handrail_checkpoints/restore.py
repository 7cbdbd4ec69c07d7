"""Works out what an undo would write, and writes it."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from handrail import HandrailError, lazy_pattern
from handrail_checkpoints.commits import committed
from handrail_checkpoints.timeline import Timeline
from handrail_checkpoints.vault import Checkpoint, Kept, Tree, Vault, content_id, content_of
from handrail_checkpoints.worktree import JOURNALS, is_output, is_runtime_file

TIDYING_SECONDS = 3600
_SCRATCH = lazy_pattern(r"(?i)(^|[\W_])(te?mp|scratch|debug|repro|probe)($|[\W_\d])")


@dataclass
class Step:
    path: str
    action: str
    """`recreate`, `overwrite` or `remove`."""
    replaces_later_edits: bool = False
    kept: Kept | None = field(default=None, repr=False)


@dataclass
class Plan:
    checkpoint: Checkpoint
    steps: list[Step] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)


def versions(timeline: Timeline, tree: Tree, names: Collection[str]) -> dict[str, Kept]:
    """The files among `names` as they were, with their content in the vault."""
    unchanged = set(names) - tree.files.keys() - {*tree.deleted} - tree.skipped.keys()
    fetched = committed(timeline.vault, tree, unchanged, fetch=True)
    return fetched | {name: tree.files[name] for name in names if name in tree.files}


def choose(timeline: Timeline, start: str | None, paths: list[str], *, staged: bool) -> Plan | None:
    """The plan for a chosen checkpoint, else for the last loss, else for the paths' last change."""

    def whole(checkpoint: Checkpoint) -> Plan:
        return _plan(timeline, checkpoint, _names_of(timeline, checkpoint, paths), staged=staged)

    if start:
        return whole(timeline.find(start))
    vault, newest_first = timeline.vault, timeline.checkpoints[::-1]
    for checkpoint in newest_first if staged else _gravest_first(timeline):
        names = vault.tree(checkpoint).staged if staged else vault.lost(checkpoint)
        plan = _plan(timeline, checkpoint, _among(names, paths), staged=staged)
        if plan.steps or plan.skipped:
            return plan
    return next((plan for plan in map(whole, newest_first if paths else ()) if plan.steps), None)


def never_kept(vault: Vault, checkpoints: list[Checkpoint], paths: list[str]) -> dict[str, str]:
    """What these checkpoints could not keep and is gone now, with the reason."""
    skipped = {name: why for each in checkpoints for name, why in vault.tree(each).skipped.items()}
    gone = (name for name in _among(skipped, paths) if not os.path.lexists(vault.root / name))
    return {name: f"was not kept: {skipped[name]}" for name in sorted(gone)}


def _gravest_first(timeline: Timeline) -> list[Checkpoint]:
    """Newest first, but the tidying that soon follows a loss does not hide it."""

    def is_tidying(checkpoint: Checkpoint) -> bool:
        return all(
            is_output(name)
            or (name in checkpoint.touched and (how == "reverted" or _SCRATCH.search(name)))
            for name, (how, *_) in timeline.vault.lost(checkpoint).items()
        )

    losses = [each for each in timeline.checkpoints[::-1] if each.lost]
    return sorted(losses, key=lambda each: TIDYING_SECONDS * is_tidying(each) - each.time)


def _among(names: Iterable[str], paths: list[str]) -> set[str]:
    folders = tuple("" if path == "." else f"{path}/" for path in paths)
    return {name for name in names if not paths or f"{name}/".startswith(folders)}


def _names_of(timeline: Timeline, checkpoint: Checkpoint, paths: list[str]) -> set[str]:
    """Files that were committed then and edited by later calls are restored only when named."""
    if checkpoint.is_undo and not paths:
        return set(checkpoint.touched)
    tree, now = timeline.vault.tree(checkpoint), timeline.now
    names = {*tree.files, *tree.staged, *checkpoint.touched, *now.deleted}
    names |= timeline.vault.lost(checkpoint).keys()
    return _among(names | ({*now.files, *paths} if paths else set()), paths)


def _plan(timeline: Timeline, checkpoint: Checkpoint, names: set[str], *, staged: bool) -> Plan:
    plan = Plan(checkpoint)
    root, tree = timeline.vault.root, timeline.vault.tree(checkpoint)
    wanted = versions(timeline, tree, names)
    if staged:
        wanted = {
            name: kept._replace(mode=wanted.get(name, kept).mode)
            for name, kept in tree.staged.items()
            if name in names
        }
    lost = timeline.vault.lost(checkpoint)
    found = {name: kept for name in names if (kept := on_disk(root / name))}
    after = versions(timeline, timeline.after(checkpoint), found)
    for name in sorted(names):
        kept, present = wanted.get(name), found.get(name)
        edited = bool(present and (name not in after or after[name].content != present.content))
        if not kept:
            if checkpoint.is_undo and name in checkpoint.touched and present and not edited:
                plan.steps.append(Step(name, "remove"))
            elif name in lost and not staged:
                plan.skipped[name] = "git does not hold its exact content here; try `git restore`"
        elif is_runtime_file(f"/{name}", kept.size):
            continue
        elif kept.is_git_folder and os.path.lexists(root / name):
            continue  # A repository that is there is never replaced.
        elif obstacle := _obstacle(root, name):
            plan.skipped[name] = obstacle
        elif not present or present[:2] != kept[:2]:
            plan.steps.append(Step(name, "overwrite" if present else "recreate", edited, kept))
            _add_journal(plan, name, tree, root)
    return plan


def _add_journal(plan: Plan, database: str, tree: Tree, root: Path) -> None:
    """A database and its journal are restored together, and never beside another journal."""
    journals = [database + suffix for suffix in JOURNALS]
    if any(os.path.lexists(root / name) for name in journals):
        plan.steps.pop()
        plan.skipped[database] = "the database is in use; stop the program that has it open"
    else:
        kept = [name for name in journals if name in tree.files]
        plan.steps += [Step(name, "recreate", kept=tree.files[name]) for name in kept]


def on_disk(path: Path) -> Kept | None:
    with suppress(OSError):
        if path.is_symlink() or path.is_file():
            info = path.lstat()
            return Kept(content_id(content_of(path)), info.st_mode, info.st_size)
    return None


def _obstacle(root: Path, name: str) -> str | None:
    path = root / name
    if path.is_dir() and not path.is_symlink():
        return "a folder now has its name"
    for parent in Path(name).parents[:-1]:
        if (root / parent).is_symlink() or (root / parent).is_file():
            return f"{parent} is no longer a folder"
    return None


def carry_out(plan: Plan, vault: Vault) -> None:
    """Each file is replaced whole or not at all. One that fails does not hold up the rest."""
    for step in plan.steps:
        path = vault.root / step.path
        try:
            if step.kept:
                vault.write_out(step.kept, path)
            else:
                path.unlink()
        except (OSError, HandrailError) as error:
            plan.skipped[step.path] = str(error)
    plan.steps = [step for step in plan.steps if step.path not in plan.skipped]
