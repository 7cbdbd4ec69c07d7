"""Judges `git clean`."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterator

from handrail.git import Repository
from handrail_guard import names
from handrail_guard.git_call import GitCall
from handrail_guard.stops import Stop, Unproven


def judge(git: GitCall) -> Iterator[Stop]:
    def look(repo: Repository) -> Iterator[str]:
        if not forced and git.work.git(repo, "config", "--bool", "clean.requireForce") != "false":
            return
        untracked_too = () if git.has("-x", "-X") else ("-u", "--include-untracked")
        committed = untracked_too and git.was_committed(untracked=True)
        if not (committed or git.was_stashed(repo, "-a", "--all", *untracked_too)):
            for name in _cleaned(git, repo):
                if not (git.operands and git.scene.scratch.holds(repo.root / name)):
                    yield from git.work.lost_with(repo.root / name)
        yield from _made_in_line(git, repo)
        git.scene.require_standard()
        git.line.require_settled(programs=False)
        if git.line.changed_ignores or repo.root in git.line.moved:
            raise Unproven("an earlier command moves files or changes what is ignored")

    forced = git.has("-f", "--force", "-i", "--interactive", "-c")
    if not git.has("-n", "--dry-run"):
        yield from git.unless_safe("git.clean", look, local=True)


def _made_in_line(git: GitCall, repo: Repository) -> Iterator[str]:
    for path in git.written(repo, git.operands):
        if not (os.path.lexists(path) or names.is_output(path.relative_to(repo.root).parts)):
            yield f"{git.context.name(path)} (written by this call)"


def _cleaned(git: GitCall, repo: Repository) -> list[str]:
    """Git's own dry run says what the options select."""
    included, excluded = git.pathspecs(repo, git.operands or ["."])
    options = [option for option in ("-d", "-x", "-X") if git.has(option)]
    options += [f"--exclude={value}" for value in git.values("-e", "--exclude")]
    forces = sum(arg.count("f") for arg in git.args if arg[:1] == "-" and arg[:3] != "--e")
    specs = [*included, *(f":!{pattern}" for pattern in excluded)]
    if specs == ["."] and not git.operands and git.run.cwd_known:
        specs = []  # A pathspec would also select untracked folders.
    listed = git.work.git(repo, "clean", "-n", *["-f"] * min(forces, 2), *options, "--", *specs)
    return [_unquoted(name) for name in re.findall(r"(?m)^Would remove (.+)$", listed)]


def _unquoted(name: str) -> str:
    return os.fsdecode(codecs.escape_decode(os.fsencode(name[1:-1]))[0]) if name[0] == '"' else name
