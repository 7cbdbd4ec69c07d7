"""Follows the git repositories of a project: the outer one, its submodules and nested clones.

Git is started only after one of its own files has changed. If git is slow or a repository is
damaged, files are still kept; they are merely copied where git could have held them.
"""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from handrail import lazy_pattern
from handrail.git import GitError, Repository
from handrail.state import digest, stamp
from handrail_checkpoints import mirror
from handrail_checkpoints.model import Stamp
from handrail_checkpoints.record import Record, at_or_below
from handrail_kit.git import (
    SUBMODULE_MODE,
    blob_sizes,
    commit_id,
    empty_tree,
    ignored_files,
    literal_pathspec,
    tree_entries,
)
from handrail_kit.observing import has_settled

MOST_PATHSPECS = 100
BULK_SECONDS = 5
"""The time that git gets to list all files of a large repository."""
RETRY_SECONDS = 60
"""How long to leave a repository alone after git has failed in it, unless its files change."""
NEW_REPOSITORY_SECONDS = 0.4
"""The time for reading new inner repositories. The rest are read at later calls."""
STASH = "refs/stash/"
"""The prefix under which each stash is recorded as a ref of its own, by its commit id."""
_OWN_FILES = ("HEAD", "index", "reftable")
_OBJECT_FOLDERS = ("objects", "objects/pack")
_SHARED_FILES = ("config", "packed-refs", "reftable", "logs/refs/stash", "refs", *_OBJECT_FOLDERS)
_INDEX_ENTRY = lazy_pattern(
    r"\d+ (\w+) 0\t([^\0]+)\0\s*ctime: (\d+):(\d+)\s*mtime: (\d+):(\d+)[^\0]*?size: (\d+)"
)


@dataclass
class RepositoryState:
    """What the record knows about one repository."""

    git_dir: str
    """Relative to the project if it lies inside, so that the project can be renamed."""
    common_dir: str
    head: str | None = None
    branch: str | None = None
    ref_folders: list[str] = field(default_factory=list)
    fingerprint: str = ""
    error: str = ""
    """Why git could not be asked last time."""
    retry_at: float = 0
    is_gone: bool = False


@dataclass
class GitChange:
    """What a repository holds, read after some file of git's has changed."""

    folder: str
    """Relative to the project and ending in `/`. Empty for the outer repository."""
    old_head: str | None
    old_branch: str | None = None
    refs: dict[str, str] = field(default_factory=dict)
    staged: dict[str, tuple[int, str]] = field(default_factory=dict)
    moved_files: list[str] = field(default_factory=list)
    """The files that differ between the old HEAD and the new."""
    is_gone: bool = False
    mirror_problem: str = ""


def differences(
    repo: Repository, *arguments: str, env: Mapping[str, str] = {}
) -> list[tuple[str, int, str | None]]:
    """Each file's name, new mode and new blob, from a git command that prints raw diffs."""
    query = (arguments[0], "--raw", "-z", "--no-abbrev", "--no-renames", *arguments[1:])
    parts = iter(os.fsdecode(repo.run(*query, env=env)).split("\0"))
    found = []
    for part in parts:
        if (facts := part.lstrip("\n")).startswith(":"):
            _, mode, _, blob, _ = facts.split()
            is_file = blob.strip("0") and mode != SUBMODULE_MODE
            found.append((next(parts), int(mode, 8), blob if is_file else None))
    return found


def _refs(repo: Repository) -> tuple[dict[str, str], str | None]:
    """The branches, tags and stashes, and the name of the current branch."""
    layout = "--format=%(HEAD)%(objectname) %(refname)"
    refs, branch = {}, None
    listed = repo.text("for-each-ref", layout, "refs/heads", "refs/tags", "refs/stash")
    for line in listed.split("\n"):
        if line:
            target, name = line[1:].split(" ", 1)
            refs[name] = target
            branch = name.removeprefix("refs/heads/") if line[0] == "*" else branch
    if newest := refs.pop("refs/stash", None):
        stashes = repo.text("log", "--walk-reflogs", "--format=%H", "refs/stash").split()
        refs |= {STASH + commit: commit for commit in (newest, *stashes)}
    return refs, branch


