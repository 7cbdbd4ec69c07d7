"""Where a branch is checked out, and what removing that checkout would lose."""

from __future__ import annotations

import filecmp
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from handrail import Context, lazy_pattern
from handrail.git import Repository
from handrail_kit.file_classes import CACHES
from handrail_kit.git import SUBMODULE_MODE, hidden_edits, index_entries
from handrail_kit.redaction import reason_to_withhold

MAX_NAMES = 5
_WORKFLOW_NOTES = lazy_pattern(r"/\.local/(?:current|verify\.md|\.gitignore)$")


class Worktree(NamedTuple):
    path: Path
    branch: str
    locked: bool


def listed(repo: Repository) -> list[Worktree]:
    """The repository's worktrees, with the main worktree first."""
    found = []
    for block in repo.text("worktree", "list", "--porcelain", "-z").split("\0\0")[:-1]:
        facts = dict(line.partition(" ")[::2] for line in block.split("\0"))
        branch = facts.get("branch", "").removeprefix("refs/heads/")
        found.append(Worktree(Path(facts["worktree"]).resolve(), branch, "locked" in facts))
    return found


def checkout_at(path: Path) -> Repository | None:
    """The checkout at `path`, as a new object, since a `Repository` caches its status."""
    found = Repository.find(path)
    return found if found and found.root == path else None


def ignored(repo: Repository) -> list[str]:
    """The ignored files, without those that appear when checks run and so would change a plan."""
    names = (entry.name for entry in repo.status.entries if entry.staged == "!")
    return [name for name in names if not (CACHES.matches(name) or _WORKFLOW_NOTES.search(name))]


def uncommitted(repo: Repository, *, merged: bool) -> list[str]:
    """The files with uncommitted changes.

    After the merge, deleted files do not count, because an interrupted removal leaves many.
    """
    harmless = ("!!", ".D") if merged else ("!!",)
    names = [e.name for e in repo.status.entries if e.staged + e.unstaged not in harmless]
    names += [entry.name for entry in hidden_edits(repo, timeout=None)]
    for entry in index_entries(repo, timeout=None):  # The status does not look into submodules.
        inner = checkout_at(repo.root / entry.name) if entry.mode == SUBMODULE_MODE else None
        if inner and uncommitted(inner, merged=False):
            names.append(entry.name)
    return names


def irreplaceable(context: Context, repo: Repository, main: Path) -> Iterator[str]:
    """Ignored repositories, and ignored secret files of which the main worktree has no copy."""
    for name in ignored(repo):
        top = repo.root / name
        # Only the top level is searched, since installed packages contain sample keys.
        for path in (top, *(top.iterdir() if top.is_dir() and not top.is_symlink() else ())):
            inside = path.relative_to(repo.root)
            if not path.is_symlink() and _is_only_here(context, path, main / inside):
                yield inside.as_posix()


def _is_only_here(context: Context, path: Path, main_copy: Path) -> bool:
    if path.is_dir():
        return (path / ".git").exists()
    is_copy = main_copy.is_file() and filecmp.cmp(path, main_copy, shallow=False)
    return not is_copy and bool(reason_to_withhold(context, path))


def first_names(names: list[str]) -> str:
    more = len(names) - MAX_NAMES
    return ", ".join(names[:MAX_NAMES]) + (f" and {more} more" if more > 0 else "")
