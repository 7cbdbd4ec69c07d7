"""The plugin's lines in `status`, `doctor`, reports and the agent's brief."""

from __future__ import annotations

from pathlib import Path

from handrail import Check, Context, Occasion
from handrail_rules.discovery import rule_index
from handrail_rules.session import ENDED, LIFT, locks, read_state


def health(occasion: Occasion, context: Context) -> list[Check]:
    if occasion in ("brief", "explain"):
        return _brief(context)
    if occasion not in ("status", "doctor", "report"):
        return []
    index = rule_index(context)
    counts = {"rules": len(index.by_id), "packs": len(index.packs)}
    checks = [Check("rules", "fail", error.message, error.hint) for _, error in index.problems]
    needed = files_to_trust(context) if occasion != "status" else []
    if waiting := [context.name(file) for file in needed if not context.trusts(file)]:
        message = f"Some rules or program tables wait for trust in {', '.join(waiting)}."
        checks.append(Check("rules", "warn", message, "Run `handrail trust` in a terminal."))
    for rule_id in sorted({old.id for old in index.replaced}):
        file = context.name(index.by_id[rule_id].pack.path)
        checks.append(Check("rules", "warn", f"The rule {rule_id} is replaced in {file}."))
    summary = "{rules} rules in {packs} packs".format(**counts)
    return checks or [Check("rules", "ok", summary, data=counts)]


def _brief(context: Context) -> list[Check]:
    if not (state := context.once(read_state)):
        return []
    checks = []
    for entry in locks(rule_index(context), context):
        rule = entry.rule
        step = ENDED if rule.verdict == "end-session" else LIFT
        checks.append(Check("rules", "warn", f"Locked by the rule {rule.id}: {rule.reason}", step))
    if skills := sorted(state.get("skills", {})):
        checks.append(
            Check("rules", "info", f"Skills confirmed: {', '.join(skills)}.", data=skills)
        )
    return checks


def files_to_trust(context: Context) -> list[Path]:
    """The project's files that run Semgrep, add to the table of programs or replace a rule."""
    from handrail_rules.content import semgrep_files

    index = rule_index(context)
    files = {pack.path for pack in index.with_program_table if pack.origin == "project"}
    replacing = [index.by_id[old.id] for old in index.replaced]
    replacing += [new for _, new in index.repeated]
    files |= {entry.pack.path for entry in replacing if entry.pack.origin == "project"}
    for entry in index.kinds.get("content", ()):
        if entry.pack.origin == "project" and entry.rule.semgrep:
            files |= {entry.pack.path, *semgrep_files(entry)}
    return sorted(files)
