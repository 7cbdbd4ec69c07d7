"""Classifies a path as part of the project, as disposable, or as vital to the machine."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from handrail import Context, Script, cached_property, lazy_pattern
from handrail.git import Repository
from handrail_guard.letter_case import Spellings
from handrail_guard.settings import GuardSettings
from handrail_guard.stops import Unproven
from handrail_kit.globs import path_matches
from handrail_kit.paths import is_absolute, is_under, portable, real_folder, temp_folders

USER_CACHES = (
    "/var/cache", "/var/lib/apt/lists", "~/.cache", "~/Library/Caches", "~/.npm", "~/.yarn/cache",
    "~/.pnpm-store", "~/.local/share/pnpm/store", "~/.bun/install/cache", "~/.cargo/registry",
    "~/.cargo/git", "~/.gradle/caches", "~/.m2/repository", "~/.ivy2/cache", "~/.nuget/packages",
    "~/go/pkg", "~/.ccache", "~/.node-gyp", "~/Library/Developer/Xcode/DerivedData",
)  # fmt: skip
AGENT_NOTES = (".claude/plans/*", ".claude/tmp/*", ".claude/projects/*/memory/*")
SYSTEM_FOLDERS = frozenset(
    f"{prefix}/{name}"
    for prefix in ("", "/usr", "/private")
    for name in ("bin", "sbin", "lib", "lib64", "boot", "dev", "etc", "usr", "var", "home", "root",
                 "opt", "Users", "System", "Library", "Applications")
)  # fmt: skip
PERSONAL_FOLDERS = ("Desktop", "Documents", "Downloads", "Movies", "Music", "Pictures", "Videos")
DATA_STORES = (
    *(f"~/{name}" for name in PERSONAL_FOLDERS),
    "~/Library", "~/.config", "~/.local", "~/.gnupg", "~/.kube",
    "/data", "/srv", "/var/www", "/var/www/html", "/var/backups", "/var/lib/docker",
    "/var/lib/docker/volumes*", "/var/lib/containers", "/var/lib/containers/storage/volumes*",
    *(f"/var/lib/{name}{inside}" for name in ("mysql", "mongodb", "postgresql", "redis")
      for inside in ("", "/*")),
    "/mnt/data*", "/mnt/backup*", "/media/*", "/Volumes/*",
)  # fmt: skip
"""Deleting one of these folders stops even when it is unmounted or cannot be read."""


_WINDOWS_SYSTEM_FOLDER = lazy_pattern(
    r"(?i)[a-z]:/(windows(/system32)?|program files[^/]*|programdata|users(/[^/]+)?)"
)


def _is_system_folder(path: Path) -> bool:
    name = portable(path)
    return name in SYSTEM_FOLDERS or bool(_WINDOWS_SYSTEM_FOLDER.fullmatch(name))


@lru_cache(maxsize=64)
def _real_paths(home: Path, folders: tuple[str, ...]) -> tuple[str, ...]:
    spelled = (f"{home}{folder[1:]}" if folder[:1] == "~" else folder for folder in folders)
    real = (real_folder(folder) for folder in spelled if is_absolute(folder))
    return tuple(folder for folder in real if folder not in ("/", portable(home)))


@lru_cache(maxsize=16)
def _as_paths(folders: tuple[str, ...]) -> frozenset[Path]:
    return frozenset(map(Path, folders))


class Places:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.settings = context.settings(GuardSettings)
        self._repositories: dict[Path, Repository | None] = {}
        self._disposable: dict[Path, bool] = {}

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings([self.context.root, self.context.home])

    @cached_property
    def _unseen_working_folder(self) -> Path | None:
        """The folder in which the host runs the call, if Handrail cannot see it."""
        tool = self.context.event.tool
        scripts = (
            [e for e in tool.effects if isinstance(e, Script) and not e.remote] if tool else []
        )
        folders = (self.context.cwd, *(script.cwd for script in scripts))
        return next((folder for folder in folders if folder and not os.path.isdir(folder)), None)

    def require_visible(self, path: Path) -> None:
        """A missing path proves nothing if the agent may see other files than Handrail does."""
        if self._unseen_working_folder and not os.path.lexists(path):
            raise Unproven(f"Handrail cannot see the folder {self._unseen_working_folder}")

    @cached_property
    def temp_folders(self) -> tuple[str, ...]:
        return _real_paths(self.context.home, tuple(temp_folders(self.context.env)))

    def is_temp_folder(self, path: Path) -> bool:
        """Whether the path is a temp folder itself, and not something in one."""
        return path in _as_paths(self.temp_folders)

    @cached_property
    def _temp_and_cache_folders(self) -> tuple[str, ...]:
        caches = (*USER_CACHES, self.context.env.get("XDG_CACHE_HOME", ""))
        return self.temp_folders + _real_paths(self.context.home, caches)

    @cached_property
    def project_roots(self) -> list[Path]:
        """The project's worktrees. An agent started in the home or the temp folder has none."""
        context = self.context
        roots = context.repo.worktrees if context.repo else [context.root]
        return [r for r in roots if not self.is_vital(r) and not self.is_temp_folder(r)]

    def project_of(self, path: Path) -> Path | None:
        """The root of the project's innermost worktree that holds `path`."""
        holders = (root for root in self.project_roots if is_under(path, root))
        return max(holders, key=lambda root: len(str(root)), default=None)

    def is_vital(self, path: Path) -> bool:
        """Whether the path is the home, a folder above the home, or a system folder."""
        is_root = path == path.parent
        return is_root or is_under(self.context.home, path) or _is_system_folder(path)

    def is_system_file(self, path: Path) -> bool:
        in_system_folder = any(map(_is_system_folder, path.parents))
        return in_system_folder and not is_under(path, self.context.home)

    def is_personal_document(self, path: Path) -> bool:
        """Whether it lies in a folder such as `~/Documents`, and not in a repository there."""
        folders = (self.context.home / name for name in PERSONAL_FOLDERS)
        return any(is_under(path, folder) for folder in folders) and not self.repository(path)

    def is_data_store(self, path: Path) -> bool:
        home = portable(self.context.home)
        is_listed = any(
            fnmatchcase(portable(path), each.replace("~", home)) for each in DATA_STORES
        )
        return is_listed and path.suffix not in (".pid", ".sock", ".lock")

    def is_disposable(self, path: Path) -> bool:
        """Whether the path is allowed by the settings, or lies in a temp folder or a cache.

        A home or a project that lies in a temp folder is not disposable.
        """
        if path not in self._disposable:
            self._disposable[path] = self._is_disposable(path)
        return self._disposable[path]

    def _is_disposable(self, path: Path) -> bool:
        allowed = self.settings.allow_paths
        if allowed and path_matches(path, allowed, self.context):
            return True
        name = portable(path)
        folder = max(
            (f for f in self._temp_and_cache_folders if is_under(name, f)), key=len, default=None
        )
        if folder and not self._touches_home_or_project(path, folder):
            return True
        return ".claude" in path.parts and any(map(path.match, AGENT_NOTES))

    def _touches_home_or_project(self, path: Path, temp_folder: str) -> bool:
        return any(
            is_under(kept, path) or (is_under(kept, temp_folder) and is_under(path, kept))
            for kept in (self.context.home, *self.project_roots)
        )

    def repository(self, path: Path) -> Repository | None:
        """The worktree that holds `path`. A home that is kept in git does not count as one."""
        folder = path if is_folder(path) else path.parent
        if folder not in self._repositories:
            repo = self.context.repository_at(folder)
            self._repositories[folder] = None if repo and self.is_vital(repo.root) else repo
        return self._repositories[folder]


def is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def has_content(path: Path) -> bool:
    return os.path.isfile(path) and not os.path.islink(path) and os.path.getsize(path) > 0


def is_missing(path: Path) -> bool:
    """A path in a folder that this user cannot read is not known to be missing."""
    try:
        os.lstat(path)
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False
