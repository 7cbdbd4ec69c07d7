"""Tells the loss of a file from ordinary work."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from handrail import cached_property
from handrail_checkpoints import similarity
from handrail_checkpoints.commits import NewCommits
from handrail_checkpoints.filesystem import is_sqlite
from handrail_checkpoints.keeping import is_disposable, looks_valuable
from handrail_checkpoints.model import Call, Change, Kind, LossRow, Touch, Version, Weight
from handrail_checkpoints.ownership import Authors
from handrail_checkpoints.project import Project
from handrail_kit import file_classes

SMALL_EDIT_BYTES = 200
"""In a file this short, an ordinary edit may well replace most of the words."""
MOST_COMMITTED_COMPARED = 20
"""Comparing a committed file means asking git for it, which is not worth it in a large sweep."""


class FileLosses:
    """Judges the changes of one look at the project, after their versions have been saved."""

    def __init__(
        self, project: Project, authors: Authors, changes: Sequence[Change], commits: NewCommits
    ) -> None:
        self.project, self.record, self.authors = project, project.record, authors
        self.changes, self.commits = changes, commits
        self._has_copy: dict[tuple[str, str], bool] = {}

    def find(self, checkpoint: int) -> list[LossRow]:
        losses = []
        for change in self.changes:
            old, call = change.old, change.call
            if not old or not call or call.is_undo:
                continue
            how = self._how(old, change.new, call)
            if how and old.id and call.id and not self._has_moved(old):
                weight = self._weight(old, call, how)
                losses.append(LossRow(old.id, how, call.id, checkpoint, weight))
        return losses

    def _how(self, old: Version, new: Version | None, call: Call) -> str | None:
        """How the old version was lost, or None if it was not."""
        if old.kind != Kind.FILE:
            return "deleted" if old.problem and not (new and new.kind == old.kind) else None
        if old.committed and old.name in self._changed_by_checkout:
            return None
        if not old.committed and self.commits.hold(old):
            return None
        was_committed_too = old.name in self.commits.fresh_names
        if new is None or new.kind != Kind.FILE:
            return None if was_committed_too else "deleted"
        if new.content == old.content or not old.size:
            return None
        if not new.size:
            return "emptied"
        if new.committed and not (old.committed or was_committed_too):
            return "reverted"
        return self._how_rewritten(old, new, call)

    def _how_rewritten(self, old: Version, new: Version, call: Call) -> str | None:
        touch = call.touch(old.name)
        is_edit = touch in (Touch.EDIT, Touch.APPEND)
        if is_edit and old.size < SMALL_EDIT_BYTES:
            return None
        is_one_of_few = touch == Touch.REPLACE and len(self.changes) <= MOST_COMMITTED_COMPARED
        if old.committed and not is_one_of_few:
            return None
        if not old.in_git and not self.project.contents.has(old.content):
            return "overwritten" if self._is_gone_for_good(old, new, call) else None
        if similarity.is_mostly_replaced(self.project, old, new):
            return "overwritten"
        return "reverted" if not is_edit and self._has_lost_edits(old, new) else None

    def _is_gone_for_good(self, old: Version, new: Version, call: Call) -> bool:
        """For a version that was not kept, any rewrite is a loss, apart from routine ones."""
        if old.size / 2 > new.size:
            return True
        if similarity.was_appended_to(self.project, old, new):
            return False
        return not is_sqlite(self.project.path(new.name))

    def _has_lost_edits(self, old: Version, new: Version) -> bool:
        blob = self.record.head_blob(old.name)
        if not blob or old.committed or old.made_by or old.name in self.commits.fresh_names:
            return False
        base = self.project.read(replace(old, content=blob, in_git=True))
        return base is not None and similarity.has_lost_edits(self.project, old, new, base)

    @cached_property
    def _changed_by_checkout(self) -> set[str]:
        """The files that changed because HEAD moved. Any loss is that of the commits."""
        changes = self.project.repositories.changes.values()
        return {name for change in changes if not change.is_gone for name in change.moved_files}

    @cached_property
    def _new_contents(self) -> set[str]:
        """The contents that files have now, unless they took the place of a file that was lost.

        Undoing that loss overwrites them, so a file that was moved there needs its old name back.
        """
        written = [(change, change.new) for change in self.changes if change.new]
        contents = {new.content for _, new in written}

        def replaced_a_lost_file(change: Change) -> bool:
            old, call = change.old, change.call
            if not old or not call or old.content in contents:
                return False
            return self._how(old, change.new, call) is not None

        return {new.content for change, new in written if not replaced_a_lost_file(change)}

    def _has_moved(self, old: Version) -> bool:
        return old.kind == Kind.FILE and bool(old.size) and old.content in self._new_contents

    def _weight(self, old: Version, call: Call, how: str) -> int:
        if self.authors.is_own(old, call.turn) or (old.turn and old.made_by == call.id):
            return Weight.OWN
        if old.kind != Kind.FILE:
            return Weight.REPORTED
        if old.committed:
            is_intended = how == "overwritten" or call.touch(old.name) or call.runs_git
            return Weight.QUIET if is_intended or self._is_own_clone(old, call) else Weight.REPORTED
        if self._is_worthless(old):
            return Weight.OWN
        return Weight.QUIET if self._is_ordinary(old, call, how) else Weight.REPORTED

    def _is_ordinary(self, old: Version, call: Call, how: str) -> bool:
        """Whether the end of an uncommitted version needs no report."""
        touch = call.touch(old.name)
        if call.runs_git and old.name.rpartition("/")[2] == ".git":
            return True  # In a linked worktree or a submodule, this file only names the repository.
        if not old.size or touch == Touch.MOVE or self._pass_to_copy(old):
            return True
        if how == "overwritten" and self._was_output(old, call):
            return True
        is_kept = old.in_git or self.project.contents.has(old.content)
        return bool(touch and is_kept and old.session and old.session == call.session)

    def _is_own_clone(self, old: Version, call: Call) -> bool:
        """Whether this turn brought in the committed file, as by `git clone`."""
        maker = self.authors.call(old.made_by)
        return maker is not None and call.turn is not None and maker.turn == call.turn

    def _is_worthless(self, old: Version) -> bool:
        """Whether the file is a log, or the output of a build that git was not told to ignore."""
        if is_disposable(old.name):
            return True
        if old.made_by is None and looks_valuable(old.name):
            return False  # A person may keep code or notes in a folder that is named `build`.
        folder = old.name.rpartition("/")[0]
        is_output = not old.name.startswith("/") and file_classes.is_generated(old.name)
        return is_output and not (folder and self.record.tracks(folder))

    def _pass_to_copy(self, old: Version) -> bool:
        """If a copy of the file remains, that copy now holds the person's work."""
        key = (old.session, old.content)
        if key not in self._has_copy:  # Thousands of files may have the same content.
            present = "content = ? AND kind = 'file' AND ended IS NULL"
            sql = f"UPDATE versions SET session = ?, turn = NULL WHERE {present}"
            self._has_copy[key] = self.record.execute(sql, *key).rowcount > 0
        return self._has_copy[key]

    def _was_output(self, old: Version, call: Call) -> bool:
        """Whether the old version was itself a program's output, or an agent's whole rewrite."""
        maker = self.authors.call(old.made_by)
        if maker is None or maker.is_undo:
            return False
        earlier = self.record.history(old.name)[:-2]
        was_rewrite = earlier and self.record.losses("version = ?", earlier[-1].id)
        if was_rewrite:
            return maker.session == call.session or not maker.touch(old.name)
        return bool(old.session) and not maker.touch(old.name) and not call.touch(old.name)
