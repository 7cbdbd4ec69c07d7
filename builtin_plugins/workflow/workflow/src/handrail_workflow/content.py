"""Hashes the project's files and compares them with a commit.

Tickets are not part of the content. Nothing here writes to the repository.
"""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from handrail import as_text, cached_property
from handrail.git import GitError, Repository
from handrail.state import digest
from handrail_workflow.layout import LITTER, Layout, Role, normalize_newlines, read

GIT_SECONDS = 60
DELETED = "deleted"
Blobs = dict[str, str]
"""Maps a file's name to its git object id."""
Texts = Mapping[str, tuple[str, str]]
"""Maps a file's name to its text before and after a change."""


def lines_of(repo: Repository, *args: str) -> list[str]:
    """Run a git command that was given `-z`, and return its entries."""
    return [line for line in repo.text(*args, timeout=GIT_SECONDS).split("\0") if line]


def head(repo: Repository) -> str | None:
    return repo.text("rev-parse", "-q", "--verify", "HEAD", ok=(0, 1)) or None


def uncommitted(repo: Repository) -> list[str]:
    return [entry.name for entry in repo.followed_status.entries if entry.staged != "!"]


def _blobs(repo: Repository, left_out: tuple[str, ...]) -> Blobs:
    """Return the git object id of each file as it is on disk.

    These ids are the same before and after a commit, so committing does not make evidence stale.
    """
    blobs, unsure = _index(repo)
    plain = []
    for name in unsure:
        if name.startswith(left_out):
            continue
        path = repo.root / name
        if path.is_symlink():
            target = os.fsencode(os.readlink(path))
            blobs[name] = hashlib.sha1(b"blob %d\0%s" % (len(target), target)).hexdigest()
        elif path.is_file():
            plain.append(name)
        elif (inner := Repository.find(path)) and inner.root == path:
            blobs[name] = _nested_repository_id(inner)
        elif not (path.is_dir() and name in blobs):
            blobs.pop(name, None)
    if plain:
        listing = b"".join(_quoted(name) for name in plain)
        ids = repo.run("hash-object", "--stdin-paths", stdin=listing, timeout=GIT_SECONDS)
        blobs.update(zip(plain, ids.decode().split(), strict=True))
    return {name: blob for name, blob in blobs.items() if not name.startswith(left_out)}


def _index(repo: Repository) -> tuple[Blobs, set[str]]:
    """Return the ids in git's index, and the files whose content on disk may differ from them."""
    excludes = [f"--exclude={pattern}" for pattern in LITTER]
    changed = lines_of(repo, "ls-files", "-z", "-m", "-o", "--exclude-standard", *excludes)
    unsure = {name.rstrip("/") for name in changed}
    blobs = {}
    for line in lines_of(repo, "ls-files", "-z", "-s", "-v"):
        facts, _, name = line.partition("\t")
        tag, mode, blobs[name], _ = facts.split()
        # Git does not look at files marked assume-unchanged or skip-worktree, nor in submodules.
        if (tag != "H" or mode == "160000") and os.path.lexists(repo.root / name):
            unsure.add(name)
    return blobs, unsure


def _nested_repository_id(inner: Repository) -> str:
    """Return a submodule's commit if it is clean, and otherwise a hash of its files."""
    is_clean = all(entry.staged == "!" for entry in inner.status.entries)
    if is_clean and inner.status.head:
        return inner.status.head
    return _digest(_blobs(inner, ()))


def _quoted(name: str) -> bytes:
    return b'"%s"\n' % b"".join(b"\\%03o" % byte for byte in os.fsencode(name))


def _digest(blobs: Blobs) -> str:
    return digest("".join(f"{name}\0{blobs[name]}\0" for name in sorted(blobs)), 64)


