"""Finds the instruction files above a path, and fits them into a budget."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from handrail import Context, read_text
from handrail_kit.file_classes import THIRD_PARTY

NAMES = ("AGENTS.md", "CLAUDE.md")
"""A folder's instructions are the first of these that it holds."""
MAX_CHARACTERS = 200_000
_OPENING = "Instructions for the folders that you touched. Where they differ, the deeper one wins."


def discover(context: Context, paths: Iterable[Path], *, include_root: bool = False) -> list[str]:
    """The instruction files that apply to these paths, outermost first, as relative names."""
    top, folders = f"{context.root}{os.sep}", {""} if include_root else set()
    for text in map(str, paths):
        if text.startswith(top):
            parts = text[len(top) :].split(os.sep)
            for depth, part in enumerate(parts, 1):
                # What a dependency's author wrote is not an instruction from this project.
                if part in THIRD_PARTY.folders or part == ".git":
                    break
                folders.add("/".join(parts[:depth]) + "/")
    ordered = sorted(folders, key=lambda folder: (folder.count("/"), folder))
    held = (
        next((f + n for n in NAMES if _is_project_markdown(context, f + n)), None) for f in ordered
    )
    return list(filter(None, held))


def _is_project_markdown(context: Context, name: str) -> bool:
    """Whether the file exists and, if it is a link, leads to Markdown inside the project."""
    if not os.path.isfile(path := f"{context.root}/{name}"):
        return False
    real = context.resolve(path)
    return real.is_relative_to(context.root) and real.suffix == ".md"


def read(context: Context, name: str) -> str:
    text = _is_project_markdown(context, name) and read_text(context.root / name)
    return "\n".join((text or "")[:MAX_CHARACTERS].splitlines()).strip()


def compose(context: Context, names: list[str], files: int, size: int) -> tuple[str, list[str]]:
    """The text of as many of `names` as fit within `files` and `size`, and the names that fit."""
    text, given = _OPENING, list[str]()
    for name in names[:files]:
        content = context.redact(read(context, name))
        longer = f"{text}\n\n## {name}\n{content}" if content else text
        if len(longer.encode(errors="replace")) <= size:
            text = longer
        elif text == _OPENING:  # It would never fit, so the agent is told to read the rest.
            note = f"\n[Cut. Read the rest of {name} before you work there.]"
            room = size - len(note.encode(errors="replace"))
            text = longer.encode(errors="replace")[:room].decode(errors="ignore") + note
        else:
            break
        given.append(name)
    return ("" if text == _OPENING else text), given
