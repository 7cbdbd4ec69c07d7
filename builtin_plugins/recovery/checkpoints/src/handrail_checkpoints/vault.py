"""One worktree's store: content by its hash, and the list of checkpoints that refer to it.

Content is written before the list that names it, and each file by a rename, so a kill or a full
disk at any step leaves the earlier checkpoints whole.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from handrail import HandrailError
from handrail.state import Store, digest, private_dir, write_atomic

FOLDER = "checkpoints"


class Kept(NamedTuple):
    content: str
    mode: int
    """As in `st_mode`, with the file's type."""
    size: int
    ignored: bool = False

    @property
    def is_git_folder(self) -> bool:
        """A nested repository's `.git` is kept as one: its content is the table of its files."""
        return stat.S_ISDIR(self.mode)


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
    inner: dict[str, tuple[str | None, str]] = field(default_factory=dict)
    """Each inner repository's folder, ending in `/`, to its commit and its git folder."""

    @property
    def heads(self) -> dict[str, str | None]:
        return {"": self.head} | {folder: head for folder, (head, _) in self.inner.items()}

    def holder(self, name: str) -> str:
        """The folder of the innermost repository that holds `name`; empty for the outer one."""
        return max(filter(name.startswith, self.inner), default="")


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


def content_of(path: Path) -> bytes:
    return os.fsencode(os.readlink(path)) if path.is_symlink() else path.read_bytes()


class Note(Store):
    """What only saves work, and so counts as empty if it is damaged."""

    def read(self) -> dict[str, Any]:
        with suppress(HandrailError):
            return super().read()
        return {}

    def write(self, data: dict[str, Any]) -> None:
        """Not by a rename: ext4 first sends the new file to the disk, which takes a millisecond."""
        with suppress(OSError):
            self.path.unlink(missing_ok=True)
            with open(self.path, "xb", opener=lambda name, how: os.open(name, how, 0o600)) as file:
                file.write(self.text(data).encode())


class Vault:
    """With `dry`, new content stays in memory and nothing is written."""

    def __init__(self, root: Path, *, dry: bool = False) -> None:
        self.root, self.dry = root, dry
        name = f"{FOLDER}/{digest(str(root))}"
        self.index, self.latest = Store(f"{name}/index"), Note(f"{name}/latest")
        """`latest` has the newest checkpoint's id, and the last call that met the same tree."""
        self.stamps, self.objects = Note(f"{name}/stamps"), self.index.path.with_name("objects")
        self.failure = Note(f"{name}/failure")
        """Why the last attempt at a checkpoint failed. The next success removes it."""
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
        """A power cut can leave a file empty, which compressed content never is."""
        with suppress(FileNotFoundError, NotADirectoryError):
            return content in self._unwritten or (self.objects / content).stat().st_size > 0
        return False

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

    def files_in(self, git_folder: Kept) -> dict[str, Kept]:
        table = json.loads(self.get(git_folder.content))
        return {name: Kept(*kept) for name, kept in table.items()}

    def write_out(self, kept: Kept, path: Path) -> None:
        """Put kept content in its place, whole or not at all."""
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".handrail-{os.urandom(6).hex()}.tmp")
        try:
            if kept.is_git_folder:
                for needed in ("objects", "refs"):  # Git wants them even if they are empty.
                    (draft / needed).mkdir(parents=True)
                for name, each in self.files_in(kept).items():
                    self.write_out(each, draft / name)
                draft.chmod(stat.S_IMODE(kept.mode))
            elif stat.S_ISLNK(kept.mode):
                draft.symlink_to(os.fsdecode(self.get(kept.content)))
            else:
                write_atomic(draft, self.get(kept.content), stat.S_IMODE(kept.mode))
            draft.replace(path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            draft.unlink(missing_ok=True)

    def lost(self, checkpoint: Checkpoint) -> dict[str, Any]:
        """Each lost file's name, to how it was lost and the content that it had."""
        return dict(json.loads(self.get(checkpoint.lost))) if checkpoint.lost else {}

    def checkpoints(self, index: dict[str, Any] | None = None) -> list[Checkpoint]:
        """Oldest first."""
        listed = (self.index.read() if index is None else index).get("checkpoints", [])
        latest = self.latest.read()
        if listed and latest.get("id") == listed[-1]["id"]:
            listed[-1] |= latest["call"]
        return [Checkpoint(**each) for each in listed]
