"""The files that Handrail stores: private, versioned and written atomically."""

from __future__ import annotations

import errno
import hashlib
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from handrail._caching import kept_path
from handrail._client import PLACE_VARIABLES
from handrail._errors import HandrailError

__all__ = [
    "LOCK_SECONDS",
    "Store",
    "config_dir",
    "data_dir",
    "digest",
    "locked",
    "private_dir",
    "refuse_special",
    "stamp",
    "state_dir",
    "write_atomic",
]

LOCK_SECONDS = 10
"""How long `locked` waits for another holder of the lock."""


@lru_cache(maxsize=16)
def _folder(kind: str, *_variables: str | None) -> Path:
    import platformdirs

    return Path(os.path.realpath(getattr(platformdirs, f"user_{kind}_dir")("handrail", False)))


_kept_places: dict[str, Path] = {}


def _place(kind: str) -> Path:
    return _kept_places.get(kind) or _folder(kind, *map(os.environ.get, PLACE_VARIABLES))


def keep_places() -> None:
    """Look the three folders up once and for all. The engine's environment never changes."""
    _kept_places.update({kind: _place(kind) for kind in ("config", "data", "state")})


def config_dir() -> Path:
    """Return the folder that holds the user's `handrail.toml`."""
    return _place("config")


def data_dir() -> Path:
    """Return the folder that holds the hook client."""
    return _place("data")


def state_dir() -> Path:
    """Return the folder for everything that Handrail stores. Only the user can enter it."""
    return _place("state")


def digest(content: str | bytes, length: int = 16) -> str:
    """Return the start of a SHA-256 hash in hexadecimal, for use in file names and keys."""
    data = content.encode("utf-8", "surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:length]


def stamp(path: str | Path) -> tuple[int, ...] | None:
    """Return a value that changes when a file or folder changes, or None if it does not exist."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    # On Windows, `st_ctime_ns` is the time of creation.
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def private_dir(folder: Path) -> Path:
    """Create `folder` and any missing parent for this user alone, and return `folder`."""
    if not folder.is_dir():
        private_dir(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def refuse_special(path: Path) -> None:
    """Raise `OSError` for a device or a pipe, which a symlink in a repository may point to."""
    if os.path.exists(path) and not (path.is_file() or path.is_dir()):
        raise OSError(errno.EINVAL, "Not a regular file", str(path))


def write_atomic(path: Path, content: str | bytes, mode: int | None = None) -> None:
    """Replace a file's content completely or not at all. A symlink is followed.

    Without `mode`, an existing file keeps its permissions and a new file follows the umask.
    """
    path = Path(os.path.realpath(path))
    refuse_special(path)
    if mode is None:
        with suppress(FileNotFoundError):
            mode = stat.S_IMODE(path.stat().st_mode)
    draft = path.with_name(f".handrail-{os.urandom(6).hex()}.tmp")
    try:
        create = 0o666 if mode is None else 0o600
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, create)) as file:
            file.write(content.encode() if isinstance(content, str) else content)
        if mode is not None:
            draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the lock for a file in the state folder, against other threads and processes."""
    from filelock import FileLock

    lock = FileLock(private_dir(path.parent) / f"{path.name}.lock", mode=0o600)
    with lock.acquire(LOCK_SECONDS, poll_interval=0.002):
        yield


class Store:
    """A JSON object in the state folder, stored in the file `name`.json with a format version."""

    def __init__(self, name: str, version: int = 1) -> None:
        self.path = kept_path(state_dir(), f"{name}.json")
        """The file."""
        self.version = version
        """The newest format version that the caller can read, and the one that is written."""

    def read(self) -> dict[str, Any]:
        """Return the stored object, which is empty if nothing has been stored yet."""
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["version"] > self.version:
                raise ValueError("a newer Handrail wrote it")
            return dict(stored["data"])
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise HandrailError(
                "state_unreadable",
                f"{self.path} cannot be read: {error}.",
                "Upgrade Handrail, or move that file away.",
            ) from error

    @contextmanager
    def edit(self) -> Iterator[dict[str, Any]]:
        """Yield the object under a lock and store the changes. Raises `OSError` if that fails."""
        with locked(self.path):
            data = self.read()
            before = self.path.read_bytes() if data else self.text({}).encode()
            yield data
            if (after := self.text(data).encode()) != before:
                write_atomic(self.path, after, 0o600)

    def write(self, data: dict[str, Any]) -> None:
        """Replace the object without locking. Use it for a private or locked store."""
        private_dir(self.path.parent)
        write_atomic(self.path, self.text(data), 0o600)

    def text(self, data: dict[str, Any]) -> str:
        """Return the file content that represents `data`."""
        return json.dumps({"version": self.version, "data": data})
