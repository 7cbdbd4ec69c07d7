"""Which of a project's files a person has trusted, pinned to their content."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from handrail._errors import HandrailError
from handrail.state import Store, digest

if TYPE_CHECKING:
    from handrail._context import Context


def _pin(content: bytes) -> str:
    """The same text has the same pin, however an editor or a checkout ends its lines."""
    return digest(content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"), 64)


class Trust:
    """Trust belongs to a repository, so it holds in all of its worktrees."""

    def __init__(self, context: Context) -> None:
        self.root = context.root
        home = context.repo.common_dir if context.repo else context.root
        self.store = Store(f"trust/{digest(str(home))}")

    def _key(self, path: Path) -> str:
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def holds(self, path: Path, content: bytes | None = None) -> bool:
        try:
            pins = self.store.read().get(self._key(path), ())
            if content is None and pins and os.path.isfile(path):
                content = path.read_bytes()
        except (HandrailError, OSError):
            return False
        return bool(pins) and content is not None and _pin(content) in pins

    def grant(self, contents: Mapping[Path, bytes]) -> None:
        """Pin the content that the person was shown, not what the files hold by now."""
        with self.store.edit() as pins:
            for path, content in contents.items():
                pins[self._key(path)] = [_pin(content)]

    def revoke(self) -> None:
        with self.store.edit() as pins:
            pins.clear()