class Repositories:
    def __init__(self, record: Record, root: Path, store: Path) -> None:
        self.record, self.root, self.store = record, root, store
        stored = record.fact("repositories", {})
        self.states = {folder: RepositoryState(**state) for folder, state in stored.items()}
        self.changes: dict[str, GitChange] = {}
        self.room = 0
        """The bytes of objects that may be copied where they cannot be linked."""
        self._new_seconds = 0.0

    def _name(self, path: Path) -> str:
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def open(self, folder: str) -> Repository:
        git_dir, worktree = self.root / self.states[folder].git_dir, self.root / folder
        return Repository(worktree if worktree.is_dir() else git_dir, git_dir)

    def mirror_of(self, folder: str) -> Path:
        return self.store / "git" / digest(folder)

    def object_sources(self) -> list[Repository]:
        """Every place that may hold a git object: the repositories, then their mirrors."""
        mirrors = [self.mirror_of(folder) for folder in self.states]
        present = [self.open(folder) for folder, state in self.states.items() if not state.is_gone]
        return present + [Repository(path, path) for path in mirrors if path.is_dir()]

    def holder(self, name: str) -> str | None:
        """The folder of the innermost repository that holds a name."""
        if os.path.isabs(name):
            return None
        present = (folder for folder, state in self.states.items() if not state.is_gone)
        return max(filter(name.startswith, present), default=None)

    def by_holder(self, names: Iterable[str]) -> dict[str, list[str]]:
        """Names relative to their repositories, for the repositories in which git works."""
        groups: dict[str, list[str]] = {}
        holders: dict[str, str | None] = {}
        for name in names:
            parent = name[: name.rfind("/") + 1]
            if parent not in holders:
                holders[parent] = self.holder(parent)
            folder = holders[parent]
            if folder is not None and not self.states[folder].error:
                groups.setdefault(folder, []).append(name[len(folder) :])
        return groups

    def ignored(self, names: Collection[str]) -> set[str]:
        """Those of `names` that git ignores. Raises `GitError`."""
        return {
            folder + name
            for folder, inside in self.by_holder(names).items()
            for name in ignored_files(self.open(folder), inside)
        }

    def add(self, folder: str, repo: Repository) -> None:
        """Start to follow a repository, or note that it is back or has moved."""
        known = self.states.get(folder)
        git_dir = self._name(repo.git_dir)
        if known and not known.is_gone and known.git_dir == git_dir:
            return
        self.states[folder] = RepositoryState(git_dir, self._name(repo.common_dir))
        self._refresh(folder)
        self.save()

    def refresh(self) -> None:
        """Read the repositories whose files have changed, and note what changed in `changes`."""
        for folder, state in list(self.states.items()):
            if not state.is_gone and folder not in self.changes and self._refresh(folder):
                self.save()

    def are_behind(self) -> bool:
        """Whether `refresh` would have to start git."""
        present = (state for state in self.states.values() if not state.is_gone)
        return any(self._fingerprint(state)[0] != state.fingerprint for state in present)

    def save(self) -> None:
        self.record.set_fact("repositories", {f: asdict(s) for f, s in self.states.items()})

    def _fingerprint(self, state: RepositoryState) -> tuple[str, bool]:
        """A hash of the stamps of git's files, and whether the last change can be relied on."""
        own, common = (os.path.join(self.root, name) for name in (state.git_dir, state.common_dir))
        paths = [f"{own}/{name}" for name in _OWN_FILES]
        paths += [f"{common}/{name}" for name in (*_SHARED_FILES, *state.ref_folders)]
        stamps = list(map(stamp, paths))
        newest = max((found[-1] for found in stamps if found), default=0)
        return digest(str(stamps)), has_settled(newest)

    def _refresh(self, folder: str) -> bool:
        state = self.states[folder]
        fingerprint, is_settled = self._fingerprint(state)
        if fingerprint == state.fingerprint and not (state.error and time.time() > state.retry_at):
            return False
        common_dir = self.root / state.common_dir
        essentials = (
            self.root / state.git_dir / "HEAD",
            common_dir / "objects",
            common_dir / "refs",
        )
        if not all(path.exists() for path in essentials):
            self._note_gone(folder, state)
            return True
        is_new_inner = bool(folder) and not state.fingerprint and not state.head
        if is_new_inner and self._new_seconds > NEW_REPOSITORY_SECONDS:
            return False
        started = time.monotonic()
        ref_folders = [
            str(Path(top).relative_to(common_dir)) for top, _, _ in os.walk(essentials[2])
        ]
        if ref_folders != state.ref_folders:
            state.ref_folders = ref_folders
            fingerprint, is_settled = self._fingerprint(state)
        try:
            self.changes[folder], state.error = self._read(folder, state), ""
        except GitError as error:
            state.error, state.retry_at = error.message, time.time() + RETRY_SECONDS
            if self._has_lost_objects(folder, state):
                self._note_gone(folder, state)
        state.fingerprint = fingerprint if is_settled or state.error else "unsettled"
        self._new_seconds += time.monotonic() - started if is_new_inner else 0
        return True

    def _note_gone(self, folder: str, state: RepositoryState) -> None:
        names = self._forget_head(folder)
        self.changes[folder] = GitChange(folder, state.head, moved_files=names, is_gone=True)
        state.is_gone = True

    def _has_lost_objects(self, folder: str, state: RepositoryState) -> bool:
        """A `.git` folder without its last commit is as good as deleted."""
        if state.head:
            with suppress(GitError):
                return commit_id(self.open(folder), state.head) is None
        return False

    def _read(self, folder: str, state: RepositoryState) -> GitChange:
        repo = self.open(folder)
        change = GitChange(folder, state.head, state.branch)
        change.refs, branch = _refs(repo)
        head = change.refs[f"refs/heads/{branch}"] if branch else commit_id(repo)
        if head and not branch:
            change.refs["HEAD"] = head
        staged = differences(repo, "diff-index", "--cached", head or empty_tree(repo))
        change.staged = {folder + name: (mode, blob) for name, mode, blob in staged if blob}
        if head != state.head:
            change.moved_files = self._move_head(folder, state.head, head)
        state.head, state.branch = head, branch
        change.mirror_problem = mirror.update(repo.common_dir, self.mirror_of(folder), self.room)
        return change

    def _move_head(self, folder: str, old: str | None, new: str | None) -> list[str]:
        repo = self.open(folder)
        blobs: dict[str, str | None]
        if old and new and commit_id(repo, old):
            blobs = {n: blob for n, _, blob in differences(repo, "diff-tree", "-r", old, new)}
            names = []
        else:
            entries = (new and tree_entries(repo, new, timeout=BULK_SECONDS)) or {}
            blobs = {n: entry.blob for n, entry in entries.items() if entry.mode != SUBMODULE_MODE}
            names = self._forget_head(folder)
        self.record.set_head_blobs((folder + name, blob) for name, blob in blobs.items())
        return [*names, *(folder + name for name in blobs)]

    def _forget_head(self, folder: str) -> list[str]:
        condition, values = at_or_below(folder.rstrip("/"))
        rows = self.record.execute(f"SELECT name FROM head_files WHERE {condition}", *values)
        names = [
            name for (raw,) in rows.fetchall() if self.holder(name := os.fsdecode(raw)) == folder
        ]
        self.record.set_head_blobs((name, None) for name in names)
        return names

    def unedited(self, stamps: Mapping[str, Stamp], *, always: bool = False) -> dict[str, bool]:
        """The files that the index proves to be as in HEAD, without reading them.

        The value says whether HEAD has the file's exact bytes. It does not behind a filter, such as
        git-crypt or Git LFS, or where git converts line endings. Without `always`, git is asked
        only in the repositories that have just changed.
        """
        found: dict[str, bool] = {}
        blobs = self.record.head_blobs(stamps) if always or self.changes else {}
        for folder, names in self.by_holder(blobs).items():
            if always or folder in self.changes:
                files = {name: (stamps[folder + name], blobs[folder + name]) for name in names}
                with suppress(GitError):
                    found |= {folder + n: v for n, v in _unedited(self.open(folder), files).items()}
        return found