class Content:
    """A snapshot of the project's files, taken when the object is created."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.blobs = _blobs(layout.repo, layout.own_prefixes)

    @cached_property
    def hash(self) -> str:
        return _digest(self.blobs)

    @cached_property
    def code_hash(self) -> str:
        return _digest({n: blob for n, blob in self.blobs.items() if self.layout.needs_test(n)})

    def matches_commit(self, commit: str) -> bool:
        tree = _tree(self.layout.repo, commit)
        changed = differing(tree or {}, self.blobs)
        return tree is not None and all(
            name.startswith(self.layout.own_prefixes) for name in changed
        )

    def since(self, base: str | None, already: Blobs | None = None) -> Diff:
        """Return the files changed since the commit `base`.

        `already` lists files that were modified before the work began. Such a file is left out for
        as long as it keeps that content.
        """
        repo = self.layout.repo
        present = _tree(repo, "HEAD") or {}
        committed: set[str] = set()
        old = _tree(repo, base) if base else {}
        # The commit was rebased away, or lies beyond a shallow clone.
        if old is None:
            old = present
        elif present and old != present:
            committed = _committed_since(repo, base)
        files = {
            name: self.blobs.get(name, DELETED)
            for name in sorted(committed | differing(present, self.blobs))
            if self.blobs.get(name) != old.get(name)
            and self.blobs.get(name, DELETED) != (already or {}).get(name)
            and not name.startswith(self.layout.own_prefixes)
        }
        return Diff(self.layout, files, old)


def differing(one: Blobs, other: Blobs) -> set[str]:
    return {name for name, _ in one.items() ^ other.items()}


def _tree(repo: Repository, commit: str) -> Blobs | None:
    try:
        lines = lines_of(repo, "ls-tree", "-r", "-z", "--end-of-options", commit)
    except GitError:
        return None
    return {line.partition("\t")[2]: line.split(None, 3)[2] for line in lines}


def _committed_since(repo: Repository, base: str | None) -> set[str]:
    """Return the files committed on this branch, but not those brought by a merge or pull."""
    others = ("--not", "--remotes=*/main", "--remotes=*/master")
    log = ("log", "-z", "--format=", "--name-only", "--no-renames", "--first-parent", "--no-merges")
    span = f"{base}..HEAD" if base else "HEAD"
    names = lines_of(repo, *log, span, *others)
    if email := repo.text("config", "user.email", ok=(0, 1)):
        names += lines_of(repo, *log, "-F", f"--author=<{email}>", span)
    return set(names)


@dataclass
class Diff:
    """The changed `files`, and the `old` object ids of all files in the base commit."""

    layout: Layout
    files: Blobs
    old: Blobs

    def texts(self, names: Iterable[str]) -> Texts:
        return texts_since(self.layout, {name: self.old.get(name, "") for name in names})

    @cached_property
    def code_lines(self) -> dict[str, int]:
        """The number of changed lines in each code file."""
        names = (name for name in self.files if self.layout.role(name) is Role.CODE)
        return {name: changed_lines(*pair) for name, pair in self.texts(names).items()}


def texts_since(layout: Layout, earlier: Blobs) -> Texts:
    """Return each file's earlier text, read from the given git object, and its present text."""
    known, before, offset = [name for name in earlier if earlier[name]], {}, 0
    asked = os.fsencode("".join(f"{earlier[name]}\n" for name in known))
    output = asked and layout.repo.run("cat-file", "--batch", stdin=asked, timeout=GIT_SECONDS)
    for name in known:
        start = output.index(b"\n", offset) + 1
        size = output[offset:start].split()[-1]
        offset = start + int(size) + 1 if size.isdigit() else start
        data = output[start : offset - 1]
        before[name] = normalize_newlines(as_text(data))
    return {name: (before.get(name, ""), read(layout.root / name)) for name in earlier}


def changed_lines(before: str, after: str) -> int:
    """Count the lines that differ, ignoring indentation. A rewritten line counts once."""
    old, new = (Counter(filter(None, map(str.strip, t.splitlines()))) for t in (before, after))
    return max((new - old).total(), (old - new).total())
