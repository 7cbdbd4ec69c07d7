"""Finds what only exists on disk: the work that git could not give back."""

from __future__ import annotations

import filecmp
import os
from bisect import bisect_left
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice, takewhile
from pathlib import Path

from handrail.git import Entry, Repository
from handrail_guard import names
from handrail_guard.filters import without_false_edits
from handrail_guard.hidden import ASSUMED, hidden_edits
from handrail_guard.line import Line
from handrail_guard.places import Places, is_folder, under
from handrail_guard.stops import Unproven

Loss = tuple[Path, str]
"""A path, and the words that follow its name."""
EDITED = f"MAT{ASSUMED}"
MOST_NAMED = 200
MOST_WALKED = 50_000
_UNPUSHED = ("--exclude=refs/tags/*", "--all", "--not", "--remotes")
_STOPPED_AT = ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")


class Work:
    """Every look raises `GitError` or `Unproven` if it cannot give a sure answer."""

    def __init__(self, places: Places, line: Line) -> None:
        self.places, self.context, self.line = places, places.context, line
        self._entries: dict[Path, list[Entry]] = {}
        self._is_confirmed = False
        self._answers: dict[tuple[Path, tuple[str, ...]], str] = {}

    def git(self, repo: Repository, *args: str) -> str:
        if (repo.root, args) not in self._answers:
            self.context.looked_at.append(f"git {' '.join(args)[:200]} in {repo.root}")
            self._answers[repo.root, args] = repo.text(*args, ok=(0, 1))
        return self._answers[repo.root, args]

    def entries(self, repo: Repository) -> list[Entry]:
        if repo.root not in self._entries:
            self.context.looked_at.append(f"git status in {repo.root}")
            if repo is self.context.repo and not self._is_confirmed:
                entries = repo.followed_status.entries
            else:
                entries = (*repo.status.entries, *hidden_edits(repo))
            # A file that was removed from the index is listed again as untracked, and comes second.
            self._entries[repo.root] = sorted(
                without_false_edits(repo, entries), key=lambda e: (e.name, e.staged in "?!")
            )
        return self._entries[repo.root]

    def was_misled(self) -> bool:
        """File events may show a loss, but only git's own look proves that there is none."""
        repo = self.context.repo
        if self._is_confirmed or not repo or repo.root not in self._entries:
            return False
        self._is_confirmed = True
        return self._entries.pop(repo.root) != self.entries(repo)

    def _starting(self, repo: Repository, prefix: str) -> Iterator[Entry]:
        entries = self.entries(repo)
        rest = map(entries.__getitem__, range(bisect_left(entries, (prefix,)), len(entries)))
        return takewhile(lambda entry: entry.name.startswith(prefix), rest)

    def entry(self, repo: Repository, path: Path) -> Entry | None:
        """The status of `path`, or of the ignored folder that holds it."""
        parts = path.parts[len(repo.root.parts) :]
        folders = ("/".join(parts[: n + 1]) + "/" for n in range(len(parts)))
        for name in (*folders, "/".join(parts)):
            found = next(self._starting(repo, name), None)
            if found and found.name == name:
                return found
        return None

    def tracks(self, repo: Repository, path: Path) -> bool:
        return path == repo.root or bool(self.git(repo, "ls-files", "--", f":(literal){path}"))

    def edits(self, repo: Repository) -> list[Entry]:
        """Tracked files whose content no commit holds. What a stopped merge wrote is no edit."""
        stopped = _stopped_at(repo)
        return [
            entry
            for entry in self.entries(repo)
            if entry.staged not in "?!"
            and (entry.staged in "MATU" or entry.unstaged in EDITED)
            and not is_folder(path := repo.root / entry.name)
            and not (stopped and entry.unstaged in ".U" and _changed_at(path) <= stopped)
        ]

    def stash_would_keep(self, repo: Repository, path: Path) -> bool:
        entry = self.entry(repo, path)
        if entry and (entry.staged in "!U" or entry.unstaged in f"A{ASSUMED}"):
            return False
        return not repo.operation and repo.followed_status.head is not None

    def submodules(self, repo: Repository) -> list[Repository]:
        if not os.path.isfile(repo.root / ".gitmodules"):
            return []
        listed = self.git(repo, "config", "-zf", ".gitmodules", "--get-regexp", r"\.path$")
        paths = [repo.root / item.partition("\n")[2] for item in listed.split("\0") if item]
        found = {path: self.context.repository_at(path) for path in paths if ".." not in path.parts}
        direct = [sub for path, sub in found.items() if sub and sub.root == path != repo.root]
        return [each for sub in direct for each in (sub, *self.submodules(sub))]

    def commits(self, repo: Repository, *selection: str) -> list[str]:
        return self.git(repo, "log", "-20", "--format=commit %h %s", *selection, "--").splitlines()

    def lost_with(self, path: Path, pattern: str = "*") -> list[str]:
        """What deleting `path`, or all in it that is named like `pattern`, would lose."""
        found = (
            f"{self.context.name(lost)}{note}"
            for lost, note in self._lost_with(path)
            if any(
                fnmatchcase(part.lower(), pattern.lower())
                for part in lost.parts[len(path.parts) - 1 :]
            )
        )
        return list(islice(found, MOST_NAMED))

    def _lost_with(self, path: Path) -> Iterator[Loss]:
        if self.places.is_disposable(path) or not _is_there(path) or os.path.islink(path):
            return
        for worktree in self.places.project:
            if worktree != path and under(worktree, path):
                yield from self._lost_with(worktree)
        repo = self.places.repository(path)
        if not repo:
            yield from self._lost_without_git(path)
        elif entry := self.entry(repo, path):
            yield from self._lost_entry(repo, entry, path)
        elif is_folder(path):
            prefix = "" if path == repo.root else f"{path.relative_to(repo.root).as_posix()}/"
            for entry in self._starting(repo, prefix):
                if not self.line.has_left(repo.root / entry.name, path):
                    yield from self._lost_entry(repo, entry, repo.root / entry.name)
            for submodule in self.submodules(repo):
                if under(submodule.root, path):
                    yield from self._lost_with(submodule.root)
            if under(repo.common_dir, path):
                for commit in self.commits(repo, *_UNPUSHED):
                    yield repo.root, f": unpushed {commit}"

    def _lost_entry(self, repo: Repository, entry: Entry, path: Path) -> Iterator[Loss]:
        parts = path.parts[len(repo.root.parts) :]
        if entry.staged not in "?!":
            if os.path.isfile(path):
                yield path, " (edited)"
        elif self._is_generated(repo, parts) or self.places.is_disposable(path):
            return
        elif entry.staged == "!":
            is_data = not names.DATA_FOLDERS.isdisjoint(entry.name.split("/")[:-1])
            for found in self._walk(path):
                if is_folder(found):
                    yield from self._lost_with(found)
                elif (is_data or names.is_irreplaceable(found.name)) and not self.is_copy(found):
                    yield found, " (ignored, and cannot be made again)"
        elif is_folder(path):
            yield from self._lost_with(path) if self.places.repository(path) != repo else ()
        elif not os.path.islink(path):
            yield path, " (untracked)"

    def _is_generated(self, repo: Repository, parts: tuple[str, ...]) -> bool:
        """Whether an untracked or ignored path is a tool's output."""
        if names.is_cache(parts) or names.is_leftover(parts[-1]):
            return True
        for depth, part in enumerate(parts, 1):
            if part in names.OUTPUT_FOLDERS and is_folder(repo.root.joinpath(*parts[:depth])):
                folder = repo.root.joinpath(*parts[:depth])
                return bool(self.entry(repo, folder)) or not self.tracks(repo, folder)
        return False

    def _lost_without_git(self, path: Path) -> Iterator[Loss]:
        self.context.looked_at.append(f"the files at {path}")
        root = self.places.project_of(path)
        if names.is_cache(path.parts[len(root.parts) if root else 0 :]):
            return
        for found in self._walk(path):
            is_output = root and names.OUTPUT_FOLDERS & {*found.parts[len(root.parts) : -1]}
            if is_folder(found):
                yield from self._lost_with(found)
            elif not (is_output or (root and names.is_leftover(found.name))):
                yield found, ""

    def _walk(self, top: Path) -> Iterator[Path]:
        """The files at `top` that have content, and the roots of repositories, without caches."""
        if not is_folder(top):
            yield from [top] if has_content(top) else []
            return
        seen = 0
        for folder, folders, files in os.walk(top, onerror=_raise_if_barred):
            seen += len(files) + 1
            if seen > MOST_WALKED:
                raise Unproven(f"{self.context.name(top)} holds too many files to look through")
            repo = self.places.repository(Path(folder)) if ".git" in (*folders, *files) else None
            if repo and str(repo.root) == folder:
                yield repo.root
            elif "pyvenv.cfg" not in files and "CACHEDIR.TAG" not in files:
                folders[:] = sorted(name for name in folders if not names.is_cache([name]))
                paths = (Path(folder, name) for name in sorted(files) if not names.is_cache([name]))
                yield from filter(has_content, paths)
                continue
            folders.clear()

    def is_copy(self, path: Path) -> bool:
        """Whether its template, or its twin in the main worktree, holds the same bytes."""
        twins = [Path(f"{path}{suffix}") for suffix in names.TEMPLATES]
        repo = self.places.repository(path)
        if repo and repo.git_dir != repo.common_dir:
            twins.append(repo.common_dir.parent / path.relative_to(repo.root))
        try:
            return any(has_content(t) and filecmp.cmp(path, t, shallow=False) for t in twins)
        except OSError:
            return False


def has_content(path: Path) -> bool:
    return os.path.isfile(path) and not os.path.islink(path) and os.path.getsize(path) > 0


def _raise_if_barred(error: OSError) -> None:
    """What this user cannot look at, `sudo` or a container can still delete."""
    if isinstance(error, PermissionError):
        raise error


def _is_there(path: Path) -> bool:
    try:
        return bool(os.lstat(path))
    except OSError as error:
        _raise_if_barred(error)
        return False


def _stopped_at(repo: Repository) -> int:
    """When a merge, rebase or cherry-pick stopped for a conflict; 0 if none is under way."""
    stopped = max(_changed_at(repo.git_dir / marker) for marker in _STOPPED_AT)
    if not stopped and (repo.git_dir / "reftable").is_dir() and repo.operation:
        # Reftable keeps these markers in its tables. Git writes the message at the same moment.
        return _changed_at(repo.git_dir / "MERGE_MSG")
    return stopped


def _changed_at(path: Path) -> int:
    return os.lstat(path).st_mtime_ns if os.path.lexists(path) else 0
