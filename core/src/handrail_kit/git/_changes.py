"""Compares commits, the index and the worktree.

`revisions` mean what they mean to `git diff`: none compares the index with the worktree, one
compares a commit with the worktree (or with the index, if `staged`), and two compare commits.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from handrail.git import LOOK_SECONDS, Repository
from handrail_kit.git._files import exit_statuses, split_fields

_STATUSES = {
    "A": "added",
    "C": "copied",
    "D": "deleted",
    "R": "renamed",
    "T": "type changed",
    "U": "conflicted",
}


class FileChange(NamedTuple):
    """How one file differs, in numbers."""

    name: str
    status: str
    """`added`, `deleted`, `modified`, `renamed`, `copied`, `type changed` or `conflicted`."""
    added: int
    deleted: int
    """The numbers of added and deleted lines are 0 for a binary file."""
    binary: bool
    old_name: str | None
    """The earlier name of a renamed or copied file."""


def _compared(revisions: Iterable[str], pathspecs: Iterable[str], staged: bool) -> list[str]:
    arguments = ["--end-of-options", *revisions, "--", *pathspecs]
    return ["--cached", *arguments] if staged else arguments


def changed_names(
    repo: Repository,
    *revisions: str,
    pathspecs: Iterable[str] = (),
    staged: bool = False,
    tolerant: bool = False,
    timeout: float | None = LOOK_SECONDS,
    env: Mapping[str, str] = {},
) -> list[str]:
    """The names of the files that differ. A renamed file is listed under both of its names.

    With `tolerant`, a revision or pathspec that git refuses gives an empty list and not an error.
    """
    query = ("diff", "-z", "--name-only", "--no-renames", *_compared(revisions, pathspecs, staged))
    listed = repo.run(*query, ok=exit_statuses(tolerant), timeout=timeout, env=env)
    return list(dict.fromkeys(split_fields(listed)))


def changed_files(
    repo: Repository,
    *revisions: str,
    pathspecs: Iterable[str] = (),
    staged: bool = False,
    options: Iterable[str] = (),
    timeout: float | None = LOOK_SECONDS,
) -> list[FileChange]:
    """The files that differ, with line counts and renames. `options` go to `git diff`."""
    query = ("diff", "-z", "--raw", "--numstat", "--find-renames", *options)
    output = repo.run(*query, *_compared(revisions, pathspecs, staged), timeout=timeout)
    return parse_changes(os.fsdecode(output))


def parse_changes(output: str) -> list[FileChange]:
    """Reads what `git diff` or `git log` prints for `--numstat -z`, with or without `--raw`."""
    fields = iter(output.lstrip("\0\n").split("\0"))
    statuses: dict[str, str] = {}
    changes: dict[str, FileChange] = {}  # By name, because git lists a conflicted file twice.
    for field in fields:
        if field.startswith(":"):
            letter = field.split()[-1][0]
            if letter in "RC":
                next(fields)
            statuses[next(fields)] = _STATUSES.get(letter, "modified")
        elif "\t" in field:
            added, deleted, name = field.split("\t", 2)
            old_name = None
            if not name:
                old_name, name = next(fields), next(fields)
            binary = added == "-"
            counts = (0, 0) if binary else (int(added), int(deleted))
            status = statuses.get(name, "modified")
            changes[name] = FileChange(name, status, *counts, binary, old_name)
    return list(changes.values())


def diff_text(
    repo: Repository,
    *revisions: str,
    pathspecs: Iterable[str] = (),
    staged: bool = False,
    context_lines: int = 3,
    options: Iterable[str] = (),
    tolerant: bool = False,
    timeout: float | None = LOOK_SECONDS,
    env: Mapping[str, str] = {},
) -> str:
    """A patch in the form that `handrail_kit.diffs.read_diff` reads, whatever git's settings say.

    Bytes that are not UTF-8 become surrogates, so `os.fsencode` gives the exact bytes back.
    Secrets are not masked. `options` go to `git diff`; see `changed_names` for `tolerant`.
    """
    layout = (f"-U{context_lines}", "--inter-hunk-context=0", "--src-prefix=a/", "--dst-prefix=b/")
    query = ("diff", "--find-renames", *layout, *options, *_compared(revisions, pathspecs, staged))
    return os.fsdecode(repo.run(*query, ok=exit_statuses(tolerant), timeout=timeout, env=env))
