"""Matches paths against the `.gitignore` patterns with which policies and rules name them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from handrail import Context, lazy_pattern

__all__ = ["check_pattern", "literal", "name_matches", "path_matches"]

_NO_CHARACTER = lazy_pattern(r"[\ud800-\udfff]")
_ESCAPE = lazy_pattern(r"\\(?:(\w)|.)")
_SPECIAL = lazy_pattern(r"[][*?\\]")


def _legible(text: str) -> str:
    """Replace lone surrogates, which stand for undecodable bytes and which the matcher rejects."""
    return _NO_CHARACTER.sub("\ufffd", text)


def literal(name: str) -> str:
    """Escape a file name, so that as a pattern it matches only that name."""
    return _SPECIAL.sub(r"\\\g<0>", name)


def check_pattern(text: str) -> None:
    """Raise `ValueError` for an invalid pattern, which git would let match nothing.

    Use it for lists that protect files, where a silent mismatch would be dangerous.
    """
    from pathspec import GitIgnoreSpec

    try:
        if "\0" in text:
            raise ValueError("it holds a NUL character")
        GitIgnoreSpec.from_lines([text], backend="simple")
    except (ValueError, re.error) as error:
        cause = getattr(error, "msg", error)
        raise ValueError(f"{text!r} is not a path pattern: {cause}") from error


def _is_pattern(text: str) -> bool:
    with suppress(ValueError):
        check_pattern(text)
        return True
    return False


@lru_cache(maxsize=4096)
def _compiled(patterns: tuple[str, ...]) -> Any:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(filter(_is_pattern, map(_for_git, patterns)))


def _for_git(pattern: str) -> str:
    """Accept Windows spelling: a backslash before a letter separates folders."""
    pattern = _ESCAPE.sub(lambda pair: f"/{pair[1]}" if pair[1] else pair[0], _legible(pattern))
    return pattern.replace("./", "/", 1) if pattern.startswith(("./", "!./")) else pattern


def name_matches(name: str, patterns: Iterable[str]) -> bool:
    """Return whether a relative name with `/`, or a folder above it, matches the patterns."""
    patterns = tuple(patterns)
    return bool(patterns and _compiled(patterns).match_file(_legible(name)))


def _on_machine(pattern: str, context: Context) -> str:
    real, home = context.resolve(pattern).as_posix(), context.home.as_posix()
    if pattern.startswith("~/") and real.startswith(home):
        real = literal(home) + real.removeprefix(home)
    return f"{real}/" if pattern.endswith("/") else real


def path_matches(path: Path, patterns: Iterable[str], context: Context) -> bool:
    """Return whether an absolute path matches the patterns.

    A pattern that starts with `~/` or `/` names a place on the machine. Any other pattern is
    relative to the project.
    """
    anywhere, inside = [], []
    for pattern in patterns:
        bare = pattern.removeprefix("!")
        if bare.startswith("~/") or os.path.isabs(bare):
            anywhere.append(pattern.removesuffix(bare) + _on_machine(bare, context))
        else:
            inside.append(pattern)
    if not (anywhere or inside):
        return False
    suffix = "/" if os.path.isdir(path) else ""
    return name_matches(path.as_posix() + suffix, anywhere) or (
        path.is_relative_to(context.root)
        and name_matches(path.relative_to(context.root).as_posix() + suffix, inside)
    )
