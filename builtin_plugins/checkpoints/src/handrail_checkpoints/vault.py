"""One worktree's store: content by its hash, and the list of checkpoints that refer to it.

Content is written before the list that names it, and each file by a rename, so a kill or a full
disk at any step leaves the earlier checkpoints whole.
"""

from __future__ import annotations

import hashlib
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from handrail import HandrailError
from handrail.state import Store, digest, private_dir, state_dir, write_atomic

FOLDER = "checkpoints"


class Kept(NamedTuple):
    content: str
    mode: int
    """As in `st_mode`, with the file's type."""
    size: int
    ignored: bool = False


@dataclass
class Tree:
    """A worktree at one moment, as its differences from the commit `head`."""

    head: str | None = None
    files: dict[str, Kept] = field(default_factory=dict)
    staged: dict[str, Kept] = field(default_factory=dict)
    """Staged versions that differ from the file."""
    deleted: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """What could not be kept, with the reason."""


@dataclass
class Checkpoint:
    id: str
    time: float
    tree: str
    command: str = ""
    """The call that followed it."""
    session: str = ""
    branch: str | None = None
    touched: list[str] = field(default_factory=list)
    """The files that this call was known to change."""
    is_undo: bool = False
    lost: str = ""
    """The stored table of what was lost next and has not come back."""


def content_id(data: bytes) -> str:
    """Git's own id, so that kept content compares with a commit's without reading it."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


class Vault:
    """With `dry`, new content stays in memory and nothing is written."""

    def __init__(self, root: Path, *, dry: bool = False) -> None:
        self.root, self.dry = root, dry
        name = f"{FOLDER}/{digest(str(root))}"
        self.index, self.stamps = Store(f"{name}/index"), Store(f"{name}/stamps")
        self.objects = state_dir() / name / "objects"
        self.added: dict[str, int] = {}
        """What was written, with its size on disk."""
        self._unwritten: dict[str, bytes] = {}

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """A checkpoint that fails on a full disk gives back the room that it took."""
        try:
            yield
        except (OSError, HandrailError):
            for content in self.added:
                (self.objects / content).unlink(missing_ok=True)
            raise

    def has(self, content: str) -> bool:
        return content in self._unwritten or (self.objects / content).exists()

    def put(self, data: bytes) -> str:
        content = content_id(data)
        if self.has(content):
            return content
        if self.dry:
            self._unwritten[content] = data
        else:
            packed = zlib.compress(data, 1)
            write_atomic(private_dir(self.objects) / content, packed, 0o600)
            self.added[content] = len(packed)
        return content

    def get(self, content: str) -> bytes:
        if content in self._unwritten:
            return self._unwritten[content]
        try:
            return zlib.decompress((self.objects / content).read_bytes())
        except (OSError, zlib.error) as error:
            raise HandrailError(
                "checkpoint_damaged",
                f"A checkpoint's content cannot be read: {error}.",
                "`handrail checkpoints` lists the others.",
            ) from error

    def put_json(self, value: object) -> str:
        return self.put(json.dumps(value, sort_keys=True).encode())

    def tree(self, checkpoint: Checkpoint) -> Tree:
        stored = json.loads(self.get(checkpoint.tree))
        for table in ("files", "staged"):
            stored[table] = {name: Kept(*kept) for name, kept in stored[table].items()}
        return Tree(**stored)

    def lost(self, checkpoint: Checkpoint) -> dict[str, Any]:
        """Each lost file's name, to how it was lost and the content that it had."""
        return dict(json.loads(self.get(checkpoint.lost))) if checkpoint.lost else {}

    def checkpoints(self) -> list[Checkpoint]:
        """Oldest first."""
        return [Checkpoint(**each) for each in self.index.read().get("checkpoints", ())]
