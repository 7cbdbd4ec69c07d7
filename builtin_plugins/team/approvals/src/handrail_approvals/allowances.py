"""Applies the exceptions in `[[approvals.allow]]`."""

from __future__ import annotations

import os
from itertools import pairwise
from pathlib import Path

from handrail import Context, Event, FileEffect, Finding, Opaque, Run, Script, ToolCall
from handrail_approvals.same_effects import (
    MOST_ADDED_STEPS,
    has_same_effects,
    signature,
    stopping_rules_alone,
)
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
    if allowance.run:
        return context.cwd.is_relative_to(folder) and _only_stopped_for(allowance, context)
    if (tool.command, context.cwd) == (allowance.command, folder):
        return True
    allowed = context.derive(Event.for_command(allowance.command, folder))
    return has_same_effects(context, signature(allowed))


def _only_stopped_for(allowance: Allowance, context: Context) -> bool:
    """Whether the call has the allowed kind of command, and no other program breaks the rule."""
    runs = context.effects_of(Run)
    others = [run for run in runs if not _is_kind_of(run, allowance.run)]
    if len(others) == len(runs) or len(others) > MOST_ADDED_STEPS or context.effects_of(Opaque):
        return False
    for run in others:
        if run.family == "sh":  # The programs that a shell runs are among the others.
            continue
        rules = stopping_rules_alone(run, context)
        if rules is None or allowance.rule in rules:
            return False
    return True


def _is_kind_of(run: Run, pattern: str) -> bool:
    program, *words = pattern.split()
    operands = tuple(word for word in words if not word.startswith("-"))
    if program not in (run.program, run.family) or run.operands[: len(operands)] != operands:
        return False
    for previous, word in pairwise([program, *words]):
        if word == "--":  # `git checkout -- FILE` is not `git checkout BRANCH -- FILE`.
            if (previous, word) not in pairwise([program, *run.args]):
                return False
        elif word.startswith("-") and not run.has(*word.split("|")):
            return False
    return True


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
