"""Decides which files hold secrets: first by name, and then by their content."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from handrail import Context, as_text
from handrail.git import GitError
from handrail_kit.file_classes import (
    NOT_SEARCHED,
    SECRET_FOLDERS,
    is_secret_file,
    may_be_secret_file,
)
from handrail_kit.git import ignored_files, tracked_files
from handrail_kit.globs import name_matches, path_matches
from handrail_secrets import detect, heuristics
from handrail_secrets.settings import Secrets

MOST_BYTES = 1 << 20
MOST_ENTRIES = 10_000
_PUBLIC = r"(?i)(^|[._-])(certs?|cacert|ca|chain|fullchain|pub|public|pubkey|csr|crl)([._-]|$)"
_SETTING = r"""\s*(?:export\s+|#\s*)?["']?([^\s="']+?)["']?\s*(?:=|:\s)\s*["']?(.*?)["']?,?\s*$"""


def setting(line: str) -> tuple[str, str] | None:
    """The name and value in a line such as `NAME=value`."""
    found = re.match(_SETTING, line[:1000])
    return (found[1], found[2]) if found else None


def content(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file() and not path.is_relative_to("/proc"):
            with path.open("rb") as file:
                return as_text(file.read(MOST_BYTES))
    return None


def _has_secrets(text: str) -> bool:
    pairs = filter(None, map(setting, text.splitlines()))
    return bool(detect.find(text.encode(), eager=True)) or any(
        value and heuristics.is_secret_name(name) and not heuristics.is_reference(value)
        for name, value in pairs
    )


def _tracked_cache(_: Context) -> dict[Path, bool]:
    return {}


def _ignored_cache(_: Context) -> dict[Path, bool]:
    return {}


def is_tracked(path: Path, context: Context) -> bool:
    cache, repo = context.once(_tracked_cache), context.repository_at(path.parent)
    if repo and path not in cache:
        with suppress(GitError):
            cache[path] = bool(tracked_files(repo, str(path), tolerant=True))
    return cache.get(path, False)


def is_shareable(path: Path) -> bool:
    """Whether it is one of the env files that frameworks commit, and holds no secret."""
    text = content(path) if re.fullmatch(r"\.env\.(?!.*local)\w+", path.name) else None
    return text is not None and not _has_secrets(text)


def is_ignored(path: Path, context: Context) -> bool:
    """Whether git ignores it, or will once this call has changed a `.gitignore` above it."""
    cache, repo = context.once(_ignored_cache), context.repository_at(path.parent)
    if repo and path not in cache and path.is_relative_to(repo.root):
        with suppress(GitError):
            cache[path] = bool(ignored_files(repo, [path.relative_to(repo.root).as_posix()]))
    return cache.get(path, False) or newly_ignored(path, context)


def newly_ignored(path: Path, context: Context) -> bool:
    """Whether this call adds a line to a `.gitignore` that covers the path."""
    return any(
        name_matches(path.relative_to(change.path.parent).as_posix(), [t for _, t in change.added])
        for change in context.changes
        if change.path.name == ".gitignore" and path.is_relative_to(change.path.parent)
    )


def is_secret(path: Path, context: Context, spelled: str = "") -> bool:
    """Whether the file must be kept secret. A symbolic link counts under both of its names."""
    settings, name = context.settings(Secrets), path.as_posix()
    if settings.secret_paths and path_matches(path, settings.secret_paths, context):
        return True
    if not name.startswith(f"{context.root}/") and path in context.once(_host_logins):
        return not path_matches(path, settings.allow_paths, context)
    if not may_be_secret_file(name) and not (spelled and may_be_secret_file(name := f"/{spelled}")):
        return False
    if os.path.isdir(path) or path_matches(path, settings.allow_paths, context):
        return False
    text = content(path)
    if not is_secret_file(name):
        return path == context.home / ".npmrc" or (text is not None and _has_secrets(text))
    if text is None:
        return not (path.suffix in (".pem", ".key") and re.search(_PUBLIC, path.stem))
    return not _is_harmless(path, text, context)


def _host_logins(context: Context) -> set[Path]:
    """Each host says where it keeps its login, which a variable such as CODEX_HOME can move."""
    from handrail_kit.hosts.facts import login_files  # A scan need not load the hosts.

    return set(login_files(context))


def _is_harmless(path: Path, text: str, context: Context) -> bool:
    """Whether the file is empty, public, a copy of its template, or tracked without a secret."""
    if not text.strip() or ("-----BEGIN " in text[:2000] and path.suffix in (".pem", ".key")):
        return "PRIVATE KEY" not in text and "Static key" not in text
    templates = (path.with_name(f".env.{kind}") for kind in ("example", "sample", "template"))
    if text in map(content, templates):
        return not detect.find(text.encode())
    return not (_has_secrets(text) or "\0" in text or "=" not in text.replace(":", "=")) and (
        path.suffix in (".yaml", ".yml") or is_tracked(path, context)
    )


def is_secret_folder(path: Path) -> bool:
    return path.name in SECRET_FOLDERS.folders


def may_hold_credentials(path: Path, context: Context) -> bool:
    """Whether credentials belong there: it is a secret file, and git will not commit it."""
    named = may_be_secret_file(path.as_posix()) or path_matches(
        path, context.settings(Secrets).secret_paths, context
    )
    return named and (not context.repository_at(path.parent) or is_ignored(path, context))


def secrets_under(folder: Path, context: Context, enters: Callable[[str], bool]) -> Iterator[Path]:
    """Files that may be secret, nearest first, among the first entries of a tree."""
    more = context.settings(Secrets).secret_paths
    folders, seen = deque([str(folder)]), 0
    while folders and seen < MOST_ENTRIES:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                seen += 1
                if not entry.is_dir(follow_symlinks=False):
                    named = may_be_secret_file(entry.path)
                    if named or (more and path_matches(Path(entry.path), more, context)):
                        yield Path(entry.path)
                elif entry.name not in NOT_SEARCHED.folders and enters(entry.name):
                    folders.append(entry.path)
