"""Tracks what the earlier commands of a call will have done by the time a later one runs.

The guard looks at the tree before any of the call has run. In `mv notes.md build && rm -rf build`,
only this record shows that the `rm` deletes the notes.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from handrail import Context, Delete, Effect, Run, Script, Unknown, Write
from handrail_guard.stops import Loss, UnknownChanges, Unproven, label
from handrail_kit.paths import real_path

_MOST_RUNS_PER_SUBCOMMAND = 50
_MOST_SOURCES_PER_MOVE = 64
_PLAIN_VARIABLE = r"\$([a-z]\w*)|\$\{([a-z]\w*)\}"
"""Names in capitals are left out, because the shell itself changes some, such as `RANDOM`."""
_WORDS_THAT_LEAVE_EDITS = {
    "stash": ("pop", "apply", "branch"),
    "merge": ("--squash", "--no-commit"),
    "pull": ("--squash", "--no-commit"),
    "cherry-pick": ("-n", "--no-commit"),
    "revert": ("-n", "--no-commit"),
    "rm": ("--cached",),
}


class EarlierCommands:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.current: Effect | None = None
        """The effect that is being judged."""
        self.written: dict[Path, list[Path]] = defaultdict(list)
        """Maps each written file, and each folder above one, to the files written there."""
        self.unused_writes: set[Path] = set()
        """Files that were given new text, after which no program has run that could use it."""
        self.moved: dict[Path, list[Path]] = defaultdict(list)
        """Maps each target of a move, and each folder above one, to the sources of the moves."""
        self.moved_away: dict[Path, Run | None] = {}
        """Maps each source of a move to the program that moves it."""
        self.git: dict[str, list[Run]] = defaultdict(list)
        """The latest git commands, by subcommand."""
        self.dropped_refs: set[str] = set()
        self.renamed_refs: set[str] = set()
        self.changed_ignores = False
        self.folders_maybe_not_left: set[Path] = set()
        """Folders in which a `cd` ran whose target does not exist yet, so that it may fail."""
        self.brought_edits: Run | None = None
        """A command that puts uncommitted work into the tree, such as `git stash pop`."""
        self.applied_patch: Run | None = None
        self.has_unstaged = False
        """Whether an earlier command unstages, so that the index no longer protects an edit."""
        self._move_sources: dict[Path, Path] = {}
        self._last_moves: dict[Path, Delete] = {}
        """The move that has put a file at each target, for as long as the file stays there."""
        self._git_copies: set[Path] = set()
        """Files that `git show` has filled with a committed version of a file."""
        self._undescribed: list[Run] = []

    def record(self, effect: Effect) -> None:
        if effect.remote:
            return
        if isinstance(effect, Run):
            self._record_run(effect)
        elif isinstance(effect, Write | Delete) and effect.path:
            if effect.path.name == ".gitignore":
                self.changed_ignores = True
            if isinstance(effect, Write):
                self._record_write(effect, effect.path)
            else:
                self._last_moves.pop(effect.path, None)
                if effect.moved_to:
                    self._last_moves[effect.moved_to] = effect
                    self._record_move(effect.path, effect.moved_to, effect.origin)

    def _record_write(self, write: Write, path: Path) -> None:
        if write.mode == "metadata":
            return
        for place in (path, *path.parents):
            self.written[place].append(path)
        if write.mode != "edit":
            self.unused_writes.add(path)
        if _prints_committed_file(write.origin):
            self._git_copies.add(path)

    def _record_move(self, source: Path, target: Path, mover: Run | None) -> None:
        sources = [source, *self.moved.pop(source, ())]
        self._move_sources[target] = self.before_moves(source)
        self.moved_away[source] = mover
        self.moved_away.pop(target, None)
        for place in (target, *target.parents):
            self.moved[place] += sources[:_MOST_SOURCES_PER_MOVE]

    def _record_run(self, run: Run) -> None:
        if run.program == "git" and run.operands:
            subcommand = run.operands[0]
            self.git[subcommand] = [*self.git[subcommand][-_MOST_RUNS_PER_SUBCOMMAND:], run]
            if subcommand == "branch" and run.has("-m", "-M", "--move"):
                self.renamed_refs.add(f"refs/heads/{run.operands[-1]}")
            if _only_unstages(run):
                self.has_unstaged = True
            elif _leaves_edits(run):
                self.brought_edits = run
            elif subcommand == "apply" and not run.has("--check", "--stat"):
                self.applied_patch = run
        elif run.program == "cd" and run.cwd and run.operands and run.operands[0] != "-":
            if not os.path.isdir(run.cwd / run.operands[0]):
                self.folders_maybe_not_left.add(run.cwd)
        elif run.program == "patch":
            self.applied_patch = run
        elif not run.described and run.program not in ("git", "gh"):
            self._undescribed.append(run)
            self.unused_writes.clear()

    def git_runs(self, *subcommands: str) -> list[Run]:
        return [run for subcommand in subcommands for run in self.git[subcommand]]

    @property
    def unknown_program(self) -> Run | None:
        """An earlier program that may have changed any file.

        The programs that cause the current effect, such as an interpreter, do not count.
        """
        causes = set()
        effect = self.current
        while effect and effect.origin:
            effect = effect.origin
            causes.add(effect)
        return next((run for run in reversed(self._undescribed) if run not in causes), None)

    def written_in(self, folder: Path) -> Iterator[Loss]:
        for path in self.written.get(folder, ()):
            if path in self.moved:  # The file that is moved here has an owner of its own.
                source = self.before_moves(path)
                yield Loss(f"{self.context.name(source)} (moved by this call)", source)
            else:
                text = f"{self.context.name(path)} (written by this call)"
                yield Loss(text, is_from_this_call=True)

    def before_moves(self, path: Path) -> Path:
        """Where the content that will be at `path` lies now, before the call's moves."""
        if self._move_sources:
            for place in (path, *path.parents):
                if place in self._move_sources:
                    return self._move_sources[place] / path.relative_to(place)
        return path

    def displaced_by(self, move: Delete) -> Delete | None:
        """An earlier move whose file this move would replace."""
        earlier = self._last_moves.get(move.moved_to) if move.moved_to else None
        if not earlier or earlier.path == move.path or earlier.recursive:
            return None
        return None if self._target_may_vary(move) else earlier

    def _target_may_vary(self, move: Delete) -> bool:
        """Whether a computed target, which is given by its spelling, may differ between moves.

        A date stays the same, and so does a variable that the command never sets.
        """
        if move.origin and not any(isinstance(word, Unknown) for word in move.origin.args):
            return False
        spelled = re.sub(r"\$\(date\b[^()N]*\)", "", str(move.moved_to))
        if "$" in spelled and not move.location:
            code = "\n".join(script.source for script in self.context.effects_of(Script))
            words = set(re.findall(r"\w+", re.sub(_PLAIN_VARIABLE, " ", code)))
            names = {"".join(found) for found in re.findall(_PLAIN_VARIABLE, spelled)}
            if words.isdisjoint({*names, "source", "eval"}) and "unknown" not in names:
                spelled = re.sub(_PLAIN_VARIABLE, "", spelled)
        return bool(re.search(r"[$`]", spelled))

    def has_left(self, path: Path, folder: Path) -> bool:
        """Whether `path` has certainly been moved out of `folder` before the current effect."""
        later = self.current.origin if self.current else None
        if not (later and self.moved_away):
            return False
        inside = (path, *path.parents)[: len(path.parts) - len(folder.parts)]
        return any(self.moved_away.get(place) in later.after_success_of for place in inside)

    def writes_committed_version(self, run: Run | None) -> bool:
        """Whether `run` writes a file as git holds it, directly or through a temporary copy."""
        if _prints_committed_file(run):
            return True
        if not (self._git_copies and run and run.cwd and run.program in ("cp", "mv", "cat")):
            return False
        sources = (real_path(run.cwd, word, self.context.env) for word in run.operands)
        return not self._git_copies.isdisjoint(sources)

    def require_no_new_edits(self) -> None:
        """Raises `Unproven` if an earlier command brings uncommitted work into the tree."""
        if self.brought_edits:
            raise Unproven(f"`{label(self.brought_edits)}` runs first and may change files")
        if self.applied_patch:  # The patch itself remains, so nobody else's work is at stake.
            raise UnknownChanges(f"`{label(self.applied_patch)}` runs first and changes files")

    def require_unchanged_tree(self) -> None:
        """Like `require_no_new_edits`, but an unknown program counts too."""
        self.require_no_new_edits()
        if program := self.unknown_program:
            raise UnknownChanges(f"`{label(program)}` runs first and may change files")


def _only_unstages(run: Run) -> bool:
    subcommand, *rest = run.operands
    if subcommand == "restore":
        return run.has("-S", "--staged")
    if subcommand != "reset" or run.has("--hard", "--keep", "--merge", "--soft"):
        return False
    if not rest or rest[0] in ("HEAD", "@", *run.values("--")):
        return True
    return run.cwd is not None and os.path.lexists(run.cwd / rest[0])


def _leaves_edits(run: Run) -> bool:
    subcommand, *rest = run.operands
    if subcommand == "reset":
        return not run.has("--hard", "--keep", "--merge")
    if subcommand in ("read-tree", "update-index"):
        return True
    words = _WORDS_THAT_LEAVE_EDITS.get(subcommand, ())
    return any(word in run.flags or word in rest[:1] for word in words)


def _prints_committed_file(run: Run | None) -> bool:
    """Whether `run` is, or is fed by, a command such as `git show HEAD:app.py`."""
    return run is not None and any(
        each.program == "git"
        and each.operands[:1] in (("show",), ("cat-file",))
        and any(":" in operand for operand in each.operands)
        for each in (run, *run.piped_from)
    )
