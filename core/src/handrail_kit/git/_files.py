"""Lists the files in the worktree, the index or a commit."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import NamedTuple

from handrail.git import LOOK_SECONDS, Repository

SYMLINK_MODE = "120000"
"""The mode that git records for a symbolic link."""
SUBMODULE_MODE = "160000"
"""The mode that git records for a submodule."""
FATAL = 128
"""Git's exit status for an argument that it refuses, such as an unknown revision."""


class TreeEntry(NamedTuple):
    """A file as git records it."""

    mode: str
    """`100644`, `100755`, `SYMLINK_MODE` or `SUBMODULE_MODE`."""
    blob: str
    """The id of its content. For a submodule, this is a commit."""


class IndexEntry(NamedTuple):
    """A file in the index. A file with a merge conflict has one entry for each side."""

    name: str
    mode: str
    blob: str
    stage: int
    """0, or the side of a conflict: 1 is the ancestor, 2 is ours and 3 is theirs."""
    tag: str
    """The letter that `git ls-files -v` prints."""

    @property
    def assume_unchanged(self) -> bool:
        """Whether `git status` takes the file to be unchanged. A discard still overwrites it."""
        return self.tag.islower()

    @property
    def skip_worktree(self) -> bool:
        """Whether git leaves the file on disk alone, as in a sparse checkout."""
        return self.tag in "sS"


def literal_pathspec(name: str | os.PathLike[str]) -> str:
    """A pathspec for exactly this file or folder, even if its name contains `*` or `[`."""
    return f":(literal){os.fspath(name)}"


def split_fields(output: bytes) -> list[str]:
    """The entries of a listing that git printed with `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def exit_statuses(tolerant: bool) -> tuple[int, ...]:
    """The exit statuses that do not count as a failure."""
    return (0, FATAL) if tolerant else (0,)


def tracked_files(
    repo: Repository, *pathspecs: str, tolerant: bool = False, timeout: float | None = LOOK_SECONDS
) -> list[str]:
    """The files in the index, including those that are missing on disk.

    With `tolerant`, a pathspec that git refuses (one outside the repository, for example) gives an
    empty list and not an error. Use it for pathspecs taken from an agent's command.
    """
    query = ("ls-files", "-z", "--", *pathspecs)
    names = split_fields(repo.run(*query, ok=exit_statuses(tolerant), timeout=timeout))
    return list(dict.fromkeys(names))  # A conflicted file is listed once for each side.


def untracked_files(
    repo: Repository,
    *pathspecs: str,
    include_ignored: bool = False,
    exclude: Iterable[str] = (),
    tolerant: bool = False,
    timeout: float | None = LOOK_SECONDS,
    env: Mapping[str, str] = {},
) -> list[str]:
    """The files on disk that are not in the index. A nested repository ends in `/`.

    `exclude` gives further `.gitignore` patterns, and `env` can name another `GIT_INDEX_FILE`.
    See `tracked_files` for `tolerant`.
    """
    options = [f"--exclude={pattern}" for pattern in exclude]
    if not include_ignored:
        options.append("--exclude-standard")
    query = ("ls-files", "-z", "--others", *options, "--", *pathspecs)
    return split_fields(repo.run(*query, ok=exit_statuses(tolerant), timeout=timeout, env=env))


def project_files(
    repo: Repository,
    *pathspecs: str,
    exclude: Iterable[str] = (),
    timeout: float | None = LOOK_SECONDS,
) -> list[str]:
    """The tracked files, and the untracked files that neither git nor `exclude` ignores."""
    options = [f"--exclude={pattern}" for pattern in exclude]
    query = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", *options)
    return list(dict.fromkeys(split_fields(repo.run(*query, "--", *pathspecs, timeout=timeout))))


def ignored_files(
    repo: Repository, names: Collection[str], *, timeout: float | None = LOOK_SECONDS
) -> set[str]:
    """Those of `names` that git ignores. The files need not exist; a tracked file never counts."""

    @cache
    def belongs_to_repo(folder: str) -> bool:
        path = repo.root / folder
        inner = Repository.find(path)
        return bool(inner and inner.root == repo.root) and os.path.realpath(path) == str(path)

    # Git gives up at the first path that lies in a submodule or behind a symbolic link.
    own = [name for name in names if belongs_to_repo(name.rpartition("/")[0])]
    if not own:
        return set()
    asked = os.fsencode("\0".join(f"./{name}" for name in own))  # `./` turns off `:` magic.
    query = ("check-ignore", "-z", "--stdin")
    listed = repo.run(*query, stdin=asked, ok=(0, 1, FATAL), timeout=timeout)
    return {name.removeprefix("./") for name in split_fields(listed)}


def index_entries(
    repo: Repository, *pathspecs: str, timeout: float | None = LOOK_SECONDS
) -> list[IndexEntry]:
    """The index, with each file's mode, content id and flags."""
    listed = repo.run("ls-files", "-z", "-v", "--stage", "--", *pathspecs, timeout=timeout)
    return [parse_index_line(line) for line in split_fields(listed)]


def parse_index_line(line: str) -> IndexEntry:
    """One line of `git ls-files -v --stage`."""
    facts, _, name = line.partition("\t")
    tag, mode, blob, stage = facts.split()
    return IndexEntry(name, mode, blob, int(stage), tag)


def tree_entries(
    repo: Repository, revision: str, *names: str, timeout: float | None = LOOK_SECONDS
) -> dict[str, TreeEntry] | None:
    """The files of a commit, or only those at or below `names`. None if there is no such commit."""
    query = ("ls-tree", "-r", "-z", "--end-of-options", revision, *map(literal_pathspec, names))
    listed = repo.run(*query, ok=(0, FATAL), timeout=timeout)
    if not listed:
        exists = ("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{tree}}")
        return {} if repo.text(*exists, ok=(0, 1, FATAL), timeout=timeout) else None
    entries = {}
    for line in split_fields(listed):
        facts, _, name = line.partition("\t")
        mode, _, blob = facts.split()
        entries[name] = TreeEntry(mode, blob)
    return entries
