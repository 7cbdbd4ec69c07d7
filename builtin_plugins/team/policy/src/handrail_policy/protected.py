"""The gate for `protected_paths`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from itertools import islice
from pathlib import Path

from handrail import Context, Delete, FileEffect, Finding, Verdict, Write
from handrail.settings import Layer
from handrail_kit.file_classes import CACHES, is_tool_folder
from handrail_kit.globs import path_matches
from handrail_policy.overrides import trial_end_in
from handrail_policy.settings import PolicySettings

RULE = "policy.protected-path"
MOST_PATHS_SHOWN = 7


def check(context: Context) -> Iterator[Finding]:
    changes = [e for e in context.effects if isinstance(e, Write | Delete) and not e.remote]
    in_force = context.settings(PolicySettings).protected_paths if changes else ()
    if not in_force:
        return
    managed = _patterns(context, lambda layer: layer.managed and context.policy.is_locked(RULE))
    own = _patterns(context, lambda layer: not layer.from_project)
    # Each owner's patterns are tried alone first, so that a later file's `!` cannot lift them.
    for listed in filter(None, dict.fromkeys((managed, own, in_force))):
        patterns = [form for pattern in listed for form in _meanings(pattern)]
        reached = (path for change in changes for path in _reached(change, patterns, context))
        if names := [context.name(path) for path in islice(reached, MOST_PATHS_SHOWN)]:
            on_trial = trial_end_in(context, lambda layer: layer.managed) >= date.today()
            yield Finding(
                RULE,
                Verdict.DENY,
                "This would change a path that the policy protects.",
                "Leave it as it is, or describe the change so that a person can make it.",
                tuple(dict.fromkeys(names)),
                final=listed == managed and not on_trial,
                personal=listed == own,
            )
            return


def _patterns(context: Context, is_included: Callable[[Layer], bool]) -> tuple[str, ...]:
    given = context.policy.given(PolicySettings)
    return tuple(p for layer, each in given if is_included(layer) for p in each.protected_paths)


def _meanings(pattern: str) -> tuple[str, ...]:
    """Read `/NAME` both as an absolute path and, as `.gitignore` does, from the project's root."""
    sign, slash, rest = pattern.partition("/")
    return (pattern, f"{sign}./{rest}") if slash and sign in ("", "!") else (pattern,)


def _reached(change: FileEffect, patterns: Sequence[str], context: Context) -> Iterator[Path]:
    """The protected paths that one write or delete would change."""
    path = change.path or change.within
    if path is None:
        return
    source = change.source if isinstance(change, Write) else None
    if path_matches(path, patterns, context) or _behind_link(path, patterns, context):
        yield path
    elif source and os.path.isdir(source):  # A copied folder writes only the names that it holds.
        copies = (path / each.relative_to(source) for each in _files_in(source))
        yield from (copy for copy in copies if path_matches(copy, patterns, context))
    elif change.path and (change.recursive or isinstance(change, Delete)):
        for folder in _folders_to_search(path, patterns, context):
            yield from (each for each in _files_in(folder) if path_matches(each, patterns, context))


def _fixed_part(pattern: str, context: Context) -> Path:
    """The deepest path that contains everything that the pattern can match."""
    anchored = "/" in pattern.rstrip("/")
    literal = re.sub(r"[^/]*[*?\[\\].*", "", pattern) if anchored else ""
    return context.resolve(literal if literal.startswith("~/") else context.root / literal)


def _behind_link(path: Path, patterns: Sequence[str], context: Context) -> bool:
    """Effects name real paths, while a pattern may name a symlink that leads to them."""
    named = (context.root / pattern for pattern in patterns if not pattern.startswith(("!", "~")))
    return any(os.path.islink(link) and path.is_relative_to(link.resolve()) for link in named)


def _folders_to_search(folder: Path, patterns: Sequence[str], context: Context) -> list[Path]:
    places = {_fixed_part(pattern, context) for pattern in patterns if pattern[:1] != "!"}
    inside = sorted(place for place in places if place.is_relative_to(folder))
    if any(place in folder.parents for place in places):
        inside.append(folder)
    return inside


def _files_in(place: Path) -> Iterator[Path]:
    """Skip generated folders: a pattern does not mean the `migrations/` of an installed package."""
    if os.path.isfile(place):
        yield place
    if os.path.islink(place):
        return
    for folder, folders, files in os.walk(place):
        if _is_generated(os.path.basename(folder), files):
            folders.clear()
        else:
            yield from (Path(folder, name) for name in files)


def _is_generated(folder_name: str, file_names: list[str]) -> bool:
    return is_tool_folder(file_names) or folder_name == ".git" or folder_name in CACHES.folders
