"""Decides which files an operation would destroy, and keeps those before it goes on."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from handrail import Context, HandrailError
from handrail_kit.services.checkpoints import Checkpoints
from handrail_run.caller import Caller
from handrail_run.calls import Create, Remove, Rename, Truncate
from handrail_run.own_files import OwnFiles
from handrail_run.paths import Target
from handrail_run.places import Places, git_folder_of, with_all_plugins

FileOperation = Create | Remove | Truncate | Rename


class Refusal(Exception):
    """The call must fail, because it would destroy something that could not be restored."""


class AtRisk(NamedTuple):
    target: Target
    how: Literal["deleted", "truncated", "replaced"]
    with_contents: bool = False
    """Whether the target is a folder that goes with everything in it."""
    is_moved: bool = False
    """A moved file can still be changed under its new name, so a hard link would not protect it."""


def _is_folder(target: Target) -> bool:
    return bool(target.status and stat.S_ISDIR(target.status.st_mode))


class Keeper:
    """`files_at_risk` is quick and never waits. `keep` may be slow, and runs on another thread."""

    def __init__(self, context: Context, places: Places) -> None:
        self._context = context
        self._places, self._own = places, OwnFiles()
        self._kept_paths: set[int] = set()
        """The hash of each path at which a file was kept. Whole paths would take more memory."""

    def files_at_risk(self, operation: FileOperation, caller: Caller) -> list[AtRisk]:
        """What must be kept before the operation goes on. Raises `Refusal`."""
        match operation:
            case Create():
                return []
            case Remove(target):
                touched = [AtRisk(target, "deleted")]
            case Truncate(target):
                touched = [AtRisk(target, "truncated")]
            case Rename():
                touched = self._touched_by_rename(operation)
        state = next((each.target.path for each in touched if self._endangers_state(each)), None)
        at_risk = [each for each in touched if each.with_contents or self._is_valuable(each.target)]
        # Handrail looks after its own state, and `undo` takes a checkpoint of its own.
        if not (state or at_risk) or caller.is_handrail:
            return []
        if state:
            raise Refusal(f"{state} was left as it is, because `handrail undo` needs it.")
        return at_risk

    def _touched_by_rename(self, rename: Rename) -> list[AtRisk]:
        source, target = rename.source, rename.target
        touched = []
        if rename.exchanges:
            touched.append(AtRisk(target, "replaced", _is_folder(target), is_moved=True))
        elif target.status:
            touched.append(AtRisk(target, "replaced"))
        # Nothing is kept in a temporary folder, so moving a file there counts as deleting it.
        was_disposable = self._is_disposable(source.path, source)
        discarded = self._is_disposable(target.path, source) and not was_disposable
        # Restoring the target would overwrite the moved file, so that must get its old name back.
        overwrites = self._is_valuable(target) or hash(target.path) in self._kept_paths
        if discarded or overwrites or self._places.is_handrail_state(source.path):
            touched.append(
                AtRisk(source, "deleted", with_contents=_is_folder(source), is_moved=True)
            )
        return touched

    def _endangers_state(self, risk: AtRisk) -> bool:
        if risk.with_contents and self._places.contains_handrail_state(risk.target.path):
            return True
        return self._places.is_handrail_state(risk.target.path)

    def _is_disposable(self, path: str, file: Target) -> bool:
        return self._places.is_disposable(path, is_folder=_is_folder(file))

    def _is_valuable(self, target: Target) -> bool:
        kind = stat.S_IFMT(target.status.st_mode) if target.status else 0
        if kind not in (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR):
            return False
        return not (self._is_disposable(target.path, target) or self._own.contains(target))

    def keep(self, at_risk: list[AtRisk], caller: Caller) -> bool:
        """Keeps the files, and returns whether there was any need to. Raises `Refusal`."""
        if _is_going_to_fail(at_risk[0]) or self._is_routine(at_risk[0].target, caller):
            return False
        for risk in at_risk:
            for target in self._valuable_files(risk):
                if target is at_risk[0].target or not self._is_routine(target, caller):
                    self._store(target.path, risk, caller)
        return True

    def _is_routine(self, target: Target, caller: Caller) -> bool:
        return self._places.is_routine(target.path, caller, is_folder=_is_folder(target))

    def _valuable_files(self, risk: AtRisk) -> Iterator[Target]:
        if risk.with_contents:
            with os.scandir(risk.target.path) as entries:
                inside = [
                    Target(entry.path, entry.stat(follow_symlinks=False)) for entry in entries
                ]
            for target in inside:
                if not self._is_disposable(target.path, target):
                    yield from self._valuable_files(AtRisk(target, risk.how, _is_folder(target)))
        if self._is_valuable(risk.target):
            yield risk.target

    def _store(self, path: str, risk: AtRisk, caller: Caller) -> None:
        try:
            self._context.once(with_all_plugins).require(Checkpoints).keep(
                Path(path),
                command=caller.command,
                in_place=risk.how == "truncated" or risk.is_moved,
            )
        except (HandrailError, OSError) as error:
            if os.path.lexists(path):  # Otherwise another process has just removed it.
                reason = (
                    f"{error.message} {error.hint}" if isinstance(error, HandrailError) else error
                )
                message = f"{path} was not {risk.how}, because no copy could be kept. {reason}"
                raise Refusal(message) from error
        self._kept_paths.add(hash(path))

    def note(self, operation: FileOperation, caller: Caller, *, old_content_is_safe: bool) -> None:
        """Records what the operation is about to write, so that this is not kept later."""
        path = operation.target.path
        if isinstance(operation, Remove) or self._places.is_disposable(path):
            return
        if git_folder := git_folder_of(path):
            is_first_head = path == f"{git_folder}/HEAD" and not operation.target.status
            if is_first_head and not caller.is_handrail:
                self._own.add_repository(git_folder)
        elif not old_content_is_safe or caller.is_handrail:
            # The new content is the only version that there is, or `undo` is restoring it.
            self._own.discard(path)
        elif not isinstance(operation, Rename):
            self._own.add(path)
        elif self._was_made_in_run(operation.source):
            self._own.add_renamed(operation.source, path)
        else:
            self._own.discard(path)

    def _was_made_in_run(self, source: Target) -> bool:
        if self._places.is_disposable(source.path):  # Writes are not recorded there.
            return self._own.is_new(source.path)
        return self._own.contains(source)


def _is_going_to_fail(risk: AtRisk) -> bool:
    """Whether the kernel is going to refuse the call, so that the caller should see that error."""
    path = risk.target.path
    if _is_folder(risk.target) and not risk.with_contents:
        with suppress(OSError), os.scandir(path) as entries:
            if any(entries):
                return True
    # The owner may have more rights inside a user namespace than the supervisor has.
    changed = path if risk.how == "truncated" else os.path.dirname(path)
    try:
        return not os.access(changed, os.W_OK) and os.stat(changed).st_uid != os.geteuid()
    except FileNotFoundError:  # Another process has just removed it.
        return True
