"""Lists the files that a scan covers: a tree, the index, a diff or history.

No file is read here.
"""

from __future__ import annotations

import os
import re
import stat
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from handrail import Context, HandrailError
from handrail.git import Repository
from handrail_kit import git

MAX_BYTES = 64 << 20
_RAW = ("--raw", "-z", "--no-abbrev", "--find-renames", "--diff-filter=d")
_LOG = (*_RAW, "--full-history", "--root", "-c", "--format=%H")
_NOT_FILES = {git.SYMLINK_MODE: "a symbolic link", git.SUBMODULE_MODE: "a submodule"}


class Item(NamedTuple):
    name: str
    size: int = 0
    blob: str = ""
    """The git object to read; empty for a file on disk."""
    before: str | None = None
    """In a diff, the earlier blob; empty for a new file."""
    commit: str | None = None


class Listing:
    def __init__(self, context: Context, paths: Sequence[Path]) -> None:
        self.context, self.paths = context, paths
        self.scope = "files"
        self.items: list[Item] = []
        self.skipped: dict[str, str] = {}

    @property
    def repo(self) -> Repository:
        if not self.context.repo:
            message = f"{self.context.root} is not in a git repository."
            raise HandrailError("no_repository", message, "Scan its paths instead.")
        return self.context.repo

    def _name(self, path: Path) -> str:
        return path.relative_to(self.context.root).as_posix()

    def tree(self) -> None:
        for path in self.paths:
            if not os.path.lexists(path):
                raise HandrailError("no_such_path", f"{path} does not exist.", "Check the path.")
            self._on_disk(Item(self._name(path)))
        self.items = list(dict.fromkeys(self.items))

    def _on_disk(self, item: Item) -> None:
        path = f"{self.context.root}/{item.name}"
        try:
            status = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return  # Tracked, but deleted.
        except OSError as error:
            self.skipped[item.name] = f"unreadable: {error.strerror}"
            return
        if stat.S_ISREG(status.st_mode):
            self._add(Item(item.name, status.st_size, "", item.before))
        elif stat.S_ISDIR(status.st_mode):
            prefix = "" if item.name == "." else f"{item.name}/"
            for name in self._folder(Path(path), prefix):
                self._on_disk(Item(prefix + name.removesuffix("/"), before=item.before))
        else:
            link = stat.S_ISLNK(status.st_mode)
            self.skipped[item.name] = "a symbolic link" if link else "not a regular file"

    def _add(self, item: Item) -> None:
        if item.size > MAX_BYTES:
            self.skipped[item.name] = f"larger than {MAX_BYTES >> 20} MiB"
        else:
            self.items.append(item)

    def _folder(self, folder: Path, prefix: str) -> list[str]:
        """List the files in a folder that git does not ignore, even outside a repository."""
        if not os.access(folder, os.R_OK | os.X_OK):
            self.skipped[prefix or "./"] = "unreadable: Permission denied"
            return []
        if (repo := Repository.find(folder)) and (names := self._not_ignored(repo, folder, prefix)):
            return names
        # Outside a repository, or in an ignored folder that was asked for by name.
        with tempfile.TemporaryDirectory() as empty:
            for part in ("objects", "refs"):
                Path(empty, part).mkdir()
            Path(empty, "HEAD").write_text("ref: refs/heads/main\n")
            return self._not_ignored(Repository(folder, Path(empty)), folder, prefix)

    def _not_ignored(self, repo: Repository, folder: Path, prefix: str) -> list[str]:
        inner = "" if folder == repo.root else f"{folder.relative_to(repo.root).as_posix()}/"
        # The kit's `project_files` drops git's warnings, which name the unreadable folders.
        query = ("ls-files", "-zco", "--exclude-standard", git.literal_pathspec(inner))
        listed, warnings = map(os.fsdecode, repo.run_with_warnings(*query))
        for name, why in re.findall("could not open directory '(.*)': (.*)", warnings):
            self.skipped[prefix + name.removeprefix(inner)] = f"unreadable: {why}"
        names = (name[len(inner) :] for name in listed.split("\0"))
        return sorted(set(filter(None, names)))

    @property
    def _pathspecs(self) -> list[str]:
        inner = (path for path in self.paths if path != self.repo.root)
        return [git.literal_pathspec(self._name(path)) for path in inner]

    def _git(self, *args: str, stdin: str = "") -> str:
        # `git commit -a` and `git commit FILE` show their hooks a temporary index.
        index = self.context.env.get("GIT_INDEX_FILE")
        env = {"GIT_INDEX_FILE": index} if index else {}
        query = (*args, "--", *self._pathspecs)
        return os.fsdecode(self.repo.run(*query, stdin=stdin.encode(), env=env, timeout=None))

    def staged(self) -> None:
        self.scope = "staged changes"
        self._add_changed(self._changed(self._git("diff", "--cached", *_RAW)))

    def since(self, base: str) -> None:
        """List the changes from the point where the branch left `base` to the working tree."""
        self.scope = f"changes since {base}"
        fork = git.fork_point(self.repo, base)
        untracked = git.untracked_files(self.repo, *self._pathspecs, timeout=None)
        new = (Item(name.removesuffix("/"), before="") for name in untracked)
        for item in (*self._changed(self._git("diff", *_RAW, fork)), *new):
            self._on_disk(item)

    def history(self, base: str | None) -> None:
        self.scope = f"history since {base}" if base else "history"
        commits = "--all"
        if base:
            commits = f"{git.require_commit(self.repo, base)}..HEAD"
        order = ("--reverse", "--topo-order", "--no-renames")
        by_commit = self._by_commit(self._git("log", *_LOG, *order, commits))
        # Looking for renames takes longer than all the rest, and only a new file can be one.
        adding = [c for c, items in by_commit.items() if not all(item.before for item in items)]
        if adding:
            query = ("log", *_LOG, "--no-walk", "--stdin")
            by_commit |= {commit: [] for commit in adding}
            by_commit |= self._by_commit(self._git(*query, stdin="\n".join(adding) + "\n"))
        self._add_changed(item for items in by_commit.values() for item in items)
        self.items.sort(key=lambda item: item.name)  # A version is then read once, not twice.
        if (self.repo.common_dir / "shallow").exists():
            self.skipped["(earlier commits)"] = "the clone is shallow"

    def _by_commit(self, raw: str) -> dict[str, list[Item]]:
        grouped = groupby(self._changed(raw), lambda item: item.commit or "")
        return {commit: list(items) for commit, items in grouped}

    def _changed(self, raw: str) -> Iterator[Item]:
        """Parse git's raw diff format, in which an entry starts with one colon for each parent."""
        fields, commit = iter(raw.split("\0")), None
        for field in fields:
            if not (field := field.strip()).startswith(":"):
                commit = field or commit
                continue
            parents, words = field.count(":"), field.lstrip(":").split()
            name = next(fields)
            if parents == 1 and words[-1][0] in "RC":
                name = next(fields)
            mode, blob = words[parents], words[-2]
            before = words[parents + 1] if words[0].startswith("100") else ""
            if mode in _NOT_FILES:
                self.skipped[name] = _NOT_FILES[mode]
            elif mode.startswith("100") and blob != before:
                yield Item(name, 0, blob, before, commit)

    def _add_changed(self, changed: Iterable[Item]) -> None:
        """Add each version of a file once, with the first commit that has it."""
        items: dict[tuple[str, str], Item] = {}
        for item in changed:
            items.setdefault((item.name, item.blob), item)
        sizes = git.blob_sizes(self.repo, (blob for _, blob in items), timeout=None)
        for item in items.values():
            if item.blob in sizes:
                self._add(item._replace(size=sizes[item.blob]))
            else:
                self.skipped[item.name] = "not in this partial clone"
