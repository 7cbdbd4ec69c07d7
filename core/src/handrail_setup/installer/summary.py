"""Describes a plan to the user."""

from __future__ import annotations

from collections import Counter, defaultdict
from difflib import unified_diff
from pathlib import Path
from typing import Any

from handrail.cli import counted, printable
from handrail_setup.installer.owned import PROJECT_RECORD
from handrail_setup.installer.plan import Plan
from handrail_setup.installer.transaction import FileChange


def summary(plan: Plan, *, dry_run: bool, diffs: bool = True) -> tuple[dict[str, Any], list[str]]:
    """The plan as data for `--json`, and as lines of text."""
    context = plan.context
    changes, lines = [], []
    skill_folders: dict[str, Counter[str]] = defaultdict(Counter)
    for change in plan.host_changes:
        action = _action(change)
        changes.append({"path": change.path, "action": action})
        if change.path == context.root / PROJECT_RECORD:
            continue
        if change.path in plan.guidance:
            skill_folders[action][context.name(_top_folder(change.path, plan))] += 1
            continue
        lines.append(_sentence(action, context.name(change.path), dry_run))
        if dry_run and diffs:
            changes[-1]["diff"] = diff = context.redact(_diff(change))
            lines.append(diff)
    for action, folders in skill_folders.items():
        files = counted(folders.total(), "file")
        lines.append(_sentence(action, f"{files} for skills in {', '.join(folders)}", dry_run))
    if not lines:
        lines = [_sentence("change", PROJECT_RECORD, dry_run) if changes else "Nothing to change."]
    kept = sorted(plan.kept)
    lines += [printable(f"Kept your version of {context.name(path)}") for path in kept]
    return {"dry_run": dry_run, "changes": changes, "kept": kept}, lines


def _action(change: FileChange) -> str:
    if change.before is None:
        return "create"
    return "remove" if change.after is None else "change"


def _sentence(action: str, what: str, dry_run: bool) -> str:
    return printable(f"Would {action} {what}" if dry_run else f"{action.title()}d {what}")


def _top_folder(path: Path, plan: Plan) -> Path:
    base = plan.context.root if path.is_relative_to(plan.context.root) else plan.context.home
    return base / path.relative_to(base).parts[0] if path.is_relative_to(base) else path.parent


def _diff(change: FileChange) -> str:
    old, new = ((text or "").splitlines() for text in (change.before, change.after))
    return "\n".join(list(unified_diff(old, new, lineterm="", n=0))[2:])
