"""Judges the git commands that put git's copy over files."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from handrail import Run, Unknown
from handrail.git import Repository
from handrail_guard import git_clean, git_refs
from handrail_guard.git_call import GitCall, Judge
from handrail_guard.hidden import ASSUMED
from handrail_guard.stops import UNSTASHABLE_ADVICE, Stop
from handrail_guard.work import EDITED


def discard(
    git: GitCall,
    specs: Sequence[str] = (),
    *,
    staged: bool = True,
    unstaged: bool = True,
    source: str = "",
    overlay: bool = False,
    rule: str = "git.discard",
) -> Iterator[Stop]:
    """Judge putting `source`, or else the index or HEAD, over `specs`, or else the whole tree.

    An `overlay` leaves alone the files that its source does not hold.
    """

    def look(repo: Repository) -> list[str]:
        selected = git.selector(repo, specs)
        is_saved = git.was_stashed(repo) or git.was_committed()
        edits = [
            entry
            for entry in git.work.edits(repo)
            if (not is_saved or entry.unstaged == ASSUMED)
            and (entry.staged != "U" or not specs)
            and (unstaged or entry.unstaged in ".U")
            and (staged or entry.unstaged in EDITED)
        ]
        added = [e.name for e in edits if overlay and "A" in (e.staged, e.unstaged)]
        spared = set(added) - set(_held(git, repo, source or "HEAD", added))
        names = [entry.name for entry in edits if entry.name not in spared]
        names += _in_the_way(git, repo, source)
        lost = [repo.root / name for name in names if selected(name)]
        if git.has("--recurse-submodules"):
            subs = git.work.submodules(repo)
            lost += [sub.root / entry.name for sub in subs for entry in git.work.edits(sub)]
        # Naming a file takes back a trial: what this very line did to it can be done again.
        paths = (git.cwd / spec for spec in specs if git.cwd)
        named = {p for p in paths if p not in git.line.untried and p not in git.line.moved}
        lost += [p for p in git.written(repo, specs) if p not in named and git.work.tracks(repo, p)]
        lost = [path for path in lost if not git.scene.places.is_disposable(path)]
        if not lost:
            git.scene.require_standard()
            only_named = len(specs) == sum(map(os.path.isfile, named)) > 0
            git.line.require_settled(
                programs=bool(git.line.unseen) and not only_named and _tracks_any(git, repo, specs)
            )
        unstashable.extend(path for path in lost if not git.work.stash_would_keep(repo, path))
        return [git.context.name(path) for path in lost]

    unstashable: list[Path] = []
    for stop in git.unless_safe(rule, look, local=True):
        is_misadvised = unstashable and rule == "git.discard"
        yield stop._replace(advice=UNSTASHABLE_ADVICE) if is_misadvised else stop


def _tracks_any(git: GitCall, repo: Repository, specs: Sequence[str]) -> bool:
    return not specs or bool(git.work.git(repo, "ls-files", "--", *git.pathspecs(repo, specs)[0]))


def _held(git: GitCall, repo: Repository, source: str, names: list[str]) -> list[str]:
    """Those of `names` that the commit holds; all of them if it is not known beforehand."""
    if not names or isinstance(source, Unknown):
        return names
    if not (commit := git.commit(repo, source)):
        return []
    theirs = set(git.work.git(repo, "ls-tree", "-rz", "--name-only", commit).split("\0"))
    return [name for name in names if name in theirs]


def _in_the_way(git: GitCall, repo: Repository, source: str) -> list[str]:
    """Untracked files that the command would overwrite, or that were added earlier in the line."""
    entries = git.work.entries(repo)
    untracked = [entry.name for entry in entries if entry.staged in "?!" and entry.name[-1] != "/"]
    if git.line.git["add"] and not git.was_committed():
        return [entry.name for entry in entries if entry.staged == "?"]
    if source == "HEAD" or isinstance(source, Unknown):
        removed = {entry.name for entry in entries if entry.staged == "D"}
        return [name for name in untracked if name in removed]
    return _held(git, repo, source, untracked) if source else []


def reset(git: GitCall) -> Iterator[Stop]:
    target = next(iter(git.operands), "HEAD")
    if git.has("--hard"):
        yield from discard(git, source=target)
    elif git.has("--merge"):
        yield from discard(git, unstaged=False)
    if git.has("--hard", "--merge", "--keep") and target not in ("HEAD", "@"):
        yield from git_refs.move_head(git, target)


def checkout(git: GitCall) -> Iterator[Stop]:
    before, after = git.split_at_dashes()
    source, creates = next(iter(before), ""), git.has("-b", "-B")
    for branch in git.values("-B"):
        yield from git_refs.move_branch(git, branch, source or "HEAD")
    if git.has("--pathspec-from-file") or (git.has("-p", "--patch") and not git.operands):
        yield from discard(git, [":/"], staged=bool(before))
    elif before and after is None and not creates and _is_path(git, before[0]):
        yield from discard(git, before, staged=False)
    elif specs := after or ([] if creates else before[1:]):
        overlay = bool(source) and not git.has("--no-overlay")
        yield from discard(git, specs, staged=bool(source), source=source, overlay=overlay)
    elif git.has("-f", "--force"):
        yield from discard(git, source=source or "HEAD")


def _is_path(git: GitCall, word: str) -> bool:
    """Whether `git checkout WORD` means files. A name that is both means the branch."""
    run, context = git.run, git.context
    if isinstance(word, Unknown):
        listers = (("diff",), ("ls-files",), ("status",))
        return any(r.operands[:1] in listers or r.program == "find" for r in run.piped_from)
    if word[:1] in ".:/" or "*" in word or "?" in word or "[" in word:
        return True
    repo = None if run.remote else context.repository_at(run.cwd or context.cwd)
    if not repo:
        return os.path.splitext(word)[1][1:].isalpha()
    if run.cwd and run.cwd_known and not os.path.lexists(run.cwd / word):
        return False
    return not git.commit(repo, word) and bool(
        git.work.git(repo, "ls-files", "--", word, f"*/{word}", f"*/{word}/*")
    )


def switch(git: GitCall) -> Iterator[Stop]:
    created = [b for a, b in zip(git.args, git.args[1:], strict=False) if a == "-C"]
    for branch in [*created, *git.values("--force-create")]:
        start = next((word for word in git.operands if word != branch), "HEAD")
        yield from git_refs.move_branch(git, branch, start)
    if git.has("-f", "--discard-changes") or "--force" in git.run.flags:
        yield from discard(git, source="".join(git.operands[:1]) or "HEAD")


def restore(git: GitCall) -> Iterator[Stop]:
    staged = git.has("-S", "--staged")
    wide = git.has("--pathspec-from-file", "-p", "--patch")
    if (git.has("-W", "--worktree") or not staged) and (git.operands or wide):
        source = "".join(git.values("-s", "--source")[-1:]) or ("HEAD" if staged else "")
        yield from discard(git, git.operands or [":/"], staged=staged, source=source)


def checkout_index(git: GitCall) -> Iterator[Stop]:
    if git.has("-f", "--force") and not git.has("--prefix", "--temp"):
        yield from discard(git, git.operands or ["."], staged=False)


def read_tree(git: GitCall) -> Iterator[Stop]:
    if git.has("-u") and git.has("--reset") and not git.has("-n", "--dry-run"):
        yield from discard(git, source="".join(git.operands[:1]) or "HEAD")


def remove(git: GitCall) -> Iterator[Stop]:
    if git.has("-f", "--force") and not git.has("--cached", "-n", "--dry-run"):
        yield from discard(git, git.operands or [":/"])


def apply(git: GitCall) -> Iterator[Stop]:
    """The tree's own diff, applied in reverse by `git apply` or by `patch`."""
    harmless = git.has("--check", "--stat", "--cached", "--dry-run")
    for diff in (GitCall(git.scene, run) for run in git.run.piped_from if run.program == "git"):
        if diff.name == "diff" and (git.has("-R", "--reverse") or diff.has("-R")) and not harmless:
            before, after = diff.split_at_dashes()
            specs = after or [word for word in before if _is_path(diff, word)]
            staged = before != specs or diff.has("--cached", "--staged")
            yield from discard(git, specs, staged=staged)


