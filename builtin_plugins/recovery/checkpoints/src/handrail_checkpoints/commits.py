"""Reads the commits that a call made or dropped."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from handrail_checkpoints.model import Version
from handrail_checkpoints.project import Project
from handrail_checkpoints.repositories import STASH, GitChange, differences

MOST_COMMITS = 500


class Commit(NamedTuple):
    id: str
    committed_at: int
    authorship: str
    """The author's time and address, which a rebase and an amend leave as they are."""

    @property
    def authored_at(self) -> int:
        return int(self.authorship.split()[0])


@dataclass
class NewCommits:
    """The commits and stashes that appeared during a call."""

    made: list[Commit] = field(default_factory=list)
    """Those that were made here during the call, as against fetched."""
    blobs: set[str] = field(default_factory=set)
    fresh_names: set[str] = field(default_factory=set)
    """The files that `made` adds or changes."""
    stashed_names: set[str] = field(default_factory=set)

    def hold(self, version: Version) -> bool:
        return version.content in self.blobs or version.name in self.stashed_names


class History:
    """One repository's commits, including those that only its mirror still has."""

    def __init__(self, project: Project, folder: str) -> None:
        self.folder, self.repo = folder, project.repositories.open(folder)
        objects = project.repositories.mirror_of(folder) / "objects"
        self.env = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(objects)}

    def _text(self, *arguments: str, stdin: str = "") -> str:
        return os.fsdecode(self.repo.run(*arguments, stdin=stdin.encode(), env=self.env))

    def commits(self, tips: Iterable[str], without: Iterable[str], *options: str) -> list[Commit]:
        """The commits that lead to `tips` and to none of `without`."""
        listed = "".join([*(f"{tip}\n" for tip in tips), *(f"^{tip}\n" for tip in without)])
        query = ("log", "--ignore-missing", f"-{MOST_COMMITS}", "--format=%H %ct %at %ae")
        lines = self._text(*query, "--stdin", *options, stdin=listed).splitlines()
        parts = (line.split(" ", 2) for line in lines)
        return [Commit(commit, int(time), authorship) for commit, time, authorship in parts]

    def files(self, commits: Iterable[str], *, with_merges: bool = False) -> dict[str, set[str]]:
        """The blobs that these commits add, by the file's name in the project."""
        commits = list(commits)
        options = ("--format=", "--root", "--no-walk", *(["-m"] if with_merges else []))
        blobs: dict[str, set[str]] = {}
        listed = differences(self.repo, "log", *options, *commits, env=self.env) if commits else []
        for name, _, blob in listed:
            if blob:
                blobs.setdefault(self.folder + name, set()).add(blob)
        return blobs

    def stashed_files(self, stash: str) -> dict[str, str]:
        """The content that a stash gives to each of its files, untracked ones included."""
        listed = differences(self.repo, "diff-tree", "-r", f"{stash}^", stash, env=self.env)
        for untracked in self._text("rev-parse", f"{stash}^@").split()[2:]:
            listed += differences(self.repo, "diff-tree", "-r", "--root", untracked, env=self.env)
        return {self.folder + name: blob for name, _, blob in listed if blob}

    def unreachable(self, tip: str, refs: Iterable[str]) -> list[Commit]:
        """The commits of `tip` that no ref and no remote branch leads to."""
        return self.commits([tip], refs, "--not", "--remotes")

    def not_rewritten(self, dropped: list[Commit], old: str, new: str) -> list[Commit]:
        """Those of `dropped` that a rebase, a squash or an amend did not carry over to `new`."""
        if len(set(self._text("rev-parse", f"{old}^{{tree}}", f"{new}^{{tree}}").split())) == 1:
            return []
        rewritten = Counter(commit.authorship for commit in self.commits([new], [old]))
        left = []
        for commit in dropped:
            rewritten[commit.authorship] -= 1
            if rewritten[commit.authorship] < 0:
                left.append(commit)
        return left


def add_new_commits(
    found: NewCommits, history: History, change: GitChange, old_tips: set[str], started: float
) -> None:
    """Add the commits that a repository's refs have gained since the time `started`."""
    tips = set(change.refs.values()) - old_tips
    if not tips:
        return
    commits = history.commits(tips, old_tips)
    made = [commit for commit in commits if commit.committed_at >= int(started)]
    found.made += made
    for name, blobs in history.files(commit.id for commit in made).items():
        found.fresh_names.add(name)
        found.blobs |= blobs
    for ref, stash in change.refs.items():
        if ref.startswith(STASH) and stash in tips:
            found.stashed_names |= history.stashed_files(stash).keys()
