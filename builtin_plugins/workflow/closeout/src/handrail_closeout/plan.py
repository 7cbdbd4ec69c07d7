"""Works out the remaining steps of a closeout from the current state of git and GitHub.

Nothing is stored between steps. The local branch is deleted last, so an interrupted closeout can
always be planned again, and the new plan leaves out the steps that are already done.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from handrail import HandrailError
from handrail.cli import Invocation
from handrail.git import Repository
from handrail.state import digest
from handrail_closeout import worktrees
from handrail_closeout.programs import run
from handrail_closeout.pull import Pull
from handrail_closeout.worktrees import Worktree
from handrail_kit.git import TRUNKS, base_branches, default_branch, is_ancestor, operation_under_way


class Step(NamedTuple):
    kind: Literal["verify", "merge", "remote_branch", "switch", "worktree", "branch"]
    description: str
    cwd: Path
    argv: tuple[str, ...] = ()


@dataclass
class Plan:
    branch: str
    head: str
    base: str = ""
    merged: bool = False
    pull_request: str | None = None
    ignored: list[str] = field(default_factory=list)
    """The ignored files that are deleted with the worktree. Caches are not listed."""
    steps: list[Step] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)

    @property
    def id(self) -> str:
        return digest(json.dumps([self.head, self.steps, self.ignored], default=str), 12)


class Request(NamedTuple):
    branch: str
    local: bool
    base: str | None
    method: str


class Planner:
    def __init__(self, invocation: Invocation, repo: Repository, request: Request) -> None:
        self.invocation, self.context = invocation, invocation.context
        self.repo, self.request, self.branch = repo, request, request.branch
        self.trees = worktrees.listed(repo)
        self.home = self.trees[0].path
        """The main worktree. No step removes it, so commands are run there."""
        self.plan = Plan(self.branch, self._commit(self.branch))

    def _commit(self, branch: str) -> str:
        ref = f"refs/heads/{branch}"
        if not (found := self.repo.text("show-ref", "--verify", "--hash", ref, ok=(0, 1, 128))):
            raise HandrailError("unknown_branch", f"There is no local branch '{branch}'.")
        return found

    def _config(self, key: str) -> str:
        return self.repo.text("config", "--get", key, ok=(0, 1))

    def _checkouts(self, branch: str) -> list[Worktree]:
        return [tree for tree in self.trees if tree.branch == branch]

    def _add(self, step: Step) -> None:
        self.plan.steps.append(step)

    def make(self) -> Plan:
        plan, ref = self.plan, f"refs/heads/{self.branch}"
        if self.branch in (*TRUNKS, self.request.base, default_branch(self.repo)):
            hint = "Name the branch to close out."
            raise HandrailError("trunk", f"'{self.branch}' is a long-lived branch.", hint)
        if self.request.local or not self.repo.text("remote"):
            self._merge_here()
        else:
            self._merge_on_github()
        for tree in self._checkouts(self.branch):
            self._remove_checkout(tree)
        remove = ("git", "update-ref", "-d", ref, plan.head)
        self._add(Step("branch", f"Delete the local branch {self.branch}", self.home, remove))
        return plan

    def _merge_here(self) -> None:
        """Plans a fast-forward, so that the merged commit is exactly the one that was verified."""
        plan = self.plan
        bases = (name.removeprefix("origin/") for name in base_branches(self.repo))
        plan.base = self.request.base or next((b for b in bases if b != self.branch), "main")
        old = self._commit(plan.base)
        plan.merged = is_ancestor(self.repo, plan.head, old)
        if plan.merged:
            return
        if not is_ancestor(self.repo, old, plan.head):
            plan.obstacles.append(f"{plan.base} has moved on. Rebase {self.branch} onto it first.")
        if own := self._checkouts(self.branch):
            self._add(Step("verify", f"Run `handrail verify` on {plan.head[:12]}", own[0].path))
        else:
            plan.obstacles.append(f"Check out {self.branch}, so that its checks can be run.")
        description = f"Fast-forward {plan.base} to {plan.head[:12]}"
        if theirs := self._checkouts(plan.base):
            merge = ("git", "merge", "--ff-only", "--no-overwrite-ignore", plan.head)
            self._add(Step("merge", description, theirs[0].path, merge))
        else:
            move = ("git", "update-ref", f"refs/heads/{plan.base}", plan.head, old)
            self._add(Step("merge", description, self.home, move))

    def _merge_on_github(self) -> None:
        self.invocation.require_network()
        plan, pull = self.plan, Pull.of(self.context, self.home, self.branch)
        plan.base, plan.pull_request = pull.base_ref_name, pull.url
        plan.merged = pull.state == "MERGED"
        if pull.head_ref_name != self.branch or self.request.base not in (None, plan.base):
            plan.obstacles.append(f"{pull.url} merges {pull.head_ref_name} into {plan.base}.")
        if pull.head_ref_oid != plan.head:
            heads = f"{plan.head[:12]} here, but at {pull.head_ref_oid[:12]} in {pull.url}"
            plan.obstacles.append(f"{self.branch} is at {heads}.")
        if not plan.merged:
            plan.obstacles += pull.obstacles()
            how = (f"--{self.request.method}", "--match-head-commit", plan.head)
            description = (
                f"Merge {pull.url} at {plan.head[:12]} into {plan.base} ({self.request.method})"
            )
            self._add(Step("merge", description, self.home, ("gh", "pr", "merge", pull.url, *how)))
        self._remove_remote_branch(pull)

    def _remove_remote_branch(self, pull: Pull) -> None:
        keys = (f"branch.{self.branch}.pushRemote", "remote.pushDefault")
        tracked = self._config(f"branch.{self.branch}.remote")
        named = next(filter(None, map(self._config, keys)), None) or tracked
        remote = named if named in self.repo.text("remote").split("\n") else "origin"
        ref = f"refs/heads/{self.branch}"
        rows = run(self.context, self.home, "git", "ls-remote", "--", remote, ref).split("\n")
        there = next((row.split()[0] for row in rows if row.endswith(f"\t{ref}")), None)
        if there == self.plan.head:
            push = ("git", "push", f"--force-with-lease={ref}:{there}", "--", remote, f":{ref}")
            self._add(Step("remote_branch", f"Delete {self.branch} on {remote}", self.home, push))
        elif there and not pull.is_cross_repository:
            self.plan.obstacles.append(f"{self.branch} on {remote} is at {there[:12]} instead.")

    def _remove_checkout(self, tree: Worktree) -> None:
        """Plans to remove a linked worktree, or to switch the main worktree to the base."""
        repo = worktrees.checkout_at(tree.path)
        self.plan.obstacles += self._unfinished_work(tree, repo)
        if tree.path == self.home:
            switch = ("git", "switch", "--no-overwrite-ignore", "--", self.plan.base)
            self._add(Step("switch", f"Switch {tree.path} to {self.plan.base}", self.home, switch))
            return
        if tree.locked:
            self.plan.obstacles.append(f"{tree.path} is locked.")
        only_here = [
            str(t.path) for t in self.trees if t != tree and t.path.is_relative_to(tree.path)
        ]
        remove = ["git", "worktree", "remove"]
        if repo:
            only_here += worktrees.irreplaceable(self.context, repo, self.home)
            self.plan.ignored += worktrees.ignored(repo)
            # Uncommitted work is an obstacle, so this only overrides git's objection to files that
            # an interrupted removal has already deleted.
            if worktrees.uncommitted(repo, merged=False):
                remove.append("--force")
        if only_here:
            names = worktrees.first_names(only_here)
            self.plan.obstacles.append(f"{tree.path} holds the only copy of {names}. Move it.")
        description = f"Remove the worktree {tree.path}"
        if self.plan.ignored:
            description += f", with the ignored {', '.join(self.plan.ignored)}"
        self._add(Step("worktree", description, self.home, (*remove, str(tree.path))))

    def _unfinished_work(self, tree: Worktree, repo: Repository | None) -> Iterator[str]:
        if not repo:
            if tree.path.exists():
                yield f"{tree.path} has lost its link. Run `git worktree repair`."
            return
        if names := worktrees.uncommitted(repo, merged=self.plan.merged):
            yield f"{tree.path} holds uncommitted work: {worktrees.first_names(names)}."
        if operation_under_way(repo):
            yield f"A {operation_under_way(repo)} is under way in {tree.path}."
