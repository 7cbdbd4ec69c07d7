"""Finds the instruction files above a path, and fits them into a budget."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from handrail import Context, read_text

NAMES = ("AGENTS.md", "CLAUDE.md")
"""A folder's instructions are the first of these that it holds."""
LARGEST_READ = 200_000
# What a dependency's author wrote is no instruction from this project.
_FOREIGN = frozenset(("node_modules", "site-packages", "vendor", ".git"))
_OPENING = "Instructions for the folders that you touched. Where they differ, the deeper one wins."


def discover(context: Context, paths: Iterable[Path], *, include_root: bool = False) -> list[str]:
    """The files that govern these paths, outermost first, as the project names them."""
    top, folders = f"{context.root}{os.sep}", {""} if include_root else set()
    for text in map(str, paths):
        if text.startswith(top):
            parts = text[len(top) :].split(os.sep)
            for depth, part in enumerate(parts, 1):
                if part in _FOREIGN:
                    break
                folders.add("/".join(parts[:depth]) + "/")
    ordered = sorted(folders, key=lambda folder: (folder.count("/"), folder))
    held = (next((f + n for n in NAMES if _is_own(context, f + n)), None) for f in ordered)
    return list(filter(None, held))


def _is_own(context: Context, name: str) -> bool:
    """A link must not show any file but the project's Markdown."""
    if not os.path.isfile(path := f"{context.root}/{name}"):
        return False
    real = context.resolve(path)
    return real.is_relative_to(context.root) and real.suffix == ".md"


def read(context: Context, name: str) -> str:
    text = _is_own(context, name) and read_text(context.root / name)
    return "\n".join((text or "")[:LARGEST_READ].splitlines()).strip()


def compose(context: Context, names: list[str], files: int, size: int) -> tuple[str, list[str]]:
    """The text for as many of `names` as fit, and those names. The others can follow later."""
    text, given = _OPENING, list[str]()
    for name in names[:files]:
        content = context.redact(read(context, name))
        longer = f"{text}\n\n## {name}\n{content}" if content else text
        if len(longer.encode(errors="replace")) <= size:
            text = longer
        elif text == _OPENING:  # It would never fit, so the agent is sent to read the rest.
            note = f"\n[Cut. Read the rest of {name} before you work there.]"
            room = size - len(note.encode(errors="replace"))
            text = longer.encode(errors="replace")[:room].decode(errors="ignore") + note
        else:
            break
        given.append(name)
    return ("" if text == _OPENING else text), given
