"""Finds the project's learnings and its reference documents, such as the glossary."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from handrail import Check
from handrail_workflow.layout import Layout, read, write_file
from handrail_workflow.settings import Docs

DOCUMENTS = ("principles", "personas", "glossary", "surfaces", "architecture")
INDEX = "INDEX.md"
_GENERATED = "<!-- Generated from this folder by `handrail knowledge index`. -->"


class Learning(NamedTuple):
    file: str
    title: str
    covers: str


def learnings(layout: Layout) -> Path:
    return layout.home / "learnings"


def document(layout: Layout, name: str) -> Path:
    configured = getattr(layout.paths, name)
    return layout.resolve(configured) if configured else layout.home / f"{name}.md"


def learned(layout: Layout) -> list[Learning]:
    found = []
    for path in sorted(learnings(layout).glob("*.md")):
        text = read(path)
        title, covers = re.search(r"(?m)^# +(.+)", text), re.search(r"(?m)^Covers: *(.+)", text)
        if path.name != INDEX:
            found.append(
                Learning(path.name, title[1] if title else path.stem, covers[1] if covers else "")
            )
    return found


def write_index(layout: Layout) -> Path | None:
    """Rebuild the index of learnings and return its path.

    Returns None without writing if there are no learnings, or if a person wrote the index.
    """
    path = learnings(layout) / INDEX
    is_generated = re.search(r"(?i)<!--.*generated", read(path)[:500])
    if not path.parent.is_dir() or (path.exists() and not is_generated):
        return None
    lines = [
        f"- [{each.title.replace(']', ')').replace('[', '(')}]({quote(each.file)})"
        + (each.covers and f": {each.covers}")
        for each in learned(layout)
    ]
    write_file(path, "\n".join(["# Learnings", "", _GENERATED, "", *lines, ""]))
    return path


def path_checks(layout: Layout) -> Iterator[Check]:
    """Check that the paths configured under `[paths]` and `[docs]` exist and are in use."""
    name_of, wanted = layout.context.name, layout.paths.project_root
    if wanted and layout.resolve(wanted) != layout.home:
        message = f"{wanted} is outside the project, so it is not used until it is trusted."
        yield Check("paths.project_root", "warn", message, "Run `handrail trust`.")
    for key in (*DOCUMENTS, "features", "steps"):
        if not (configured := getattr(layout.paths, key)):
            continue
        path, default = layout.resolve(configured), layout.home / f"{key}.md"
        if not path.exists():
            message = f"{configured} does not exist."
            yield Check(f"paths.{key}", "fail", message, "Create it, or correct `[paths]`.")
        elif default.exists() and default != path:
            message = f"{configured} is in use, so {name_of(default)} is not read."
            yield Check(f"paths.{key}", "warn", message, "Merge the two, then remove the latter.")
    for source in layout.context.settings(Docs).sources or ():
        if source.type == "local" and not (source.path and layout.resolve(source.path).exists()):
            message = f"The local source '{source.path}' does not exist."
            yield Check("docs.sources", "fail", message, "Correct `sources` under `[docs]`.")
