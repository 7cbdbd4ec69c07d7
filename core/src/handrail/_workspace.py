"""Where a request takes place: its folder, environment, project and repository."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from handrail._caching import cached_property, kept_path
from handrail._errors import HandrailError
from handrail._plugins import Plugins
from handrail.git import Repository
from handrail.state import Store, digest

T = TypeVar("T")
POLICY_FILE = "handrail.toml"
"""The name of the user's and the project's policy files."""


def _root_marker(folder: Path) -> Store:
    return Store(f"projects/{digest(str(folder))}/root")


class Workspace:
    """The part of `Context` that the policy is loaded from."""

    def __init__(
        self, plugins: Plugins, cwd: Path, env: Mapping[str, str], session_id: str, dry_run: bool
    ) -> None:
        self._plugins, self._session_id = plugins, session_id
        self.dry_run = dry_run
        """True for `check`, `explain` and replays. Judge as usual, but store and use up nothing."""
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
        """The project's git worktree, or None if the project is not in git."""
        found = self.repository_at(self.cwd)
        if found and found.root == self.home and self._plain_root != self.home:
            return None  # A repository of dotfiles does not make the whole home one project.
        return found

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
        """The project's folder.

        This is the git worktree. Without git, it is the nearest folder with a policy file, and
        otherwise the folder in which the agent's session began.
        """
        return self.repo.root if self.repo else self._plain_root

    @cached_property
    def _plain_root(self) -> Path:
        folders = (self.cwd, *self.cwd.parents)
        for folder in folders:
            if os.path.isfile(folder / POLICY_FILE):
                return folder
        with suppress(OSError, HandrailError):
            if self._session_id:
                return self._session_root()
            # A person's command in a subfolder finds the project that an agent worked in.
            known = (folder for folder in folders if _root_marker(folder).path.exists())
            return next(known, self.cwd)
        return self.cwd

    def _session_root(self) -> Path:
        """Return the session's first folder outside git, which stays the root after any `cd`."""
        store = Store(f"sessions/{digest(self._session_id)}/root")
        first = store.read().get("path")
        if first and self.cwd.is_relative_to(first):
            return Path(first)
        holds_everything = self.home.is_relative_to(self.cwd)
        if not first and not holds_everything and not self.dry_run:
            store.write({"path": str(self.cwd)})
            _root_marker(self.cwd).write({})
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
