"""Judges the git commands that drop commits and worktrees."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from handrail import Unknown
from handrail.git import Repository
from handrail_guard import git_push, git_stash
from handrail_guard.git_call import GitCall, Judge
from handrail_guard.stops import Stop, Unproven

_KINDS = {"refs/heads/": "--branches", "refs/tags/": "--tags", "refs/remotes/": "--remotes"}
_FEW_REFS = 4


def _orphans(git: GitCall, repo: Repository, tip: str, new_tip: str = "") -> list[str]:
    """The commits of `tip` that neither `new_tip` nor a ref that the line keeps would hold."""
    kept = new_tip and not isinstance(new_tip, Unknown) and git.commit(repo, new_tip)
    holders = [kept] if kept else []
    for prefix, option in _KINDS.items():
        dropped = sorted(ref for ref in git.line.dropped_refs if ref.startswith(prefix))
        holders += [*(f"--exclude={ref.removeprefix(prefix)}" for ref in dropped), option]
    lost = git.work.commits(repo, tip, "--not", *holders)
    return [] if lost and not kept and _is_squashed(git, repo, tip) else lost


def _is_squashed(git: GitCall, repo: Repository, tip: str) -> bool:
    """Whether the current branch holds every file as `tip` changed it, by a squash or a rebase."""

    def changed(*revisions: str) -> set[str]:
        listed = git.work.git(repo, "diff", "--name-only", "--no-renames", *revisions, "--")
        return set(listed.splitlines())

    branch = repo.status.branch
    if not branch or f"refs/heads/{branch}" in git.line.dropped_refs:
        return False
    base = git.work.git(repo, "merge-base", "HEAD", tip)
    return bool(base and (own := changed(base, tip)) and own.isdisjoint(changed("HEAD", tip)))


def _drop(git: GitCall, refs: Sequence[str], new_tip: str = "") -> Iterator[Stop]:
    """Judge deleting `refs`, or pointing them at `new_tip`."""

    def look(repo: Repository) -> Iterator[str]:
        named = [ref for ref in refs if not isinstance(ref, Unknown)]
        if len(named) < len(refs):
            named += git.work.git(repo, "for-each-ref", "--format=%(refname)", "refs/heads").split()
            named = [ref for ref in named if ref.removeprefix("refs/heads/") not in git_push.TRUNKS]
        git.line.dropped_refs.update(named)
        for ref in named:
            if not _was_merged(git, ref):
                if _is_at_stake(git, repo, ref) and (tip := git.commit(repo, ref)):
                    yield from _orphans(git, repo, tip, new_tip)
                if new_tip != "HEAD" and _may_gain_commits(git, ref):
                    raise Unproven("an earlier command may put commits on it")
        git.scene.require_standard()

    return git.unless_safe("git.drop-commits", look)


def _is_at_stake(git: GitCall, repo: Repository, ref: str) -> bool:
    """In a long clean-up, one listing rules out all that the current branch holds."""
    if len(git.line.dropped_refs) <= _FEW_REFS:
        return True
    head, branch, _ = repo.status
    if not (head and branch) or f"refs/heads/{branch}" in git.line.dropped_refs:
        return True
    unmerged = git.work.git(repo, "for-each-ref", "--no-merged=HEAD", "--format=%(refname)")
    return ref.lower() in unmerged.lower()  # Some file systems match names in any case.


def _may_gain_commits(git: GitCall, ref: str) -> bool:
    """Git drops no branch that is checked out, so the line must have been on it and left."""
    earlier, is_renamed = git.line.git, ref in git.line.renamed_refs
    return is_renamed or bool(earlier["commit"] and (earlier["checkout"] or earlier["switch"]))


def _was_merged(git: GitCall, ref: str) -> bool:
    """Whether the command runs only after a merge or a push of `ref` has worked."""
    return any(
        ref.removeprefix("refs/heads/") in run.operands
        and not {"--squash", "--no-commit", "-d", "--delete", "-n", "--dry-run"} & run.flags.keys()
        and git.line.succeeded(run, git.run)
        for run in git.line.git["merge"] + git.line.git["push"]
    )


def _in(prefix: str, names: Sequence[str]) -> list[str]:
    return [name if isinstance(name, Unknown) else prefix + name for name in names]


def move_branch(git: GitCall, branch: str, new_tip: str) -> Iterator[Stop]:
    return _drop(git, [] if isinstance(branch, Unknown) else [f"refs/heads/{branch}"], new_tip)


def move_head(git: GitCall, target: str) -> Iterator[Stop]:
    def look(repo: Repository) -> list[str]:
        if git.line.git["commit"]:
            raise Unproven("`git commit` runs first")
        branch, tip = repo.status.branch, repo.status.head
        for run in git.line.git["checkout"] + git.line.git["switch"]:
            if {"-b", "-c", "--create"} & run.flags.keys():
                return []
            if len(run.operands) == 2 and (found := git.commit(repo, run.operands[1])):
                branch, tip = run.operands[1], found
        backups = (run for run in git.line.git["branch"] + git.line.git["tag"] if not run.flags)
        if not tip or any(len(run.operands) == 2 for run in backups):
            return []
        git.line.dropped_refs.add(f"refs/heads/{branch}")
        return _orphans(git, repo, tip, target)

    return git.unless_safe("git.drop-commits", look)


def branch(git: GitCall) -> Iterator[Stop]:
    names, forced = git.operands, git.has("-f", "--force")
    if git.has("-r", "--remotes") or not names:
        return
    if git.has("-D") or (forced and git.has("-d", "--delete")):
        if not any("--merged" in run.flags for run in git.run.piped_from):
            yield from _drop(git, _in("refs/heads/", names))
    elif git.has("-M") or "-C" in git.args or (forced and git.has("-m", "--move", "-c", "--copy")):
        yield from move_branch(git, names[-1], names[0] if len(names) > 1 else "HEAD")
    elif forced:
        yield from move_branch(git, names[0], names[1] if len(names) > 1 else "HEAD")


def tag(git: GitCall) -> Iterator[Stop]:
    names = [name for name in git.operands if not isinstance(name, Unknown)]
    if git.has("-d", "--delete") and git.operands:
        yield from _drop(git, _in("refs/tags/", names))


def update_ref(git: GitCall) -> Iterator[Stop]:
    ref, *rest = git.operands or [""]
    if ref == "refs/stash" and git.has("-d"):
        yield from git_stash.drop(git, None)
    elif ref == "HEAD" and git.has("-d"):
        yield from move_head(git, "")
    elif ref.startswith(("refs/heads/", "refs/tags/")) or isinstance(ref, Unknown):
        yield from _drop(git, [ref], "" if git.has("-d") else "".join(rest[:1]))


def fetch(git: GitCall) -> Iterator[Stop]:
    """A forced fetch into a local branch."""
    for spec in git.operands[1:] if not git.has("--dry-run") else ():
        name = spec.partition(":")[2].removeprefix("refs/heads/")
        if name and not name.startswith("refs/") and (spec[0] == "+" or git.has("-f", "--force")):
            yield from _drop(git, [f"refs/heads/{name}"])


def worktree(git: GitCall) -> Iterator[Stop]:
    action, *names = git.operands or [""]

    def look(repo: Repository) -> Iterator[str]:
        for root in _worktrees_named(git, repo, names):
            linked = git.context.repository_at(root)
            if not linked or linked.git_dir == linked.common_dir:
                continue
            # Without --force git refuses a dirty worktree, but it still deletes ignored files.
            if forced or all(entry.staged == "!" for entry in git.work.entries(linked)):
                yield from git.work.lost_with(root)
                yield from git.line.written_in(root)
                if linked.status.head and not linked.status.branch:
                    yield from _orphans(git, repo, linked.status.head)
        if forced:
            git.scene.require_standard()
            git.line.require_settled(programs=False)

    forced = git.has("-f", "--force")
    if action == "remove":
        yield from git.unless_safe("git.remove-worktree", look)
    for name in git.values("-B") if action == "add" else ():
        yield from move_branch(git, name, names[1] if len(names) > 1 else "HEAD")


def _worktrees_named(git: GitCall, repo: Repository, names: list[str]) -> list[Path]:
    """Git takes a worktree's path, or just the end of it."""
    if not names or any(isinstance(name, Unknown) for name in names):
        return repo.worktrees
    paths = {os.path.realpath((git.run.cwd or repo.root) / name) for name in names}
    ends = tuple("/" + name.strip("/").replace("../", "") for name in names)
    return [root for root in repo.worktrees if str(root) in paths or str(root).endswith(ends)]


JUDGES: dict[str, Judge] = {
    "branch": branch,
    "fetch": fetch,
    "tag": tag,
    "update-ref": update_ref,
    "stash": git_stash.judge,
    "worktree": worktree,
    "push": git_push.judge,
}
