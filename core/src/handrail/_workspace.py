"""Where a request takes place: its folder, environment, project and repository."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from handrail._caching import cached_property, kept_path
from handrail._plugins import Plugins
from handrail.git import Repository

T = TypeVar("T")
POLICY_FILE = "handrail.toml"
"""The name of the user's and the project's policy files."""


class Workspace:
    """The part of `Context` that the policy is loaded from."""

    def __init__(self, plugins: Plugins, cwd: Path, env: Mapping[str, str]) -> None:
        self._plugins = plugins
        self.env = env
        """The caller's environment variables. The engine's own `os.environ` is not the caller's."""
        self.cwd = kept_path(os.path.realpath(cwd))
        """The caller's working directory, with symlinks resolved."""
        self._repositories: dict[Path, Repository] = {}
        self._computed: dict[Callable[[Any], Any], Any] = {}

    @cached_property
    def home(self) -> Path:
        """The user's home folder."""
        return kept_path(os.path.realpath(self.env.get("HOME") or Path.home()))

    @cached_property
    def repo(self) -> Repository | None:
        """The git worktree that contains `cwd`, or None outside git."""
        return self.repository_at(self.cwd)

    def repository_at(self, path: Path) -> Repository | None:
        """Return the innermost worktree that contains `path`.

        All gates get the same object for a worktree, so they share one `git status`.
        """
        found, named = Repository.find(path), self._repository_from_env
        if named and path.is_relative_to(named.root):
            is_inner = found is not None and named.root in found.root.parents
            if not is_inner:
                found = named
        return found and self._repositories.setdefault(found.root, found)

    @cached_property
    def _repository_from_env(self) -> Repository | None:
        return Repository.named_by(self.env, self.cwd)

    @cached_property
    def root(self) -> Path:
        """The project's folder: the worktree, else the nearest with a policy file, else `cwd`."""
        if self.repo:
            return self.repo.root
        for folder in (self.cwd, *self.cwd.parents):
            if os.path.isfile(folder / POLICY_FILE):
                return folder
        return self.cwd

    def resolve(self, spelled: str | os.PathLike[str]) -> Path:
        """Return the real path that a tool or a user means by `spelled`, which may start with ~."""
        text = os.fspath(spelled)
        if text == "~" or text.startswith("~/"):
            text = f"{self.home}{text[1:]}"
        return Path(os.path.realpath(self.cwd / text))

    def name(self, path: Path) -> str:
        """Return a path as messages show it: relative to the project or the home, with `/`."""
        for folder, prefix in ((self.root, ""), (self.home, "~/")):
            if path != folder and path.is_relative_to(folder):
                return prefix + path.relative_to(folder).as_posix()
        return path.as_posix()

    def once(self, compute: Callable[[Self], T]) -> T:
        """Return `compute(self)`, which is called only once for this request."""
        if compute not in self._computed:
            self._computed[compute] = compute(self)
        result: T = self._computed[compute]
        return result
