"""Judges git commands that would put a weaker version of the project's policy in its place."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from handrail import Context, Run
from handrail.git import GitError, Repository
from handrail.settings import Policy, load_policy
from handrail_self_protection.places import VENDORED_PACKS

MOST_LOOKS = 50
_MERGES = ("merge", "pull", "rebase")
_SWAPS = frozenset(("checkout", "switch", "reset", "revert", "stash", "cherry-pick", *_MERGES))
_BRINGS_NOTHING = r" (--(abort|continue|skip|quit|dry-run)|(-s ?|--strategy[ =])ours) "
_LOCK = f"{VENDORED_PACKS}/lock.json"


class Swap(NamedTuple):
    """The files that would be as a commit has them."""

    commit: str = ""
    names: frozenset[str] = frozenset()
    base: str = ""
    """If it is set, only what changed since this commit comes in."""


def weakened_keys(old: Policy, new: Policy) -> list[str]:
    """A branch from before `handrail init` is simply not enrolled."""
    return [key for key in old.weakened_in(new) if key != "enrolled"]


def weakened(runs: list[Run], context: Context) -> Iterator[tuple[str, str]]:
    """Each look starts git, so a very long script is left to the warning afterwards."""
    swaps = {(r.cwd, r.args): r for r in runs if r.operands and r.operands[0] in _SWAPS}
    for run in list(swaps.values())[:MOST_LOOKS]:
        yield from (("weaker-policy", key) for key in _weakened(run, context))


def _weakened(run: Run, context: Context) -> Iterator[str]:
    repo, root = context.repo, context.root
    own = (layer.path for layer in context.policy.layers if layer.from_project)
    names = [path.relative_to(root).as_posix() for path in own if path.is_relative_to(root)]
    names += [_LOCK] if (root / _LOCK).is_file() else []
    if not (repo and names) or context.repository_at(run.cwd or context.cwd) is not repo:
        return
    with suppress(GitError):  # It names no commit, so git will refuse it or take it for a path.
        swap = _swap(run, repo, names)
        replaced = swap.names.intersection(names)

        def content(commit: str, name: str) -> bytes:
            return repo.run("cat-file", "blob", f"{commit}:{name}", ok=(0, 128))

        def policy_at(commit: str) -> Policy:
            return load_policy(context, {root / n: content(commit, n) for n in replaced - {_LOCK}})

        if _LOCK in replaced and not content(swap.commit, _LOCK):
            yield VENDORED_PACKS
        incoming = policy_at(swap.commit)
        keys = weakened_keys(context.policy, incoming) if replaced else []
        changed = weakened_keys(policy_at(swap.base), incoming) if keys and swap.base else keys
        yield from (key for key in keys if key in changed)


def _differing(repo: Repository, among: list[str], *commits: str) -> frozenset[str]:
    query = ("-z", "--name-only", "--no-renames", "--end-of-options", *commits, "--", *among)
    return frozenset(repo.text("diff", *query).split("\0"))


def _swap(run: Run, repo: Repository, names: list[str]) -> Swap:
    verb, *words = run.operands
    commit = "@{-1}" if words == ["-"] else words[0] if words else "HEAD"
    if verb == "stash":
        return _stashed(run, repo, names)
    if verb == "reset":
        if run.flags.keys().isdisjoint(("--hard", "--keep", "--merge")):
            return Swap()
        if commit == "HEAD":  # The guard has this status already.
            entries = repo.followed_status.entries
            return Swap(commit, frozenset(each.name for each in entries if each.staged not in "?!"))
        return Swap(commit, _differing(repo, names, commit))
    if verb in ("checkout", "switch"):
        if len(words) != 1 or run.flags.get("--"):
            return Swap()  # Single files that are checked out are writes.
        if not repo.text("rev-parse", "-q", "--verify", "--end-of-options", commit, ok=(0, 1)):
            commit = f"origin/{commit}"
        return Swap(commit, _differing(repo, names, "HEAD", commit))
    if re.search(_BRINGS_NOTHING, f" {' '.join(run.args)} "):
        return Swap()
    if verb in _MERGES:
        if verb == "pull" and len(words) > 1:  # As far as it has been fetched.
            commit = f"{words[0]}/{words[1]}".removeprefix("./")
        elif verb == "pull" or not words:
            commit = "@{upstream}"
        base = repo.text("merge-base", "--end-of-options", "HEAD", commit)
    else:
        base, commit = (commit, f"{commit}^") if verb == "revert" else (f"{commit}^", commit)
    return Swap(commit, _differing(repo, names, base, commit), base)


def _stashed(run: Run, repo: Repository, names: list[str]) -> Swap:
    words = list(run.operands[1:])
    paths = list(run.flags.get("--") or (words[1:] if words[:1] == ["push"] else ()))
    if words[:1] not in ([], ["push"], ["save"], paths[:1]):
        return Swap()
    among = [p if p[:1] == ":" else str((run.cwd or repo.root) / p) for p in paths] or names
    stashed = _differing(repo, among, "HEAD")
    if run.flags.keys() & {"-u", "--include-untracked", "-a", "--all"}:
        stashed |= set(repo.text("ls-files", "-z", "--others", "--", *among).split("\0"))
    return Swap("HEAD", stashed)
