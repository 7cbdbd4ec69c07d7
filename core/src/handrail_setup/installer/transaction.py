"""Changes several files so that all or none change, even if the process is killed halfway."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from handrail import HandrailError
from handrail.state import Store, refuse_special, write_atomic


@dataclass(frozen=True)
class FileChange:
    """A file's text before and after. None stands for a missing file."""

    path: Path
    before: str | None
    after: str | None
    mode: int | None = None


def current_text(path: Path) -> str | None:
    refuse_special(path)
    try:
        return path.read_bytes().decode(errors="surrogateescape")
    except FileNotFoundError:
        return None


def _journal() -> Store:
    return Store("install-journal")


def apply(changes: Sequence[FileChange]) -> None:
    """Write the changes to a journal first, and then to the files."""
    parents = {folder for change in changes for folder in change.path.parents}
    with _journal().edit() as journal:
        journal["changes"] = [asdict(change) | {"path": str(change.path)} for change in changes]
        journal["folders"] = sorted(str(folder) for folder in parents if not folder.exists())
    try:
        for change in changes:
            _put(change.path, change.after, change.mode)
    except BaseException as error:
        roll_back()
        if isinstance(error, OSError):
            raise HandrailError(
                "cannot_write",
                f"{change.path} cannot be written: {error.strerror}. Nothing was changed.",
                "Fix that and run the command again.",
            ) from error
        raise
    _journal().path.unlink()


def is_unfinished() -> bool:
    return _journal().path.exists()


def roll_back() -> bool:
    """Undo an unfinished run, except in files that have changed since. True if there was one."""
    journal = _journal().read()
    for change in journal.get("changes", ()):
        path = Path(change["path"])
        for draft in Path(os.path.realpath(path)).parent.glob(".handrail-*.tmp"):
            draft.unlink(missing_ok=True)
        with suppress(NotADirectoryError):
            if current_text(path) == change["after"]:
                _put(path, change["before"], change["mode"])
    remove_empty(journal.get("folders", ()))
    _journal().path.unlink(missing_ok=True)
    return bool(journal)


def remove_empty(folders: Iterable[str]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            os.rmdir(folder)


def _put(path: Path, text: str | None, mode: int | None) -> None:
    if text is None:
        Path(os.path.realpath(path)).unlink(missing_ok=True)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, text.encode(errors="surrogateescape"), mode)
