"""One git command: its options, the worktrees that it could act on, and the paths that it names."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from handrail import Run, Unknown, lazy_pattern
from handrail.git import Repository
from handrail_guard.scene import Scene
from handrail_guard.stops import Stop, Unproven

Judge = Callable[["GitCall"], Iterator[Stop]]
Look = Callable[[Repository], Iterable[str]]
_MAGIC = lazy_pattern(r":(?:\(([^)]*)\)|([/!^]*):?)(.*)", re.DOTALL)
_PARTIAL = {"-p", "--patch", "--interactive", "--pathspec-from-file", "--help"}
_PARTIAL_STASH = _PARTIAL | {"-k", "--keep-index", "-S", "--staged"}
_PARTIAL_COMMIT = _PARTIAL | {"-o", "--only", "--dry-run", "--short", "--porcelain", "--long", "-z"}


class GitCall:
    def __init__(self, scene: Scene, run: Run) -> None:
        self.scene, self.run, self.work, self.line = scene, run, scene.work, scene.line
        self.context = scene.context
        self.cwd = scene.places.spellings.of(run.cwd) if run.cwd and not run.remote else run.cwd
        self.name, *self.operands = run.operands or [""]
        self.args = run.args[run.args.index(self.name) + 1 :] if self.name in run.args else run.args

    def has(self, *options: str) -> bool:
        """Git takes any unambiguous start of a long option."""
        return any(
            option == given or (len(given) > 3 and option.startswith(given))
            for option in options
            for given in self.run.flags
        )

    def values(self, *options: str) -> list[str]:
        return [value for option in options for value in self.run.flags.get(option, ())]

    def split_at_dashes(self) -> tuple[list[str], list[str] | None]:
        """The operands before `--`, and those after it if it is there."""
        if "--" not in self.args:
            return self.operands, None
        after = list(self.args[self.args.index("--") + 1 :])
        return self.operands[: len(self.operands) - len(after)], after

    def unless_safe(self, rule: str, look: Look, *, local: bool = False) -> Iterator[Stop]:
        """A stop, unless `look` finds nothing to lose wherever the command could run.

        A `local` loss concerns one worktree's files only.
        """

        def everywhere() -> Iterator[str]:
            repos = self._repositories()
            if local and self.scene.places.settings.relax_worktrees:
                repos = [repo for repo in repos if repo.git_dir == repo.common_dir]
            for repo in repos:
                yield from look(repo)

        return self.scene.unless_safe(rule, self.run, everywhere)

    def _repositories(self) -> list[Repository]:
        run, context = self.run, self.context
        if run.remote:
            raise Unproven(f"it runs on {run.remote}, where Handrail cannot look")
        for loop in self.line.git["submodule"][-1:] if "git" in run.wrappers else ():
            if run.cwd is None and loop.cwd and "foreach" in loop.operands:
                outer = GitCall(self.scene, loop)._repositories()
                return [sub for repo in outer for sub in self.work.submodules(repo)]
        if self.cwd is None:
            raise Unproven("its folder is not known beforehand")
        if self.is_in_new_repository and not self._location("--git-dir", "GIT_DIR"):
            return []
        self.scene.places.require_visible(self.cwd)
        repo = self._repository(self.cwd)
        if not repo or self.scene.places.is_disposable(repo.root):
            return []
        if repo.root != context.root and self.scene.scratch.holds(repo.root):
            return []
        others = [] if self.run.cwd_known else repo.worktrees[1:]
        return [repo, *filter(None, map(context.repository_at, others))]

    def _location(self, option: str, variable: str) -> str:
        """What an option says, or else the command's or the agent's environment."""
        given = self.values(option)
        return (
            given[-1] if given else self.run.env.get(variable, self.context.env.get(variable, ""))
        )

    def _repository(self, cwd: Path) -> Repository | None:
        """The worktree that git would act on when started in `cwd`."""
        tree = self._location("--work-tree", "GIT_WORK_TREE")
        store = self._location("--git-dir", "GIT_DIR")
        if not (tree or store):
            return self.context.repository_at(cwd)
        named = Repository.named_by({"GIT_DIR": store, "GIT_WORK_TREE": tree}, cwd)
        known = named and self.context.repository_at(named.root)
        if named and known and (known.root, known.git_dir) == (named.root, named.git_dir):
            return known
        raise Unproven("it is given a git folder or a worktree of its own")

    @property
    def is_in_new_repository(self) -> bool:
        makers = (run for name in ("init", "clone", "worktree") for run in self.line.git[name])
        return self.run.cwd is not None and not os.path.isdir(self.run.cwd) and any(makers)

    def _last(self, name: str) -> Run | None:
        """The last such git command that ran earlier in the same folder."""
        return next((run for run in reversed(self.line.git[name]) if run.cwd == self.run.cwd), None)

    def was_stashed(self, repo: Repository, *needed: str) -> bool:
        """Whether the command runs only after a stash has taken all edits away.

        If `needed` options are given, the stash must have one of them.
        """
        stash = self._last("stash")
        if not stash or _PARTIAL_STASH & stash.flags.keys():
            return False
        whole = stash.operands[1:] in ((), ("push",)) or stash.operands[1] == "save"
        has_needed = not needed or not stash.flags.keys().isdisjoint(needed)
        if not (whole and has_needed):
            return False
        return self.line.succeeded(stash, self.run) or (
            self.line.was_tried_under_errexit(stash) and _can_stash(repo)
        )

    def was_committed(self, *, untracked: bool = False) -> bool:
        """Whether the command runs only after a commit of all edits, or of all new files too."""
        commit, adds = self._last("commit"), self.line.git["add"]
        if not commit or commit.operands[1:] or _PARTIAL_COMMIT & commit.flags.keys():
            return False
        last = next(filter(self._adds_all, reversed(adds)), None)
        whole = last is not None and self.line.succeeded(last, commit)
        edits = not (untracked or adds) and not {"-a", "--all"}.isdisjoint(commit.flags)
        return (whole or edits) and self.line.succeeded(commit, self.run)

    def _adds_all(self, add: Run) -> bool:
        if add.cwd != self.run.cwd or add.flags.keys() - {"-A", "--all", "-v", "--"}:
            return False
        at_root = add.cwd_known and add.cwd == self.context.root
        return at_root if add.operands[1:] == (".",) else not add.operands[1:]

    def commit(self, repo: Repository, name: str) -> str:
        """The commit that `name` means; empty if there is none."""
        if isinstance(name, Unknown):
            raise Unproven(f"{name} is not known beforehand")
        name = "@{-1}" if name == "-" else name
        return self.work.git(
            repo, "rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}"
        )

    def pathspecs(self, repo: Repository, specs: Sequence[str]) -> tuple[list[str], list[str]]:
        """The patterns that are included and excluded, from the root. What is unknown is wide."""
        included, excluded = [], []
        cwd = self.cwd or repo.root
        here = cwd.relative_to(repo.root).as_posix() if cwd.is_relative_to(repo.root) else "."
        for spec in specs:
            magic = _MAGIC.fullmatch(spec)
            words, signs, pattern = magic.groups("") if magic else ("", "", spec)
            from_top = "/" in signs or "top" in words
            if os.path.isabs(pattern):
                parent, name = os.path.split(pattern)
                pattern = os.path.relpath(Path(os.path.realpath(parent), name), repo.root)
                from_top = True
            rooted = posixpath.normpath(posixpath.join("" if from_top else here, pattern))
            if "exclude" in words or signs.strip("/"):
                excluded.append(rooted)
            elif isinstance(spec, Unknown) or "icase" in words or "attr" in words:
                included.append(".")
            elif from_top or self.run.cwd_known:
                included.append(rooted.replace("**/", "*"))
            else:
                tail = posixpath.normpath(pattern).replace("../", "").replace("..", ".")
                included += [tail, f"*/{tail}"]
        return included or ["."], excluded

    def selector(self, repo: Repository, specs: Sequence[str]) -> Callable[[str], bool]:
        included, excluded = self.pathspecs(repo, specs)
        return lambda name: _matches(name, included) and not _matches(name, excluded)

    def written(self, repo: Repository, specs: Sequence[str]) -> list[Path]:
        """The files among `specs` that the line has written so far."""
        selected, (included, _) = self.selector(repo, specs), self.pathspecs(repo, specs)
        tops = {repo.root if re.search(r"[*?\[]", each) else repo.root / each for each in included}
        paths = dict.fromkeys(path for top in tops for path in self.line.written.get(top, ()))
        return [path for path in paths if selected(path.relative_to(repo.root).as_posix())]


def _can_stash(repo: Repository) -> bool:
    """Git refuses before the first commit, in a conflict, and over a file that is to be added."""
    head, _, entries = repo.status
    return bool(head) and not any(entry.unstaged in "UA" for entry in entries)


def _matches(name: str, patterns: list[str]) -> bool:
    return any(
        pattern == "."
        or f"{name}/".startswith(f"{pattern}/")
        or fnmatchcase(name, pattern)
        or fnmatchcase(name, f"{pattern}/*")
        for pattern in patterns
    )
