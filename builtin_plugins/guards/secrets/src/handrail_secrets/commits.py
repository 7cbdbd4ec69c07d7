"""Stops secret files that git would stage, and credentials that a commit would record."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from handrail import Context, Finding, Run, Unknown, Verdict, as_utf8
from handrail.git import GitError, Repository
from handrail_kit.diffs import read_diff
from handrail_kit.file_classes import may_be_secret_file
from handrail_kit.git import changed_names, commit_id, diff_text, read_blob, untracked_files
from handrail_secrets import files
from handrail_secrets.findings import finding
from handrail_secrets.leaks import Leak
from handrail_secrets.scanner import Scanner, is_doubtful
from handrail_secrets.writes import leak_finding

MOST_NEW_FILES = 2000
MOST_NEW_BYTES = 64 << 20

Addition = tuple[str, bytes, bytes]
"""A file's name, its new lines at their numbers, and the lines that they replace."""


def check(context: Context) -> Iterator[Finding]:
    runs = [run for run in context.effects_of(Run) if run.program == "git" and _records(run)]
    if not runs:
        return
    adds = _merged(run for run in runs if run.operands[0] != "commit")
    for run, earlier in [*((add, []) for add in adds), *_commits(runs)]:
        cwd = run.cwd or context.cwd
        repo = context.repository_at(cwd)
        try:
            if run.operands[0] != "commit":
                yield from _secret_files(_staged_by(run, cwd, repo, context), context)
            elif repo:
                mine = [a for a in earlier if (a.cwd or context.cwd).is_relative_to(repo.root)]
                yield from _check_commit(repo, run, mine, context)
        except GitError as error:
            message = f"This was not checked for secrets: {error}"
            yield Finding("secrets.commit", Verdict.WARN, message, "Run `handrail scan --staged`.")


def _records(run: Run) -> bool:
    action = run.operands[0] if run.operands else ""
    action = "add" if action == "update-index" and run.has("--add") else action
    if run.remote or "--dry-run" in run.flags:
        return False
    return action == "commit" or (action in ("add", "stage") and "-n" not in run.flags)


def _similar(runs: Iterable[Run]) -> Iterable[list[Run]]:
    """Groups whose commands differ only in plain paths, so that one git query serves a group."""
    groups: dict[object, list[Run]] = {}
    for run in runs:
        paths = run.operands[1:]
        plain = paths and not any(isinstance(w, Unknown) or w[:1] in (":", "/") for w in paths)
        plain = plain and not any(".." in word.split("/") for word in paths)
        key = run.cwd, run.operands[0], frozenset(run.flags), plain or paths
        groups.setdefault(key, []).append(run)
    return groups.values()


def _merged(runs: Iterable[Run]) -> list[Run]:
    return [
        replace(last, operands=(*last.operands, *(w for run in rest for w in run.operands[1:])))
        for *rest, last in _similar(runs)
    ]


def _commits(runs: list[Run]) -> Iterator[tuple[Run, list[Run]]]:
    """Each commit to check, with the `git add` commands before it.

    Among similar commits, checking the first and the last covers those between them.
    """
    for group in _similar(run for run in runs if run.operands[0] == "commit"):
        selections = [group[:1], group] if len(group) > 1 else [group]
        for taken in selections:
            earlier = runs[: runs.index(taken[-1])]
            yield _merged(taken)[0], _merged(r for r in earlier if r.operands[0] != "commit")


def _pathspecs(run: Run, repo: Repository) -> list[str]:
    """The command's paths, relative to the root. An empty list stands for the whole tree."""
    if any(isinstance(word, Unknown) for word in run.operands[1:]):
        return []
    cwd = run.cwd or repo.root
    return [w if w[:1] == ":" else os.path.relpath(cwd / w, repo.root) for w in run.operands[1:]]


def _untracked(run: Run, repo: Repository) -> list[str]:
    """The new files that a `git add` would stage."""
    if run.has("-u", "--update") or not (run.operands[1:] or run.has("-A", "--all")):
        return []
    forced = run.has("-f", "--force")
    return untracked_files(repo, *_pathspecs(run, repo), include_ignored=forced, tolerant=True)


def _staged_by(run: Run, cwd: Path, repo: Repository | None, context: Context) -> list[Path]:
    named = [Path(os.path.normpath(cwd / word)) for word in run.operands[1:] if word[:1] != ":"]
    if not repo:
        return named
    # Naming a tracked file stages its edits or its removal, which the commit's check covers.
    named = [path for path in named if may_be_secret_file(path.as_posix())]
    named = [path for path in named if not files.is_tracked(path, context)]
    return [*named, *(repo.root / name for name in _untracked(run, repo))]


