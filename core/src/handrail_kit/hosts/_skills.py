"""Builds the files of skills, and of Handrail as a host's own plugin."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from handrail import Skill
from handrail.hosts import Edit
from handrail.state import digest

SHARED_SKILLS = ".agents/skills"
"""The folder in which most agents look for skills, in the home and in a project."""
PLUGIN = "handrail@handrail"
"""The id of Handrail as a host's own plugin: the plugin's name, then its marketplace's."""


def skill_files(folder: Path, skills: Iterable[Skill]) -> dict[Path, str]:
    """The text of each of the skills' files, by the path that it gets below `folder`."""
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


def plugin_folder(
    folder: Path, manifest_folder: str, hooks: Edit, skills: Iterable[Skill]
) -> dict[Path, str]:
    """The files of Handrail as a host's own plugin.

    Hosts keep their copy of a plugin until its version changes, so the version holds a digest
    of the content.
    """
    from importlib.metadata import version

    files = {folder / "hooks/hooks.json": hooks.add("")} | skill_files(folder / "skills", skills)
    content = digest(json.dumps({path.as_posix(): text for path, text in files.items()}), 8)
    release = version("handrail").partition("+")[0]
    manifest = plugin_json(version=f"{release}-c{content}", author={"name": "Handrail"})
    return files | {folder / manifest_folder / "plugin.json": manifest}
