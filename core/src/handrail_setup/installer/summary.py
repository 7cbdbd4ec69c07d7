"""A plan in a few lines, and as data."""

from __future__ import annotations

from collections import Counter
from difflib import unified_diff
from pathlib import Path
from typing import Any

from handrail.cli import counted, printable
from handrail_setup.installer.owned import PROJECT_RECORD
from handrail_setup.installer.plan import Plan
from handrail_setup.installer.transaction import FileChange


def summary(plan: Plan, *, dry_run: bool, diffs: bool = True) -> tuple[dict[str, Any], list[str]]:
    context = plan.context
    changes, lines = [], []
    skills: Counter[tuple[str, str]] = Counter()

    def told(action: str, what: str) -> str:
        return printable(f"Would {action} {what}" if dry_run else f"{action.title()}d {what}")

    for change in plan.host_changes:
        action = (
            "create" if change.before is None else "remove" if change.after is None else "change"
        )
        changes.append({"path": change.path, "action": action})
        if change.path == context.root / PROJECT_RECORD:
            continue
        if change.path in plan.guidance:
            skills[action, context.name(_top_folder(change.path, plan))] += 1
            continue
        lines.append(told(action, context.name(change.path)))
        if dry_run and diffs:
            changes[-1]["diff"] = context.redact(_diff(change))
            lines.append(str(changes[-1]["diff"]))
    for action in dict.fromkeys(action for action, _ in skills):
        counts = {folder: count for (done, folder), count in skills.items() if done == action}
        files = counted(sum(counts.values()), "file")
        lines.append(told(action, f"{files} for skills in {', '.join(counts)}"))
    kept = sorted(plan.kept)
    lines = lines or [told("change", PROJECT_RECORD) if changes else "Nothing to change."]
    lines += [printable(f"Kept your version of {context.name(path)}") for path in kept]
    return {"dry_run": dry_run, "changes": changes, "kept": kept}, lines


def _top_folder(path: Path, plan: Plan) -> Path:
    base = plan.context.root if path.is_relative_to(plan.context.root) else plan.context.home
    return base / path.relative_to(base).parts[0] if path.is_relative_to(base) else path.parent


def _diff(change: FileChange) -> str:
    old, new = ((text or "").splitlines() for text in (change.before, change.after))
    return "\n".join(list(unified_diff(old, new, lineterm="", n=0))[2:])
