"""Brings checkpoints of the first format into the session record.

That format has a JSON index, and for each checkpoint a table of the files that differed from HEAD.
The other files are looked up in git. Nothing of it is deleted until the record holds it all.
"""

from __future__ import annotations

import json
import os
import shutil
import stat
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from handrail import HandrailError, lazy_pattern
from handrail.git import GitError, Repository
from handrail.state import Store, private_dir
from handrail_checkpoints import stores
from handrail_checkpoints.model import (
    Call,
    CallState,
    CheckpointRow,
    Kind,
    LossRow,
    Touch,
    Version,
    Weight,
)
from handrail_checkpoints.observing import UNKNOWN_SIZE
from handrail_checkpoints.project import Project
from handrail_checkpoints.repositories import RepositoryState, differences, filtered_files
from handrail_checkpoints.scanning import is_runtime_file
from handrail_kit.git import empty_tree

_LFS_POINTER = lazy_pattern(rb"version https://git-lfs.*\s+oid sha256:((\w\w)(\w\w)\w+)")
_OLD_FILES = ("index.json", "latest.json", "stamps.json", "index.json.lock")
_Committed = dict[str, tuple[int, str]]


def migrate(project: Project) -> None:
    with project.transaction():
        if not project.record.last_number():
            _Migration(project).run()
    stores.write_label(project.root)
    shutil.rmtree(project.store / "objects", ignore_errors=True)
    for name in _OLD_FILES:
        (project.store / name).unlink(missing_ok=True)


