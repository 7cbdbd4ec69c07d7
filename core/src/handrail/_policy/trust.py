"""Records which content of a project's files a person has trusted."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from handrail._caching import cached_property
from handrail._errors import HandrailError
from handrail._plugins import Plugins
from handrail._policy.layers import entry_hash
from handrail._policy.merging import direction_of, entries, key_of
from handrail._policy.parsing import parse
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


@lru_cache(maxsize=64)
def _entry_hashes(plugins: Plugins, path: Path, content: bytes) -> frozenset[str]:
    try:
        sections = parse(plugins, path, content).values()
    except HandrailError:
        return frozenset()  # The file is no policy, but a pack or a tool's configuration.
    return frozenset(
        entry_hash(key_of(type(values), name), entry)
        for values in sections
        for name in values.model_fields_set
        for entry in entries(getattr(values, name), direction_of(type(values), name))
    )


class Trust:
    """What a person has trusted in one repository. Trust holds in all of its worktrees."""

    def __init__(self, context: Workspace) -> None:
        self.root, self.repo = context.root, context.repo
        name = digest(str(self.repo.common_dir if self.repo else self.root))
        self.store = Store(f"trust/{name}")
        """The hashes of the trusted files, by file name."""
        self._entry_store = Store(f"trust/{name}-entries")
        self._plugins = context._plugins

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
        for path, content in contents.items():
            self.remember_entries(path, content)

    @cached_property
    def entries(self) -> frozenset[str]:
        """The hashes of all the policy settings that were ever trusted here."""
        try:
            return frozenset(self._entry_store.read().get("entries", ()))
        except HandrailError:
            return frozenset()

    def remember_entries(self, path: Path, content: bytes) -> None:
        """Trust each setting of a trusted policy file, so that it outlasts edits and branches."""
        hashes = _entry_hashes(self._plugins, path, content)
        if not hashes <= self.entries:
            with self._entry_store.edit() as stored:
                self.entries = hashes.union(stored.get("entries", ()))
                stored["entries"] = sorted(self.entries)

    def revoke(self) -> None:
        """Forget everything that was trusted in this repository."""
        with self.store.edit() as pins:
            pins.clear()
        self._entry_store.path.unlink(missing_ok=True)
        self._pins, self.entries = pins, frozenset()
