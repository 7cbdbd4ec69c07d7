"""What the earlier commands of a call have done by the time a later one runs."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections import defaultdict
from pathlib import Path

from handrail import Context, Delete, Effect, Run, Script, Write, cached_property, lazy_pattern
from handrail_guard.stops import Unproven, label

LOOK_BACK = 50
MOST_SEARCHED = 50_000_000
"""Characters searched for proofs. A call past that is judged by the tree alone."""
_JOINT = lazy_pattern(r"&&\s*|>&\d|([;|&\n])")
_REDIRECTS = lazy_pattern(r"\d?&?>.*")
_ERREXIT = lazy_pattern(r"(?m)^\s*set (-\w*e|-o errexit)")
_BRANCHING = lazy_pattern(r"\|\||[({`]|(?<![&>])&(?![&>])|\b(if|for|while|until|case)\b")
_LEAVE_EDITS = {
    "stash": ("pop", "apply", "branch"),
    "merge": ("--squash", "--no-commit"),
    "pull": ("--squash", "--no-commit"),
    "cherry-pick": ("-n", "--no-commit"),
    "revert": ("-n", "--no-commit"),
    "rm": ("--cached",),
}


class Line:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.written: dict[Path, list[Path]] = defaultdict(list)
        """Each path that was written, and each folder above one, to the paths written."""
        self.untried: set[Path] = set()
        """Files that were given new text which no program has used since."""
        self.moved: dict[Path, list[Path]] = defaultdict(list)
        """The same for the targets of moves, to where their content is now."""
        self.came_from: dict[Path, Path] = {}
        self.gone: dict[Path, Run | None] = {}
        """What was moved away, and by which program."""
        self.git: dict[str, list[Run]] = defaultdict(list)
        """The latest git commands, by subcommand."""
        self.git_copies: set[Path] = set()
        """Files that hold git's copy of another."""
        self.dropped_refs: set[str] = set()
        self.renamed_refs: set[str] = set()
        self.current: Effect | None = None
        """The effect that is being judged."""
        self._undescribed: list[Run] = []
        self._searched = 0
        self.changed_ignores = False
        self.left_unsurely: set[Path] = set()
        """Folders that were left by a `cd` to one that does not exist yet."""
        self.brought_work: Run | None = None
        """A command that puts uncommitted work into the tree."""

    def note(self, effect: Effect) -> None:
        if effect.remote:
            return
        if isinstance(effect, Write | Delete) and effect.path and effect.path.name == ".gitignore":
            self.changed_ignores = True
        if isinstance(effect, Run):
            self._note_run(effect)
        elif isinstance(effect, Write) and effect.path and effect.mode != "metadata":
            for place in (effect.path, *effect.path.parents):
                self.written[place].append(effect.path)
            if effect.mode != "edit":
                self.untried.add(effect.path)
            if gives_git_copy(effect.origin):
                self.git_copies.add(effect.path)
        elif isinstance(effect, Delete) and effect.path and effect.moved_to:
            sources = [effect.path, *self.moved.pop(effect.path, ())]
            self.came_from[effect.moved_to] = self.before_moves(effect.path)
            self.gone[effect.path] = effect.origin
            self.gone.pop(effect.moved_to, None)
            for place in (effect.moved_to, *effect.moved_to.parents):
                self.moved[place] += sources[:64]

    def _note_run(self, run: Run) -> None:
        if run.program == "git" and run.operands:
            self.git[run.operands[0]] = [*self.git[run.operands[0]][-LOOK_BACK:], run]
            if run.operands[0] == "branch" and {"-m", "-M", "--move"} & run.flags.keys():
                self.renamed_refs.add(f"refs/heads/{run.operands[-1]}")
            if _leaves_edits(run):
                self.brought_work = run
        elif run.program == "cd" and run.cwd and run.operands and run.operands[0] != "-":
            if not os.path.isdir(run.cwd / run.operands[0]):
                self.left_unsurely.add(run.cwd)
        elif run.program == "patch":
            self.brought_work = run
        elif not run.described and run.program not in ("git", "gh"):
            self._undescribed.append(run)
            self.untried.clear()

    @property
    def unseen(self) -> Run | None:
        """An earlier program that may have changed any file. The effect's own causes are none."""
        causes, effect = set(), self.current
        while effect := effect and effect.origin:
            causes.add(effect)
        return next((run for run in reversed(self._undescribed) if run not in causes), None)

    def written_in(self, folder: Path) -> list[str]:
        paths = self.written.get(folder, ())
        return [f"{self.context.name(path)} (written by this call)" for path in paths]

    def before_moves(self, path: Path) -> Path:
        """Where the content of `path` is now, if the line moves it or a folder above it."""
        for place in (path, *path.parents) if self.came_from else ():
            if place in self.came_from:
                return self.came_from[place] / path.relative_to(place)
        return path

    def has_left(self, path: Path, folder: Path) -> bool:
        """Whether `path` has surely been moved out of `folder` before the current effect."""
        later = self.current.origin if self.current else None
        inside = (path, *path.parents)[: len(path.parts) - len(folder.parts)]
        movers = (self.gone.get(place) for place in inside if self.gone)
        return any(mover and later and self.succeeded(mover, later) for mover in movers)

    def copies_git_copy(self, run: Run | None) -> bool:
        """Whether `run` takes its content from a file that `git show` filled earlier."""
        if not (self.git_copies and run and run.cwd and run.program in ("cp", "mv", "cat")):
            return False
        return any(Path(os.path.realpath(run.cwd / w)) in self.git_copies for w in run.operands)

    def require_settled(self, *, programs: bool = True) -> None:
        """Raise if the tree as it is now may not be what the next command meets."""
        if run := self.brought_work or (self.unseen if programs else None):
            raise Unproven(f"`{label(run)}` runs first and may change files")

    @cached_property
    def _scripts(self) -> list[tuple[str, list[int]]]:
        """Each script's text, and the places of all that joins its commands other than `&&`."""
        texts = [_squeezed(script.source) for script in self.context.effects_of(Script)]
        return [(text, [m.start() for m in _JOINT.finditer(text) if m[1]]) for text in texts]

    def succeeded(self, earlier: Run, later: Run) -> bool:
        """Whether only `&&` joins the two, so that `later` runs only if `earlier` worked.

        A text may stand several times, so the widest span is judged.
        """
        first, second = _squeezed(earlier.text) or "\0", _squeezed(later.text)
        for text, breaks in self._scripts:
            self._searched += len(text)
            if self._searched > MOST_SEARCHED:
                break
            start = text.find(first)
            end, last = start + len(first), text.rfind(second)
            if 0 <= start <= text.find(second) and last >= end:
                is_unsure = text.endswith(("!", "||", "!(", "||("), 0, start)
                is_chained = bisect_left(breaks, end) == bisect_left(breaks, last)
                return is_chained and not is_unsure and text.find("&&", end, last) >= 0
        return False

    def was_tried_under_errexit(self, run: Run) -> bool:
        """Whether `run` is a statement of its own, after `set -e` and before any branching.

        That does not show that it worked: a host's `eval … && pwd` switches `set -e` off.
        """
        return _REDIRECTS.sub("", _squeezed(run.text)) in self._errexit_statements

    @cached_property
    def _errexit_statements(self) -> set[str]:
        found = set[str]()
        for script in self.context.effects_of(Script):
            straight = _BRANCHING.split(script.source, 1)[0]
            if start := _ERREXIT.search(straight):
                statements = re.split(r"(?<![&|\n])[;\n]", _squeezed(straight[start.end() :]))
                found |= {_REDIRECTS.sub("", each).strip() for each in statements[:-1]}
        return found


def _squeezed(text: str) -> str:
    """Without blanks and continued lines, since a `Run`'s text is not spaced as it was written."""
    return re.sub(r"\|\|exit\d*[;\n]+", "&&", re.sub(r"[ \t]+|\\\r?\n", "", text))


def _leaves_edits(run: Run) -> bool:
    name, *rest = run.operands
    if name == "reset":
        return not {"--hard", "--keep", "--merge"} & run.flags.keys()
    if name in ("apply", "read-tree", "update-index"):
        return not {"--check", "--stat"} & run.flags.keys()
    return any(word in run.flags or word in rest[:1] for word in _LEAVE_EDITS.get(name, ()))


def gives_git_copy(run: Run | None) -> bool:
    """Whether what `run` writes is a file as git holds it."""
    return run is not None and any(
        each.program == "git"
        and each.operands[:1] in (("show",), ("cat-file",))
        and any(":" in operand for operand in each.operands)
        for each in (run, *run.piped_from)
    )
