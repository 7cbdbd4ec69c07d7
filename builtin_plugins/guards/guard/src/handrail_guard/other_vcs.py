"""Judges the discards of Mercurial (`hg`), Sapling (`sl`), Jujutsu (`jj`) and Subversion.

Handrail never starts these programs, because a repository can configure code for them to run. If
the working copy is also a git worktree, git says what would be lost. Otherwise every file that the
command could reach counts as edited.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from handrail import Run, Unknown
from handrail.git import Repository
from handrail_guard.analysis import Analysis
from handrail_guard.stops import Loss, Stop, Unproven
from handrail_kit.paths import is_under, real_path

_HG_UPDATE = ("update", "up", "checkout", "co", "goto", "go")


class _Discard(NamedTuple):
    advice: str
    paths: tuple[str, ...] = ()
    """The files that it names. None at all means the whole working copy."""
    in_history: bool = False
    """Whether it drops commits or shelved changes, which cannot be seen in the files."""


def judge(analysis: Analysis, run: Run) -> Iterator[Stop]:
    if not run.operands or run.has("-h", "--help", "-n", "--dry-run"):
        return
    readers = {"hg": _mercurial_discard, "jj": _jujutsu_discard, "svn": _subversion_discard}
    if discard := readers[run.family](run):
        find = partial(_losses, analysis, run, discard)
        stops = analysis.stop_unless_safe("vcs.discard", run, find, sweeping=not discard.paths)
        yield from (stop._replace(advice=stop.advice or discard.advice) for stop in stops)


def _mercurial_discard(run: Run) -> _Discard | None:
    subcommand, paths = run.operands[0], run.operands[1:]
    if subcommand == "revert" and run.has("-C", "--no-backup"):
        return _Discard("Leave out `--no-backup`, so that each file is kept as FILE.orig.", paths)
    if subcommand in _HG_UPDATE and run.has("-C", "--clean"):
        return _Discard(f"Keep the work first, with `{run.program} shelve` or a commit.")
    if subcommand in ("purge", "clean") and not run.has("-p", "--print", "-0", "--print0"):
        return _Discard("List the files with `--print`, then delete only your own, by name.", paths)
    if subcommand == "shelve" and run.has("-d", "--delete", "--cleanup"):
        return _Discard("`unshelve` deletes only what it has put back.", in_history=True)
    if subcommand in ("strip", "debugstrip") and run.has("--no-backup", "-f", "--force"):
        return _Discard("Commit any edits, and let it write its backup.", in_history=True)
    return None


def _jujutsu_discard(run: Run) -> _Discard | None:
    subcommand, rest = run.operands[0], run.operands[1:]
    advice = "Start afresh with `jj new @-`, which leaves the work in a change of its own."
    if subcommand == "restore":
        target = run.value("-t", "--into", "--to", "-c", "--changes-in") or "@"
        return _Discard(advice, rest, in_history=target != "@")
    if subcommand == "abandon":
        return _Discard(advice, in_history=bool({*rest, *run.values("-r")} - {"@"}))
    if subcommand in ("op", "operation") and rest[:1] == ("abandon",):
        return _Discard("Leave the operation log alone: `jj undo` needs it.", in_history=True)
    return None


def _subversion_discard(run: Run) -> _Discard | None:
    subcommand, paths = run.operands[0], run.operands[1:]
    if subcommand == "revert":
        return _Discard("Keep the work first, with `svn diff > FILE` or a commit.", paths)
    if subcommand == "cleanup" and run.has("--remove-unversioned"):
        return _Discard("List the files with `svn status`, then delete only your own.", paths)
    if subcommand in ("delete", "del", "remove", "rm") and run.has("--force"):
        advice = "Leave out `--force`, so that edited files are refused."
        return None if run.has("--keep-local") else _Discard(advice, paths)
    return None


def _losses(analysis: Analysis, run: Run, discard: _Discard) -> Iterator[Loss]:
    if run.remote or run.cwd is None:
        raise Unproven("Handrail cannot look into its folder")
    cwd = Path(os.path.realpath(run.cwd.joinpath(*run.values("--cwd"))))
    root = _working_copy(Path(os.path.realpath(cwd.joinpath(*run.values("-R", "--repository")))))
    if analysis.places.is_disposable(root or cwd) or (root and analysis.ownership.is_new(root)):
        return
    analysis.require_standard_level()
    if discard.in_history:
        raise Unproven(f"Handrail cannot read {run.program}'s history")
    named = [real_path(cwd, path) for path in discard.paths]
    if any(map(_is_pattern, discard.paths)):
        named = []
    repo = analysis.context.repository_at(cwd)
    if repo and repo.root == root and not any((root / m).is_dir() for m in (".hg", ".svn")):
        yield from _changes_seen_by_git(analysis, repo, named or [repo.root])
    elif not named or any(map(os.path.lexists, named)):
        raise Unproven(f"Handrail cannot ask {run.program} what has changed")


def _changes_seen_by_git(analysis: Analysis, repo: Repository, tops: list[Path]) -> Iterator[Loss]:
    """New files count too, because Jujutsu tracks them without being told to."""
    for entry in analysis.worktrees.entries(repo):
        path = repo.root / entry.name
        if entry.staged != "!" and os.path.lexists(path) and any(is_under(path, t) for t in tops):
            yield analysis.work.loss(path)
    analysis.earlier.require_unchanged_tree()


def _working_copy(start: Path) -> Path | None:
    for folder in (start, *start.parents):
        if any((folder / marker).is_dir() for marker in (".hg", ".sl", ".jj", ".svn", ".git/sl")):
            return folder
    return None


def _is_pattern(word: str) -> bool:
    return isinstance(word, Unknown) or any(sign in word for sign in ":*?[(|~&")
