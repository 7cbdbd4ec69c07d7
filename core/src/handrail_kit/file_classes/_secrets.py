"""Recognises the files that hold credentials, by name."""

from __future__ import annotations

import os
import re
from functools import cache
from typing import NamedTuple

from handrail_kit.file_classes._data import table


class _Patterns(NamedTuple):
    always: re.Pattern[str]
    always_in_folder: re.Pattern[str]
    sometimes: re.Pattern[str]
    harmless: re.Pattern[str]
    code_suffixes: tuple[str, ...]


@cache
def _patterns() -> _Patterns:
    data = table("secret_files")

    def path_end(entries: list[str]) -> str:
        return f"/(?:{'|'.join(entries)}){data['copy_suffix']}?$"

    # Most entries concern only the file's own name, and need not be tried on each folder.
    in_folder = [entry for entry in data["always"] if "/" in entry.replace("[^/]", "")]
    own_names = [entry for entry in data["always"] if entry not in in_folder]
    return _Patterns(
        re.compile(path_end(own_names), re.IGNORECASE),
        re.compile(path_end(in_folder), re.IGNORECASE),
        re.compile(path_end(data["sometimes"])),
        re.compile("|".join(data["harmless"]), re.IGNORECASE),
        tuple(data["code_suffixes"]),
    )


def _matches(path: str, *, only_always: bool) -> bool:
    patterns = _patterns()
    if path.endswith(patterns.code_suffixes):
        return False
    path = "/" + path.replace(os.sep, "/")
    found = (
        patterns.always.match(path, path.rfind("/"))
        or patterns.always_in_folder.search(path)
        or (not only_always and patterns.sometimes.search(path))
    )
    return bool(found) and not patterns.harmless.search(path.rpartition("/")[2])


def is_secret_file(path: str) -> bool:
    """Whether the name is that of a file made to hold secrets, such as `.env` or `id_rsa`.

    Give as much of the path as you have, since some names count only in their folder
    (`.kube/config`). Templates such as `.env.example` do not count.
    """
    return _matches(path, only_always=True)


def may_be_secret_file(path: str) -> bool:
    """Like `is_secret_file`, but also true for files that sometimes hold secrets (`.npmrc`)."""
    return _matches(path, only_always=False)
