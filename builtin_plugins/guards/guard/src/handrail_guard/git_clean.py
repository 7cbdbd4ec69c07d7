"""Judges `git clean`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import partial

from handrail.git import Repository
from handrail_guard import names
from handrail_guard.git_call import GitCall
from handrail_guard.git_saves import was_committed, was_stashed
from handrail_guard.pathspecs import Pathspecs, is_sweeping
from handrail_guard.stops import Loss, Stop, Unproven
from handrail_kit.diffs import unquote_name


def judge(git: GitCall) -> Iterator[Stop]:
    if not git.has("-n", "--dry-run"):
        find, sweeping = partial(_losses, git), is_sweeping(git, git.operands)
        yield from git.stop_unless_safe("git.clean", find, files_only=True, sweeping=sweeping)


def _losses(git: GitCall, repo: Repository) -> Iterator[Loss]:
    is_forced = git.has("-f", "--force", "-i", "--interactive", "-c")
    if (
        not is_forced
        and git.worktrees.ask(repo, "config", "--bool", "clean.requireForce") != "false"
    ):
        return
    if not _was_saved(git, repo):
        for name in _selected(git, repo):
            yield from git.work.lost_with(repo.root / name)
    pathspecs = Pathspecs(git, repo, git.operands)
    if git.earlier.has_unstaged:  # A newly added file is untracked again by then.
        for entry in git.worktrees.edits(repo):
            if "A" in (entry.staged, entry.unstaged) and pathspecs.selects(entry.name):
                yield git.work.loss(repo.root / entry.name)
    for path in pathspecs.written_earlier():
        if not (os.path.lexists(path) or names.is_output(path.relative_to(repo.root).parts)):
            yield from git.earlier.written_in(path)
    git.analysis.require_standard_level()
    if git.earlier.changed_ignores or repo.root in git.earlier.moved:
        raise Unproven("an earlier command moves files or changes what is ignored")
    git.earlier.require_no_new_edits()


def _was_saved(git: GitCall, repo: Repository) -> bool:
    """Whether an earlier command has stashed or committed all that could be selected."""
    if git.has("-x", "-X"):
        return was_stashed(git, repo, "-a", "--all")
    is_stashed = was_stashed(git, repo, "-a", "--all", "-u", "--include-untracked")
    return is_stashed or was_committed(git, with_untracked=True)


def _selected(git: GitCall, repo: Repository) -> list[str]:
    """Asks git's own dry run what the options select."""
    options = [option for option in ("-d", "-x", "-X") if git.has(option)]
    options += [f"--exclude={value}" for value in git.run.values("-e", "--exclude")]
    given = (arg for arg in git.args if arg.startswith("-") and not arg.startswith("--e"))
    if sum(arg.count("f") for arg in given) > 1:
        options.append("-ff")  # A second `-f` also selects nested repositories.
    pathspecs = Pathspecs(git, repo, git.operands or ["."])
    specs = [*pathspecs.included, *(f":!{pattern}" for pattern in pathspecs.excluded)]
    if specs == ["."] and not git.operands and git.run.cwd_known:
        specs = []  # A pathspec would also select untracked folders.
    listed = git.worktrees.ask(repo, "clean", "-n", *options, "--", *specs)
    return [unquote_name(name) for name in re.findall(r"(?m)^Would remove (.+)$", listed)]
