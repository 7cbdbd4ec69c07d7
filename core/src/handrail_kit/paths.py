r"""Understands the ways in which a path is spelled, on Windows as on other systems.

On Windows one folder may be spelled `C:\Users\me`, `c:/users/me`, `/c/Users/me` in Git Bash, or
`\\?\C:\Users\me` as the target of a junction. `portable` turns all of these into `C:/Users/me`,
a form that the system accepts and that can be split at `/`. Elsewhere it changes nothing.
"""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from handrail import lazy_pattern

__all__ = [
    "IS_WINDOWS",
    "POSIX_TEMP_FOLDERS",
    "is_absolute",
    "is_under",
    "portable",
    "real_folder",
    "real_path",
    "split_root",
    "temp_folders",
]

IS_WINDOWS = os.name == "nt"
"""Whether this machine's paths are those of Windows."""
_GIT_BASH_DRIVE = lazy_pattern(r"(?:/cygdrive)?/([A-Za-z])(?=/|$)")
_WINDOWS_ROOT = lazy_pattern(r"[A-Za-z]:(?=/|$)|//[^/]+/[^/]+")
POSIX_TEMP_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", "/var/folders")
"""The usual folders for temporary files on Linux and macOS."""


def portable(path: str | os.PathLike[str], env: Mapping[str, str] = {}) -> str:
    """Return a path of this machine with `/` between its parts, and with any drive as `C:`.

    On Windows, `env` gives the meaning of Git Bash's `/tmp` and of a leading `%NAME%`.
    """
    text = os.fspath(path)
    if not IS_WINDOWS:
        return text
    if variable := re.match(r"%(\w+)%|\$env:(\w+)", text, re.IGNORECASE):
        name = (variable[1] or variable[2]).upper()
        text = env.get(name, variable[0]) + text[variable.end() :]
    elif (text == "/tmp" or text.startswith("/tmp/")) and env.get("TEMP"):
        text = real_folder(env["TEMP"]) + text.removeprefix("/tmp")
    text = re.sub(r"^//\?/(UNC/)?", lambda m: "//" if m[1] else "", text.replace("\\", "/"))
    if drive := _GIT_BASH_DRIVE.match(text):
        text = f"{drive[1]}:{text[drive.end() :] or '/'}"
    return text[0].upper() + text[1:] if text[1:2] == ":" else text


def split_root(text: str) -> tuple[str | None, str]:
    """Split a portable path into its root and the rest. The root of a relative path is None.

    The root is a drive such as `C:`, a share such as `//server/files`, or "" before a leading `/`.
    """
    if IS_WINDOWS and (root := _WINDOWS_ROOT.match(text)):
        return root[0], text[root.end() :]
    return ("" if text.startswith("/") else None), text


def is_absolute(text: str) -> bool:
    """Return whether a path, in any spelling, does not depend on the working directory."""
    return split_root(portable(text))[0] is not None


def real_path(cwd: Path, spelled: str, env: Mapping[str, str] = {}) -> Path:
    """Return the path that `spelled` names from `cwd`, with symlinks and junctions resolved."""
    return Path(os.path.realpath(os.path.join(cwd, portable(spelled, env))))


def is_under(path: str | os.PathLike[str], folder: str | os.PathLike[str]) -> bool:
    """Return whether `path` is `folder` or lies in it. Windows ignores letter case."""
    inner, outer = portable(path), portable(folder)
    if IS_WINDOWS:
        inner, outer = inner.lower(), outer.lower()
    return f"{inner}/".startswith(outer.rstrip("/") + "/")


def temp_folders(env: Mapping[str, str]) -> list[str]:
    """Return the portable real paths of the folders for temporary files."""
    named = [env.get(name, "") for name in (("TEMP", "TMP") if IS_WINDOWS else ("TMPDIR",))]
    return [real_folder(folder) for folder in (*POSIX_TEMP_FOLDERS, *named) if is_absolute(folder)]


@lru_cache(maxsize=256)
def real_folder(folder: str) -> str:
    """Return the portable real path of a well-known folder, which is resolved once per process."""
    if IS_WINDOWS and not split_root(portable(folder))[0]:
        return folder  # Git Bash maps a folder such as `/var` into its own installation.
    return portable(os.path.realpath(portable(folder)))
