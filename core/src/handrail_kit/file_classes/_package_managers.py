"""Lock files, and the package managers that they belong to."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from handrail_kit.file_classes._data import table


class PackageManager(NamedTuple):
    """The program that a lock file belongs to, and its commands."""

    program: str
    language: str
    """`node`, `python`, `go` or `rust`."""
    install: str = ""
    """The command that installs the locked versions. It is empty if every build does that."""
    check: str = ""
    """The command that fails if the lock file no longer matches the manifest, if there is one."""


@cache
def package_managers() -> Mapping[str, PackageManager]:
    """Each lock file's name with its manager. Where a folder has several, the earliest wins."""
    return {name: PackageManager(**entry) for name, entry in table("package_managers").items()}
