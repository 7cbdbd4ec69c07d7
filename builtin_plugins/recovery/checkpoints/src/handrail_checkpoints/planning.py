"""Works out what an undo would do."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby

from handrail.git import GitError
from handrail_checkpoints import history
from handrail_checkpoints.commits import History
from handrail_checkpoints.history import Difference, Selection
from handrail_checkpoints.model import CheckpointRow, Kind, LossRow, Version, Weight, folders_above
from handrail_checkpoints.observing import Depth, observed
from handrail_checkpoints.project import Project
from handrail_checkpoints.record import at_or_below
from handrail_checkpoints.ref_names import describe, ref_name, split_ref_name
from handrail_checkpoints.repositories import STASH
from handrail_kit.git import is_ancestor

_HEAD_START = {Weight.REPORTED: 86400, Weight.QUIET: 82800, Weight.OWN: 0}
"""Seconds by which a loss counts as more recent, so that tidying up afterwards does not hide it."""
EDITED_SINCE = "someone else has changed it since"


@dataclass
class Step:
    path: str
    """A file or folder, or words such as `branch topic`."""
    action: str
    """`recreate`, `overwrite`, `remove` or, for a branch, `move`."""
    replaces_later_edits: bool = False
    target: Version | None = field(default=None, repr=False)
    present: Version | None = field(default=None, repr=False)

    @property
    def version(self) -> Version:
        version = self.target or self.present
        assert version
        return version


@dataclass
class Plan:
    checkpoint: CheckpointRow | None = None
    steps: list[Step] = field(default_factory=list)
    folders: list[Step] = field(default_factory=list)
    """These are carried out along with `steps`, but not listed."""
    skipped: dict[str, str] = field(default_factory=dict)
    """What cannot be restored, with the reason."""
    spared: dict[str, str] = field(default_factory=dict)
    """What is left as it is on purpose, with the reason."""
    branch: Step | None = None
    """A branch that can be moved back, if the user wants that too."""


def _is_among(name: str, paths: Sequence[str]) -> bool:
    return not paths or any(
        name == path or name.startswith(f"{path}/") or not (path or os.path.isabs(name))
        for path in paths
    )


def _staged_into_file(staged: Version, file: Version | None) -> Difference:
    mode = file.mode if file else staged.mode
    target = Version(staged.name, Kind.FILE, staged.content, mode, in_git=True, id=staged.id)
    return Difference(staged.name, target, file)


class Planner:
    """Each public method gives the plan for one form of `handrail undo`."""

    def __init__(self, project: Project, paths: Sequence[str]) -> None:
        self.project, self.record, self.paths = project, project.record, paths

    def last_loss(self) -> Plan | None:
        """The last loss that can be restored. Newer ones that were never kept are named too."""
        never_kept: dict[str, str] = {}
        for rows in self._losses_by_importance():
            lost = [self.record.version(row.version) for row in rows]
            lost = [version for version in lost if _is_among(version.name, self.paths)]
            if not lost:
                continue
            plan = self._for_losses(rows[0].checkpoint, rows)
            if len(self.project.problems(lost)) == len(lost):
                never_kept |= (
                    plan.skipped if rows[0].weight == Weight.REPORTED or self.paths else {}
                )
            elif plan.steps or plan.skipped:
                plan.skipped |= never_kept
                return plan
        return Plan(skipped=never_kept) if never_kept else None

    def _losses_by_importance(self) -> list[list[LossRow]]:
        """The losses of each checkpoint that have not come back."""
        rows = self.record.losses("NOT restored ORDER BY checkpoint DESC, weight DESC")
        groups = []
        for number, group in groupby(rows, lambda row: row.checkpoint):
            losses = list(group)
            if checkpoint := self.record.checkpoint(number + 1):
                groups.append((checkpoint.created + _HEAD_START[losses[0].weight], losses))
        return [losses for _, losses in sorted(groups, key=lambda pair: -pair[0])]

    def lost_after(self, checkpoint: CheckpointRow) -> Plan:
        assert checkpoint.number
        rows = self.record.losses("checkpoint = ?", checkpoint.number)
        return self._for_losses(checkpoint.number, rows)

    def _for_losses(self, number: int, rows: list[LossRow]) -> Plan:
        lost = {row.version for row in rows}
        differences = history.between(self.record, number, number + 1)
        losses = [each for each in differences if each.old and each.old.id in lost]
        # If the current branch goes back, all of its files have to go with it.
        with_all_files = any(map(self._moves_current_branch, losses))
        with_folders = any(each.kind != Kind.REF for each in losses)
        files = {each.name for each in losses if each.kind == Kind.FILE}
        folders = {folder for name in files for folder in folders_above(name)}

        def is_in_the_way(added: Difference) -> bool:
            if added.kind == Kind.FILE and added.name in folders:
                return True
            is_on_disk = added.kind in (Kind.FILE, Kind.FOLDER)
            return is_on_disk and not files.isdisjoint([added.name, *folders_above(added.name)])

        chosen = [
            each
            for each in differences
            if (each.old and each.old.id in lost)
            or (with_all_files and each.kind in (Kind.FILE, Kind.FOLDER))
            or (with_folders and each.kind == Kind.FOLDER and not each.new)
            or (not each.old and is_in_the_way(each))
        ]
        return self._plan(self.record.checkpoint(number), chosen)

    def _moves_current_branch(self, difference: Difference) -> bool:
        return bool(difference.kind == Kind.REF and self._can_move(difference)) and any(
            difference.name == ref_name(folder, f"refs/heads/{state.branch}")
            for folder, state in self.project.repositories.states.items()
        )

    def _can_move(self, difference: Difference) -> bool:
        """Whether the ref is still where the call left it, so that moving it back loses nothing."""
        present = self.record.current(difference.name, Kind.REF)
        is_head = split_ref_name(difference.name)[1] == "HEAD"
        return bool(present and present.is_same_as(difference.new)) and not is_head

    def changes_after(self, checkpoint: CheckpointRow) -> Plan:
        """Take back everything that `handrail checkpoints ID` lists."""
        is_undo = history.call_after(self.record, checkpoint).is_undo
        lost = {row.version for row in self.record.losses("checkpoint = ?", checkpoint.number)}
        chosen = [
            each
            for each in history.after_checkpoint(self.record, checkpoint)
            if each.kind in (Kind.FILE, Kind.FOLDER)
            or (each.old and each.old.id in lost)
            or (is_undo and each.kind == Kind.REF and each.old and each.new)
        ]
        return self._plan(checkpoint, chosen)

    def as_at(self, checkpoint: CheckpointRow) -> Plan:
        """The chosen paths as they were at a checkpoint. Files made since then stay."""
        assert checkpoint.number
        following = {
            d.name: d.new
            for d in history.after_checkpoint(self.record, checkpoint)
            if d.kind == Kind.FILE
        }
        versions = (
            v for path in self.paths for v in self.record.at_checkpoint(checkpoint.number, path)
        )
        on_disk = (v for v in versions if v.kind in (Kind.FILE, Kind.FOLDER, Kind.REPOSITORY))
        return self._plan(
            checkpoint, [Difference(v.name, v, following.get(v.name, v)) for v in on_disk]
        )

    def last_change(self) -> Plan | None:
        """The chosen paths from before their last change, whoever made it."""
        ended: set[int] = set()
        for path in self.paths:
            condition, values = at_or_below(path)
            replaced = self.record.versions(f"{condition} AND kind = 'file' AND ended", *values)
            ended |= {version.ended for version in replaced if version.ended}
        for number in sorted(ended, reverse=True):
            differences = history.between(self.record, number - 1, number)
            chosen = [d for d in differences if d.old and d.kind in (Kind.FILE, Kind.FOLDER)]
            plan = self._plan(self.record.checkpoint(number - 1), chosen)
            if plan.steps or plan.skipped:
                return plan
        return None

    def staged(self, checkpoint: CheckpointRow | None) -> Plan | None:
        """Write into the files the versions that were staged and differed from them."""
        staged = self.record.versions("kind = 'staged' ORDER BY id DESC")
        last = self.record.last_number()
        numbers = sorted({(version.ended or last + 1) - 1 for version in staged}, reverse=True)
        if checkpoint and checkpoint.number:
            numbers = [checkpoint.number]
        for number in numbers:
            present = (v for v in staged if v.born <= number < (v.ended or last + 1))
            chosen = [d for v in present if (d := self._staged_over_file(v, number))]
            plan = self._plan(self.record.checkpoint(number), chosen)
            if plan.steps or plan.skipped or checkpoint:
                return plan
        return None

    def _staged_over_file(self, staged: Version, number: int) -> Difference | None:
        files = [v for v in self.record.at_checkpoint(number, staged.name) if v.kind == Kind.FILE]
        if files and files[0].content == staged.content:
            return None
        return _staged_into_file(staged, files[0] if files else None)

    def take_back(self, selection: Selection) -> Plan:
        """Undo the changes of a session's calls, or of all calls since a moment."""
        undone, spared = selection.to_take_back()
        wanted = [each for each in undone if self._is_taken_back(each)]
        first = selection.first_checkpoint
        plan = self._plan(self.record.checkpoint(first) if first else None, wanted)
        kept_files = (each for each in spared if each.kind == Kind.FILE)
        plan.spared |= {d.name: EDITED_SINCE for d in kept_files if _is_among(d.name, self.paths)}
        if not self.paths:
            with suppress(GitError):
                self._offer_branch(plan, undone)
        return plan

    def _is_taken_back(self, difference: Difference) -> bool:
        if difference.kind in (Kind.FILE, Kind.FOLDER):
            return True
        if difference.kind == Kind.STAGED or not difference.old:
            return False
        is_dropped = not difference.new or difference.kind == Kind.REPOSITORY
        return is_dropped and bool(self.record.losses("version = ?", difference.old.id))

    def _offer_branch(self, plan: Plan, undone: list[Difference]) -> None:
        state = self.project.repositories.states.get("")
        name = ref_name("", f"refs/heads/{state.branch}") if state else None
        moved = next((each for each in undone if each.name == name and each.new), None)
        if not (moved and moved.new):
            return
        commits, target = History(self.project, ""), moved.old
        start = plan.checkpoint and plan.checkpoint.head
        if not target and start and is_ancestor(commits.repo, start, moved.new.content):
            target = Version(moved.name, Kind.REF, start)  # The calls created the branch.
        if not target or target.content == moved.new.content:
            return
        added = commits.commits([moved.new.content], [target.content])
        if len(commits.unreachable(moved.new.content, [target.content])) < len(added):
            plan.spared[describe(target)] = "its new commits have been pushed"
        else:
            plan.branch = Step(describe(target), "move", target=target, present=moved.new)

    # From differences to steps

    def _plan(self, checkpoint: CheckpointRow | None, differences: Iterable[Difference]) -> Plan:
        plan = Plan(checkpoint)
        chosen = [self._on_disk(each) for each in differences if _is_among(each.name, self.paths)]
        self._look_outside([each.name for each in chosen if each.kind == Kind.FILE])
        problems = self.project.problems(each.old for each in chosen if each.old)
        for each in sorted(chosen, key=lambda each: each.name):
            step = self._step(each, plan)
            if step is None:
                continue
            if each.old and each.old.id in problems:
                plan.skipped[step.path] = f"it was not kept: {problems[each.old.id]}"
            else:
                (plan.folders if each.kind == Kind.FOLDER else plan.steps).append(step)
        self._skip_obstructed(plan)
        return plan

    def _on_disk(self, difference: Difference) -> Difference:
        """Work that only the index held comes back as a file."""
        staged = difference.old
        if not (staged and staged.kind == Kind.STAGED and staged.ended):
            return difference
        following = self.record.at_checkpoint(staged.ended, staged.name)
        return _staged_into_file(staged, next((v for v in following if v.kind == Kind.FILE), None))

    def _look_outside(self, names: list[str]) -> None:
        """The record follows a file outside the project only while calls name it."""
        if outside := [name for name in names if os.path.isabs(name)]:
            with observed(self.project, Depth.NAMED, outside):
                pass

    def _step(self, difference: Difference, plan: Plan) -> Step | None:
        target, name = difference.old, difference.name
        if difference.kind == Kind.REF:
            return self._ref_step(difference)
        if difference.kind == Kind.REPOSITORY:
            is_missing = target and not self.record.current(name, Kind.REPOSITORY)
            return Step(name, "recreate", target=target) if is_missing else None
        present = self.record.current(name, Kind(difference.kind))
        is_edited = present is not None and not present.is_same_as(difference.new)
        if target:
            if target.is_same_as(present):
                return None
            return Step(name, "overwrite" if present else "recreate", is_edited, target, present)
        if present and (is_edited or difference.call is None):
            if difference.kind == Kind.FILE:
                where = plan.skipped if is_edited else plan.spared
                where[name] = (
                    "it was changed since" if is_edited else "no call is known to have added it"
                )
            return None
        return Step(name, "remove", present=present) if present else None

    def _ref_step(self, difference: Difference) -> Step | None:
        target = difference.old
        assert target
        refs = self.record.current_in_git(Kind.REF)
        present = next((ref for ref in refs if ref.name == target.name), None)
        if self._can_move(difference):
            return Step(describe(target), "move", target=target, present=present)
        folder, ref = split_ref_name(target.name)
        if ref == "HEAD" or (present and not ref.startswith(STASH)):
            # The name is in use, so the lost commits get a new one.
            stem = "refs/heads/restored" if ref == "HEAD" else f"{ref}-restored"
            renamed = ref_name(folder, f"{stem}-{target.content[:7]}")
            target = Version(renamed, Kind.REF, target.content, id=target.id)
        is_back = any(
            r.content == target.content and r.name in (target.name, difference.name) for r in refs
        )
        return None if is_back else Step(describe(target), "recreate", target=target)

    def _skip_obstructed(self, plan: Plan) -> None:
        removed = {step.path for step in (*plan.steps, *plan.folders) if not step.target}
        for step in plan.steps:
            writes_file = step.target and step.target.kind == Kind.FILE
            if writes_file and (obstacle := self._obstacle(step.path, removed)):
                plan.skipped[step.path] = obstacle
        plan.steps = [step for step in plan.steps if step.path not in plan.skipped]
        plan.folders = [s for s in plan.folders if not self._replaced_folder(f"{s.path}/", removed)]

    def _obstacle(self, name: str, removed: set[str]) -> str | None:
        path = self.project.path(name)
        if name not in removed and os.path.isdir(path) and not os.path.islink(path):
            return "a folder now has its name"
        return self._replaced_folder(name, removed)

    def _replaced_folder(self, name: str, removed: set[str]) -> str | None:
        """Nothing is written through a link, since that could reach any file on the machine."""
        for parent in folders_above(name):
            path = self.project.path(parent)
            if parent not in removed and (os.path.islink(path) or os.path.isfile(path)):
                return f"{parent} is no longer a folder"
        return None
