"""One git command: its options, and the worktrees on which it could act."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from handrail import Run, Unknown
from handrail.git import Repository
from handrail_guard.analysis import Analysis
from handrail_guard.stops import Loss, Stop, Unproven
from handrail_kit.committed_scripts import committed_sources
from handrail_kit.git import commit_id

Judge = Callable[["GitCall"], Iterator[Stop]]
_RULES_ABOUT_WORKTREE = ("git.discard", "git.clean", "git.drop-commits")


class GitCall:
    def __init__(self, analysis: Analysis, run: Run) -> None:
        self.analysis, self.run, self.context = analysis, run, analysis.context
        self.earlier, self.worktrees, self.work = (
            analysis.earlier,
            analysis.worktrees,
            analysis.work,
        )
        self.cwd = analysis.places.spellings.of(run.cwd) if run.cwd and not run.remote else run.cwd
        self.subcommand, *self.operands = run.operands or [""]
        self.args = run.args
        """The words after the subcommand."""
        if self.subcommand in run.args:
            self.args = run.args[run.args.index(self.subcommand) + 1 :]

    def has(self, *options: str) -> bool:
        """Like `Run.has`, but git also accepts any unambiguous start of a long option."""
        return any(
            option == given or (len(given) > 3 and option.startswith(given))
            for option in options
            for given in self.run.flags
        )

    def operand(self, position: int, default: str = "") -> str:
        return self.operands[position] if position < len(self.operands) else default

    def split_at_dashes(self) -> tuple[list[str], list[str] | None]:
        """The operands before `--`, and those after it. The second is None if there is no `--`."""
        if "--" not in self.args:
            return self.operands, None
        after = list(self.args[self.args.index("--") + 1 :])
        return self.operands[: len(self.operands) - len(after)], after

    def commit(self, repo: Repository, name: str) -> str:
        """The id of the commit that `name` means; empty if there is none."""
        if isinstance(name, Unknown):
            raise Unproven(f"{name} is not known beforehand")
        return commit_id(repo, "@{-1}" if name == "-" else name) or ""

    def runs_only_after(self, earlier: Run) -> bool:
        """Whether this command runs only if `earlier` has succeeded."""
        return earlier in self.run.after_success_of

    def stop_unless_safe(
        self,
        rule: str,
        find: Callable[[Repository], Iterable[Loss]],
        *,
        files_only: bool = False,
        sweeping: bool = False,
    ) -> Iterator[Stop]:
        """Judges what `find` lists for each worktree where the command could run.

        `files_only` marks a loss of one worktree's files, which `relax_worktrees` may allow.
        """

        def find_everywhere() -> Iterator[Loss]:
            if rule in _RULES_ABOUT_WORKTREE and self._is_elsewhere_by_design():
                return
            is_relaxed = files_only and self.analysis.places.settings.relax_worktrees
            for repo in self._repositories():
                if not (is_relaxed and repo.git_dir != repo.common_dir):
                    yield from find(repo)

        return self.analysis.stop_unless_safe(rule, self.run, find_everywhere, sweeping=sweeping)

    def _is_elsewhere_by_design(self) -> bool:
        """Whether a committed script works in a folder that it computes, such as a tool's clone.

        Like a delete of an unknown path, this passes behind a checkpoint.
        """
        if self.cwd or self.run.remote or self.analysis.strict or "git" in self.run.wrappers:
            return False
        return bool(committed_sources(self.context, self.run))

    @property
    def is_in_new_repository(self) -> bool:
        """Whether it runs in a folder that an earlier `init`, `clone` or `worktree add` makes."""
        is_missing = self.cwd is not None and not os.path.isdir(self.cwd)
        return is_missing and bool(self.earlier.git_runs("init", "clone", "worktree"))

    def _repositories(self) -> list[Repository]:
        """The worktrees on which it could act, without those that hold nobody's work."""
        if self.run.remote:
            raise Unproven(f"it runs on {self.run.remote}, where Handrail cannot look")
        if self.cwd is None:
            return self._submodules_of_foreach()
        if self.is_in_new_repository and not self._location("--git-dir", "GIT_DIR"):
            return []
        self.analysis.places.require_visible(self.cwd)
        repo = self._repository(self.cwd)
        if not repo or self.analysis.places.is_disposable(repo.root):
            return []
        if repo.root != self.context.root and self._is_trial_repository(repo):
            return []
        others = [] if self.run.cwd_known else repo.worktrees[1:]
        return [repo, *filter(None, map(self.context.repository_at, others))]

    def _is_trial_repository(self, repo: Repository) -> bool:
        """A new linked worktree does not count, because it shares the project's branches."""
        return repo.git_dir == repo.common_dir and self.analysis.ownership.is_new(repo.root)

    def _submodules_of_foreach(self) -> list[Repository]:
        """A command without a known folder can only be placed if `submodule foreach` runs it."""
        loop = next(reversed(self.earlier.git["submodule"]), None)
        if not (loop and loop.cwd and "foreach" in loop.operands and "git" in self.run.wrappers):
            raise Unproven("its folder is not known beforehand")
        parents = GitCall(self.analysis, loop)._repositories()
        return [submodule for repo in parents for submodule in self.worktrees.submodules(repo)]

    def _location(self, option: str, variable: str) -> str:
        """The value of an option, or else of a variable that the command or the agent sets."""
        inherited = self.context.env.get(variable, "")
        return self.run.value(option) or self.run.env.get(variable, inherited)

    def _repository(self, cwd: Path) -> Repository | None:
        """The worktree that git would use when started in `cwd`."""
        work_tree = self._location("--work-tree", "GIT_WORK_TREE")
        git_dir = self._location("--git-dir", "GIT_DIR")
        if not (work_tree or git_dir):
            return self.context.repository_at(cwd)
        named = Repository.named_by({"GIT_DIR": git_dir, "GIT_WORK_TREE": work_tree}, cwd)
        known = named and self.context.repository_at(named.root)
        if named and known and (known.root, known.git_dir) == (named.root, named.git_dir):
            return known
        raise Unproven("it is given a git folder or a worktree of its own")
