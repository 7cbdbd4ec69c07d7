"""Asks git about worktrees, once for each question in a call."""

from __future__ import annotations

import os
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

from handrail import Context, read_text
from handrail.git import Entry, Repository
from handrail_guard.filters import without_false_edits
from handrail_guard.places import has_content, is_folder
from handrail_guard.stops import Loss
from handrail_kit import git as git_queries
from handrail_kit.following import followed_status
from handrail_kit.git import operation_under_way

ASSUMED, SKIPPED = "h", "S"
"""Values of `Entry.unstaged` for an edit behind `assume-unchanged` or `skip-worktree`.

A discard overwrites the first kind and spares the second.
"""
EDITED = f"MAT{ASSUMED}"
_MOST_COMMITS_LISTED = 100
_MOST_BRANCHES_COMPARED = 10
_MOST_NAMES_PASSED = 200
_CONFLICT_MARKERS = ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")


class Worktrees:
    """Every method raises `GitError` if git cannot give a sure answer."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._entries: dict[Path, list[Entry]] = {}
        self._answers: dict[tuple[Path, tuple[str, ...]], str] = {}
        self._tracked: dict[tuple[Path, Path], bool] = {}
        self._distrusts_cached_status = self._has_relied_on_status = False

    def ask(self, repo: Repository, *args: str) -> str:
        """The output of a git command that only reads. `handrail explain` lists these."""
        if (repo.root, args) not in self._answers:
            self.context.looked_at.append(f"git {' '.join(args)[:200]} in {repo.root}")
            self._answers[repo.root, args] = repo.text(*args, ok=(0, 1))
        return self._answers[repo.root, args]

    def entries(self, repo: Repository) -> list[Entry]:
        """The worktree's status, sorted by name."""
        self._has_relied_on_status = True
        return self._status(repo)

    def _status(self, repo: Repository) -> list[Entry]:
        if repo.root not in self._entries:
            self.context.looked_at.append(f"git status in {repo.root}")
            if repo is self.context.repo and not self._distrusts_cached_status:
                entries = followed_status(repo).entries
            else:
                entries = (*repo.status.entries, *_hidden_edits(repo))
            changed = without_false_edits(repo, entries)
            committed = self._committed_elsewhere(repo, changed)
            # A file that was removed from the index is listed again as untracked, and comes second.
            self._entries[repo.root] = sorted(
                (entry for entry in changed if entry not in committed),
                key=lambda entry: (entry.name, entry.staged in "?!"),
            )
        return self._entries[repo.root]

    def cached_status_was_stale(self) -> bool:
        """Replaces the engine's cached status with git's own, and says whether they differ.

        The cached status is enough to stop a call, but only git's own can let one pass.
        """
        repo = self.context.repo if self._has_relied_on_status else None
        if self._distrusts_cached_status or not repo or repo.root not in self._entries:
            return False
        self._distrusts_cached_status = True
        return self._entries.pop(repo.root) != self.entries(repo)

    def entries_starting_with(self, repo: Repository, prefix: str) -> Iterator[Entry]:
        entries = self.entries(repo)
        for position in range(bisect_left(entries, (prefix,)), len(entries)):
            if not entries[position].name.startswith(prefix):
                return
            yield entries[position]

    def entry(self, repo: Repository, path: Path) -> Entry | None:
        """The status of `path`, or of the ignored folder that holds it."""
        parts = path.parts[len(repo.root.parts) :]
        folders = ("/".join(parts[: n + 1]) + "/" for n in range(len(parts)))
        entries, found = self._status(repo), None
        for name in (*folders, "/".join(parts)):
            position = bisect_left(entries, (name,))
            if position < len(entries) and entries[position].name == name:
                found = entries[position]
                break
        # The caller examines an ignored path on disk, so an outdated status cannot mislead it.
        self._has_relied_on_status |= not found or found.staged != "!"
        return found

    def tracks(self, repo: Repository, path: Path) -> bool:
        """Whether the index holds `path` or a file below it."""
        if (repo.root, path) not in self._tracked:
            pathspec = git_queries.literal_pathspec(path)
            is_tracked = path == repo.root or bool(git_queries.tracked_files(repo, pathspec))
            self._tracked[repo.root, path] = is_tracked
        return self._tracked[repo.root, path]

    def edits(self, repo: Repository) -> list[Entry]:
        """The tracked files whose content no commit holds."""
        return _edits_among(repo, self.entries(repo))

    def _committed_elsewhere(self, repo: Repository, entries: list[Entry]) -> set[Entry]:
        """The edits that leave a file exactly as another branch, or a side of a merge, has it.

        On a new orphan branch every file looks added, and `checkout --theirs` looks like an edit.
        """
        if not (operation_under_way(repo) or followed_status(repo).head is None):
            return set()
        edits = _edits_among(repo, entries)
        unstaged = [e.name for e in edits if e.unstaged != "." and has_content(repo.root / e.name)]
        versions = set(git_queries.hash_files(repo, unstaged).items())
        versions |= {(entry.name, entry.blob) for entry in edits if entry.staged in "MAT"}
        compared = {name for name, _ in versions}
        names = compared if len(compared) <= _MOST_NAMES_PASSED else set()
        query = ("for-each-ref", "--sort=-committerdate", f"--count={_MOST_BRANCHES_COMPARED}")
        branches = self.ask(repo, *query, "--format=%(refname)", "refs/heads", "refs/remotes")
        for revision in ("HEAD", *_CONFLICT_MARKERS, *branches.split()):
            files = git_queries.tree_entries(repo, revision, *names) if versions else None
            versions -= {(name, file.blob) for name, file in (files or {}).items()}
        committed = compared - {name for name, _ in versions}
        return {entry for entry in edits if entry.name in committed}

    def stash_would_keep(self, repo: Repository, path: Path) -> bool:
        entry = self.entry(repo, path)
        if entry and (entry.staged in "!U" or entry.unstaged in f"A{ASSUMED}"):
            return False
        return not operation_under_way(repo) and followed_status(repo).head is not None

    def submodules(self, repo: Repository) -> list[Repository]:
        """The submodules that are checked out, at any depth."""
        if not os.path.isfile(repo.root / ".gitmodules"):
            return []
        listed = self.ask(repo, "config", "-zf", ".gitmodules", "--get-regexp", r"\.path$")
        found = []
        for item in filter(None, listed.split("\0")):
            path = repo.root / item.partition("\n")[2]
            submodule = None if ".." in path.parts else self.context.repository_at(path)
            if submodule and submodule.root == path != repo.root:
                found += [submodule, *self.submodules(submodule)]
        return found

    def commits(self, repo: Repository, *selection: str) -> list[Loss]:
        """The newest of the commits that `git log` selects with these arguments."""
        options = (f"-{_MOST_COMMITS_LISTED + 1}", "--format=%H commit %h %s")
        lines = self.ask(repo, "log", *options, *selection, "--").split("\n")
        fields = (line.split(" ", 1) for line in lines[:_MOST_COMMITS_LISTED] if line)
        listed = [Loss(text, repo=repo, commit=commit) for commit, text in fields]
        # The rest count as a person's, since nobody has checked who made them.
        return [*listed, Loss("older commits")] if len(lines) > _MOST_COMMITS_LISTED else listed