class _Migration:
    def __init__(self, project: Project) -> None:
        self.project, self.record = project, project.record
        self.present: dict[tuple[str, str], Version] = {}
        self.heads: dict[str, str | None] = {}
        self.committed: _Committed = {}
        self.number = 0

    def _stored(self, name: str) -> dict[str, Any]:
        """A file that a power cut emptied holds nothing. Any other unreadable one is an error."""
        try:
            return Store(f"{stores.FOLDER}/{self.project.store.name}/{name}").read()
        except HandrailError as error:
            if not isinstance(error.__cause__, json.JSONDecodeError):
                raise
        return {}

    def _object(self, content: str) -> bytes | None:
        with suppress(OSError, zlib.error):
            return zlib.decompress((self.project.store / "objects" / content).read_bytes())
        return None

    def _table(self, content: str) -> dict[str, Any]:
        return dict(json.loads(self._object(content) or "{}")) if content else {}

    def run(self) -> None:
        listed, latest = self._stored("index").get("checkpoints", []), self._stored("latest")
        if listed and latest.get("id") == listed[-1]["id"]:
            listed[-1] |= latest["call"]
        call: Call | None = None
        lost: dict[str, Any] = {}
        in_last_tree: set[str] = set()
        for old in listed:
            if not (tree := self._table(old["tree"])):
                continue
            tree.setdefault("inner", {})
            self.number += 1
            in_tree = {*tree["files"], *tree["deleted"], *tree["skipped"]}
            names = in_tree | in_last_tree | self._move_heads(tree)
            self._step(self._versions(tree, names), names, call, lost)
            call, lost, in_last_tree = (
                self._add_checkpoint(old, tree),
                self._table(old["lost"]),
                in_tree,
            )
        if call:
            # What the last call did is not known yet. The next look at the project shows it.
            self.record.set_fact("unobserved_call", call.id)
        self.project.repositories.save()

    def _add_checkpoint(self, old: dict[str, Any], tree: dict[str, Any]) -> Call:
        named = dict.fromkeys(old["touched"], str(Touch.REPLACE))
        call = Call(old["command"], old["session"], started=old["time"], named=named)
        call.state, call.checkpoint, call.is_undo = CallState.FINISHED, self.number, old["is_undo"]
        self.record.save_call(call)
        row = CheckpointRow(
            old["id"], old["time"], tree["head"], old["branch"], call.id, self.number
        )
        self.record.save_checkpoint(row)
        return call

    def _move_heads(self, tree: dict[str, Any]) -> set[str]:
        """Update `committed` to the commits of a tree, and return the names that changed."""
        heads = {"": tree["head"]} | {folder: head for folder, (head, _) in tree["inner"].items()}
        changed = set()
        for folder in self.heads.keys() - heads.keys():
            gone = {name for name in self.committed if name.startswith(folder)}
            self.committed = {n: entry for n, entry in self.committed.items() if n not in gone}
            changed |= gone
            del self.heads[folder]
        for folder, head in heads.items():
            repo = (
                self._repository(folder, tree) if head and head != self.heads.get(folder) else None
            )
            if repo is None:
                continue
            with suppress(GitError):
                before = self.heads.get(folder) or empty_tree(repo)
                for name, mode, blob in differences(repo, "diff-tree", "-r", before, head):
                    changed.add(folder + name)
                    self.committed.pop(folder + name, None)
                    if blob:
                        self.committed[folder + name] = mode, blob
                self.heads[folder] = head
        return changed

    def _repository(self, folder: str, tree: dict[str, Any]) -> Repository | None:
        """The repository, or else the copy of a nested one's `.git`, which becomes its mirror."""
        repositories = self.project.repositories
        found = Repository.find(self.project.root)
        git_dir = Path(tree["inner"][folder][1]) if folder else found and found.git_dir
        if not git_dir:
            return None
        name = self.project.name(git_dir)
        repositories.states[folder] = RepositoryState(name, name, is_gone=not git_dir.exists())
        self._write_mirror(folder, tree)
        git_dir = git_dir if git_dir.exists() else repositories.mirror_of(folder)
        return Repository(git_dir, git_dir) if git_dir.exists() else None

    def _write_mirror(self, folder: str, tree: dict[str, Any]) -> None:
        kept = tree["files"].get(f"{folder}.git")
        if not (kept and stat.S_ISDIR(kept[1])):
            return
        mirror = self.project.repositories.mirror_of(folder)
        for needed in ("objects", "refs"):
            private_dir(mirror / needed)
        for name, (content, mode, *_) in self._table(kept[0]).items():
            private_dir((mirror / name).parent)
            (mirror / name).unlink(missing_ok=True)
            (mirror / name).write_bytes(self._object(content) or b"")
            (mirror / name).chmod(stat.S_IMODE(mode))

    def _versions(self, tree: dict[str, Any], names: set[str]) -> dict[tuple[str, str], Version]:
        versions = [self._version(tree, name) for name in names]
        for name, (content, mode, *_) in tree["staged"].items():
            versions.append(self._kept(Version(name, Kind.STAGED, content, mode)))
        return {(version.name, version.kind): version for version in versions if version}

    def _version(self, tree: dict[str, Any], name: str) -> Version | None:
        if name in tree["files"]:
            content, mode, size, *_ = tree["files"][name]
            if stat.S_ISDIR(mode):
                return Version(name, Kind.REPOSITORY, name.removesuffix(".git"), stat.S_IFDIR)
            if is_runtime_file(os.path.basename(name), size):
                return None
            content = self._with_journal(tree, name) or content
            return self._kept(Version(name, Kind.FILE, content, mode, size=size))
        if name in tree["skipped"]:
            is_file = name != "." and not name.endswith(("/", "/.git"))
            return Version(name, Kind.FILE, problem=tree["skipped"][name]) if is_file else None
        if name in self.committed and name not in tree["deleted"]:
            mode, blob = self.committed[name]
            return Version(
                name, Kind.FILE, blob, mode, size=UNKNOWN_SIZE, committed=True, in_git=True
            )
        return None

    def _with_journal(self, tree: dict[str, Any], name: str) -> str | None:
        """Merge a database with its write-ahead log, which was kept as a separate file."""
        if f"{name}-wal" not in tree["files"]:
            return None
        folder = private_dir(self.project.store / "objects" / "merging")
        for suffix in ("", "-wal"):
            content = tree["files"][name + suffix][0]
            (folder / f"database{suffix}").write_bytes(self._object(content) or b"")
        with suppress(OSError):
            return self.project.contents.copy(str(folder / "database"), tree["files"][name][2])
        return None

    def _kept(self, version: Version) -> Version:
        contents = self.project.contents
        if (
            not contents.has(version.content)
            and (data := self._object(version.content)) is not None
        ):
            contents.put(data, version.content)
        return version

    def _step(
        self,
        versions: dict[tuple[str, str], Version],
        names: set[str],
        call: Call | None,
        lost: dict[str, Any],
    ) -> None:
        """Record how one checkpoint differs from the one before, which `call` followed."""
        staged = [key for key in self.present if key[1] == Kind.STAGED]
        candidates = {(name, kind) for name in names for kind in (Kind.FILE, Kind.REPOSITORY)}
        for key in sorted({*versions, *staged, *candidates}):
            old, new = self.present.get(key), versions.get(key)
            if old and old.is_same_as(new):
                continue
            if old:
                old.ended, old.ended_by = self.number, call.id if call else None
                self.record.save(self.present.pop(key))
                self._note_loss(old, call, lost)
            if new:
                # That format does not say who added a file, so only an undo's own can be removed.
                new.born, new.made_by = self.number, call.id if call and call.is_undo else None
                self.record.save(new)
                self.present[key] = new

    def _note_loss(self, old: Version, call: Call | None, lost: dict[str, Any]) -> None:
        if old.name in lost and old.kind != Kind.STAGED and old.id and call and call.id:
            how = lost[old.name][0]
            loss = LossRow(old.id, how, call.id, self.number - 1, Weight.REPORTED, told=True)
            self.record.save_loss(loss)


def checked_out_bytes(project: Project, version: Version) -> bytes:
    """A committed file of the first format, as a checkout would write it. Raises `OSError`."""
    data = project.read(version)
    folder = project.repositories.holder(version.name)
    if data is None:
        raise OSError(0, "git no longer holds it")
    if folder is None or version.is_link:
        return data
    repo, name = project.repositories.open(folder), version.name[len(folder) :]
    if pointer := _LFS_POINTER.match(data):
        parts = map(os.fsdecode, pointer.group(2, 3, 1))
        return repo.common_dir.joinpath("lfs/objects", *parts).read_bytes()
    if filtered_files(repo, [name]).get(name, "lfs") != "lfs":
        raise OSError(0, "git holds only its filtered content; try `git restore`")
    with suppress(GitError):
        data = repo.run("cat-file", "--filters", f"--path={name}", version.content, timeout=None)
    return data
