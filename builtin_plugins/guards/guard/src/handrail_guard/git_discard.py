"""Works out what is lost when git writes its own version of files over the worktree."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from handrail import Unknown
from handrail.git import Entry, Repository
from handrail_guard.git_call import GitCall
from handrail_guard.git_saves import was_committed, was_stashed
from handrail_guard.pathspecs import Pathspecs, is_sweeping
from handrail_guard.stops import UNSTASHABLE_ADVICE, Loss, Stop
from handrail_guard.worktrees import ASSUMED, EDITED
from handrail_kit.git import tracked_files, tree_entries


@dataclass
class Discard:
    """One discard, as in `git reset --hard` or `git checkout -- FILE`."""

    git: GitCall
    specs: Sequence[str] = ()
    """The pathspecs. None at all means the whole tree."""
    source: str = ""
    """The commit from which the files come. Empty means the index or HEAD."""
    staged: bool = True
    """Whether it discards staged edits."""
    unstaged: bool = True
    """Whether it discards unstaged edits."""
    overlay: bool = False
    """Whether it leaves alone the files that the source does not hold."""
    rule: str = "git.discard"
    _stash_would_fail: bool = field(default=False, init=False)

    def judge(self) -> Iterator[Stop]:
        # Aborting is how an agent backs out of its own merge, so it needs no second thought.
        sweeping = is_sweeping(self.git, self.specs) and self.rule != "git.abort"
        stops = self.git.stop_unless_safe(
            self.rule, self._losses, files_only=True, sweeping=sweeping
        )
        for stop in stops:
            needs_other_advice = self._stash_would_fail and stop.rule == "git.discard"
            yield stop._replace(advice=UNSTASHABLE_ADVICE) if needs_other_advice else stop

    def _losses(self, repo: Repository) -> Iterator[Loss]:
        git, pathspecs = self.git, Pathspecs(self.git, repo, self.specs)
        for path in self._overwritten(repo, pathspecs):
            if not git.analysis.places.is_disposable(path):
                self._stash_would_fail |= not git.worktrees.stash_would_keep(repo, path)
                yield git.work.loss(path)
        tried = self._files_tried_out()
        for path in pathspecs.written_earlier():
            is_work = path not in tried and not git.analysis.places.is_disposable(path)
            if is_work and git.worktrees.tracks(repo, path):
                yield from git.earlier.written_in(path)
        git.analysis.require_standard_level()
        git.earlier.require_no_new_edits()
        names_only_tried_files = 0 < len(self.specs) == sum(map(os.path.isfile, tried))
        if names_only_tried_files or not git.earlier.unknown_program:
            return
        if not self.specs or tracked_files(repo, *pathspecs.included):
            git.earlier.require_unchanged_tree()

    def _files_tried_out(self) -> set[Path]:
        """The named files whose changes in this same call are only an experiment.

        `sed -i … f; pytest; git checkout f` loses nothing that the same line cannot do again.
        """
        earlier, cwd = self.git.earlier, self.git.cwd
        named = {cwd / spec for spec in self.specs} if cwd else set()
        return named - earlier.unused_writes - earlier.moved.keys()

    def _overwritten(self, repo: Repository, pathspecs: Pathspecs) -> Iterator[Path]:
        git = self.git
        is_saved = was_stashed(git, repo) or was_committed(git)
        edits = [entry for entry in git.worktrees.edits(repo) if self._discards(entry, is_saved)]
        spared = self._spared_by_overlay(repo, edits)
        names = [entry.name for entry in edits if entry.name not in spared]
        for name in filter(pathspecs.selects, names + self._untracked_in_the_way(repo)):
            yield repo.root / name
        if git.has("--recurse-submodules"):
            for submodule in git.worktrees.submodules(repo):
                yield from (submodule.root / entry.name for entry in git.worktrees.edits(submodule))

    def _discards(self, entry: Entry, is_saved: bool) -> bool:
        if is_saved and entry.unstaged != ASSUMED:  # No stash or commit sees a hidden edit.
            return False
        if entry.staged == "U" and self.specs:  # This is choosing a side in a conflict.
            return False
        if not (self.unstaged or entry.unstaged in ".U"):
            return False
        return self.staged or self.git.earlier.has_unstaged or entry.unstaged in EDITED

    def _spared_by_overlay(self, repo: Repository, edits: list[Entry]) -> set[str]:
        if not self.overlay:
            return set()
        added = [entry.name for entry in edits if "A" in (entry.staged, entry.unstaged)]
        return set(added) - set(self._in_commit(repo, self.source or "HEAD", added))

    def _untracked_in_the_way(self, repo: Repository) -> list[str]:
        """The untracked files that the source also holds, or that an earlier command adds."""
        entries = self.git.worktrees.entries(repo)
        if self.git.earlier.git["add"] and not was_committed(self.git):
            return [entry.name for entry in entries if entry.staged == "?"]
        untracked = [e.name for e in entries if e.staged in "?!" and not e.name.endswith("/")]
        is_from_head = self.source == "HEAD" or (self.git.earlier.has_unstaged and not self.source)
        if is_from_head or isinstance(self.source, Unknown):
            removed_from_index = {entry.name for entry in entries if entry.staged == "D"}
            return [name for name in untracked if name in removed_from_index]
        return self._in_commit(repo, self.source, untracked) if self.source else []

    def _in_commit(self, repo: Repository, revision: str, names: list[str]) -> list[str]:
        """Those of `names` that the commit holds; all of them if the commit is not known."""
        if not names or isinstance(revision, Unknown):
            return names
        commit = self.git.commit(repo, revision)
        files = tree_entries(repo, commit) if commit else None
        return [name for name in names if files and name in files]
