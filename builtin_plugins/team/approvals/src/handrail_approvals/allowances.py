"""Applies the exceptions in `[[approvals.allow]]`."""

from __future__ import annotations

import os
from pathlib import Path

from handrail import Context, Event, FileEffect, Finding, Run, Script, ToolCall
from handrail_approvals.same_effects import has_same_effects, signature
from handrail_approvals.settings import Allowance, ApprovalSettings
from handrail_approvals.stops import input_json
from handrail_kit.waivers import may_soften


def allowing_file(finding: Finding, tool: ToolCall, context: Context) -> Path | None:
    """The policy file with an exception in force that covers this finding, if there is one."""
    for layer, section in context.policy.given(ApprovalSettings):
        for allowance in section.allow:
            if (
                allowance.rule == finding.rule
                and may_soften(layer, finding, context, key="approvals.allow", entry=[allowance])
                and _covers(allowance, tool, context)
            ):
                return layer.path
    return None


def _covers(allowance: Allowance, tool: ToolCall, context: Context) -> bool:
    is_in_home = allowance.folder.startswith("~")
    folder = context.resolve(allowance.folder if is_in_home else context.root / allowance.folder)
    if allowance.paths:
        return _touches_only(
            {_real_path(folder, name, context) for name in allowance.paths}, context
        )
    if allowance.tool:
        is_same_call = (allowance.tool, allowance.input) == (tool.name, input_json(tool))
        return is_same_call and context.cwd.is_relative_to(folder)
    if tool.kind != "shell":
        return False
    if (tool.command, context.cwd) == (allowance.command, folder):
        return True
    allowed = context.derive(Event.for_command(allowance.command, folder))
    return has_same_effects(context, signature(allowed))


def _real_path(folder: Path, name: str, context: Context) -> Path:
    """A link in the last part is not followed, so that an agent cannot redirect the exception."""
    path = context.home / name[2:] if name.startswith("~/") else folder / name
    return Path(os.path.realpath(path.parent), path.name)


def _touches_only(paths: set[Path], context: Context) -> bool:
    """Whether the call does something to these files, and is known to do nothing else."""
    touched = False
    for effect in context.effects:
        if isinstance(effect, FileEffect) and effect.path in paths and not effect.remote:
            touched = True
        elif isinstance(effect, Run):
            if not effect.described:
                return False
        elif not (isinstance(effect, Script) and effect.language == "bash"):
            return False
    return touched
