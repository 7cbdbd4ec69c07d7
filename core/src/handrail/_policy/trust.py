"""Records which content of a project's files a person has trusted."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from handrail._caching import cached_property
from handrail._errors import HandrailError
from handrail._workspace import Workspace
from handrail.state import Store, digest


def _pin(content: bytes) -> str:
    """Return a hash of the content that ignores line endings and a byte-order mark."""
    return digest(content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"), 64)


def _pin_of(path: Path) -> str | None:
    try:
        return _pin(path.read_bytes()) if os.path.isfile(path) else None
    except OSError:
        return None


class Trust:
    """What a person has trusted in one repository. Trust holds in all of its worktrees."""

    def __init__(self, context: Workspace) -> None:
        self.root, self.repo = context.root, context.repo
        self.store = Store(f"trust/{digest(str(self.repo.common_dir if self.repo else self.root))}")
        """The stored hashes, by file name."""

    @property
    def _roots(self) -> list[Path]:
        return self.repo.worktrees if self.repo else [self.root]

    def _key(self, path: Path) -> str:
        roots = [self.root] if path.is_relative_to(self.root) else self._roots
        inside = (path.relative_to(root) for root in roots if path.is_relative_to(root))
        return next(inside, path).as_posix()

    @cached_property
    def _pins(self) -> dict[str, Any]:
        try:
            return self.store.read()
        except HandrailError:
            return {}

    def pinned(self) -> list[Path]:
        """Return the files that were trusted, whether or not they have changed since."""
        return [self.root / key for key in self._pins]

    def holds(self, path: Path, content: bytes | None = None) -> bool:
        """Return whether the file is trusted with `content`, or else with its content on disk."""
        pins = self._pins.get(self._key(path)) if self._pins else None
        if not pins:
            return False
        return (_pin_of(path) if content is None else _pin(content)) in pins

    def grant(self, contents: Mapping[Path, bytes]) -> None:
        """Pin the content that the person was shown, not what the files hold by now.

        An older pin is kept only while another worktree has that content.
        """
        with self.store.edit() as pins:
            for path, content in contents.items():
                key = self._key(path)
                in_use = {_pin_of(root / key) for root in self._roots if root / key != path}
                pins[key] = sorted({_pin(content), *in_use.intersection(pins.get(key, ()))})
        self._pins = pins

    def revoke(self) -> None:
        """Forget everything that was trusted in this repository."""
        with self.store.edit() as pins:
            pins.clear()
        self._pins = pins
