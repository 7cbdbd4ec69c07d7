"""The one way in which policies and rules name paths."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from handrail import Context


@lru_cache(maxsize=4096)
def _compiled(patterns: tuple[str, ...]) -> Any:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns)


def name_matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether a relative name with `/`, or a folder above it, matches `.gitignore` patterns."""
    patterns = tuple(
        pattern.replace("./", "/", 1) if pattern.startswith(("./", "!./")) else pattern
        for pattern in patterns
    )
    return bool(patterns and _compiled(patterns).match_file(name))


def path_matches(path: Path, patterns: Iterable[str], context: Context) -> bool:
    """Whether an absolute path matches `.gitignore` patterns.

    A pattern that starts with `~/` or `/` names a place on the machine. Any other is relative to
    the project.
    """
    anywhere, inside = [], []
    for pattern in patterns:
        bare = pattern.removeprefix("!")
        if bare.startswith("~/") or os.path.isabs(bare):
            slash = "/" if bare.endswith("/") else ""
            anywhere.append(pattern.removesuffix(bare) + context.resolve(bare).as_posix() + slash)
        else:
            inside.append(pattern)
    if not (anywhere or inside):
        return False
    suffix = "/" if os.path.isdir(path) else ""
    return name_matches(path.as_posix() + suffix, anywhere) or (
        path.is_relative_to(context.root)
        and name_matches(path.relative_to(context.root).as_posix() + suffix, inside)
    )
