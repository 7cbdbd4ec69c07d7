"""Applies the kit's classes of files to paths that may name either a file or a folder."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from handrail_kit import file_classes
from handrail_kit.file_classes import FileClass

TEMPLATE_SUFFIXES = (".example", ".sample", ".template", ".defaults", ".dist")


def in_class(file_class: FileClass, parts: Sequence[str]) -> bool:
    path = "/".join(parts)
    return file_class.matches(path) or file_class.matches(f"{path}/")


def is_cache(parts: Sequence[str]) -> bool:
    return in_class(file_classes.CACHES, parts)


def is_leftover(name: str) -> bool:
    """Whether the file is a log, a swap file, an editor's backup or the like."""
    return file_classes.LEFTOVERS.matches(name) or file_classes.BACKUPS.matches(name)


def is_output_folder(name: str) -> bool:
    return name in file_classes.BUILD_OUTPUT.folders or name in file_classes.TEMPORARY.folders


def is_output(parts: Sequence[str]) -> bool:
    """Whether the names in a relative path alone mark it as a tool's output."""
    return is_cache(parts) or any(map(is_output_folder, parts)) or is_leftover("".join(parts[-1:]))


def may_be_secret(path: Path) -> bool:
    """A backup such as `.env.bak` does not count, because it is not the only copy."""
    return file_classes.may_be_secret_file(path.as_posix()) and not is_leftover(path.name)


def is_database(path: Path) -> bool:
    return file_classes.DATABASES.matches(path.name) and not is_cache([path.name])


def is_precious(path: Path) -> bool:
    """Whether the name is that of a secret file or a database, which no tool could make again."""
    return may_be_secret(path) or is_database(path)


def is_probably_generated(parts: Sequence[str]) -> bool:
    """Whether a file that git ignores is likely to be a tool's, though nothing guarantees it."""
    likely = (
        file_classes.TEMPORARY,
        file_classes.COMPILED,
        file_classes.GENERATED_SOURCE,
        file_classes.THIRD_PARTY,
        file_classes.LOCK_FILES,
    )
    return any(in_class(file_class, parts) for file_class in likely)
