"""Says from a file's location whether the file is worth keeping."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from pathlib import Path

from handrail import Context, cached_property, context_for, lazy_pattern
from handrail.git import GitError, Repository
from handrail.state import state_dir
from handrail_kit.file_classes import BUILD_OUTPUT, CACHES, PACKAGE_CACHES, RUNTIME, is_generated
from handrail_kit.git import ignored_files
from handrail_kit.locations import is_temporary
from handrail_run.caller import Caller

_SYSTEM_FOLDERS = ("/dev/", "/proc/", "/sys/", "/run/user/", "/run/lock/", "/var/cache/")
_SQLITE_JOURNAL = lazy_pattern(r"(.*)-(?:wal|journal)", re.DOTALL)
_STATE_FOLDERS = (".", ".config/", ".local/share/", ".local/state/")
_CACHED_FOLDERS = 2048
_MAX_DEPTH = 100  # Keeps the recursion within Python's limit.


def with_all_plugins(context: Context) -> Context:
    """Return a context with every plugin loaded, which masking secrets and knowing hosts need."""
    return context_for(context.event)


def git_folder_of(path: str) -> str | None:
    """The `.git` folder or bare repository that contains `path`, if there is one."""
    before, found, _ = path.partition(".git/")
    return f"{before}.git" if found else None


class Places:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._state = f"{os.path.realpath(state_dir())}/"
        self._bases = [f"{folder}/" for folder in (context.root, context.home)]
        worktrees = context.repo.worktrees if context.repo else []
        self._own_folders = [*self._bases, *(f"{root}/" for root in worktrees)]
        cache = context.env.get("XDG_CACHE_HOME")
        self._disposable = (
            (*_SYSTEM_FOLDERS, f"{os.path.realpath(cache)}/") if cache else _SYSTEM_FOLDERS
        )
        self._is_disposable_folder = lru_cache(_CACHED_FOLDERS)(self._is_disposable_folder_uncached)
        self._is_ignored = lru_cache(_CACHED_FOLDERS)(_is_ignored)

    def is_handrail_state(self, path: str) -> bool:
        """Whether the path is the folder in which the kept files are stored, or lies inside it."""
        return f"{path}/".startswith(self._state)

    def contains_handrail_state(self, path: str) -> bool:
        return self._state.startswith(f"{path}/")

    def holds_nothing_to_keep(self, folder: str) -> bool:
        """Whether a folder is disposable, together with everything below it."""
        folder = f"{folder.rstrip('/')}/"
        has_more_inside = any(own.startswith(folder) for own in (*self._own_folders, self._state))
        is_state = self.is_handrail_state(folder)
        return not (has_more_inside or is_state) and self._is_disposable_folder(folder)

    def is_disposable(self, path: str, *, is_folder: bool = False) -> bool:
        """Whether the file is temporary or belongs to a cache. This is quick and never runs git."""
        if is_folder:
            return self._is_disposable_folder(f"{path}/")
        folder, _, name = path.rpartition("/")
        return self._is_disposable_folder(f"{folder}/") or CACHES.matches(name)

    def _is_disposable_folder_uncached(self, folder: str) -> bool:
        # A build makes thousands of folders, and most of them can inherit their parent's answer.
        parent = folder[: folder.rfind("/", 0, -1) + 1] if folder.count("/") < _MAX_DEPTH else ""
        may_inherit = parent and not any(own.startswith(parent) for own in self._own_folders)
        if may_inherit and self._is_disposable_folder(parent):
            return True
        # Only the part below the project or the home counts, since either may lie in a `.cache`.
        base = next((base for base in self._bases if folder.startswith(base)), "/")
        inside = folder.removeprefix(base)
        if CACHES.matches(inside) or PACKAGE_CACHES.matches(inside):
            return True
        if any(folder.startswith(each) and not base.startswith(each) for each in self._disposable):
            return True
        return is_temporary(self._context, Path(folder, "file"))

    def is_routine(self, path: str, caller: Caller, *, is_folder: bool) -> bool:
        """Whether destroying the file is a program's ordinary housekeeping. This may run git."""
        if git_folder_of(path):
            return caller.program == "git" or caller.program.startswith("git-")
        if RUNTIME.matches(os.path.basename(path)):
            # A journal may hold committed data, unless the database's own program removes it.
            journal = _SQLITE_JOURNAL.fullmatch(path)
            return not journal or caller.has_open(journal[1])
        is_in_dot_folder = path.startswith(f"{self._context.home}/.")
        if is_in_dot_folder and path.startswith(self._host_state.get(caller.program, ())):
            return True
        return self._is_ignored_output(f"{path}/" if is_folder else path)

    @cached_property
    def _host_state(self) -> dict[str, tuple[str, ...]]:
        """For each agent's program, how the paths of its own settings and history begin."""
        from handrail.hosts import Host  # These imports would delay the command's start.
        from handrail_kit.hosts.facts import hosts_with

        home = self._context.home
        return {
            host.program: tuple(f"{home}/{folder}{host.name}" for folder in _STATE_FOLDERS)
            for host in hosts_with(self._context.once(with_all_plugins), Host).values()
        }

    def _is_ignored_output(self, path: str) -> bool:
        """A name such as `build` or `x.log` proves nothing by itself, so git must ignore it too."""
        if not is_generated(path.lstrip("/")) or not (repo := Repository.find(Path(path).parent)):
            return False
        name = os.path.relpath(path, repo.root) + ("/" if path.endswith("/") else "")
        if not is_generated(name):
            return False
        parts = name.split("/")
        for depth, part in enumerate(parts[:-1], 1):
            if part in BUILD_OUTPUT.folders:  # One question then covers the whole folder.
                return self._is_ignored(repo.root, repo.git_dir, "/".join(parts[:depth]))
        return self._is_ignored(repo.root, repo.git_dir, name)


def _is_ignored(root: Path, git_dir: Path, name: str) -> bool:
    try:
        return bool(ignored_files(Repository(root, git_dir), [name]))
    except GitError:
        return False
