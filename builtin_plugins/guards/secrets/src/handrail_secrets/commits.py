"""Secret files that git would stage, and credentials that a commit would record."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from handrail import Context, Finding, Run, Unknown, Verdict, as_utf8
from handrail.git import GitError, Repository
from handrail_secrets import files
from handrail_secrets.leaks import Leak
from handrail_secrets.routes import has
from handrail_secrets.scanner import Scanner
from handrail_secrets.stops import stop
from handrail_secrets.writes import leak_stop

MOST_NEW_FILES = 2000
MOST_NEW_BYTES = 64 << 20
_DIFF = ("diff", "-U0", "--find-renames", "--src-prefix=a/", "--dst-prefix=b/", "--diff-filter=d")
_BINARY = rb"\nindex (\w+)\.\..*\nBinary files .* and b/(.*) differ"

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
    action = "add" if action == "update-index" and has(run, "--add") else action
    if run.remote or "--dry-run" in run.flags:
        return False
    return action == "commit" or (action in ("add", "stage") and "-n" not in run.flags)


def _alike(runs: Iterable[Run]) -> Iterable[list[Run]]:
    """Groups whose commands differ only in plain paths, so that one look at git serves each."""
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
        for *rest, last in _alike(runs)
    ]


def _commits(runs: list[Run]) -> Iterator[tuple[Run, list[Run]]]:
    """Of commits that are alike, the first and the last see all that those between could."""
    for group in _alike(run for run in runs if run.operands[0] == "commit"):
        for taken in (group[:1], group) if group[1:] else (group,):
            earlier = runs[: runs.index(taken[-1])]
            yield _merged(taken)[0], _merged(r for r in earlier if r.operands[0] != "commit")


def _pathspecs(run: Run, repo: Repository) -> list[str]:
    """Relative to the root. None at all stands for the whole tree, as does an unknown one."""
    if any(isinstance(word, Unknown) for word in run.operands[1:]):
        return []
    cwd = run.cwd or repo.root
    return [w if w[:1] == ":" else os.path.relpath(cwd / w, repo.root) for w in run.operands[1:]]


def _untracked(run: Run, repo: Repository) -> list[str]:
    """The new files that a `git add` would stage."""
    if has(run, "-u", "--update") or not (run.operands[1:] or has(run, "-A", "--all")):
        return []
    ignoring = () if has(run, "-f", "--force") else ("--exclude-standard",)
    listed = repo.text("ls-files", "-zo", *ignoring, "--", *_pathspecs(run, repo), ok=(0, 128))
    return listed.split("\0")[:-1]


def _staged_by(run: Run, cwd: Path, repo: Repository | None, context: Context) -> list[Path]:
    named = [Path(os.path.normpath(cwd / word)) for word in run.operands[1:] if word[:1] != ":"]
    if not repo:
        return named
    # Naming a tracked file stages its edits or its removal, which the commit's check covers.
    named = [path for path in named if files.may_be_secret(path.as_posix())]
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
        yield stop("commit", "This would put secret files into git's history.", advice, secret)


def _additions(repo: Repository, *what: str) -> Iterator[Addition]:
    for section in repo.run(*_DIFF, *what, ok=(0, 128)).split(b"\ndiff --git "):
        if binary := re.search(_BINARY, section[:5000]):
            yield from _wide_text(repo, os.fsdecode(binary[2]), binary[1].decode())
        head, *hunks = re.split(rb"\n@@ -\S+ \+(\d+).*", section)
        name = os.fsdecode(head.rpartition(b"\n+++ ")[2]).strip('\t"').removeprefix("b/")
        new: list[bytes] = []
        old: list[bytes] = []
        for start, hunk in zip(hunks[::2], hunks[1::2], strict=True):
            lines = hunk.split(b"\n")
            new += [b""] * (int(start) - 1 - len(new))
            new += [line[1:] for line in lines if line[:1] == b"+"]
            old += [line[1:] for line in lines if line[:1] == b"-"]
        if new:
            yield name, b"\n".join(new), b"\n".join(old)


def _wide_text(repo: Repository, name: str, old_blob: str) -> Iterator[Addition]:
    """Git takes UTF-16 for binary and shows no lines, so the file is read as it is on disk."""
    for _, data, _ in _new_files(repo, [name]):
        yield name, data, as_utf8(repo.run("cat-file", "blob", old_blob, ok=(0, 128))) or b""


def _new_files(repo: Repository, names: Sequence[str]) -> Iterator[Addition]:
    size = 0
    for number, name in enumerate(names):
        if number >= MOST_NEW_FILES or size > MOST_NEW_BYTES:
            raise GitError("it adds too many new files to read in time.")
        text = files.content(repo.root / name) or ""
        size += len(text)
        if "\0" not in text[:8000]:
            yield name, text.encode(), b""


def _check_commit(
    repo: Repository, commit: Run, adds: list[Run], context: Context
) -> Iterator[Finding]:
    """The index, with the files that this command line stages first as they are on disk."""
    takers = [*adds, *([commit] if commit.operands[1:] or has(commit, "-a", "--all") else [])]
    staged = {each[0]: each for each in _additions(repo, "--cached")}
    if commit.operands[1:] and not has(commit, "-i", "--include"):
        staged.clear()
    base = ("HEAD",) if takers and repo.status.head else ()
    for specs in {tuple(_pathspecs(run, repo)) for run in takers}:
        for name in repo.text("diff", "-z", "--name-only", "--", *specs, ok=(0, 128)).split("\0"):
            staged.pop(name, None)
        staged |= {a[0]: a for a in _additions(repo, *base, "--", *specs)}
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
        yield leak_stop("commit", "This commit would record a credential.", leaks, scanner)
    elif any(files.may_be_secret(f"/{name}") for name in staged):
        fresh = [repo.root / entry.name for entry in repo.status.entries if entry.staged == "A"]
        yield from _secret_files(fresh, context)


def _not_moved(leaks: list[Leak], repo: Repository, scanner: Scanner) -> list[Leak]:
    """Git sees no rename until it is staged, so what deleted files held is looked up here."""
    if not (leaks and repo.status.head):
        return leaks
    gone = repo.run("diff", "-U0", "--no-renames", "--diff-filter=D", "HEAD", "--")
    known = {leak.value for leak in scanner.leaks("(deleted)", gone.replace(b"\n-", b"\n"))}
    return [leak for leak in leaks if leak.value not in known]
