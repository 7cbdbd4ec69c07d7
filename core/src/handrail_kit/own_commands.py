"""Reads `handrail`'s own command line, for gates that judge an agent's use of it.

Hooks cannot afford to import click, so the options are listed here. A test compares the lists with
the real command line.
"""

from __future__ import annotations

from collections.abc import Iterable

__all__ = ["GLOBAL_FLAGS", "GLOBAL_OPTIONS", "INPUT_OPTION", "without_global_options"]

GLOBAL_FLAGS = frozenset(("--json", "--no-input", "--quiet", "--offline", "--verbose"))
"""The options without a value that every command takes, before or after its name."""
GLOBAL_OPTIONS = frozenset(("--cwd",))
"""The options with a value that every command takes."""
INPUT_OPTION = "--input"
"""The option whose JSON value can stand for any of a command's own arguments."""


def without_global_options(args: Iterable[str]) -> list[str]:
    """The command's name and its own arguments: `--cwd x ticket --json new` gives `ticket new`.

    `INPUT_OPTION` is kept, and so is everything after `--`.
    """
    words, kept = iter(args), []
    for word in words:
        if word == "--":
            kept += [word, *words]
        elif word in GLOBAL_OPTIONS:
            next(words, None)
        elif word not in GLOBAL_FLAGS and word.partition("=")[0] not in GLOBAL_OPTIONS:
            kept.append(word)
    return kept
