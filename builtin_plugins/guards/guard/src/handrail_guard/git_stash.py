"""Judges `git stash drop` and `git stash clear`."""

from __future__ import annotations

from collections.abc import Iterator

from handrail import Run
from handrail.git import Repository
from handrail_guard.git_call import GitCall
from handrail_guard.git_saves import was_stashed
from handrail_guard.stops import Loss, Stop, Unproven
from handrail_kit.git import changed_names, literal_pathspec

_MOST_FILES_COMPARED = 500


def judge(git: GitCall) -> Iterator[Stop]:
    if git.operand(0) == "clear":
        yield from drop(git, None)
    elif git.operand(0) == "drop":
        number = git.operand(1, "0").removeprefix("stash@{").removesuffix("}")
        yield from drop(git, int(number) if number.isdecimal() else None)


def drop(git: GitCall, number: int | None) -> Iterator[Stop]:
    """Judges dropping the stash with this number, or all stashes if the number is None."""

    def losses(repo: Repository) -> Iterator[Loss]:
        git.analysis.require_standard_level()
        if earlier := [run for run in git.earlier.git["stash"] if not run.described]:
            applies_same_stash = earlier[-1].operands[1:] == ("apply", *git.operands[1:])
            if applies_same_stash and number is not None and git.runs_only_after(earlier[-1]):
                return
            if len(earlier) == 1 and number == 0 and _makes_stash(earlier[0]):
                yield from _lost_with_new_stash(git, repo, earlier[0])
                return
            if any(run.operands[1:2] != ("drop",) for run in earlier):
                raise Unproven("another `git stash` runs first")
        # After an earlier drop the numbers have shifted, so any stash may be the one meant.
        drops_any = number is None or bool(earlier)
        for position, (commit, title) in enumerate(_stashes(git, repo)):
            if drops_any or (position == number and not _is_applied(git, repo, commit)):
                yield Loss(title, repo=repo, commit=commit)

    return git.stop_unless_safe("git.drop-stash", losses)


def _makes_stash(run: Run) -> bool:
    return run.operands[1:2] in ((), ("push",), ("save",))


def _lost_with_new_stash(git: GitCall, repo: Repository, stash: Run) -> Iterator[Loss]:
    """`git stash && git stash drop` is a discard, or drops an older stash if none is made."""
    if stash.has("-a", "--all") or stash.cwd != git.run.cwd or git.earlier.written:
        raise Unproven("another `git stash` runs first")
    taken = git.worktrees.edits(repo)
    if stash.has("-u", "--include-untracked"):
        taken += [entry for entry in git.worktrees.entries(repo) if entry.staged == "?"]
    yield from (git.work.loss(repo.root / entry.name) for entry in taken)
    if not (taken and was_stashed(git, repo)):
        yield from (Loss(title, repo=repo, commit=c) for c, title in _stashes(git, repo)[:1])
    git.earlier.require_no_new_edits()


def _stashes(git: GitCall, repo: Repository) -> list[list[str]]:
    """Each stash's commit and title, the newest first."""
    if not git.commit(repo, "refs/stash"):
        return []
    listed = git.worktrees.ask(repo, "log", "-g", "--format=%H %gd: %gs", "refs/stash", "--")
    return [line.split(" ", 1) for line in listed.split("\n")]


def _is_applied(git: GitCall, repo: Repository, commit: str) -> bool:
    """Whether the files already hold everything that a stash changed."""
    may_be_undone = git.earlier.git_runs("reset", "checkout", "restore") or git.earlier.written
    has_untracked_files = git.commit(repo, f"{commit}^3")
    if may_be_undone or has_untracked_files:
        return False
    specs = [literal_pathspec(name) for name in changed_names(repo, f"{commit}^", commit)]
    if not 0 < len(specs) < _MOST_FILES_COMPARED:
        return False
    return not git.worktrees.ask(repo, "diff", commit, "--", *specs)
