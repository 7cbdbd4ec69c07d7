"""Records branches, tags, stashes, the index and `.git` itself, and tells what they lost."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from handrail import cached_property
from handrail.git import GitError
from handrail_checkpoints.commits import Commit, History, NewCommits, add_new_commits
from handrail_checkpoints.filesystem import birth_time
from handrail_checkpoints.model import Call, Change, Kind, LossRow, Version, Weight
from handrail_checkpoints.ownership import Authors
from handrail_checkpoints.project import Project
from handrail_checkpoints.record import NAME_AND_CONTENT
from handrail_checkpoints.ref_names import ref_name, split_ref_name
from handrail_checkpoints.repositories import STASH, GitChange
from handrail_kit.git import commit_id


@dataclass
class _Repository:
    git: GitChange
    history: History
    refs: list[Change]
    old_tips: set[str]


class GitState:
    """Turns what changed in the repositories into versions and losses."""

    def __init__(self, project: Project, authors: Authors, files: Sequence[Change]) -> None:
        self.project, self.record, self.authors = project, project.record, authors
        self.files = files
        self.changes: list[Change] = []
        self.commits = NewCommits()
        self._repositories: list[_Repository] = []
        self._has_dropped_others = False

    def compare(self) -> None:
        """Fill `changes` and `commits`. Nothing is saved."""
        for git in self.project.repositories.changes.values():
            self.changes += self._folder_changes(git)
            self.changes += self._staged_changes(git)
            old = {
                version.name: version
                for version in self.record.current_in_git(Kind.REF)
                if split_ref_name(version.name)[0] == git.folder
            }
            if git.is_gone and not git.folder:
                continue  # The refs stay on record, in case `git init` takes their place.
            new = {ref_name(git.folder, ref): commit for ref, commit in git.refs.items()}
            refs = list(_compared(old, {n: Version(n, Kind.REF, c) for n, c in new.items()}))
            self.changes += refs
            if refs and not git.is_gone:
                tips = {version.content for version in old.values()}
                history = History(self.project, git.folder)
                self._repositories.append(_Repository(git, history, refs, tips))
        for change in self.changes:
            self.authors.attribute(change)
            self._assign_owner(change)
        for repo in self._repositories:
            if call := repo.refs[0].call:
                with suppress(GitError):
                    add_new_commits(
                        self.commits, repo.history, repo.git, repo.old_tips, call.started
                    )

    def _folder_changes(self, git: GitChange) -> Iterator[Change]:
        name = self.project.repositories.states[git.folder].common_dir
        old = self.record.current(name, Kind.REPOSITORY)
        if git.is_gone:
            if old and old.content == git.folder:
                yield Change(old, None)
        elif not old:
            new = Version(
                name, Kind.REPOSITORY, git.folder, stat.S_IFDIR, problem=git.mirror_problem
            )
            yield Change(None, new)
        elif old.problem != git.mirror_problem:
            old.problem = git.mirror_problem
            self.record.save(old)

    def _staged_changes(self, git: GitChange) -> Iterator[Change]:
        folders = self.project.repositories.states
        inner = tuple(f for f in folders if f != git.folder and f.startswith(git.folder))
        old = {
            version.name: version
            for version in self.record.current_in_git(Kind.STAGED)
            if version.name.startswith(git.folder) and not version.name.startswith(inner)
        }
        new = {
            name: Version(name, Kind.STAGED, blob, mode, in_git=True)
            for name, (mode, blob) in git.staged.items()
        }
        return _compared(old, new)

    def _assign_owner(self, change: Change) -> None:
        call, new = change.call, change.new
        if not (call and new and change.is_certain):
            return
        if new.kind == Kind.REPOSITORY:
            born = birth_time(self.project.path(new.name))
            is_own = born is not None and born >= call.started - 0.02
        elif new.kind == Kind.STAGED:
            is_own = not self._holds_others_work(new.name, call)
        else:
            is_own = change.old is None or self.authors.is_own(change.old, call.turn)
        if is_own:
            new.session, new.turn = call.session, call.turn

    def _holds_others_work(self, name: str, call: Call) -> bool:
        """Whether the file or its staged version held a person's work, before or after the call."""
        versions = self.record.versions("name = ? AND ended IS NULL", os.fsencode(name))
        if written := self._written.get(name):
            versions.append(written)
        return any(
            not version.committed and not self._is_own(version, call)
            for version in versions
            if version.kind in (Kind.FILE, Kind.STAGED)
        )

    def _is_own(self, version: Version, call: Call) -> bool:
        is_new = version.id is None
        return version.turn == call.turn if is_new else self.authors.is_own(version, call.turn)

    @cached_property
    def _written(self) -> dict[str, Version]:
        """The uncommitted files that appeared or changed along with the repositories."""
        return {c.name: c.new for c in self.files if c.new and not c.new.committed}

    def holds_only_own_work(self) -> bool:
        """Whether the new commits took in none of a person's work. Ask before anything is saved."""
        calls = [repo.refs[0] for repo in self._repositories if repo.refs[0].call]
        if not self.commits.made or not all(change.is_certain for change in calls):
            return False
        call = calls[0].call
        assert call
        names = self.commits.fresh_names | self.commits.stashed_names
        moved = (c.name for c in self.files if c.old and c.old.content in self.commits.blobs)
        return not any(self._holds_others_work(name, call) for name in names.union(moved))

    def save_own_commits(self) -> None:
        """Call this after `losses`, which finds out whether a person's commits were rewritten."""
        call = next(repo.refs[0].call for repo in self._repositories if repo.refs[0].call)
        assert call
        turn_started = self.record.value("SELECT started FROM turns WHERE id = ?", call.turn) or 0
        for commit in self.commits.made:
            if commit.authored_at >= int(turn_started) and not self._has_dropped_others:
                sql = "INSERT OR IGNORE INTO own_commits VALUES (?, ?)"
                self.record.execute(sql, commit.id, call.id)

    def losses(self, checkpoint: int) -> list[LossRow]:
        judged = [
            (c, self._judge_folder(c)) for c in self.changes if c.version.kind == Kind.REPOSITORY
        ]
        judged += [
            (c, self._judge_staged(c)) for c in self.changes if c.version.kind == Kind.STAGED
        ]
        for repo in self._repositories:
            judged += [(change, self._judge_ref(repo, change)) for change in repo.refs]
        return [
            LossRow(change.old.id, verdict[0], change.call.id, checkpoint, verdict[1])
            for change, verdict in judged
            if verdict and change.old and change.old.id and change.call and change.call.id
            if not change.call.is_undo
        ]

    def _judge_folder(self, change: Change) -> tuple[str, int] | None:
        if not (change.old and change.call):
            return None
        changes = self.project.repositories.changes
        head = changes[change.old.content].old_head
        if any(head in git.refs.values() for git in changes.values() if git.old_head is None):
            return None  # It was moved.
        is_own = self.authors.is_own(change.old, change.call.turn)
        return "deleted", Weight.OWN if is_own else Weight.REPORTED

    def _judge_staged(self, change: Change) -> tuple[str, int] | None:
        """A staged version is a loss of its own only if its file held no uncommitted work."""
        old, call = change.old, change.call
        if not (old and call) or change.new or old.name in self._had_work:
            return None
        if self.commits.hold(old) or self.record.head_blob(old.name) == old.content:
            return None
        repositories = self.project.repositories
        if repositories.holder(old.name) not in repositories.changes:
            return None  # The whole repository is gone, and its mirror holds the index.
        file = self.record.current(old.name, Kind.FILE)
        copies = self.record.versions("content = ? AND ended IS NULL LIMIT 1", old.content)
        if copies or (file and not file.committed) or old.name in self.commits.fresh_names:
            return None
        return "deleted", Weight.OWN if self.authors.is_own(old, call.turn) else Weight.REPORTED

    @cached_property
    def _had_work(self) -> set[str]:
        return {c.name for c in self.files if c.old and not c.old.committed}

    def _judge_ref(self, repo: _Repository, change: Change) -> tuple[str, int] | None:
        old, call = change.old, change.call
        if not (old and call):
            return None
        try:
            weight = self._weight(repo, old, change.new, call)
        except GitError:
            weight = Weight.QUIET if change.new else Weight.REPORTED
        if weight is None:
            return None
        folder = self.project.repositories.states[repo.git.folder].common_dir
        clone = self.record.current(folder, Kind.REPOSITORY)
        if clone and self.authors.is_own(clone, call.turn) and repo.git.folder:
            weight = Weight.OWN
        return "rewound" if change.new else "dropped", weight

    def _weight(
        self, repo: _Repository, old: Version, new: Version | None, call: Call
    ) -> int | None:
        ref = split_ref_name(old.name)[1]
        if ref.startswith(STASH):
            if self._was_applied(repo.history, old):
                return None
            return (
                Weight.OWN
                if self.authors.is_own_commit(old.content, call.turn)
                else Weight.REPORTED
            )
        dropped = repo.history.unreachable(old.content, repo.git.refs.values())
        if not dropped:
            was_renamed = any(
                c.new and not c.old and c.new.content == old.content for c in repo.refs
            )
            if new or was_renamed or ref == "HEAD":
                return None
            if self.authors.is_own(old, call.turn):
                return Weight.OWN
            return Weight.QUIET if call.runs_git else Weight.REPORTED
        others = [c for c in dropped if not self.authors.is_own_commit(c.id, call.turn)]
        self._has_dropped_others |= bool(others)
        if not others:
            return Weight.OWN
        return Weight.QUIET if self._lives_on(repo, ref, old, new, others) else Weight.REPORTED

    def _lives_on(
        self, repo: _Repository, ref: str, old: Version, new: Version | None, dropped: list[Commit]
    ) -> bool:
        """Whether the work of dropped commits is still in rewritten commits, or in the files."""
        state = self.project.repositories.states[repo.git.folder]
        successor = new.content if new else None
        if ref == "HEAD":
            successor = state.head
        # After a rewrite the reflog still has the old commits, but not after a new `git init`.
        if successor is None or not commit_id(repo.history.repo, old.content):
            return False
        stayed_on_branch = (
            ref == f"refs/heads/{state.branch}" and state.branch == repo.git.old_branch
        )
        if stayed_on_branch and not any(change.old for change in self.files):
            return True  # This is what `git reset --soft` does.
        return not repo.history.not_rewritten(dropped, old.content, successor)

    def _was_applied(self, history: History, stash: Version) -> bool:
        """Whether each file of a stash came back, in this call or since the stash was made."""
        returned = f"{NAME_AND_CONTENT} AND kind = 'file' AND (ended IS NULL OR born > ?)"
        return all(
            name in self._written
            or self.record.versions(returned, os.fsencode(name), blob, stash.born)
            for name, blob in history.stashed_files(stash.content).items()
        )


def _compared(old: dict[str, Version], new: dict[str, Version]) -> Iterator[Change]:
    for name in sorted(old.keys() | new.keys()):
        before, after = old.get(name), new.get(name)
        if not (before and before.is_same_as(after)):
            yield Change(before, after)
