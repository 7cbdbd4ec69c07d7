"""Judges dropping stashes."""

from __future__ import annotations

from collections.abc import Iterator

from handrail.git import Repository
from handrail_guard.git_call import GitCall
from handrail_guard.stops import Stop, Unproven

_MOST_COMPARED = 500


def judge(git: GitCall) -> Iterator[Stop]:
    action, *rest = git.operands or [""]
    if action == "clear":
        yield from drop(git, None)
    elif action == "drop":
        number = rest[0].removeprefix("stash@{").removesuffix("}") if rest else "0"
        yield from drop(git, int(number) if number.isdecimal() else None)


def drop(git: GitCall, number: int | None) -> Iterator[Stop]:
    """Judge dropping one stash, or all of them."""

    def look(repo: Repository) -> list[str]:
        git.scene.require_standard()
        if earlier := [run for run in git.line.git["stash"] if not run.described]:
            applied = earlier[-1].operands[1:] == ("apply", *git.operands[1:])
            if applied and number is not None and git.line.succeeded(earlier[-1], git.run):
                return []
            raise Unproven("another `git stash` runs first")
        if not git.commit(repo, "refs/stash"):
            return []
        listed = git.work.git(repo, "log", "-g", "--format=%H %gd: %gs", "refs/stash", "--")
        stashes = [line.split(" ", 1) for line in listed.split("\n")]
        if number is None:
            return [title for _, title in stashes]
        chosen = stashes[number : number + 1]
        return [title for commit, title in chosen if not _is_applied(git, repo, commit)]

    return git.unless_safe("git.drop-stash", look)


def _is_applied(git: GitCall, repo: Repository, commit: str) -> bool:
    """Whether the files already hold all that a stash changed."""
    undone = any(git.line.git[name] for name in ("reset", "checkout", "restore"))
    has_untracked = git.commit(repo, f"{commit}^3")
    if undone or has_untracked or git.line.written:
        return False
    names = git.work.git(repo, "diff", "-z", "--name-only", "--no-renames", f"{commit}^", commit)
    specs = [f":(literal){name}" for name in names.split("\0") if name]
    return 0 < len(specs) < _MOST_COMPARED and not git.work.git(repo, "diff", commit, "--", *specs)
