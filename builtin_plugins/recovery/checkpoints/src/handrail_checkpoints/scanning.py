"""Finds the files and folders that differ from the record, without reading any of them."""

from __future__ import annotations

import os
import stat
from collections import Counter, deque
from collections.abc import Iterable
from pathlib import Path

from handrail.git import GitError, Repository
from handrail_checkpoints.filesystem import JOURNALS, is_sqlite
from handrail_checkpoints.model import Kind, Stamp, is_outside
from handrail_checkpoints.project import Project
from handrail_checkpoints.record import ON_DISK, at_or_below
from handrail_kit import file_classes
from handrail_kit.watching import Watcher

MOST_NEW_FILES = 30_000
"""How many new untracked files one scan takes from one top-level folder."""
MOST_FILES_OUTSIDE = 1000
MOST_POLLED = 200
MOST_TAKEN_AT_ONCE = 60_000
"""How many new files one scan takes in all. The other new folders wait for the next scan."""
HOOKS = ".git/hooks"
CROWDED = "it holds too many files"
_DATABASE_COMPANIONS = (*JOURNALS, "-shm")
_LARGEST_LOCK = 128
_Known = dict[str, tuple[str, Stamp]]


def is_runtime_file(name: str, size: int) -> bool:
    """Whether a running program owns the file, so that restoring it would do harm.

    A lock holds a process id at most, which tells it from a package manager's lock file.
    """
    is_lock = name.endswith(".lock") and size <= _LARGEST_LOCK
    is_draft = name.endswith(".tmp") and ".handrail-" in name
    return is_lock or is_draft or file_classes.RUNTIME.matches(name)


