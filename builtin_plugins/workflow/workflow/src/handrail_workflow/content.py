"""Hashes the project's files and compares them with a commit.

Tickets are not part of the content. Nothing here writes to the repository.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from handrail import as_text, cached_property
from handrail.git import Repository
from handrail_kit import git
from handrail_kit.file_classes import LITTER
from handrail_kit.following import followed_status
from handrail_workflow.layout import Layout, Role, is_changelog, normalize_newlines, read

GIT_SECONDS = 60
MOST_NAMED = 100
"""More names than this may not fit on git's command line."""
DELETED = "deleted"
Blobs = dict[str, str]
"""Maps a file's name to its git object id."""
Texts = Mapping[str, tuple[str, str]]
"""Maps a file's name to its text before and after a change."""


def uncommitted(repo: Repository) -> list[str]:
    return [entry.name for entry in followed_status(repo).entries if entry.staged != "!"]


def _for_git(names: Collection[str]) -> list[str]:
    """Return the names to give to git. With no names, git lists every file."""
    return list(names) if len(names) <= MOST_NAMED else []


class Content:
    """A snapshot of the project's files, taken when the object is created.

    A hook names the files that it `needs`, so that its time does not grow with the project. The
    snapshot may then leave out all others, and its hashes mean nothing.
    """

    def __init__(self, layout: Layout, needs: Collection[str] = ()) -> None:
        self.layout = layout
        self._only = _for_git(needs)
        pathspecs = map(git.literal_pathspec, self._only)
        blobs = git.worktree_blobs(
            layout.repo, *pathspecs, exclude=LITTER.patterns, timeout=GIT_SECONDS
        )
        self.blobs = {n: blob for n, blob in blobs.items() if not n.startswith(layout.own_prefixes)}

    @cached_property
    def hash(self) -> str:
        return git.content_hash(self.blobs)

    @cached_property
    def evidence_hash(self) -> str:
        """The hash without changelogs, which are usually written after the checks have passed."""
        return git.content_hash({n: blob for n, blob in self.blobs.items() if not is_changelog(n)})

    def has_hash(self, recorded: str) -> bool:
        """Return whether evidence is about this content. Older evidence includes changelogs."""
        return recorded in (self.evidence_hash, self.hash)

    @cached_property
    def code_hash(self) -> str:
        return git.content_hash(
            {n: blob for n, blob in self.blobs.items() if self.layout.needs_test(n)}
        )

    def matches_commit(self, commit: str) -> bool:
        tree = _tree(self.layout.repo, commit)
        changed = differing(tree or {}, self.blobs)
        return tree is not None and all(
            name.startswith(self.layout.own_prefixes) for name in changed
        )

    def against(self, commit: str) -> Diff:
        """Return every file that differs from `commit`, whoever changed it."""
        old = _tree(self.layout.repo, commit) or {}
        changed = sorted(differing(old, self.blobs))
        names = (name for name in changed if not name.startswith(self.layout.own_prefixes))
        return Diff(self.layout, {name: self.blobs.get(name, DELETED) for name in names}, old)

    def since(self, base: str | None, already: Blobs | None = None) -> Diff:
        """Return the files changed since the commit `base`.

        `already` lists files that were modified before the work began. Such a file is left out for
        as long as it keeps that content.
        """
        repo = self.layout.repo
        present = _tree(repo, "HEAD", *self._only) or {}
        committed: set[str] = set()
        old: Blobs | None = present
        if base != "HEAD":
            old = _tree(repo, base, *self._only) if base else {}
        # The commit was rebased away, or lies beyond a shallow clone.
        if old is None:
            old = present
        elif old != present and (present or self._only):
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


def _tree(repo: Repository, commit: str, *names: str) -> Blobs | None:
    entries = git.tree_entries(repo, commit, *names, timeout=GIT_SECONDS)
    return None if entries is None else {name: entry.blob for name, entry in entries.items()}


def _committed_since(repo: Repository, base: str | None) -> set[str]:
    """Return the files committed on this branch, but not those brought by a merge or pull."""

    def logged(*options: str) -> set[str]:
        names = ("-z", "--format=", "--name-only", "--no-renames", "--first-parent", "--no-merges")
        return set(repo.text("log", *names, *options, timeout=GIT_SECONDS).split("\0")) - {""}

    span = f"{base}..HEAD" if base else "HEAD"
    committed = logged(span, "--not", *(f"--remotes=*/{trunk}" for trunk in git.TRUNKS))
    if email := repo.text("config", "user.email", ok=(0, 1)):
        committed |= logged("-F", f"--author=<{email}>", span)
    return committed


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


def uncommitted_texts(layout: Layout, names: Collection[str], already: Blobs) -> Texts:
    """Return the text in HEAD and the present text of files that git lists as uncommitted.

    A file is left out if its content is still the one that `already` gives for it.
    """
    head = _in_head(layout.repo, names)
    files = (name for name in names if not name.endswith("/"))  # That is a nested repository.
    wanted = [name for name in files if name in head or not LITTER.matches(name)]
    if earlier := [name for name in wanted if name in already]:
        present = Content(layout, earlier).blobs
        same = {name for name in earlier if present.get(name, DELETED) == already[name]}
        wanted = [name for name in wanted if name not in same]
    texts = texts_since(layout, {name: head.get(name, "") for name in wanted})
    return {name: pair for name, pair in texts.items() if name not in head or pair[0] != pair[1]}


def _in_head(repo: Repository, names: Collection[str]) -> Blobs:
    """Return the ids in HEAD of uncommitted files. Git is started only if one of them is staged."""
    wanted = set(names)
    entries = [entry for entry in followed_status(repo).entries if entry.name in wanted]
    if all(entry.staged in ".?" and entry.unstaged != "A" for entry in entries):
        return {entry.name: entry.blob for entry in entries if entry.blob}
    return _tree(repo, "HEAD", *_for_git(names)) or {}


def texts_since(layout: Layout, earlier: Blobs) -> Texts:
    """Return each file's earlier text, read from the given git object, and its present text."""
    old = git.recent_blobs(layout.repo, filter(None, earlier.values()), timeout=GIT_SECONDS)
    return {
        name: (normalize_newlines(as_text(old.get(blob, b""))), read(layout.root / name))
        for name, blob in earlier.items()
    }


def changed_lines(before: str, after: str) -> int:
    """Count the lines that differ, ignoring indentation. A rewritten line counts once."""
    old, new = (Counter(filter(None, map(str.strip, t.splitlines()))) for t in (before, after))
    return max((new - old).total(), (old - new).total())
