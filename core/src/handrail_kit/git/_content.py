"""Identifies what the files on disk contain now, whether or not that is committed."""

from __future__ import annotations

import hashlib
import os
import re
import stat
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path

from handrail.git import LOOK_SECONDS, Repository
from handrail.state import digest, stamp
from handrail_kit.git._files import (
    SUBMODULE_MODE,
    SYMLINK_MODE,
    IndexEntry,
    TreeEntry,
    index_entries,
    parse_index_line,
    split_fields,
    untracked_files,
)
from handrail_kit.git._objects import hash_files

_REGULAR_MODE, _EXECUTABLE_MODE = "100644", "100755"


def hidden_edits(repo: Repository, *, timeout: float | None = LOOK_SECONDS) -> list[IndexEntry]:
    """The edited files that `assume-unchanged` or `skip-worktree` keeps out of `git status`."""
    flagged = _flagged_entries(repo.root, repo.git_dir, stamp(repo.git_dir / "index"), timeout)
    on_disk = [entry for entry in flagged if _is_regular_file(f"{repo.root}/{entry.name}")]
    blobs = hash_files(repo, (entry.name for entry in on_disk), timeout=timeout)
    return [entry for entry in on_disk if blobs[entry.name] != entry.blob]


@lru_cache(maxsize=16)
def _flagged_entries(
    root: Path, git_dir: Path, _index_stamp: object, timeout: float | None
) -> list[IndexEntry]:
    """Cached until the index changes. One search is faster than parsing every line."""
    listed = Repository(root, git_dir).run("ls-files", "-z", "-v", "--stage", timeout=timeout)
    lines = re.findall(rb"\0([hsS] [^\0]+)", b"\0" + listed)
    return [parse_index_line(os.fsdecode(line)) for line in lines]


def _is_regular_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def worktree_entries(
    repo: Repository,
    *pathspecs: str,
    exclude: Iterable[str] = (),
    timeout: float | None = LOOK_SECONDS,
) -> dict[str, TreeEntry]:
    """What a commit would contain after `git add --all`. The repository is only read.

    Committing or staging therefore does not change the result. Unlike `git add`, this sees edits to
    files marked `assume-unchanged` or `skip-worktree`, and edits inside submodules. `exclude` gives
    further `.gitignore` patterns, which leave out untracked files only.
    """
    exclude = tuple(exclude)
    # `ls-files --modified` would look at every tracked file, whatever the pathspecs are.
    modified = repo.run("diff-files", "-z", "--name-only", "--", *pathspecs, timeout=timeout)
    untracked = untracked_files(repo, *pathspecs, exclude=exclude, timeout=timeout)
    to_read = {name.rstrip("/") for name in (*split_fields(modified), *untracked)}
    entries = {}
    for entry in index_entries(repo, *pathspecs, timeout=timeout):
        entries[entry.name] = TreeEntry(entry.mode, entry.blob)
        git_does_not_look = entry.tag != "H" or entry.mode == SUBMODULE_MODE
        if git_does_not_look and os.path.lexists(repo.root / entry.name):
            to_read.add(entry.name)

    regular_files = []
    for name in to_read:
        path = repo.root / name
        if path.is_symlink():
            entries[name] = TreeEntry(SYMLINK_MODE, _link_blob(path))
        elif path.is_file():
            regular_files.append(name)
        elif (inner := Repository.find(path)) and inner.root == path:
            entries[name] = TreeEntry(SUBMODULE_MODE, _inner_state(inner, exclude, timeout))
        elif name in entries and not (path.is_dir() and entries[name].mode == SUBMODULE_MODE):
            del entries[name]  # A submodule that is not checked out is an empty folder, and stays.
    return entries | _regular_entries(repo, regular_files, entries, timeout)


def _regular_entries(
    repo: Repository, names: list[str], indexed: Mapping[str, TreeEntry], timeout: float | None
) -> dict[str, TreeEntry]:
    @cache
    def trusts_file_modes() -> bool:
        return repo.text("config", "--type=bool", "core.fileMode", ok=(0, 1)) != "false"

    entries = {}
    for name, blob in hash_files(repo, names, timeout=timeout).items():
        is_executable = (repo.root / name).stat().st_mode & stat.S_IXUSR
        mode = _EXECUTABLE_MODE if is_executable else _REGULAR_MODE
        recorded = indexed[name].mode if name in indexed else _REGULAR_MODE
        if mode != recorded and not trusts_file_modes():
            mode = recorded
        entries[name] = TreeEntry(mode, blob)
    return entries


def _link_blob(path: Path) -> str:
    target = os.fsencode(os.readlink(path))
    return hashlib.sha1(b"blob %d\0%s" % (len(target), target)).hexdigest()


def _inner_state(inner: Repository, exclude: tuple[str, ...], timeout: float | None) -> str:
    """A nested repository's commit or, if it has uncommitted changes, the hash of its content."""
    status = inner.status
    if status.head and all(entry.staged == "!" for entry in status.entries):
        return status.head
    return content_hash(worktree_blobs(inner, exclude=exclude, timeout=timeout))


def worktree_blobs(
    repo: Repository,
    *pathspecs: str,
    exclude: Iterable[str] = (),
    timeout: float | None = LOOK_SECONDS,
) -> dict[str, str]:
    """Each file's blob id by name. This is `worktree_entries` without the modes."""
    entries = worktree_entries(repo, *pathspecs, exclude=exclude, timeout=timeout)
    return {name: entry.blob for name, entry in entries.items()}


def content_hash(blobs: Mapping[str, str]) -> str:
    """One hash for a set of files, from their names and blob ids.

    Stored evidence refers to this hash, so the way it is computed must not change.
    """
    return digest("".join(f"{name}\0{blobs[name]}\0" for name in sorted(blobs)), 64)