def _secret_files(paths: Sequence[Path], context: Context) -> Iterator[Finding]:
    secret = [
        context.name(path)
        for path in dict.fromkeys(paths)
        if files.is_secret(path, context)
        and not files.is_shareable(path)
        and not files.newly_ignored(path, context)
    ]
    if secret:
        advice = (
            "Add them to .gitignore, unstage any that is staged with `git rm --cached FILE`, "
            "and commit a template without values instead."
        )
        yield finding("commit", "This would put secret files into git's history.", advice, secret)


def _additions(
    repo: Repository, *revisions: str, pathspecs: Iterable[str] = (), staged: bool = False
) -> Iterator[Addition]:
    text = diff_text(
        repo,
        *revisions,
        pathspecs=pathspecs,
        staged=staged,
        context_lines=0,
        options=("--find-renames", "--diff-filter=d"),
        tolerant=True,
    )
    for file in read_diff(text):
        if file.binary:
            yield from _utf16_text(repo, file.name, file.old_blob)
        elif file.patch and (new := file.new_text):
            yield file.name, os.fsencode(new), os.fsencode(file.old_text)


def _utf16_text(repo: Repository, name: str, old_blob: str) -> Iterator[Addition]:
    """Git takes UTF-16 for binary and shows no lines, so the file is read as it is on disk."""
    for _, data, _ in _new_files(repo, [name]):
        before = read_blob(repo, old_blob) if old_blob else None
        yield name, data, as_utf8(before or b"") or b""


def _new_files(repo: Repository, names: Sequence[str]) -> Iterator[Addition]:
    size = 0
    for number, name in enumerate(names):
        if number >= MOST_NEW_FILES or size > MOST_NEW_BYTES:
            raise GitError("it adds too many new files to read in time.")
        text = files.content(repo.root / name) or ""
        size += len(text)
        if "\0" not in text[:8000]:
            yield name, text.encode(), b""


def _recorded(repo: Repository, commit: Run, adds: list[Run]) -> dict[str, Addition]:
    """What the commit adds to tracked files: the index, and what the call stages from disk."""
    staged = {addition[0]: addition for addition in _additions(repo, staged=True)}
    if commit.operands[1:] and not commit.has("-i", "--include"):
        staged.clear()  # `git commit PATH` leaves the index out.
    staging = list(adds)
    if commit.operands[1:] or commit.has("-a", "--all"):
        staging.append(commit)
    base = ("HEAD",) if staging and commit_id(repo) else ()
    for specs in {tuple(_pathspecs(run, repo)) for run in staging}:
        if staged:
            for name in changed_names(repo, pathspecs=specs, tolerant=True):
                staged.pop(name, None)
        staged |= {addition[0]: addition for addition in _additions(repo, *base, pathspecs=specs)}
    return staged


def _check_commit(
    repo: Repository, commit: Run, adds: list[Run], context: Context
) -> Iterator[Finding]:
    staged = _recorded(repo, commit, adds)
    new = [name for add in adds for name in _untracked(add, repo)]
    new = [name for name in new if not files.newly_ignored(repo.root / name, context)]
    scanner = context.once(Scanner)
    leaks = [
        leak
        for name, data, before in (*staged.values(), *_new_files(repo, new))
        for leak in scanner.added(name, data, before)
        if not leak.allowed_inline
    ]
    if leaks := _not_moved(leaks, repo, scanner):
        yield leak_finding("commit", "This commit would record a credential.", leaks, scanner)
    if all(map(is_doubtful, leaks)) and any(may_be_secret_file(f"/{name}") for name in staged):
        fresh = [repo.root / entry.name for entry in repo.status.entries if entry.staged == "A"]
        yield from _secret_files(fresh, context)


def _not_moved(leaks: list[Leak], repo: Repository, scanner: Scanner) -> list[Leak]:
    """Git sees no rename until it is staged, so what deleted files held is looked up here."""
    if not (leaks and commit_id(repo)):
        return leaks
    deleted = read_diff(diff_text(repo, "HEAD", options=("--no-renames", "--diff-filter=D")))
    gone = os.fsencode("\n".join(file.old_text for file in deleted if file.patch))
    known = {leak.value for leak in scanner.leaks("(deleted)", gone)}
    return [leak for leak in leaks if leak.value not in known]
