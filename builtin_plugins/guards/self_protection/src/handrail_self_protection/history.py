"""Judges git commands that would put a weaker version of the project's policy in its place."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from handrail import Context, Run
from handrail.git import GitError, Repository
from handrail.settings import Policy, load_policy
from handrail_kit.following import followed_status
from handrail_kit.git import changed_names, commit_id, merge_base, read_blob, untracked_files
from handrail_kit.services.rules import VENDORED_PACKS
from handrail_self_protection.stops import Violation

MOST_COMMANDS_CHECKED = 50
_MERGES = ("merge", "pull", "rebase")
_SWAPS = frozenset(("checkout", "switch", "reset", "revert", "stash", "cherry-pick", *_MERGES))
_BRINGS_NOTHING = r" (--(abort|continue|skip|quit|dry-run)|(-s ?|--strategy[ =])ours) "
_LOCK = f"{VENDORED_PACKS}/lock.json"


class Swap(NamedTuple):
    """The files that a git command would replace with a commit's version."""

    commit: str = ""
    names: frozenset[str] = frozenset()
    base: str = ""
    """If it is set, only what changed since this commit comes in."""


def weakened_keys(old: Policy, new: Policy) -> list[str]:
    """The weakened settings. `enrolled` is left out: a branch may predate `handrail init`."""
    return [key for key in old.weakened_in(new) if key != "enrolled"]


def violations(runs: list[Run], context: Context) -> Iterator[Violation]:
    """Each check starts git, so the rest of a very long script is left to the `drift` gate."""
    swaps = {(r.cwd, r.args): r for r in runs if r.operands and r.operands[0] in _SWAPS}
    for run in list(swaps.values())[:MOST_COMMANDS_CHECKED]:
        yield from (Violation("weaker-policy", key) for key in _weakened(run, context))


def _weakened(run: Run, context: Context) -> Iterator[str]:
    repo, root = context.repo, context.root
    own = (layer.path for layer in context.policy.layers if layer.from_project)
    names = [path.relative_to(root).as_posix() for path in own if path.is_relative_to(root)]
    names += [_LOCK] if (root / _LOCK).is_file() else []
    if not (repo and names) or context.repository_at(run.cwd or context.cwd) is not repo:
        return
    # If the command names no commit, git will refuse it or take the word for a path.
    with suppress(GitError):
        swap = _swap(run, repo, names)
        replaced = swap.names.intersection(names)

        def content(commit: str, name: str) -> bytes:
            return read_blob(repo, f"{commit}:{name}") or b""

        def policy_at(commit: str) -> Policy:
            return load_policy(context, {root / n: content(commit, n) for n in replaced - {_LOCK}})

        if _LOCK in replaced and not content(swap.commit, _LOCK):
            yield VENDORED_PACKS
        incoming = policy_at(swap.commit)
        keys = weakened_keys(context.policy, incoming) if replaced else []
        changed = weakened_keys(policy_at(swap.base), incoming) if keys and swap.base else keys
        yield from (key for key in keys if key in changed)


def _differing(repo: Repository, among: list[str], *commits: str) -> frozenset[str]:
    return frozenset(changed_names(repo, *commits, pathspecs=among))


def _swap(run: Run, repo: Repository, names: list[str]) -> Swap:
    subcommand, *words = run.operands
    commit = words[0] if words else "HEAD"
    if commit == "-":
        commit = "@{-1}"
    if subcommand == "stash":
        return _swap_by_stash(run, repo, names)
    if subcommand == "reset":
        return _swap_by_reset(run, repo, names, commit)
    if subcommand in ("checkout", "switch"):
        if len(words) != 1 or run.values("--"):
            return Swap()  # Checking out single files is judged as writing them.
        commit = commit if commit_id(repo, commit) else f"origin/{commit}"
        return Swap(commit, _differing(repo, names, "HEAD", commit))
    if re.search(_BRINGS_NOTHING, f" {' '.join(run.args)} "):
        return Swap()
    if subcommand in _MERGES:
        return _swap_by_merge(run, repo, names, commit)
    base, commit = (commit, f"{commit}^") if subcommand == "revert" else (f"{commit}^", commit)
    return Swap(commit, _differing(repo, names, base, commit), base)


def _swap_by_reset(run: Run, repo: Repository, names: list[str], commit: str) -> Swap:
    if not run.has("--hard", "--keep", "--merge"):
        return Swap()
    if commit == "HEAD":  # The guard has already asked for this status.
        entries = followed_status(repo).entries
        return Swap(commit, frozenset(each.name for each in entries if each.staged not in "?!"))
    return Swap(commit, _differing(repo, names, commit))


def _swap_by_merge(run: Run, repo: Repository, names: list[str], commit: str) -> Swap:
    subcommand, *words = run.operands
    if subcommand == "pull" and len(words) > 1:  # The branch is known only as last fetched.
        commit = f"{words[0]}/{words[1]}".removeprefix("./")
    elif subcommand == "pull" or not words:
        commit = "@{upstream}"
    base = merge_base(repo, commit)
    return Swap(commit, _differing(repo, names, base, commit), base) if base else Swap()


def _swap_by_stash(run: Run, repo: Repository, names: list[str]) -> Swap:
    words = list(run.operands[1:])
    paths = list(run.values("--") or (words[1:] if words[:1] == ["push"] else ()))
    makes_stash = words[:1] in ([], ["push"], ["save"], paths[:1])
    if not makes_stash:
        return Swap()
    folder = run.cwd or repo.root
    among = [path if path.startswith(":") else str(folder / path) for path in paths] or names
    stashed = _differing(repo, among, "HEAD")
    if run.has("-u", "--include-untracked", "-a", "--all"):
        stashed |= set(untracked_files(repo, *among, include_ignored=True))
    return Swap("HEAD", stashed)