def _edits_among(repo: Repository, entries: list[Entry]) -> list[Entry]:
    """What a merge wrote before it stopped for a conflict does not count as an edit."""
    conflict_time = _conflict_time(repo)
    edits = []
    for entry in entries:
        if entry.staged in "?!" or not (entry.staged in "MATU" or entry.unstaged in EDITED):
            continue
        path = repo.root / entry.name
        if not (is_folder(path) or _is_from_merge(entry, path, conflict_time)):
            edits.append(entry)
    return edits


def _is_from_merge(entry: Entry, path: Path, conflict_time: int) -> bool:
    if not conflict_time or entry.unstaged not in ".U":
        return False
    changed = _changed_at(path)
    if changed == conflict_time and entry.staged == "U":
        # File times are coarse, so a script can resolve the conflict within the same tick.
        return "<<<<<<<" in (read_text(path) or "<<<<<<<")
    return changed <= conflict_time


def _hidden_edits(repo: Repository) -> Iterator[Entry]:
    for entry in git_queries.hidden_edits(repo):
        yield Entry(entry.name, ".", SKIPPED if entry.skip_worktree else ASSUMED, entry.blob)


def _conflict_time(repo: Repository) -> int:
    """When a merge, rebase or cherry-pick stopped for a conflict; 0 if none is under way."""
    stopped = max(_changed_at(repo.git_dir / marker) for marker in _CONFLICT_MARKERS)
    if not stopped and (repo.git_dir / "reftable").is_dir() and operation_under_way(repo):
        # Reftable keeps these markers in its tables. Git writes the message at the same moment.
        return _changed_at(repo.git_dir / "MERGE_MSG")
    return stopped


def _changed_at(path: Path) -> int:
    return os.lstat(path).st_mtime_ns if os.path.lexists(path) else 0