def stamp_of(path: str) -> Stamp | None:
    """A file's stamp, in which a write to a SQLite database's journal counts as a change."""
    try:
        stamp = Stamp.of(os.lstat(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    return _with_journal(path, stamp) if stat.S_ISREG(stamp.mode) else stamp


def _with_journal(path: str, stamp: Stamp) -> Stamp:
    try:
        journal = os.lstat(f"{path}-wal")
    except OSError:
        return stamp
    if not journal.st_size:
        return stamp
    mtime = max(stamp.mtime, journal.st_mtime_ns) + journal.st_size
    return stamp._replace(mtime=mtime, ctime=max(stamp.ctime, journal.st_ctime_ns))


def _with_other_times(root: Path, files: list[tuple[bytes, int, int]]) -> list[str]:
    """Those of the files, each given with its mtime and ctime, whose times are no longer these."""
    names = []
    prefix = os.fsencode(f"{root}/")
    for name, mtime, ctime in files:
        try:
            info = os.lstat(prefix + name)
        except OSError:
            continue  # A delete always raises an event.
        if info.st_ctime_ns != ctime or info.st_mtime_ns != mtime:
            names.append(os.fsdecode(name))
    return names


def _entries(folder: str) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()


class Scanner:
    """Collects differences in `changed`: each name with its new stamp, or None if it is gone."""

    def __init__(self, project: Project, watcher: Watcher | None = None) -> None:
        self.project, self.record, self.watcher = project, project.record, watcher
        self.changed: dict[str, Stamp | None] = {}
        self.generated: set[str] = set()
        """New names that turned out to be ignored build folders or logs."""
        self.crowded: set[str] = set()
        """New folders that were not listed."""
        self.postponed: set[str] = set()
        """New folders that are left for the next scan."""
        self.resumed: list[str] = []
        """The folders that an earlier scan postponed."""
        self.shared: set[str] = set()
        """The changed files that have another hard link."""
        self.finds_repositories = True
        self._new_files: Counter[str] = Counter()
        self._maybe_generated: list[str] = []
        self._new_folders: set[str] = set()

    def scan(self, names: Iterable[str]) -> None:
        """Compare these files and folders, with all that is inside them. `""` is the project."""
        done: set[str] = set()
        for name in sorted(set(map(self._without_journal_suffix, names))):
            parts = name.split("/")
            is_covered = any("/".join(parts[:end]) in done for end in range(1, len(parts)))
            if ".git" in parts:
                self._find_repository("/".join(parts[: parts.index(".git")]))
            if not is_covered and not ("" in done and not is_outside(name)):
                self._scan_tree(name)
                done.add(name)
        if "" not in done:
            self._scan_other_links()
        self._set_aside_ignored_files()

    def resume(self, folders: list[str]) -> None:
        """Scan folders that were postponed, and that the caller has taken out of the record."""
        self.resumed = folders
        self.scan(folders)

    def scan_named(self, names: Iterable[str]) -> None:
        """Compare files that a call names, also where a scan of the project would not go."""
        for name in names:
            if is_outside(name) or not file_classes.is_generated(name) or self.record.current(name):
                self._scan_tree(name)
        self._scan_other_links()
        self._set_aside_ignored_files()

    def scan_hooks(self) -> None:
        """Compare git's hook scripts, which a person wrote although they lie inside `.git`."""
        known = self._known_at(HOOKS)
        top = self.project.path(HOOKS)
        if os.path.islink(top) or os.path.islink(os.path.dirname(top)):
            self.changed |= dict.fromkeys(known)  # The scripts have other names, if they are here.
            return
        names = set(known)
        for folder, _, entries in os.walk(top):
            prefix = HOOKS + folder.removeprefix(top).replace(os.sep, "/")
            names |= {f"{prefix}/{entry}" for entry in entries if not entry.endswith(".sample")}
        for name in names:
            self._check(name, known)

    def _known_at(self, top: str) -> _Known:
        condition, values = at_or_below(top)
        return self.record.stamps(f"{condition} AND ended IS NULL AND {ON_DISK}", *values)

    def _scan_other_links(self) -> None:
        """A write through one name of a file raises no event for the file's other hard links."""
        inodes = {stamp.inode for name in self.shared if (stamp := self.changed[name])}
        if not inodes:
            return
        files = "ended IS NULL AND kind = 'file' AND (shared OR NOT committed)"
        for name in self.record.stamps(f"{files} AND inode IN ({','.join(map(str, inodes))})"):
            if name not in self.changed:
                self._scan_tree(name)

    def poll(self) -> None:
        """Compare the files that are likeliest to have changed without a file event."""
        files = "SELECT name, mtime, ctime FROM versions WHERE ended IS NULL AND kind = 'file'"
        likeliest = f"{files} AND (shared OR NOT committed) ORDER BY id DESC LIMIT ?"
        rows = self.record.execute(likeliest, MOST_POLLED).fetchall()
        others = f"{files} AND committed AND NOT shared ORDER BY id LIMIT ?"
        rows += self.record.execute(others, MOST_POLLED - len(rows)).fetchall()
        self.scan(_with_other_times(self.project.root, rows))

    def _without_journal_suffix(self, name: str) -> str:
        name = name.rstrip("/")
        database = name.rpartition("-")[0]
        is_companion = name.endswith(_DATABASE_COMPANIONS) and self._is_database(database)
        return database if is_companion else name

    def _is_database(self, name: str) -> bool:
        path = self.project.path(name)
        return os.path.isfile(path) and is_sqlite(path)

    def _scan_tree(self, top: str) -> None:
        if "/.git/" in f"/{top}" and not is_outside(top):
            if f"{top}/".startswith(f"{HOOKS}/"):
                self.scan_hooks()
            return  # A repository's other files are kept by its mirror.
        known = self._known_at(top)
        if not top:
            known = {name: entry for name, entry in known.items() if not is_outside(name)}
        waiting = deque([top] if not top or self._check(top, known) else ())
        while waiting:  # Breadth first, so that a cap leaves out the deepest folders.
            waiting += self._list(waiting.popleft(), known)
        for name in list(known):  # These are gone, or lie in a folder that is not listed.
            if self._lies_behind_link(name, top):
                self.changed[name] = None
            else:
                self._check(name, known)

    def _lies_behind_link(self, name: str, top: str) -> bool:
        """Whether a symbolic link has taken the place of a folder above `name`."""
        while len(name := name.rpartition("/")[0]) >= max(len(top), 1):
            if name in self.changed:
                stamp = self.changed[name]
                if stamp is None or not stat.S_ISDIR(stamp.mode):
                    return True
        return False

    def _check(self, name: str, known: _Known) -> bool:
        """Compare one name, and say whether it is a folder that should be listed."""
        try:
            info = os.lstat(self.project.path(name))
        except (FileNotFoundError, NotADirectoryError):
            if known.pop(name, None):
                self.changed[name] = None
            return False
        except OSError:
            known.pop(name, None)  # A file that cannot be seen is not known to be gone.
            return False
        return self._compare(name, info, known.pop(name, None), may_have_journal=True)

    def _list(self, folder: str, known: _Known) -> list[str]:
        """Compare the entries of a folder, and return the subfolders to list."""
        path, prefix = self.project.path(folder), f"{folder}/" if folder else ""
        self.record.check_time()
        self._watch(folder)
        entries = _entries(path)
        if folder in self._new_folders and not self._takes_in(folder, entries):
            if self.watcher:
                self.watcher.remove(folder)
            return []
        if ".git" in entries and not self._find_repository(folder):
            return []
        subfolders = []
        with_journal = {entry[:-4] for entry in entries if entry.endswith("-wal")}
        for entry in entries:
            name = prefix + entry
            try:
                info = os.lstat(f"{path}/{entry}")
            except OSError:
                continue
            recorded = known.pop(name, None)
            has_journal = entry in with_journal
            if (
                recorded
                and recorded[1][3:] == (info.st_mtime_ns, info.st_ctime_ns)
                and not has_journal
            ):
                continue  # This is the usual case, so it comes first.
            if self._compare(name, info, recorded, may_have_journal=has_journal):
                subfolders.append(name)
        return sorted(subfolders)

    def _watch(self, folder: str) -> None:
        if self.watcher and not is_outside(folder):
            try:
                self.watcher.add(folder)
            except OSError:
                self.watcher = None

    def _takes_in(self, folder: str, entries: set[str]) -> bool:
        """Decide whether the files of a new folder are recorded."""
        if len(self.changed) > MOST_TAKEN_AT_ONCE and not is_outside(folder):
            self.postponed.add(folder)
            return False
        if self.record.tracks(folder):
            return True
        is_worktree = ".git" in entries and not self._find_repository(folder)
        if is_worktree or file_classes.is_tool_folder(entries):
            self.generated.add(folder)
            return False
        group = "/" if is_outside(folder) else folder.partition("/")[0]
        limit = MOST_FILES_OUTSIDE if is_outside(folder) else MOST_NEW_FILES
        if self._new_files[group] + len(entries) > limit:
            self.crowded.add(folder)
            return False
        self._new_files[group] += len(entries)
        return True

    def _find_repository(self, folder: str) -> bool:
        """Follow a folder's repository. False for a linked worktree, which has its own store."""
        if not folder or is_outside(folder):
            return True
        repo = Repository.find(Path(self.project.path(folder)))
        if not repo or repo.root != self.project.root / folder:
            return True
        if repo.git_dir != repo.common_dir:
            return False
        if self.finds_repositories:
            self.project.repositories.add(f"{folder}/", repo)
        return True

    def _compare(
        self,
        name: str,
        info: os.stat_result,
        recorded: tuple[str, Stamp] | None,
        *,
        may_have_journal: bool,
    ) -> bool:
        stamp = Stamp.of(info)
        if stat.S_ISDIR(stamp.mode):
            return self._compare_folder(name, stamp.mode, recorded)
        if not (stat.S_ISREG(stamp.mode) or stat.S_ISLNK(stamp.mode)):
            if recorded:
                self.changed[name] = None
            return False
        if may_have_journal:
            stamp = _with_journal(self.project.path(name), stamp)
        if recorded is None:
            is_changed = self._is_worth_keeping(name, stamp)
        elif recorded[0] == Kind.GENERATED:
            is_changed = stat.S_ISDIR(recorded[1][0])
        else:
            is_changed = recorded[1] != stamp
        if is_changed:
            self.changed[name] = stamp
            if info.st_nlink > 1:
                self.shared.add(name)
        return False

    def _is_worth_keeping(self, name: str, stamp: Stamp) -> bool:
        base = name.rpartition("/")[2]
        is_companion = base.endswith(_DATABASE_COMPANIONS) and self._is_database(
            name.rpartition("-")[0]
        )
        if is_companion or is_runtime_file(base, stamp.size) or file_classes.CACHES.matches(base):
            return self.record.tracks(name)
        if file_classes.LEFTOVERS.matches(base) and not is_outside(name):
            self._maybe_generated.append(name)
        return True

    def _compare_folder(self, name: str, mode: int, recorded: tuple[str, Stamp] | None) -> bool:
        if recorded and stat.S_ISDIR(recorded[1][0]):
            if recorded[0] == Kind.GENERATED:
                return False
            if recorded[1][0] != mode:
                self.changed[name] = Stamp(mode, size=recorded[1][2])
            return not recorded[1][2]  # A folder that is not listed is recorded with a size.
        base = name.rpartition("/")[2] + "/"
        if base == ".git/" or (file_classes.CACHES.matches(base) and not self.record.tracks(name)):
            if recorded:
                self.changed[name] = None
            return False
        self.changed[name] = Stamp(mode)
        self._new_folders.add(name)
        is_output = file_classes.BUILD_OUTPUT.matches(base) and not is_outside(name)
        if is_output and not self.record.tracks(name) and self._ignored([name]):
            self.generated.add(name)
        return name not in self.generated

    def _ignored(self, names: list[str]) -> set[str]:
        """Without git, a name that suggests generated files is believed."""
        repositories = self.project.repositories
        without_git = {name for name in names if repositories.holder(name) is None}
        try:
            return without_git | repositories.ignored(names)
        except GitError:
            return without_git

    def _set_aside_ignored_files(self) -> None:
        if self._maybe_generated:
            self.generated |= self._ignored(self._maybe_generated)
            self._maybe_generated = []
