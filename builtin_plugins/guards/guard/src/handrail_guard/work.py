"""Finds the work that exists only on disk, so that git could not restore it."""

from __future__ import annotations

import filecmp
import os
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from handrail.git import Entry, Repository
from handrail_guard import names
from handrail_guard.earlier import EarlierCommands
from handrail_guard.places import Places, has_content, is_folder
from handrail_guard.stops import Loss, Unproven
from handrail_guard.worktrees import Worktrees
from handrail_kit.file_classes import (
    BACKUPS,
    BUILD_OUTPUT,
    LEFTOVERS,
    TEMPORARY,
    is_generated,
    is_tool_folder,
)
from handrail_kit.paths import is_under

MOST_FILES_WALKED = 50_000
WALK_SECONDS = 4
"""On a slow disk, a walk gives up in time for the guard to say why it stops the call."""
_UNPUSHED = ("--exclude=refs/tags/*", "--all", "--not", "--remotes")


class UnsavedWork:
    """Every method raises `GitError` or `Unproven` if it cannot give a sure answer."""

    def __init__(self, places: Places, worktrees: Worktrees, earlier: EarlierCommands) -> None:
        self.context = places.context
        self.places, self.worktrees, self.earlier = places, worktrees, earlier
        self._tool_folders: dict[Path, bool] = {}

    def loss(self, path: Path, note: str = "", *, is_minor: bool = False) -> Loss:
        return Loss(self.context.name(path) + note, path, is_minor=is_minor)

    def lost_with(self, path: Path, pattern: str = "*") -> Iterator[Loss]:
        """What would be lost by deleting `path`, or everything in it that matches `pattern`."""
        for loss in self._lost_with(path):
            parts = (loss.path or path).parts[len(path.parts) - 1 :]
            if any(fnmatchcase(part.lower(), pattern.lower()) for part in parts):
                yield loss

    def _lost_with(self, path: Path) -> Iterator[Loss]:
        if self.places.is_disposable(path) or not _exists(path) or os.path.islink(path):
            return
        for worktree in self.places.project_roots:
            if worktree != path and is_under(worktree, path):
                yield from self._lost_with(worktree)
        repo = self.places.repository(path)
        if not repo:
            yield from self._lost_without_git(path)
        elif entry := self.worktrees.entry(repo, path):
            yield from self._lost_with_entry(repo, entry, path)
        elif is_folder(path):
            yield from self._lost_with_folder(repo, path)

    def _lost_with_folder(self, repo: Repository, folder: Path) -> Iterator[Loss]:
        prefix = "" if folder == repo.root else f"{folder.relative_to(repo.root).as_posix()}/"
        for entry in self.worktrees.entries_starting_with(repo, prefix):
            if not self.earlier.has_left(repo.root / entry.name, folder):
                yield from self._lost_with_entry(repo, entry, repo.root / entry.name)
        for submodule in self.worktrees.submodules(repo):
            if is_under(submodule.root, folder):
                yield from self._lost_with(submodule.root)
        if is_under(repo.common_dir, folder):
            for commit in self.worktrees.commits(repo, *_UNPUSHED):
                text = f"{self.context.name(repo.root)}: unpushed {commit.text}"
                yield commit._replace(text=text, path=repo.root, repo=repo)

    def _lost_with_entry(self, repo: Repository, entry: Entry, path: Path) -> Iterator[Loss]:
        if entry.staged not in "?!":
            if os.path.isfile(path):
                yield self.loss(path, " (edited)")
        elif self._is_generated(repo, path) or self.places.is_disposable(path):
            return
        elif entry.staged == "!":
            yield from self._lost_with_ignored(repo, path)
        elif is_folder(path):
            if self.places.repository(path) != repo:
                yield from self._lost_with(path)
        elif not os.path.islink(path):
            yield self.loss(path, " (untracked)", is_minor=BACKUPS.matches(path.name))

    def _lost_with_ignored(self, repo: Repository, path: Path) -> Iterator[Loss]:
        """An ignored file is data, such as a recording, unless its name says otherwise."""
        for found in self._walk(path):
            parts = found.parts[len(repo.root.parts) :]
            if is_folder(found):
                yield from self._lost_with(found)
            elif not (is_generated("/".join(parts)) or self.is_copy(found)):
                is_minor = names.is_probably_generated(parts) or BACKUPS.matches(found.name)
                yield self.loss(
                    found, " (ignored)", is_minor=is_minor and not names.is_precious(found)
                )

    def _is_generated(self, repo: Repository, path: Path) -> bool:
        """Whether an untracked or ignored path is a tool's output.

        A folder named like output, such as `out`, is source if the repository tracks files in it.
        """
        parts = path.parts[len(repo.root.parts) :]
        if names.is_cache(parts) or LEFTOVERS.matches(path.name):
            return True
        for depth, part in enumerate(parts, 1):
            folder = repo.root.joinpath(*parts[:depth])
            if (part in BUILD_OUTPUT.folders and is_folder(folder)) or self._is_tool_folder(folder):
                is_ignored = self.worktrees.entry(repo, folder) is not None
                return is_ignored or not self.worktrees.tracks(repo, folder)
        return False

    def _is_tool_folder(self, folder: Path) -> bool:
        if folder not in self._tool_folders:
            is_readable = is_folder(folder) and os.access(folder, os.R_OK)
            self._tool_folders[folder] = is_readable and is_tool_folder(os.listdir(folder))
        return self._tool_folders[folder]

    def _lost_without_git(self, path: Path) -> Iterator[Loss]:
        self.context.looked_at.append(f"the files at {path}")
        root = self.places.project_of(path)
        depth = len(root.parts) if root else 0
        if names.is_cache(path.parts[depth:]):
            return
        for found in self._walk(path):
            name = "/".join(found.parts[depth:])
            if is_folder(found):
                yield from self._lost_with(found)
            elif not root:
                yield self.loss(found)
            elif not is_generated(name):
                is_minor = TEMPORARY.matches(name) or BACKUPS.matches(name)
                yield self.loss(found, is_minor=is_minor and not names.is_precious(found))

    def _walk(self, top: Path) -> Iterator[Path]:
        """The non-empty files at `top`, without caches. A repository is given as its root."""
        if not is_folder(top):
            if has_content(top):
                yield top
            return
        seen, deadline = 0, time.monotonic() + WALK_SECONDS
        for folder, folders, files in os.walk(top, onerror=_raise_if_forbidden):
            seen += len(files) + 1
            if seen > MOST_FILES_WALKED or time.monotonic() > deadline:
                raise Unproven(f"{self.context.name(top)} holds too many files to look through")
            repo = self.places.repository(Path(folder)) if ".git" in (*folders, *files) else None
            if repo and str(repo.root) == folder:
                folders.clear()
                yield repo.root
            elif is_tool_folder([*folders, *files]):
                folders.clear()
            else:
                folders[:] = sorted(name for name in folders if not names.is_cache([name]))
                paths = (Path(folder, name) for name in sorted(files) if not names.is_cache([name]))
                yield from filter(has_content, paths)

    def is_copy(self, path: Path) -> bool:
        """Whether the file's template, or its twin in the main worktree, has the same bytes."""
        twins = [Path(f"{path}{suffix}") for suffix in names.TEMPLATE_SUFFIXES]
        repo = self.places.repository(path)
        if repo and repo.git_dir != repo.common_dir:
            twins.append(repo.common_dir.parent / path.relative_to(repo.root))
        try:
            return any(has_content(t) and filecmp.cmp(path, t, shallow=False) for t in twins)
        except OSError:
            return False


def _raise_if_forbidden(error: OSError) -> None:
    """A folder that this user cannot read is not empty: `sudo` could still delete its files."""
    if isinstance(error, PermissionError):
        raise error


def _exists(path: Path) -> bool:
    try:
        os.lstat(path)
    except OSError as error:
        _raise_if_forbidden(error)
        return False
    return True
