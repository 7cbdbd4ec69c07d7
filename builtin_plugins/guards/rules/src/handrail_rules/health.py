"""The plugin's lines in `status`, `doctor`, reports and the agent's brief."""

from __future__ import annotations

from pathlib import Path

from handrail import Check, Context, Occasion
from handrail_rules.session import ENDED, LIFT, locks, read_state
from handrail_rules.shelf import rulebook


def health(occasion: Occasion, context: Context) -> list[Check]:
    if occasion in ("brief", "explain"):
        return _brief(context)
    if occasion not in ("status", "doctor", "report"):
        return []
    book = rulebook(context)
    counts = {"rules": len(book.by_id), "packs": len(book.packs)}
    checks = [Check("rules", "fail", error.message, error.hint) for _, error in book.problems]
    needed = files_to_trust(context) if occasion != "status" else []
    if waiting := [context.name(file) for file in needed if not context.trusts(file)]:
        message = f"Semgrep rules wait for trust in {', '.join(waiting)}."
        checks.append(Check("rules", "warn", message, "Run `handrail trust` in a terminal."))
    summary = "{rules} rules in {packs} packs".format(**counts)
    return checks or [Check("rules", "ok", summary, data=counts)]


def _brief(context: Context) -> list[Check]:
    if not (state := context.once(read_state)):
        return []
    checks = [
        Check("rules", "warn", f"Locked by the rule {rule.id}: {rule.reason}", step)
        for rule in (entry.rule for entry in locks(rulebook(context), context))
        for step in [ENDED if rule.verdict == "end-session" else LIFT]
    ]
    if skills := sorted(state.get("skills", {})):
        checks.append(
            Check("rules", "info", f"Skills confirmed: {', '.join(skills)}.", data=skills)
        )
    return checks


def files_to_trust(context: Context) -> list[Path]:
    """The project's files that have a hook run Semgrep."""
    from handrail_rules.content import semgrep_files

    entries = rulebook(context).kinds.get("content", ())
    naming = [entry for entry in entries if entry.pack.origin == "project" and entry.rule.semgrep]
    return sorted({file for entry in naming for file in (entry.pack.path, *semgrep_files(entry))})
