"""Reads whether a user trusts a folder, from the files in which hosts record that."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from handrail.hosts import Obstacle

__all__ = ["folder_trust", "untrusted_project"]


def folder_trust(rules: Mapping[str, object], root: Path) -> bool | None:
    """What the most specific rule for `root` says, or None if no rule covers it.

    Each rule maps a folder to a boolean, or to one of Gemini CLI's levels of trust.
    """
    covering = []
    for folder, level in rules.items():
        covered = Path(folder).parent if level == "TRUST_PARENT" else Path(folder)
        if level is not None and root.is_relative_to(covered):
            covering.append((len(folder), level not in ("DO_NOT_TRUST", False)))
    return max(covering)[1] if covering else None


def untrusted_project(title: str) -> Obstacle:
    """The obstacle for a host that skips a project's hooks until the user trusts the folder."""
    step = f"Start {title} here and trust the folder for future sessions."
    return Obstacle("it does not trust this project", step, needs_trust=True)
