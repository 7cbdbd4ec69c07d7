"""Finds each project's store in the state folder."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from handrail import Context, HandrailError
from handrail.state import Store, digest, state_dir
from handrail_checkpoints.database import FILE_NAME
from handrail_checkpoints.filesystem import birth_time
from handrail_kit.paths import temp_folders

FOLDER = "checkpoints"
FIRST_FORMAT_INDEX = "index.json"


def all_stores_folder() -> Path:
    return state_dir() / FOLDER


def folder_of(root: Path) -> Path:
    return _folder_of(state_dir(), root)


@lru_cache(maxsize=64)
def _folder_of(state: Path, root: Path) -> Path:
    return state / FOLDER / digest(str(root))


def has_store(root: Path) -> bool:
    """Whether the project has checkpoints, perhaps from before its folder was renamed."""
    folder = folder_of(root)
    if os.path.exists(f"{folder}/{FILE_NAME}") or os.path.exists(folder / FIRST_FORMAT_INDEX):
        return True
    return _follow_rename(root)


def is_project(context: Context, root: Path) -> bool:
    """The home and the temp folder are too wide to keep. Only named files are kept there."""
    return _is_project(root, context.home, tuple(temp_folders(context.env)))


@lru_cache(maxsize=64)
def _is_project(root: Path, home: Path, temporary: tuple[str, ...]) -> bool:
    return not home.is_relative_to(root) and root not in map(Path, temporary)


def _identity(root: Path) -> list[float | None] | None:
    """What a folder keeps when it is renamed. An inode alone may be given to a new folder."""
    try:
        return [root.stat().st_ino, birth_time(root)]
    except OSError:
        return None


def _label(folder: Path) -> Store:
    return Store(f"{FOLDER}/{folder.name}/project")


def write_label(root: Path) -> None:
    """Note which project a store belongs to."""
    _label(folder_of(root)).write({"root": str(root), "identity": _identity(root)})


def labelled() -> Iterator[tuple[Path, Path, object]]:
    """Each store's folder, with its project's root and that root's identity."""
    for folder in sorted(all_stores_folder().glob("*/")):
        with suppress(HandrailError):
            label = _label(folder).read() or Store(f"{FOLDER}/{folder.name}/index").read()
            if label:
                yield folder, Path(label["root"]), label.get("identity")


def _follow_rename(root: Path) -> bool:
    stores = list(labelled())
    identity = _identity(root) if stores else None
    for folder, old_root, old_identity in stores:
        if identity and identity == old_identity and identity != _identity(old_root):
            with suppress(OSError):
                folder.rename(folder_of(root))
                write_label(root)
                return True
    return False


def disk_usage(folder: Path) -> int:
    """The bytes that deleting the folder would free. A file that is still linked frees nothing."""
    links: dict[int, int] = {}
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                info = os.lstat(f"{parent}/{name}")
                links[info.st_ino] = links.get(info.st_ino, 0) + 1
                if links[info.st_ino] == info.st_nlink:
                    total += info.st_size
    return total


def size_text(size: int) -> str:
    return f"{size / (1 << 20):,.1f} MiB"


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
