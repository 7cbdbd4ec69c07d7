"""Cursor's rules and commands, each of which points to a skill."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path

from handrail import Skill, lazy_pattern
from handrail.hosts import Setup
from handrail_kit.hosts import SHARED_SKILLS

_DESCRIPTION = lazy_pattern(r"^description:[ \t]*[>|]?-?(.*(?:\n[ \t]+.*)*)", re.MULTILINE)


def skill_pointers(setup: Setup, skill: Skill, *, as_command: bool) -> Iterator[tuple[Path, str]]:
    """Cursor keeps the user's own rules in its app, so only a project gets rules."""
    name, folder = skill.path.name, setup.base / ".cursor"
    where = f"{'~/' if setup.scope == 'user' else ''}{SHARED_SKILLS}/{name}/SKILL.md"
    pointer = f"Read `{where}` and follow it.\n"
    if as_command:
        yield folder / f"commands/{name}.md", pointer
    if setup.scope == "project":
        found = _DESCRIPTION.search((skill.path / "SKILL.md").read_text("utf-8"))
        description = " ".join(found[1].split()).strip("\"'") if found else name
        head = f"description: {json.dumps(description, ensure_ascii=False)}\nalwaysApply: false"
        yield folder / f"rules/{name}.mdc", f"---\n{head}\n---\n\n{pointer}"
