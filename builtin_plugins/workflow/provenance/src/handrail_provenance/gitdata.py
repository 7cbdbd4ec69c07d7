"""Git's output as plain values."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from handrail import lazy_pattern
from handrail_provenance.inquiry import Facts, Inquiry

LONGEST_FIELD = 200
# A line for each field, after a space. No line of a patch starts with \x01 either, so it marks
# where a commit begins.
LOG_FORMAT = ("--format=%x01%H%n %P%n %aN%n %aE%n %aI%n %s%n ", "--encoding=UTF-8")
_STATUS = {
    "A": "added",
    "C": "copied",
    "D": "deleted",
    "M": "modified",
    "R": "renamed",
    "T": "type changed",
    "U": "conflicted",
}
_HUNK = lazy_pattern(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_COMMIT = lazy_pattern(r"(?:\A|[\n\0])\x01(?=[0-9a-f]{40,64}\n )")


class Hunk(NamedTuple):
    old_start: int
    old_lines: int
    new_start: int
    new_lines: int


def hunks(patch: str) -> list[Hunk]:
    return [Hunk(*(int(n or 1) for n in found)) for found in _HUNK.findall(patch)]


def log(inquiry: Inquiry, *args: str) -> list[tuple[Facts, str]]:
    """Each commit, with whatever git printed after it."""
    commits = []
    for record in _COMMIT.split(inquiry.git("log", *LOG_FORMAT, "--root", *args))[1:]:
        id_, parents, author, email, date, subject, rest = record.split("\n ", 6)
        commit = {
            "commit": id_,
            "date": date,
            "author": author[:LONGEST_FIELD],
            "email": email[:LONGEST_FIELD],
            "subject": subject,
            "parents": parents.split(),
        }
        commits.append((commit, rest))
    return commits


def shown(inquiry: Inquiry, commit: Facts) -> Facts:
    subject = inquiry.context.redact(commit["subject"][: LONGEST_FIELD * 10])
    cut = subject[:LONGEST_FIELD] + ("…" if len(subject) > LONGEST_FIELD else "")
    edge = {"shallow_boundary": True} if commit["commit"] in inquiry.shallow else {}
    return commit | {"subject": cut} | edge


def branch_commits(inquiry: Inquiry, *paths: str) -> list[Facts]:
    """Those since the branch left its base."""
    if not inquiry.fork:
        return []
    found = log(inquiry, f"-n{inquiry.limit + 1}", f"{inquiry.fork}..HEAD", "--", *paths)
    return [shown(inquiry, commit) for commit, _ in inquiry.cut("commits", found, complete=False)]


def numstat(output: str) -> Iterator[Facts]:
    """The files of `--numstat -z`, with their status if `--raw` came first."""
    fields = iter(output.lstrip("\0\n").split("\0"))
    statuses = {}
    for field in fields:
        if field.startswith(":"):
            letter = field.split()[-1][0]
            names = [next(fields) for _ in range(2 if letter in "RC" else 1)]
            statuses[names[-1]] = _STATUS.get(letter, "modified")
        elif "\t" in field:
            added, deleted, name = field.split("\t", 2)
            old, name = (None, name) if name else (next(fields), next(fields))
            yield {
                "path": name,
                "status": statuses.get(name, "modified"),
                "added": 0 if added == "-" else int(added),
                "deleted": 0 if deleted == "-" else int(deleted),
                "binary": added == "-",
                "old_path": old,
            }


def changed_files(inquiry: Inquiry, *revisions: str, path: str = ".") -> list[Facts]:
    options = ("--raw", "--numstat", "-z", "-M")
    files = numstat(inquiry.git("diff", *options, *revisions, "--", path))
    return list({file["path"]: file for file in files}.values())  # A conflict is listed twice.


def names_of(file: Facts) -> list[str]:
    return [name for name in (file["path"], file["old_path"]) if name]


def bare_patch(inquiry: Inquiry, names: list[str], *revisions: str) -> str:
    """The changed lines alone, unmasked."""
    return inquiry.git("diff", "-U0", "--inter-hunk-context=0", "-M", *revisions, "--", *names)


def totals(files: list[Facts]) -> Facts:
    return {"files": len(files)} | {key: sum(f[key] for f in files) for key in ("added", "deleted")}


def patch_of(inquiry: Inquiry, key: str, files: list[Facts], *revisions: str) -> str:
    """The patch of those of `files` that agents may read, masked and bounded."""
    allowed = set(inquiry.readable([name for file in files for name in names_of(file)]))
    names = [name for pair in map(names_of, files) if allowed.issuperset(pair) for name in pair]
    prefixes = ("--src-prefix=a/", "--dst-prefix=b/")
    patch = inquiry.git("diff", "-M", *prefixes, *revisions, "--", *names) if names else ""
    return inquiry.clip(key, patch, margin=1)


def empty_tree(inquiry: Inquiry) -> str:
    return inquiry.git("hash-object", "-t", "tree", "--stdin").strip()


def untracked(inquiry: Inquiry, path: str) -> list[str]:
    listed = inquiry.git("ls-files", "-z", "--others", "--exclude-standard", "--", path)
    return listed.split("\0")[:-1]
