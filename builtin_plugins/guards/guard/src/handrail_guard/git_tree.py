"""Reads the git commands that overwrite files, and says which discard each amounts to."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import pairwise

from handrail import Run, Unknown
from handrail.git import Repository
from handrail_guard import git_clean, git_refs
from handrail_guard.git_call import GitCall, Judge
from handrail_guard.git_discard import Discard
from handrail_guard.pathspecs import Pathspecs
from handrail_guard.stops import Loss, Stop
from handrail_kit.git import operation_under_way, tracked_files

_WHOLE_TREE = [":/"]
_FILE_LISTERS = (("diff",), ("ls-files",), ("status",))


def reset(git: GitCall) -> Iterator[Stop]:
    target = git.operand(0, "HEAD")
    if git.has("--hard"):
        yield from Discard(git, source=target).judge()
    elif git.has("--merge"):
        yield from Discard(git, unstaged=False).judge()
    if git.has("--hard", "--merge", "--keep") and target not in ("HEAD", "@"):
        yield from git_refs.move_head(git, target)


def checkout(git: GitCall) -> Iterator[Stop]:
    before, after = git.split_at_dashes()
    source = before[0] if before else ""
    creates_branch = git.has("-b", "-B")
    for branch in git.run.values("-B"):
        yield from git_refs.move_branch(git, branch, source or "HEAD")
    specs = after or ([] if creates_branch else before[1:])
    if git.has("--pathspec-from-file") or (git.has("-p", "--patch") and not git.operands):
        yield from Discard(git, _WHOLE_TREE, staged=bool(before)).judge()
    elif before and after is None and not creates_branch and _is_path(git, source):
        yield from Discard(git, before, staged=False).judge()
    elif specs:
        overlay = bool(source) and not git.has("--no-overlay")
        yield from Discard(git, specs, source, staged=bool(source), overlay=overlay).judge()
    elif git.has("-f", "--force"):
        yield from Discard(git, source=source or "HEAD").judge()


def _is_path(git: GitCall, word: str) -> bool:
    """Whether `git checkout WORD` means files. A name that could be both means the branch."""
    run, context = git.run, git.context
    if isinstance(word, Unknown):
        return any(r.operands[:1] in _FILE_LISTERS or r.program == "find" for r in run.piped_from)
    if word[:1] in ".:/" or any(wildcard in word for wildcard in "*?["):
        return True
    repo = None if run.remote else context.repository_at(git.cwd or context.cwd)
    if not repo:
        extension = os.path.splitext(word)[1].removeprefix(".")
        return extension.isalpha()
    if git.cwd and run.cwd_known and not os.path.lexists(git.cwd / word):
        return False
    if git.commit(repo, word):
        return False
    if git.earlier.has_unstaged:  # That can put files back into the index.
        return True
    return bool(tracked_files(repo, word, f"*/{word}", f"*/{word}/*"))


def switch(git: GitCall) -> Iterator[Stop]:
    # `Run.values` cannot tell this `-C` from the one before the subcommand, which names a folder.
    replaced = [name for option, name in pairwise(git.args) if option == "-C"]
    for branch in [*replaced, *git.run.values("--force-create")]:
        start = next((word for word in git.operands if word != branch), "HEAD")
        yield from git_refs.move_branch(git, branch, start)
    if git.has("-f", "--discard-changes") or git.run.has("--force"):
        yield from Discard(git, source=git.operand(0, "HEAD")).judge()


def restore(git: GitCall) -> Iterator[Stop]:
    staged = git.has("-S", "--staged")
    changes_files = git.has("-W", "--worktree") or not staged
    if changes_files and (git.operands or git.has("--pathspec-from-file", "-p", "--patch")):
        source = git.run.value("-s", "--source") or ("HEAD" if staged else "")
        yield from Discard(git, git.operands or _WHOLE_TREE, source, staged=staged).judge()


def checkout_index(git: GitCall) -> Iterator[Stop]:
    if git.has("-f", "--force") and not git.has("--prefix", "--temp"):
        yield from Discard(git, git.operands or ["."], staged=False).judge()


def read_tree(git: GitCall) -> Iterator[Stop]:
    if git.has("-u") and git.has("--reset") and not git.has("-n", "--dry-run"):
        yield from Discard(git, source=git.operand(0, "HEAD")).judge()


def remove(git: GitCall) -> Iterator[Stop]:
    if git.has("-f", "--force") and not git.has("--cached", "-n", "--dry-run"):
        yield from Discard(git, git.operands or _WHOLE_TREE).judge()


def apply(git: GitCall) -> Iterator[Stop]:
    """Judges the tree's own diff when `git apply` or `patch` applies it in reverse."""
    if git.has("--check", "--stat", "--cached", "--dry-run"):
        return
    for run in git.run.piped_from:
        if run.program != "git" or run.operands[:1] != ("diff",):
            continue
        diff = GitCall(git.analysis, run)
        if git.has("-R", "--reverse") or diff.has("-R"):
            before, after = diff.split_at_dashes()
            specs = after or [word for word in before if _is_path(diff, word)]
            staged = before != specs or diff.has("--cached", "--staged")
            yield from Discard(git, specs, staged=staged).judge()


def archive(git: GitCall) -> Iterator[Stop]:
    """Judges an archive that is unpacked over the tree from which it came."""
    for tar in git.context.effects_of(Run):
        if tar.program == "tar" and git.run in tar.piped_from and tar.cwd:
            unpacks = tar.has("-x", "--extract") or "x" in "".join(tar.operands[:1])
            target = os.path.realpath(tar.cwd.joinpath(*tar.values("-C", "--directory")))
            if unpacks and target == str(git.run.cwd) and not git.has("--prefix"):
                specs = git.operands[1:] or ["."]
                yield from Discard(git, specs, git.operand(0), overlay=True).judge()


def abort(git: GitCall) -> Iterator[Stop]:
    """Aborting a merge, cherry-pick or revert keeps unstaged edits. Aborting a rebase does not."""

    def unfinished(repo: Repository) -> list[Loss]:
        git.analysis.require_standard_level()
        operation = operation_under_way(repo)
        return [Loss(operation)] if operation else []

    if git.has("--abort", "--skip") and any(git.stop_unless_safe("git.abort", unfinished)):
        resets_everything = git.subcommand in ("rebase", "am")
        yield from Discard(git, unstaged=resets_everything, rule="git.abort").judge()


def submodule(git: GitCall) -> Iterator[Stop]:
    action = git.operand(0)

    def losses(repo: Repository) -> Iterator[Loss]:
        pathspecs = Pathspecs(git, repo, git.operands[1:])
        for inner in git.worktrees.submodules(repo):
            if not pathspecs.selects(inner.root.relative_to(repo.root).as_posix()):
                continue
            if action == "deinit":
                yield from git.work.lost_with(inner.root)
            else:
                yield from (git.work.loss(inner.root / e.name) for e in git.worktrees.edits(inner))
        git.analysis.require_standard_level()

    if action in ("deinit", "update") and git.has("-f", "--force"):
        yield from git.stop_unless_safe("git.discard", losses, sweeping=not git.operands[1:])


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
