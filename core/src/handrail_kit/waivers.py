"""Decides which policy files may soften a finding."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from handrail import Context, Finding

if TYPE_CHECKING:
    from handrail.settings import Layer

__all__ = ["may_soften"]


def may_soften(layer: Layer, finding: Finding, context: Context, *, key: str, entry: Any) -> bool:
    """Return whether one entry of the setting `key` in a policy file may soften a finding.

    The machine-wide policy always may, and the user's own may unless the rule is locked. A project
    also needs trust in that entry, and can never soften one of the user's own rules.
    """
    if layer.managed:
        return True
    if context.policy.is_locked(finding.rule):
        return False
    if not layer.from_project:
        return True
    return not finding.personal and layer.is_trusted_with(key, entry)
