"""Reads commits and changes from git, in the form that answers use."""

from __future__ import annotations

from typing import NamedTuple

from handrail import lazy_pattern
from handrail_kit import git
from handrail_provenance.query import Facts, Query

MAX_FIELD_LENGTH = 200
# Each field is on its own line, after a space. The byte \x01 marks the start of a commit, since
# neither a field nor a line of a patch can start with it.
LOG_FORMAT = ("--format=%x01%H%n %P%n %aN%n %aE%n %aI%n %s%n ", "--encoding=UTF-8")
_COMMIT = lazy_pattern(r"(?:\A|[\n\0])\x01(?=[0-9a-f]{40,64}\n )")


class Compared(NamedTuple):
    """The two sides of a diff, as `handrail_kit.git` takes them."""

    revisions: tuple[str, ...] = ()
    staged: bool = False


def log(query: Query, *args: str) -> list[tuple[Facts, str]]:
    """Each commit, with whatever git printed after it."""
    commits = []
    for record in _COMMIT.split(query.git("log", *LOG_FORMAT, "--root", *args))[1:]:
        id_, parents, author, email, date, subject, rest = record.split("\n ", 6)
        commit = {
            "commit": id_,
            "date": date,
            "author": author[:MAX_FIELD_LENGTH],
            "email": email[:MAX_FIELD_LENGTH],
            "subject": subject,
            "parents": parents.split(),
        }
        commits.append((commit, rest))
    return commits


def for_output(query: Query, commit: Facts) -> Facts:
    """The commit with its subject masked and shortened."""
    subject = query.context.redact(commit["subject"][: MAX_FIELD_LENGTH * 10])
    cut = subject[:MAX_FIELD_LENGTH] + ("…" if len(subject) > MAX_FIELD_LENGTH else "")
    edge = {"shallow_boundary": True} if commit["commit"] in query.shallow else {}
    return commit | {"subject": cut} | edge


def branch_commits(query: Query, *paths: str) -> list[Facts]:
    """The commits since the branch left its base."""
    if not query.fork:
        return []
    found = log(query, f"-n{query.limit + 1}", f"{query.fork}..HEAD", "--", *paths)
    return [
        for_output(query, commit)
        for commit, _ in query.limit_rows("commits", found, complete=False)
    ]


def _facts(change: git.FileChange) -> Facts:
    return {
        "path": change.name,
        "status": change.status,
        "added": change.added,
        "deleted": change.deleted,
        "binary": change.binary,
        "old_path": change.old_name,
    }


def numstat(output: str) -> list[Facts]:
    """The files in the output of `--numstat -z`."""
    return [_facts(change) for change in git.parse_changes(output)]


def changed_files(query: Query, compared: Compared, path: str = ".") -> list[Facts]:
    pathspecs = [git.literal_pathspec(path)]
    changes = git.changed_files(
        query.repo, *compared.revisions, pathspecs=pathspecs, staged=compared.staged
    )
    return [_facts(change) for change in changes]


def names_of(file: Facts) -> list[str]:
    return [name for name in (file["path"], file["old_path"]) if name]


def unmasked_patch(
    query: Query, names: list[str], compared: Compared, context_lines: int = 0
) -> str:
    """The patch of these files. It may contain secrets, so it must not go into an answer."""
    return git.diff_text(
        query.repo,
        *compared.revisions,
        pathspecs=map(git.literal_pathspec, names),
        staged=compared.staged,
        context_lines=context_lines,
    )


def totals(files: list[Facts]) -> Facts:
    return {"files": len(files)} | {key: sum(f[key] for f in files) for key in ("added", "deleted")}


def patch_of(query: Query, key: str, files: list[Facts], compared: Compared) -> str:
    """The patch of those of `files` that agents may read, masked and bounded."""
    allowed = set(query.readable([name for file in files for name in names_of(file)]))
    names = [name for pair in map(names_of, files) if allowed.issuperset(pair) for name in pair]
    patch = unmasked_patch(query, names, compared, context_lines=3) if names else ""
    return query.limit_text(key, patch, margin=1)


def untracked(query: Query, path: str) -> list[str]:
    return git.untracked_files(query.repo, git.literal_pathspec(path))
