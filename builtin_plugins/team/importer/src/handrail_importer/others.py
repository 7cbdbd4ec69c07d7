"""Code-Warden, yoloing-safe and Safeword."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from handrail_importer.draft import Draft, anchored, flattened

_WARDEN_SETTINGS = {
    "thresholds.max_file_length": "loc.max_file_lines",
    "thresholds.pre_flight_trigger_lines": "loc.large_change_lines",
    "thresholds.human_checkpoint_files": "workflow.checkpoint_files",
}
_WARDEN_PATHS = {
    "safety.exempt_from_blast_radius": "workflow.exempt",
    "lint.exclude_paths": "loc.exclude",
    "secrets.allowlist": "secrets.allow_paths",
}
_WARDEN_RISKS = {
    "dependency_change": "risk.dependency-change",
    "external_network": "risk.network",
    "release_publish": "risk.release",
}
_WARDEN_AS_HERE = {
    ("read_only", "low"),
    ("file_edit", "medium"),
    ("destructive_command", "blocked"),
    ("secret_exposure", "blocked"),
}
_TIERS = {"high": "ask", "blocked": "deny"}
_SHELL_TOOLS = "bash|shell|powershell|exec|run_shell_command"
# What a single command's words do not hold: operators, redirections, variables and wrappers.
_SHELL_SYNTAX = r"\\[|$]|[&;<>`]|\b[A-Z_]+=|sudo|doas|xargs|nohup|timeout|\benv\b"


def code_warden(draft: Draft, path: Path) -> None:
    data = draft.open(path)
    draft.set("the size gates", "enrolled", True)
    actions = data.get("risk_policy", {}).pop("actions", {})
    if unset := [rule for name, rule in _WARDEN_RISKS.items() if name not in actions]:
        draft.differences.append(
            "By default Code-Warden asks about more than Handrail does. To be asked as before, "
            f'set {", ".join(unset)} to "ask" in policy.overrides.'
        )
    for name, action in actions.items():
        tier, what = action["tier"] if isinstance(action, dict) else action, f"the action {name}"
        if name in _WARDEN_RISKS and tier in _TIERS:
            draft.override(what, _WARDEN_RISKS[name], _TIERS[tier])
        elif name not in _WARDEN_RISKS and (name, tier) not in _WARDEN_AS_HERE:
            draft.leave(what, "set the verdicts of single rules in policy.overrides")
    for key, value in flattened(data):
        if key in _WARDEN_SETTINGS:
            draft.set(key, _WARDEN_SETTINGS[key], value)
        elif key in _WARDEN_PATHS:
            prefixes = [anchored(each) + "*" * (not each.endswith("/")) for each in value]
            draft.set(key, _WARDEN_PATHS[key], prefixes)
        elif key == "risk_policy.command_rules":
            for rule in value:
                _command_rule(draft, rule)
        elif key == "reference_selection.rules":
            _references(draft, key, value)
        else:
            draft.leave(key)
    if "pre_flight_trigger_lines" in data.get("thresholds", {}):
        draft.set("thresholds.pre_flight_trigger_lines", "loc.confirm_large_changes", True)


def _command_rule(draft: Draft, rule: dict[str, Any]) -> None:
    if rule.get("tier") not in _TIERS or not rule.get("pattern"):
        why = "`handrail explain COMMAND` names the rule to set in policy.overrides"
        draft.leave(f"the command rule {rule['id']}", why)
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
                draft.leave(f"the reference {guide}", "it is not a file of this project")


_YOLO_PATTERNS = ("credential_patterns", "credential_safe_patterns")
_YOLO_RULES = {
    "git_force_push": "git.force-push",
    "git_destroy_stash": "git.drop-stash",
    "git_history_rewrite": "git.rewrite-history",
    "package_publishing": "package.publish",
    "github_repo_deletion": "forge.repository",
    "permission_changes": "system.permissions system.setuid",
    "docker_destructive": "docker.prune docker.volumes",
    "database_destructive": "sql.* database.drop redis.flush",
    "terraform_destructive": "iac.destroy iac.unreviewed",
    "github_cicd_ops": "forge.delete",
    "sensitive_write_target": "system.startup-file git.hooks",
    # Handrail lets these pass anyway.
    **dict.fromkeys(("git_bare_push", "git_config_changes", "brew_commands"), ""),
    **dict.fromkeys(("inline_interpreter", "inline_heredoc"), ""),
}


def yoloing_safe(draft: Draft, path: Path) -> None:
    for key, values in flattened(draft.open(path)):
        if key == "zero_access_paths":
            draft.forbid_access(key, [anchored(each) for each in values])
        elif key in _YOLO_PATTERNS:
            for pattern in values:
                _name_pattern(draft, key, pattern)
        elif key == "disable_rules":
            for name in values:
                for rule in _YOLO_RULES.get(name, "").split():
                    draft.override(name, rule, "off")
                if name not in _YOLO_RULES:
                    draft.leave(f"disable_rules: {name}", "no rule covers the same and no more")
        else:
            draft.leave(key)


def _name_pattern(draft: Draft, key: str, pattern: str) -> None:
    """A regular expression carries over if a glob says the same."""
    simple = re.fullmatch(r"((?:[\w/-]|\\[.-]|\.\*)+)(\$?)", pattern)
    if not simple:
        draft.leave(f"{key}: {pattern}", "it cannot be written as a path pattern")
        return
    glob = re.sub(r"\*+", "*", "*" + simple[1].replace(".*", "*") + ("" if simple[2] else "*"))
    glob = glob.replace("\\", "")
    glob = f"**/{glob}" if "/" in glob else glob
    if key == "credential_patterns":
        draft.forbid_access(key, [glob])
        draft.differences.append(
            "yoloing-safe's credential_patterns hold anywhere on the machine. Handrail's name "
            "patterns hold in the project; add a pattern that starts with ~/ for other places."
        )
    else:
        draft.set(key, "secrets.allow_paths", [glob])


_SAFEWORD_SECTIONS = {"paths": "paths", "docs": "docs", "ticketBridge": "tracker"}
_TRACKER_TARGETS = {"github": "repo", "linear": "team"}
_SAFEWORD_SWITCHES = {
    ("reviewGate", True): ("workflow.require_review", "any"),
    ("crossAgentReview", "require"): ("review.cross_agent_only", True),
    ("dependencyBootstrap.autoInstall", True): ("lint.install_dependencies", True),
}


def safeword(draft: Draft, path: Path) -> None:
    data = draft.open(path)
    draft.set("the workflow gates", "enrolled", True)
    if data.pop("prReview", None):
        draft.leave("prReview", "contrib/pr_review takes its settings in its workflow")
    bridge = data.get("ticketBridge", {})
    if bridge.get("provider") == "none":
        del data["ticketBridge"]
    elif isinstance(bridge.get("target"), dict):
        bridge["target"] = bridge["target"].get(_TRACKER_TARGETS.get(bridge.get("provider")))
    for key, value in flattened(data):
        group, _, name = key.partition(".")
        if switch := isinstance(value, str | bool) and _SAFEWORD_SWITCHES.get((key, value)):
            draft.set(key, *switch)
        elif group in _SAFEWORD_SECTIONS and name:
            snake = re.sub(r"[A-Z]|\.", lambda found: "_" + found[0].lower().strip("."), name)
            draft.set(key, f"{_SAFEWORD_SECTIONS[group]}.{snake}", value)
        elif value is not False:
            draft.leave(key)
