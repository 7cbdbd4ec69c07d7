"""Remembers that a checkpoint failed, so that `status` and `doctor` show it until one succeeds."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from handrail import HandrailError
from handrail.state import Store
from handrail_checkpoints import stores

_NAME = "failure"


def _store(root: Path) -> Store:
    return Store(f"{stores.FOLDER}/{stores.folder_of(root).name}/{_NAME}")


def note(root: Path, reason: str) -> None:
    with suppress(OSError):
        _store(root).write({"reason": reason})


def clear(root: Path) -> None:
    with suppress(OSError):
        os.unlink(f"{stores.folder_of(root)}/{_NAME}.json")


def last(root: Path) -> str:
    with suppress(HandrailError):
        return str(_store(root).read().get("reason", ""))
    return ""