def archive(git: GitCall) -> Iterator[Stop]:
    """An archive that is unpacked over the tree that it came from."""
    source, *specs = git.operands or [""]
    for tar in git.context.effects_of(Run):
        if tar.program == "tar" and git.run in tar.piped_from and tar.cwd:
            folders = [*tar.flags.get("-C", ()), *tar.flags.get("--directory", ())]
            unpacks = {"-x", "--extract"} & tar.flags.keys() or "x" in "".join(tar.operands[:1])
            here = os.path.realpath(tar.cwd.joinpath(*folders)) == str(git.run.cwd)
            if unpacks and here and not git.has("--prefix"):
                yield from discard(git, specs or ["."], source=source, overlay=True)


def abort(git: GitCall) -> Iterator[Stop]:
    """`merge --abort` and its kind keep unstaged edits; a rebase's resets everything."""

    def is_under_way(repo: Repository) -> list[str]:
        git.scene.require_standard()
        return [repo.operation] if repo.operation else []

    if git.has("--abort", "--skip") and any(git.unless_safe("git.abort", is_under_way)):
        yield from discard(git, unstaged=git.name in ("rebase", "am"), rule="git.abort")


def submodule(git: GitCall) -> Iterator[Stop]:
    action, *specs = git.operands or [""]

    def look(repo: Repository) -> Iterator[str]:
        selected = git.selector(repo, specs)
        for sub in git.work.submodules(repo):
            if selected(sub.root.relative_to(repo.root).as_posix()):
                edits = (git.context.name(sub.root / e.name) for e in git.work.edits(sub))
                yield from git.work.lost_with(sub.root) if action == "deinit" else edits
        git.scene.require_standard()

    if action in ("deinit", "update") and git.has("-f", "--force"):
        yield from git.unless_safe("git.discard", look)


JUDGES: dict[str, Judge] = {
    "reset": reset,
    "checkout": checkout,
    "switch": switch,
    "restore": restore,
    "checkout-index": checkout_index,
    "read-tree": read_tree,
    "rm": remove,
    "apply": apply,
    "archive": archive,
    "clean": git_clean.judge,
    "submodule": submodule,
    **dict.fromkeys(("merge", "rebase", "cherry-pick", "revert", "am"), abort),
}
