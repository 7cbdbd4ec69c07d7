"""The project's own knowledge: learnings with their index, and the standing documents."""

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
    return layout.place(configured) if configured else layout.home / f"{name}.md"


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
    """Gives None, and leaves it be, if the index is one that someone wrote."""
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
    name_of, wanted = layout.context.name, layout.paths.project_root
    if wanted and layout.place(wanted) != layout.home:
        message = f"{wanted} is outside the project, so it is not used until it is trusted."
        yield Check("paths.project_root", "warn", message, "Run `handrail trust`.")
    for key in (*DOCUMENTS, "features", "steps"):
        if not (configured := getattr(layout.paths, key)):
            continue
        path, default = layout.place(configured), layout.home / f"{key}.md"
        if not path.exists():
            message = f"{configured} does not exist."
            yield Check(f"paths.{key}", "fail", message, "Create it, or mend `[paths]`.")
        elif default.exists() and default != path:
            message = f"{configured} is in use, so {name_of(default)} is not read."
            yield Check(f"paths.{key}", "warn", message, "Merge the two, then remove the latter.")
    for source in layout.context.settings(Docs).sources or ():
        if source.type == "local" and not (source.path and layout.place(source.path).exists()):
            message = f"The local source '{source.path}' does not exist."
            yield Check("docs.sources", "fail", message, "Mend `sources` under `[docs]`.")
