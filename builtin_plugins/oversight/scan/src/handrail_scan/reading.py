"""Reads the listed files, from the disk or from git."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE, Popen

from handrail import Context, SourceFile, as_utf8, cached_property
from handrail.git import GitError, Repository
from handrail_scan.sources import Item

_ASKED_AT_ONCE = 50
"""So many ids fit into the smallest pipe, so asking never waits for git while git waits for us."""
_BLOCK_BYTES = 1 << 16


@dataclass(frozen=True, kw_only=True)
class _ChangedFile(SourceFile):
    """Counts its added lines only for a gate that asks, as that takes longer than most checks."""

    def __post_init__(self) -> None:
        del vars(self)["added"]

    @cached_property  # type: ignore[misc]
    def added(self) -> frozenset[int] | None:
        return SourceFile(name=self.name, data=self.data).since(self.before or b"").added


class Reader:
    """Keeps one git process for all blobs. Each worker starts its own, at its first blob."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._git: Popen[bytes] | None = None

    def close(self) -> None:
        if git := self._git:
            self._git = None
            with suppress(OSError), git:
                git.kill()

    def files(self, batch: Sequence[Item], skipped: dict[str, str]) -> Iterator[SourceFile]:
        """The batch's text files. The others are added to `skipped`."""
        wanted = dict.fromkeys(blob for item in batch for blob in (item.blob, item.before) if blob)
        blobs = dict(self._blobs(list(wanted)))
        for name, _, blob, before, commit in batch:
            try:
                data = blobs[blob] if blob else _from_disk(f"{self._context.root}/{name}")
            except OSError as error:
                skipped[name] = f"unreadable: {error.strerror}"
                continue
            if data is None:
                skipped[name] = "binary"
            elif before is None:
                yield SourceFile(name=name, data=data, commit=commit)
            else:
                earlier = blobs.get(before) or b""
                yield _ChangedFile(name=name, data=data, before=earlier, commit=commit)

    def _blobs(self, ids: Sequence[str]) -> Iterator[tuple[str, bytes | None]]:
        if not (ids and self._context.repo):
            return
        git = self._git = self._git or _start(self._context.repo)
        for start in range(0, len(ids), _ASKED_AT_ONCE):
            try:
                yield from _ask(git, ids[start : start + _ASKED_AT_ONCE])
            except (OSError, EOFError) as error:
                raise GitError("`git cat-file` failed.", "Run `git fsck`.") from error


def _start(repo: Repository) -> Popen[bytes]:
    argv, env = repo.command("cat-file", "--batch=%(objectsize)")
    # The versions of a file are read together, so a small cache is enough, and it is quicker.
    env["GIT_CONFIG_PARAMETERS"] = "'core.deltaBaseCacheLimit=16m'"
    return Popen(argv, env=env, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)


def _ask(git: Popen[bytes], ids: Sequence[str]) -> Iterator[tuple[str, bytes | None]]:
    assert git.stdin and git.stdout
    git.stdin.write("".join(f"{blob}\n" for blob in ids).encode())
    git.stdin.flush()
    for blob in ids:
        header = git.stdout.readline()
        if header.endswith(b" missing\n"):  # An earlier version that a partial clone lacks.
            continue
        content = git.stdout.read(int(header or 0))
        if git.stdout.read(1) != b"\n":
            raise EOFError
        yield blob, as_utf8(content)


def _from_disk(path: str) -> bytes | None:
    """A binary file is known by its start, so the rest of it is not read."""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        head = os.read(descriptor, _BLOCK_BYTES)
        text = as_utf8(head)
        if text is None or not (more := os.read(descriptor, _BLOCK_BYTES)):
            return text
        with open(descriptor, "rb", buffering=0, closefd=False) as file:
            return as_utf8(b"".join((head, more, file.readall())))
    finally:
        os.close(descriptor)
