"""One project's store, opened for one piece of work."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from handrail import Context, HandrailError, cached_property, is_long_lived
from handrail.git import GitError
from handrail_checkpoints import database, stores
from handrail_checkpoints.contents import Contents, is_link_key
from handrail_checkpoints.model import Kind, Version, is_outside
from handrail_checkpoints.record import Record
from handrail_checkpoints.repositories import Repositories
from handrail_checkpoints.settings import MIB, CheckpointSettings
from handrail_kit.git import blob_sizes, read_blobs

CHANGED_IN_PLACE = "it was changed in place, and only a hard link to it had been kept"


class Project:
    def __init__(self, context: Context, root: Path, record: Record) -> None:
        self.context, self.root, self.record = context, root, record
        self.store = stores.folder_of(root)
        self.settings = context.settings(CheckpointSettings)
        self.contents = Contents(record, self.store)
        self.unused_files: list[Path] = []
        """Files of the store to delete once the transaction is committed."""
        self.has_orphans = False
        """Whether a large file has just been deleted, so that its link now takes up the space."""
        self._prefix = f"{root}/"
        self._blobs: dict[str, bytes] = {}

    @cached_property
    def repositories(self) -> Repositories:
        repositories = Repositories(self.record, self.root, self.store)
        repositories.room = self.settings.max_size_mb * MIB // 2
        return repositories

    @cached_property
    def is_scanned(self) -> bool:
        """Whether every file is kept, and not only those that a call names."""
        return stores.is_project(self.context, self.root)

    def name(self, path: Path) -> str:
        """The name under which a path is recorded. The project's root is the empty string."""
        if path == self.root and self.is_scanned:
            return ""
        is_inside = self.is_scanned and path.is_relative_to(self.root)
        return (path.relative_to(self.root) if is_inside else path).as_posix()

    def path(self, name: str) -> str:
        """A string, because building a `Path` for each file of a large tree takes too long."""
        return name if is_outside(name) else self._prefix + name

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Change the record whole or not at all. Other threads and processes wait."""
        self.record.execute("BEGIN IMMEDIATE")
        self.contents, self.unused_files = Contents(self.record, self.store), []
        vars(self).pop("repositories", None)
        try:
            yield
            if self.contents.added_bytes:
                self.record.set_fact("bytes", self.contents.size)
            self.record.execute("COMMIT")
        except BaseException:
            for path in self.contents.added_files:  # Give a full disk its room back.
                Path(path).unlink(missing_ok=True)
            self.record.connection.rollback()
            raise
        for path in self.unused_files:
            path.unlink(missing_ok=True)

    def prefetch(self, versions: Iterable[Version]) -> None:
        """Read from git, in one process, the versions that `read` will be asked for."""
        wanted = {v.content for v in versions if v.in_git and not self.contents.has(v.content)}
        self._blobs = {}
        for repo in self.repositories.object_sources():
            with suppress(GitError):
                self._blobs |= read_blobs(repo, wanted - self._blobs.keys(), timeout=None)

    def read(self, version: Version, most: int = -1) -> bytes | None:
        """A version's bytes, or None if they were not kept. `most` limits a large file's."""
        data = self.contents.read(version.content, most)
        if data is None and version.in_git:
            if version.content not in self._blobs:
                self.prefetch([version])
            return self._blobs.get(version.content)
        return data

    def problems(self, versions: Iterable[Version]) -> dict[int | None, str]:
        """Why each of these versions cannot be restored, by id. The others are left out."""
        problems, in_git = {}, []
        for version in versions:
            if version.kind not in (Kind.FILE, Kind.STAGED):
                problems[version.id] = version.problem
            elif self.contents.has(version.content):
                continue
            elif version.in_git:
                in_git.append(version)
            else:
                otherwise = CHANGED_IN_PLACE if is_link_key(version.content) else "its copy is gone"
                problems[version.id] = version.problem or otherwise
        missing = {version.content for version in in_git}
        for repo in self.repositories.object_sources():
            with suppress(GitError):
                missing -= blob_sizes(repo, missing).keys()
        problems |= {v.id: "git no longer holds it" for v in in_git if v.content in missing}
        return {number: problem for number, problem in problems.items() if problem}


@contextmanager
def opened(context: Context, root: Path, *, reuse: bool = False) -> Iterator[Project]:
    """Open a project's store, and create it if needed. Any failure is a `HandrailError`."""
    folder = stores.folder_of(root)
    try:
        is_new = not stores.has_store(root)
        with database.connected(folder, reuse=reuse or is_long_lived()) as connection:
            project = Project(context, root, Record(connection))
            if is_new:
                stores.write_label(root)
            elif os.path.exists(f"{folder}/{stores.FIRST_FORMAT_INDEX}"):
                from handrail_checkpoints.migration import migrate

                migrate(project)
            yield project
    except (OSError, sqlite3.Error) as error:
        if isinstance(error, sqlite3.Error) and database.is_damaged(error):
            database.set_aside(folder)
        reason = getattr(error, "strerror", None) or str(error)
        hint = f"Free some space, or make {stores.all_stores_folder()} a writable folder."
        message = f"The checkpoint store cannot be used: {reason}."
        raise HandrailError("checkpoint_failed", message, hint) from error
