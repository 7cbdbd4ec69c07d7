"""Judges the git commands that drop commits, stashes and worktrees, here or on a remote."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from handrail import Unknown
from handrail.git import Repository
from handrail_guard.git_call import GitCall, Judge
from handrail_guard.stops import Stop, Unproven

_KINDS = {"refs/heads/": "--branches", "refs/tags/": "--tags", "refs/remotes/": "--remotes"}
_TRUNKS = ("main", "master", "trunk", "develop", "HEAD")


def _orphans(git: GitCall, repo: Repository, tip: str, kept: Sequence[str] = ()) -> list[str]:
    """The commits of `tip` that nothing holds once the line's dropped refs are gone."""
    holders = list(kept)
    for prefix, option in _KINDS.items():
        dropped = (
            ref.removeprefix(prefix) for ref in git.line.dropped_refs if ref.startswith(prefix)
        )
        holders += [*(f"--exclude={name}" for name in sorted(dropped)), option]
    lost = git.work.commits(repo, tip, "--not", *holders)
    return [] if lost and not kept and _is_squashed(git, repo, tip) else lost


def _is_squashed(git: GitCall, repo: Repository, tip: str) -> bool:
    """Whether the current branch holds every file as `tip` changed it, by a squash or a rebase."""

    def changed(*revisions: str) -> set[str]:
        return set(
            git.work.git(repo, "diff", "--name-only", "--no-renames", *revisions, "--").splitlines()
        )

    branch = repo.status.branch
    if not branch or f"refs/heads/{branch}" in git.line.dropped_refs:
        return False
    base = git.work.git(repo, "merge-base", "HEAD", tip)
    return bool(base and (own := changed(base, tip)) and own.isdisjoint(changed("HEAD", tip)))


def _drop(git: GitCall, refs: Sequence[str], new_tip: str | None = None) -> Iterator[Stop]:
    """Judge deleting `refs`, or pointing them at `new_tip`."""

    def look(repo: Repository) -> Iterator[str]:
        named = [ref for ref in refs if not isinstance(ref, Unknown)]
        if len(named) < len(refs):
            named += git.work.git(repo, "for-each-ref", "--format=%(refname)", "refs/heads").split()
            named = [ref for ref in named if ref.removeprefix("refs/heads/") not in _TRUNKS]
        git.line.dropped_refs.update(named)
        for ref in named:
            if tip := git.commit(repo, ref):
                known = new_tip and not isinstance(new_tip, Unknown) and git.commit(repo, new_tip)
                if not _was_merged(git, ref):
                    yield from _orphans(git, repo, tip, [known] if known else [])
        git.scene.require_standard()
        if not all(_was_merged(git, ref) for ref in named):
            git.line.require_same_history()

    return git.unless_safe("git.drop-commits", look)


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
        git.line.require_same_history()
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
        kept = "" if isinstance(target, Unknown) else git.commit(repo, target)
        return _orphans(git, repo, tip, [kept] if kept else [])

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
        yield from _drop_stashes(git, None)
    elif ref == "HEAD" and git.has("-d"):
        yield from move_head(git, "")
    elif ref.startswith(("refs/heads/", "refs/tags/")) or isinstance(ref, Unknown):
        yield from _drop(git, [ref], None if git.has("-d") else "".join(rest[:1]))


def stash(git: GitCall) -> Iterator[Stop]:
    action, *rest = git.operands or [""]
    if action == "clear":
        yield from _drop_stashes(git, None)
    elif action == "drop":
        which = rest[0] if rest else "0"
        number = which.removeprefix("stash@{").removesuffix("}")
        yield from _drop_stashes(git, int(number) if number.isdecimal() else None)


def _drop_stashes(git: GitCall, number: int | None) -> Iterator[Stop]:
    def look(repo: Repository) -> list[str]:
        git.scene.require_standard()
        earlier = [
            run for run in git.line.git["stash"] if run.operands[1:2] not in (("list",), ("show",))
        ]
        if (
            earlier
            and earlier[-1].operands[1:] == ("apply", *git.operands[1:])
            and number is not None
        ) and git.line.succeeded(earlier[-1], git.run):
            return []
        if earlier:
            raise Unproven("another `git stash` runs first")
        if not git.commit(repo, "refs/stash"):
            return []
        listed = git.work.git(repo, "log", "-g", "--format=%H %gd: %gs", "refs/stash", "--").split(
            "\n"
        )
        chosen = (
            line.split(" ", 1)
            for line in (listed if number is None else listed[number : number + 1])
        )
        return [
            title
            for commit, title in chosen
            if number is None or not _is_applied(git, repo, commit)
        ]

    return git.unless_safe("git.drop-stash", look)


def _is_applied(git: GitCall, repo: Repository, commit: str) -> bool:
    """Whether the files already hold all that a stash changed."""
    if (
        git.commit(repo, f"{commit}^3")
        or git.line.written
        or any(git.line.git[n] for n in ("reset", "checkout", "restore"))
    ):
        return False
    names = git.work.git(repo, "diff", "-z", "--name-only", "--no-renames", f"{commit}^", commit)
    specs = [f":(literal){name}" for name in names.split("\0") if name]
    return 0 < len(specs) < 500 and not git.work.git(repo, "diff", commit, "--", *specs)


def worktree(git: GitCall) -> Iterator[Stop]:
    action, *names = git.operands or [""]

    def look(repo: Repository) -> Iterator[str]:
        for root in _worktrees_named(git, repo, names):
            linked = git.scene.context.repository_at(root)
            if not linked or linked.git_dir == linked.common_dir:
                continue
            # Without --force git refuses a dirty worktree, but it still deletes ignored files.
            if forced or all(entry.staged == "!" for entry in git.work.entries(linked)):
                yield from git.work.lost_with(root)
                yield from map(git.scene.context.name, git.line.written.get(root, ()))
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


def push(git: GitCall) -> Iterator[Stop]:
    remote, *refspecs = git.operands or ["origin"]
    if git.has("-n", "--dry-run"):
        return
    forced = [spec for spec in refspecs if spec.startswith("+")]
    if git.has("-f", "--force", "--mirror") or forced:
        yield git.stop("git.force-push", *(forced or refspecs))
    if git.has("--prune"):
        yield git.stop("git.delete-remote")
    deleted = [
        s.removeprefix(":") for s in refspecs if git.has("-d", "--delete") or s[:1] == ":" != s
    ]

    def look(repo: Repository) -> list[str]:
        git.scene.require_standard()
        return [name for name in deleted if not _is_merged_there(git, repo, remote, name)]

    if (
        deleted
        and git.run.cwd
        and (repo := git.scene.context.repository_at(git.run.cwd))
        and not git.run.remote
    ):
        yield from git.scene.unless_safe("git.delete-remote", git.run, lambda: look(repo))
    elif deleted:
        yield git.stop("git.delete-remote", *deleted)


def _is_merged_there(git: GitCall, repo: Repository, remote: str, name: str) -> bool:
    name = name.removeprefix("refs/heads/")
    tip = name not in _TRUNKS and git.commit(repo, f"refs/remotes/{remote}/{name}")
    trunks = [
        found
        for trunk in _TRUNKS
        if tip and (found := git.commit(repo, f"refs/remotes/{remote}/{trunk}"))
    ]
    return bool(tip and trunks) and not git.work.commits(repo, str(tip), "--not", *trunks)


JUDGES: dict[str, Judge] = {
    "branch": branch,
    "tag": tag,
    "update-ref": update_ref,
    "stash": stash,
    "worktree": worktree,
    "push": push,
}