def _unedited(repo: Repository, files: dict[str, tuple[Stamp, str]]) -> dict[str, bool]:
    """`files` has each file's stamp on disk and its blob in HEAD."""
    pathspecs = map(literal_pathspec, files) if len(files) <= MOST_PATHSPECS else ()
    listed = repo.text(
        "ls-files", "-z", "--stage", "--debug", "--", *pathspecs, timeout=BULK_SECONDS
    )
    clean = {}
    for match in _INDEX_ENTRY.finditer(listed):
        blob, name, changed, changed_ns, written, written_ns, size = match.groups()
        if name in files:
            found, committed = files[name]
            indexed = (
                int(size),
                int(written + written_ns.zfill(9)),
                int(changed + changed_ns.zfill(9)),
            )
            if found[2:] == indexed and blob == committed:
                clean[name] = found, committed
    if not clean:
        return {}
    sizes = blob_sizes(repo, (blob for _, blob in clean.values()), timeout=BULK_SECONDS)
    filtered = filtered_files(repo, clean)
    # A file written in the same tick as the index may have been written again since.
    index_written = (stamp(repo.git_dir / "index") or (0, 0, 0))[2]
    return {
        name: sizes.get(blob) == found.size and name not in filtered and found.mtime < index_written
        for name, (found, blob) in clean.items()
    }


def filtered_files(repo: Repository, names: Iterable[str]) -> dict[str, str]:
    """The files that pass through a filter on their way into git, with the filter's name."""
    asked = os.fsencode("\0".join(names))
    query = ("check-attr", "-z", "--stdin", "filter")
    told = os.fsdecode(repo.run(*query, stdin=asked, timeout=BULK_SECONDS)).split("\0")
    filters = zip(told[::3], told[2::3], strict=False)
    return {name: value for name, value in filters if value not in ("unspecified", "unset")}
