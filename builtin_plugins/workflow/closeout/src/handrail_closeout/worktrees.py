"""Where a branch is checked out, and what removing that checkout would lose."""

from __future__ import annotations

import filecmp
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from handrail import Context, lazy_pattern
from handrail.git import Repository
from handrail_kit.redaction import reason_to_withhold

MOST_NAMED = 5
_CACHE = lazy_pattern(
    r"(?:^|/)(?:__pycache__|\.\w+_cache)/|\.pyc$|/\.local/(?:current|verify\.md|\.gitignore)$"
)
"""What tools make again, the workflow's notes for one checkout among them."""


class Worktree(NamedTuple):
    path: Path
    branch: str
    locked: bool


def listed(repo: Repository) -> list[Worktree]:
    """The main one comes first."""
    found = []
    for block in repo.text("worktree", "list", "--porcelain", "-z").split("\0\0")[:-1]:
        facts = dict(line.partition(" ")[::2] for line in block.split("\0"))
        branch = facts.get("branch", "").removeprefix("refs/heads/")
        found.append(Worktree(Path(facts["worktree"]).resolve(), branch, "locked" in facts))
    return found


def checkout_at(path: Path) -> Repository | None:
    """A fresh look, as a repository keeps its first status."""
    found = Repository.find(path)
    return found if found and found.root == path else None


def ignored(repo: Repository) -> list[str]:
    names = (entry.name for entry in repo.status.entries if entry.staged == "!")
    return [name for name in names if not _CACHE.search(name)]


def uncommitted(repo: Repository, *, merged: bool) -> list[str]:
    """Once it is merged, a missing file is no loss: an interrupted removal leaves many."""
    harmless = ("!!", ".D") if merged else ("!!",)
    names = [e.name for e in repo.status.entries if e.staged + e.unstaged not in harmless]
    # Git does not look at files marked assume-unchanged or skip-worktree, nor into submodules.
    for line in repo.text("ls-files", "-z", "-v", "--stage", timeout=None).split("\0")[:-1]:
        facts, _, name = line.partition("\t")
        tag, mode, blob, _ = facts.split()
        if tag != "H" and (repo.root / name).is_file():
            names += [name] if repo.text("hash-object", "--", name) != blob else []
        elif mode == "160000" and (inner := checkout_at(repo.root / name)):
            names += [name] if uncommitted(inner, merged=False) else []
    return names


def irreplaceable(context: Context, repo: Repository, main: Path) -> Iterator[str]:
    """Ignored things that no build brings back: repositories, and secrets that exist only here."""
    for name in ignored(repo):
        top = repo.root / name
        # Deeper down lie the sample keys of installed packages.
        for path in (top, *(top.iterdir() if top.is_dir() and not top.is_symlink() else ())):
            inside = path.relative_to(repo.root)
            if not path.is_symlink() and _is_only_here(context, path, main / inside):
                yield inside.as_posix()


def _is_only_here(context: Context, path: Path, twin: Path) -> bool:
    if path.is_dir():
        return (path / ".git").exists()
    is_copy = twin.is_file() and filecmp.cmp(path, twin, shallow=False)
    return not is_copy and bool(reason_to_withhold(context, path))


def some(names: list[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
