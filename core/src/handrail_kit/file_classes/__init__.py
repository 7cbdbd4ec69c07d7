"""What a file's name says about it. The names themselves are in the TOML files of this package.

The classes are named by purpose, because a folder that need not be searched is not necessarily safe
to delete. For example, `CACHES.matches("web/.next/trace")` is true.
"""

from collections.abc import Collection

from handrail_kit.file_classes._class import FileClass
from handrail_kit.file_classes._package_managers import PackageManager, package_managers
from handrail_kit.file_classes._secrets import is_secret_file, may_be_secret_file

INSTALLED = FileClass("installed")
"""Installed packages and tool caches that never hold anyone's work, such as `node_modules/`."""
CACHES = FileClass("caches")
"""Everything that tools make and can make again, wherever it lies. It includes `INSTALLED`."""
PACKAGE_CACHES = FileClass("package_caches")
"""What package managers download into the home folder. Match a path relative to the home."""
BUILD_OUTPUT = FileClass("build_output")
"""Folders such as `dist/`, which hold build output unless the repository tracks files in them."""
COMPILED = FileClass("compiled")
"""Libraries and other files that a compiler usually makes. One may still be the only copy."""
TEMPORARY = FileClass("temporary")
"""Folders such as `tmp/` and `logs/`. They are disposable, but nothing remakes them."""
LEFTOVERS = FileClass("leftovers")
"""Logs, swap files and other files that programs leave behind."""
BACKUPS = FileClass("backups")
"""Copies that editors and `patch` leave beside a file, such as `*.bak` and `*.orig`."""
LITTER = FileClass("litter")
"""Untracked files that are no part of the work, even where `.gitignore` does not list them."""
RUNTIME = FileClass("runtime")
"""Database journals, locks and pid files. They belong to a running process: never restore one."""
NOT_SEARCHED = FileClass("not_searched")
"""Large folders that a walk through a project may skip. They are not all safe to delete."""
THIRD_PARTY = FileClass("third_party")
"""Code that other projects wrote, whether it is installed or committed."""
GENERATED_SOURCE = FileClass("generated_source")
"""Code that a tool wrote and that projects often commit, such as `*.min.js` and `*_pb2.py`."""
LOCK_FILES = FileClass("lock_files")
"""The lock files of package managers. `package_managers` has the commands for the common ones."""
SAMPLES = FileClass("samples")
"""Folders of fixtures and examples. A manifest inside one is not a package of the project."""
DATA_FOLDERS = FileClass("data_folders")
"""Folders that are ignored because they are private or large, and not because a tool makes them."""
DATABASES = FileClass("databases")
"""Database files, dumps and infrastructure state."""
SECRET_FOLDERS = FileClass("secret_folders")
"""Folders of credentials, such as `.ssh/`."""
TESTS = FileClass("tests")
"""Tests and their data."""
PROSE = FileClass("prose")
"""Documentation and licences."""
SOURCE_CODE = FileClass("source_code")
"""Files in a programming language."""

_VIRTUAL_ENVIRONMENT = frozenset(
    {"bin", "etc", "include", "lib", "lib64", "man", "scripts", "share"}
    | {"pyvenv.cfg", "cachedir.tag", "pip-selfcheck.json", ".gitignore", ".lock", ".ds_store"}
)


def is_tool_folder(entries: Collection[str]) -> bool:
    """Whether a folder with these entries is a cache or a virtual environment, whatever its name.

    A virtual environment into which someone has put files of their own does not count.
    """
    if "pyvenv.cfg" in entries:
        return all(entry.lower() in _VIRTUAL_ENVIRONMENT for entry in entries)
    return "CACHEDIR.TAG" in entries


def is_generated(path: str) -> bool:
    """Whether a tool made this untracked file and can make it again, so that it is safe to delete.

    Pass a path that is relative to the project, as for `FileClass.matches`. A secret or a database
    inside a build folder does not count as generated.
    """
    if CACHES.matches(path):
        return True
    is_output = BUILD_OUTPUT.matches(path) or LEFTOVERS.matches(path)
    return is_output and not (DATABASES.matches(path) or may_be_secret_file(path))


__all__ = [
    "BACKUPS",
    "BUILD_OUTPUT",
    "CACHES",
    "COMPILED",
    "DATABASES",
    "DATA_FOLDERS",
    "GENERATED_SOURCE",
    "INSTALLED",
    "LEFTOVERS",
    "LITTER",
    "LOCK_FILES",
    "NOT_SEARCHED",
    "PACKAGE_CACHES",
    "PROSE",
    "RUNTIME",
    "SAMPLES",
    "SECRET_FOLDERS",
    "SOURCE_CODE",
    "TEMPORARY",
    "TESTS",
    "THIRD_PARTY",
    "FileClass",
    "PackageManager",
    "is_generated",
    "is_secret_file",
    "is_tool_folder",
    "may_be_secret_file",
    "package_managers",
]
