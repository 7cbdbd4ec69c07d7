"""Skills and manifests as files to be written."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from handrail import Skill

SHARED_SKILLS = ".agents/skills"
"""Where most agents look, in the home and in a project."""
PLUGIN = "handrail@handrail"
"""Handrail as a host's own plugin, and its marketplace."""


def skill_files(folder: Path, skills: Iterable[Skill]) -> dict[Path, str]:
    return {
        folder / file.relative_to(skill.path.parent): file.read_bytes().decode(
            errors="surrogateescape"
        )
        for skill in skills
        for file in sorted(skill.path.rglob("*"))
        if file.is_file() and "__pycache__" not in file.relative_to(skill.path).parts
    }


def plugin_json(**fields: Any) -> str:
    """The manifest of Handrail as a host's own plugin, or of the marketplace that lists it."""
    about = "Stops an agent from destroying work or leaking secrets"
    return json.dumps({"name": "handrail", "description": about, **fields}, indent=2) + "\n"
