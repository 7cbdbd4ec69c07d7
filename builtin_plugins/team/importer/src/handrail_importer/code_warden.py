"""Imports Code-Warden's `codewarden.json`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from handrail_importer.draft import Draft
from handrail_importer.sources import anchored, flattened

_SETTINGS = {
    "thresholds.max_file_length": "loc.max_file_lines",
    "thresholds.pre_flight_trigger_lines": "loc.large_change_lines",
    "thresholds.human_checkpoint_files": "workflow.checkpoint_files",
}
_PATHS = {
    "safety.exempt_from_blast_radius": "workflow.exempt",
    "lint.exclude_paths": "loc.exclude",
    "secrets.allowlist": "secrets.allow_paths",
}
_RISKS = {
    "dependency_change": "risk.dependency-change",
    "external_network": "risk.network",
    "release_publish": "risk.release",
}
_SAME_AS_HANDRAIL = {
    ("read_only", "low"),
    ("file_edit", "medium"),
    ("destructive_command", "blocked"),
    ("secret_exposure", "blocked"),
}
_TIERS = {"high": "ask", "blocked": "deny"}
_SHELL_TOOLS = "bash|shell|powershell|exec|run_shell_command"
# A pattern with an operator, a redirection, a variable or a wrapper must see the whole line.
_SHELL_SYNTAX = r"\\[|$]|[&;<>`]|\b[A-Z_]+=|sudo|doas|xargs|nohup|timeout|\benv\b"


def import_config(draft: Draft, path: Path) -> None:
    data = draft.open(path)
    draft.set("the size gates", "enrolled", True)
    _risk_actions(draft, data.get("risk_policy", {}).pop("actions", {}))
    _providers(draft, data.get("external_evidence", {}).pop("providers", {}))
    for key, value in flattened(data):
        if key in _SETTINGS:
            draft.set(key, _SETTINGS[key], value)
        elif key in _PATHS:
            prefixes = [anchored(each if each.endswith("/") else f"{each}*") for each in value]
            draft.set(key, _PATHS[key], prefixes)
        elif key == "risk_policy.command_rules":
            for rule in value:
                _command_rule(draft, rule)
        elif key == "reference_selection.rules":
            _references(draft, key, value)
        else:
            draft.skip(key)
    if "pre_flight_trigger_lines" in data.get("thresholds", {}):
        draft.set("thresholds.pre_flight_trigger_lines", "loc.confirm_large_changes", True)


def _providers(draft: Draft, providers: dict[str, Any] | list[dict[str, Any]]) -> None:
    if isinstance(providers, list):
        providers = {each.get("name") or each["category"]: each for each in providers}
    for name, provider in providers.items():
        settings = {
            "category": str(provider.get("category", "")),
            "required": provider.get("required") is True,
            "limits": str(provider.get("trust_limit", "")),
        }
        if isinstance(artifact := provider.get("artifact"), str):
            settings["artifact"] = artifact
        draft.set(f"the evidence provider {name}", "evidence.providers", {name: settings})


def _risk_actions(draft: Draft, actions: dict[str, Any]) -> None:
    if unset := [rule for name, rule in _RISKS.items() if name not in actions]:
        draft.differences.append(
            "By default Code-Warden asks about more than Handrail does. To be asked as before, "
            f'set {", ".join(unset)} to "ask" in policy.overrides.'
        )
    for name, action in actions.items():
        tier = action["tier"] if isinstance(action, dict) else action
        what = f"the action {name}"
        if name in _RISKS and tier in _TIERS:
            draft.override(what, _RISKS[name], _TIERS[tier])
        elif name not in _RISKS and (name, tier) not in _SAME_AS_HANDRAIL:
            draft.skip(what, "set the verdicts of single rules in policy.overrides")


def _command_rule(draft: Draft, rule: dict[str, Any]) -> None:
    if rule.get("tier") not in _TIERS or not rule.get("pattern"):
        why = "`handrail explain COMMAND` names the rule to set in policy.overrides"
        draft.skip(f"the command rule {rule['id']}", why)
        return
    needs_whole_line = re.search(_SHELL_SYNTAX, rule["pattern"].replace(r"\b", " "))
    where = {"tools": _SHELL_TOOLS} if needs_whole_line else {"run": "*"}
    reason = rule.get("message") or "The project's policy names this command."
    verdict, text = _TIERS[rule["tier"]], f"(?i){rule['pattern']}"
    draft.add_rule({"id": rule["id"], "verdict": verdict, "reason": reason, "text": text} | where)


def _references(draft: Draft, key: str, rules: list[dict[str, Any]]) -> None:
    for rule in rules:
        for guide in rule["references"]:
            if (draft.context.root / guide).is_file():
                globs = [f"*{pattern.strip('/')}*" for pattern in rule["patterns"]]
                globs = [f"**/{each}" if "/" in each else each for each in globs]
                draft.set(key, "context.references", {guide: globs})
            else:
                draft.skip(f"the reference {guide}", "it is not a file of this project")
