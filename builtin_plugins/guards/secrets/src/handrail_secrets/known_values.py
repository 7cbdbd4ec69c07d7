"""The values of the secrets that the environment and the project's env files hold."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from handrail import Context, lazy_pattern
from handrail.state import stamp
from handrail_kit.file_classes import NOT_SEARCHED, may_be_secret_file
from handrail_secrets import detect, files, heuristics

SHORTEST_VALUE = 6
MOST_ENTRIES = 2000
_ENV_FILE = lazy_pattern(r"\.env([._-].*|rc)?|.+\.env|\.dev\.vars")
_ASSIGNMENT = lazy_pattern(
    r"""(?m)^[ \t]*(?:export[ \t]+|\#[ \t]*)?([\w.-]+)[ \t]*[=:][ \t]*"""
    r"""(?:"((?:[^"\\]|\\.)*+)"|'([^']*+)'|(.*?)(?:[ \t]+\#.*|[ \t\r]*)$)"""
)
_NOT_A_SECRET = (
    r"(?i)\d{1,5}|true|false|[~/].*/.*|\$\{?\w+\}?|\$\(.*|<.*>|(https?://)[^@?]*"
    # Defaults that are also ordinary words in commands.
    r"|postgres(ql)?|password|secret|mariadb|rabbitmq|minioadmin|default|development|production"
    r"|testing|required|optional|disabled|enabled|keyring|example|changeme|localhost"
)


def nearby(context: Context) -> frozenset[str]:
    """The secrets of the environment, and of env files from the working folder up to the root."""
    values = _in_environment(tuple(context.env.items()))
    for folder in _folders_up(context.cwd, context.root):
        with suppress(OSError):
            values |= _in_files(_env_files_in(folder, stamp(folder)))
    return values


@lru_cache(maxsize=64)
def _folders_up(cwd: Path, root: Path) -> list[str]:
    above = (folder for folder in cwd.parents if folder.is_relative_to(root))
    return [str(folder) for folder in (cwd, *above)]


def in_project(context: Context) -> frozenset[str]:
    """The secrets of `nearby`, and of env files in other folders, as in a monorepo."""
    found: list[str] = []
    folders, seen = deque([str(context.root)]), 0
    while folders and seen < MOST_ENTRIES:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                seen += 1
                if not entry.is_dir(follow_symlinks=False):
                    if _is_env_file(entry.name):
                        found.append(entry.path)
                elif entry.name not in NOT_SEARCHED.folders:
                    folders.append(entry.path)
    return context.once(nearby) | _in_files(found)


def _is_env_file(name: str) -> bool:
    return bool(_ENV_FILE.fullmatch(name)) and may_be_secret_file(f"/{name}")


@lru_cache(maxsize=64)
def _env_files_in(folder: str, _stamp: object) -> list[str]:
    """The stamp is a part of the cache's key. `.env` is listed even before it exists."""
    names = {".env", *filter(_is_env_file, os.listdir(folder))}
    return [os.path.join(folder, name) for name in names]


def _in_files(paths: Iterable[str]) -> frozenset[str]:
    return frozenset().union(*(_in_env_file(path, stamp(path)) for path in paths))


@lru_cache(maxsize=256)
def _in_env_file(path: str, _stamp: object) -> frozenset[str]:
    text = files.content(Path(path)) or ""
    pairs = [(name, "".join(spellings)) for name, *spellings in _ASSIGNMENT.findall(text)]
    # In an env file, a generated value is a secret under any name that is not plainly public.
    generated = (
        value
        for name, value in pairs
        if heuristics.is_random(value)
        and not re.search(r"(?i)public|_(id|sha|version|host|name|model|bucket)$", name)
        and not re.search(r"://|\s", value)
    )
    return frozenset([*_secret_values(pairs), *generated])


@lru_cache(maxsize=16)
def _in_environment(variables: tuple[tuple[str, str], ...]) -> frozenset[str]:
    return frozenset(_secret_values(variables))


def _secret_values(variables: Iterable[tuple[str, str]]) -> Iterator[str]:
    for name, value in variables:
        data = value.encode(errors="replace")
        inside = detect.find(data, eager=True)
        candidates = [data[s.start : s.end].decode(errors="replace") for s in inside]
        if heuristics.is_secret_name(name):
            candidates.append(value)
        for candidate in candidates:
            # A value of several lines is masked line by line, so that line numbers stay right.
            yield from filter(is_distinctive, candidate.splitlines())


def is_distinctive(value: str) -> bool:
    """Whether the value can be masked wherever it occurs, without hiding ordinary words."""
    return len(value) >= SHORTEST_VALUE and not re.fullmatch(_NOT_A_SECRET, value)
