"""Describes a tool call for the record: what it names, and in which projects."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from handrail import Context, Delete, Opaque, Registry, Run, Script, Write
from handrail.state import digest, state_dir
from handrail_checkpoints import stores
from handrail_checkpoints.model import Call, Touch
from handrail_checkpoints.record import storable
from handrail_kit import file_classes
from handrail_kit.locations import is_temporary

LONGEST_COMMAND = 300
_REFUSE_HARD_LINKS = frozenset(
    ("gzip", "gunzip", "pigz", "xz", "unxz", "lzma", "bzip2", "bunzip2", "compress")
)
"""These programs refuse to remove a file that has another hard link."""
_TOUCHES = {
    "replace": Touch.REPLACE,
    "edit": Touch.EDIT,
    "append": Touch.APPEND,
    "metadata": Touch.METADATA,
}


@dataclass
class Target:
    """A path that a call is known to change."""

    path: Path
    touch: Touch
    in_place: bool = False
    """Whether a hard link is not enough to keep the file."""
    is_bulk: bool = False
    """Whether a glob or a search chose the path, or the path is a whole folder."""


@dataclass
class Reach:
    """What a call may do in one project."""

    targets: dict[Path, Target] = field(default_factory=dict)

    def add(self, target: Target) -> None:
        """The first change of a path decides what becomes of the file that is there now."""
        known = self.targets.get(target.path)
        if known is None or known.touch in (Touch.METADATA, Touch.APPEND):
            self.targets[target.path] = target


def main_root(context: Context, known_roots: list[Path]) -> Path:
    """The project of a call. A session that enters a nested clone stays in the project round it."""
    root, repo = context.root, context.repo
    if known_roots in ([], [root]):
        return root
    if repo and repo.git_dir != repo.common_dir:
        return root
    around = (r for r in known_roots if r in root.parents and stores.is_project(context, r))
    outer = min(around, default=None)
    is_listed = outer and not file_classes.is_generated(f"{root.relative_to(outer).as_posix()}/")
    return outer if outer and is_listed else root


def root_for(context: Context, root: Path, path: Path) -> Path:
    """The project that records a path: another worktree of the repository, or else `root`."""
    if path == context.cwd:
        return root
    worktrees = context.repo.worktrees if context.repo else []
    holders = [each for each in (root, *worktrees[1:]) if path.is_relative_to(each)]
    return max(holders, default=root)


def reach_by_root(context: Context, root: Path) -> dict[Path, Reach]:
    """The projects that the call may change, with the paths that it names in each."""
    found = {root: Reach()}
    if context.repo and not all(script.cwd_known for script in context.effects_of(Script)):
        found |= {worktree: Reach() for worktree in context.repo.worktrees[1:]}
    moved = {effect.path for effect in context.effects_of(Delete) if effect.moved_to}
    folders: set[Path] = set()
    for effect in context.effects:
        if effect.remote:
            continue
        if isinstance(effect, Run) and effect.cwd and not effect.described:
            if effect.cwd not in folders:  # A task may run hundreds of programs in one folder.
                folders.add(effect.cwd)
                found.setdefault(root_for(context, root, effect.cwd), Reach())
        elif isinstance(effect, Write | Delete) and effect.path:
            target = _target(effect, effect.path, moved)
            found.setdefault(root_for(context, root, effect.path), Reach()).add(target)
    return found


def _target(effect: Write | Delete, path: Path, moved: set[Path | None]) -> Target:
    if isinstance(effect, Delete):
        needs_copy = effect.origin is not None and effect.origin.program in _REFUSE_HARD_LINKS
        touch = Touch.MOVE if effect.moved_to or needs_copy else Touch.DELETE
        return Target(path, touch, needs_copy, effect.bulk or effect.recursive)
    is_rename = effect.source is not None and effect.source in moved
    in_place = effect.mode in ("replace", "edit") and not is_rename
    return Target(path, _TOUCHES[effect.mode], in_place, effect.recursive)


def is_kept_outside(context: Context, root: Path, path: Path) -> bool:
    """Whether a path outside the project is recorded when a call names it."""
    if is_temporary(context, path) or path.is_relative_to(state_dir()):
        return False
    if path.parts[1:2] in (("dev",), ("proc",), ("sys",)) or ".git" in path.parts:
        return False
    if not os.path.isdir(path):
        return True
    # Walking a system folder, the home or the project's own parent would take too long.
    is_near = context.home in path.parents or (root.parent in path.parents and root.parents[1:])
    return bool(is_near) and not root.is_relative_to(path) and not state_dir().is_relative_to(path)


def call_key(context: Context) -> str:
    """The same before and after the call, for hosts that give a call no id."""
    tool = context.event.tool
    assert tool
    paths = [str(getattr(effect, "path", "")) for effect in tool.effects]
    return digest(tool.command or "\0".join(paths) or tool.name)


def describe_call(context: Context) -> Call:
    """The call of the context's event, without its paths, which differ for each project."""
    event, tool = context.event, context.event.tool
    assert tool
    git_runs = [run for run in context.effects_of(Run) if run.program == "git"]
    return Call(
        _label(context),
        session=storable(event.session_id),
        host=storable(event.host),
        agent=event.agent_id,
        tool_id=tool.id,
        key=call_key(context),
        is_precise=_is_precise(context),
        is_shell=tool.kind == "shell",
        runs_git=any(not run.described for run in git_runs),
        applies_stash=any(
            "stash" in run.operands[:1] and {"pop", "apply", "branch"} & set(run.operands[1:2])
            for run in git_runs
        ),
    )


def _is_precise(context: Context) -> bool:
    """Whether the paths in the call's effects are all that it can change."""
    tool = context.event.tool
    assert tool
    if tool.kind in ("mcp", "other") or (tool.kind == "shell" and len(context.effects) < 2):
        return False
    for effect in context.effects:
        is_unknown_program = isinstance(effect, Run) and not effect.described
        is_unknown_path = isinstance(effect, Write | Delete) and effect.path is None
        if is_unknown_program or is_unknown_path or isinstance(effect, Opaque):
            return False
    return True


def _label(context: Context) -> str:
    tool = context.event.tool
    assert tool
    if tool.command is None:
        effects = (e for e in tool.effects if isinstance(e, Write | Delete))
        paths = dict.fromkeys(context.name(effect.path) for effect in effects if effect.path)
        return " ".join([tool.name, *list(paths)[:5]])[:LONGEST_COMMAND]
    if not Registry(context).can_redact:
        programs = (run.program for run in context.effects_of(Run) if type(run.program) is str)
        return ", ".join(dict.fromkeys(programs))[:LONGEST_COMMAND]
    return masked_label(context, tool.command)


def masked_label(context: Context, command: str) -> str:
    # Redact well past the cut, which could otherwise split a secret and leave half of it showing.
    return context.redact(command[: LONGEST_COMMAND * 20])[:LONGEST_COMMAND]
