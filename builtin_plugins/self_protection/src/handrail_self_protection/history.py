"""Judges git commands that would put a weaker version of the project's policy in its place."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from handrail import Context, Run
from handrail.git import GitError, Repository
from handrail.settings import load_policy
from handrail_self_protection.places import VENDORED_PACKS

SWAPS = frozenset(("checkout", "switch", "reset", "revert", "stash"))


def weakened(run: Run, context: Context) -> Iterator[tuple[str, str]]:
    repo = context.repo
    own = (layer.path for layer in context.policy.layers if layer.from_project)
    files = [path for path in own if path.is_relative_to(context.root)]
    lock = context.root / VENDORED_PACKS / "lock.json"
    files += [lock] if lock.is_file() else []
    if not (repo and files) or context.repository_at(run.cwd or context.cwd) is not repo:
        return
    with suppress(GitError):  # It names no commit, so git will refuse it or take it for a path.
        names = [path.relative_to(repo.root).as_posix() for path in files]
        commit, replaced = _replaced(run, repo, names)
        drafts = {
            repo.root / name: repo.run("cat-file", "blob", f"{commit}:{name}", ok=(0, 128))
            for name in replaced.intersection(names)
        }
        if drafts.pop(lock, None) == b"":
            yield "weaker-policy", VENDORED_PACKS
        keys = context.policy.weakened_in(load_policy(context, drafts)) if drafts else []
        # A branch from before `handrail init` is simply not enrolled.
        yield from (("weaker-policy", key) for key in keys if key != "enrolled")


def _replaced(run: Run, repo: Repository, names: list[str]) -> tuple[str, set[str]]:
    """A commit, and the files that would be as it has them."""

    def differing(*commits: str, among: list[str] = names) -> set[str]:
        query = ("-z", "--name-only", "--no-renames", "--end-of-options", *commits, "--", *among)
        return set(repo.text("diff", *query).split("\0"))

    verb, *words = run.operands
    if verb == "stash":
        paths = list(run.flags.get("--") or (words[1:] if words[:1] == ["push"] else ()))
        if words[:1] not in ([], ["push"], ["save"], paths[:1]):
            return "", set()
        among = [p if p[:1] == ":" else str((run.cwd or repo.root) / p) for p in paths] or names
        stashed = differing("HEAD", among=among)
        if run.flags.keys() & {"-u", "--include-untracked", "-a", "--all"}:
            stashed.update(repo.text("ls-files", "-z", "--others", "--", *among).split("\0"))
        return "HEAD", stashed
    commit = "@{-1}" if words == ["-"] else words[0] if words else "HEAD"
    if verb == "revert":
        return f"{commit}^", differing(commit, f"{commit}^") if words else set()
    if verb == "reset":
        keeps_files = run.flags.keys().isdisjoint(("--hard", "--keep", "--merge"))
        if not keeps_files and commit == "HEAD":  # The guard has taken this status already.
            return commit, {entry.name for entry in repo.status.entries if entry.staged not in "?!"}
        return commit, set() if keeps_files else differing(commit)
    if len(words) != 1 or run.flags.get("--"):
        return "", set()  # Single files that are checked out are writes.
    if not repo.text("rev-parse", "-q", "--verify", "--end-of-options", commit, ok=(0, 1)):
        commit = f"origin/{commit}"
    return commit, differing("HEAD", commit)
