"""Imports CC Safety Net's `policy.json`, `rule.json` and rulebooks of both versions."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from handrail_importer.draft import Draft
from handrail_importer.sources import anchored, flattened

_SETTINGS = {
    "safety.level": "level",
    "workflow.worktree_mode": "guard.relax_worktrees",
    "destructive_command_protection.enabled": "guard.enabled",
}
_PATHS = {
    "destructive_command_protection.allow_paths": "guard.allow_paths",
    "secret_protection.allow_paths": "secrets.allow_paths",
}
# What to use instead of the settings that start with each of these keys.
_INSTEAD = {
    "safety.overrides.": "in Handrail, `level` alone decides these",
    "secret_protection.": "name the files in secrets.allow_paths or secrets.secret_paths",
}
_OVERRIDES = "destructive_command_protection.overrides."
# Each Handrail rule, with all the CC Safety Net rules that it covers.
_COVERS = {
    "git.discard": "git.reset-hard git.reset-merge git.checkout-ambiguous git.checkout-double-dash "
    "git.checkout-force git.checkout-pathspec-from-file git.checkout-ref-path git.rm-force "
    "git.restore-unstaged git.restore-worktree git.switch-discard-changes git.switch-force",
    "git.clean": "git.clean-force",
    "git.abort": "git.merge-abort git.rebase-abort",
    "git.drop-commits": "git.branch-force-delete git.tag-delete",
    "git.drop-stash": "git.stash-clear git.stash-drop",
    "git.remove-worktree": "git.worktree-remove-force",
    "git.force-push": "git.push-force git.push-mirror",
    "git.delete-remote": "git.push-delete",
    "git.destroy-reflog": "git.reflog-delete",
    "disk.format": "mkfs.device",
    "system.device": "dd.device-write",
    "files.outside": "rm.recursive-force-outside-cwd",
}
# The commands of the CC Safety Net rules that share a Handrail rule, as `run` exceptions.
_COMMANDS = {
    "git.reset-hard": "git reset --hard",
    "git.reset-merge": "git reset --merge",
    "git.checkout-double-dash": "git checkout --",
    "git.checkout-force": "git checkout -f|--force",
    "git.checkout-pathspec-from-file": "git checkout --pathspec-from-file",
    "git.rm-force": "git rm -f|--force",
    "git.restore-worktree": "git restore -W|--worktree",
    "git.switch-discard-changes": "git switch --discard-changes",
    "git.switch-force": "git switch -f|--force",
    "git.merge-abort": "git merge --abort",
    "git.rebase-abort": "git rebase --abort",
    "git.branch-force-delete": "git branch -D",
    "git.tag-delete": "git tag -d|--delete",
    "git.stash-clear": "git stash clear",
    "git.stash-drop": "git stash drop",
    "git.push-force": "git push -f|--force",
    "git.push-mirror": "git push --mirror",
}
_ADVICE = {
    "hard_stop": "Do not try it another way.",
    "use_alternative": "Use the safer way instead.",
    "scope_down": "Narrow it to what you mean.",
    "manual_only": "Ask the user to run it.",
    "stop_and_explain": "Stop, and tell the user why you wanted it.",
}


def import_policy(draft: Draft, path: Path) -> None:
    values = dict(flattened(draft.open(path)))
    if values.get("safety.level", "standard") == "standard":
        draft.differences.append(
            "CC Safety Net stops commands such as `git reset --hard` always. Handrail stops them "
            'when they would lose work, or always with level = "strict".'
        )
    for key, value in values.items():
        if key in _SETTINGS:
            draft.set(key, _SETTINGS[key], value)
        elif key == "secret_protection.deny_paths":
            draft.forbid_access(key, [anchored(each) for each in value])
        elif key in _PATHS:
            draft.set(key, _PATHS[key], [anchored(each) for each in value])
        elif key == "audit.retention_days":
            if draft.for_user:  # CC Safety Net also ignores a project's value.
                draft.set(key, key, value)
        elif key.startswith(_OVERRIDES):
            _override(draft, key, values)
        elif not (key == "secret_protection.enabled" and value):
            _skip(draft, key)


def _skip(draft: Draft, key: str) -> None:
    for start, instead in _INSTEAD.items():
        if key.startswith(start):
            draft.skip(key, instead)
            return
    draft.skip(key)


def _override(draft: Draft, key: str, values: dict[str, Any]) -> None:
    """Switch a whole rule off only if every CC Safety Net rule that it covers was off."""
    name = key.removeprefix(_OVERRIDES)
    ours = next((rule for rule, theirs in _COVERS.items() if name in theirs.split()), None)
    if ours is None:
        draft.skip(key, "no rule corresponds; `handrail explain COMMAND` names the one that acts")
    elif values[key] != "off":
        draft.override(key, ours, "deny")
    elif all(values.get(_OVERRIDES + each) == "off" for each in _COVERS[ours].split()):
        draft.override(key, ours, "off")
    elif name in _COMMANDS:
        draft.set(key, "approvals.allow", [{"rule": ours, "run": _COMMANDS[name]}])
    elif (
        name == "git.restore-unstaged" and values.get(f"{_OVERRIDES}git.restore-worktree") == "off"
    ):
        draft.set(key, "approvals.allow", [{"rule": ours, "run": "git restore"}])
    else:
        draft.skip(key, f"{ours} covers more of its rules; policy.overrides switches off all")


def import_rule_list(draft: Draft, path: Path) -> None:
    listing = draft.open(path)
    if listing.get("transparent_wrappers"):
        draft.skip("transparent_wrappers", "Handrail has its own table of wrappers")
    for source in listing.get("rules", ()):
        name = source.rpartition("/")[2]
        folders = (path.parent / name, path.parent / "rules" / name)
        copies = [f / "rulebook.json" for f in folders if (f / "rulebook.json").is_file()]
        if copies:
            import_rulebook(draft, copies[0])
        else:
            draft.source = path
            draft.skip(f"the rulebook {source}", "there is no local copy of it")
    draft.source = path
    for name, override in listing.get("overrides", {}).items():
        if not (rule := draft.rules.get(f"custom.{name}")):
            draft.skip(f"overrides.{name}", "no rulebook here has that rule")
        elif override == "off":
            rule["verdict"] = "pass"
        else:
            rule["reason"] = override["reason"]
            rule["advice"] = _ADVICE.get(override.get("intent"), rule["advice"])


def _word(token: str) -> str:
    """Turn a literal argument into a word of a `run` pattern."""
    if re.fullmatch(r"[^\s|*!+$][^\s|*]*", token) and "re:" not in token and token != "...":
        return token
    return "re:" + "".join(r"\s" if each.isspace() else re.escape(each) for each in token)


def import_rulebook(draft: Draft, path: Path) -> None:
    rulebook = draft.open(path)
    fixtures = rulebook.get("tests", ())
    for rule in rulebook["rules"]:
        match = rule.get("match") or {
            "command_path": [rule["subcommand"]] if rule.get("subcommand") else [],
            "any_args": rule["block_args"],
        }
        program = "|".join(dict.fromkeys((rule["command"], rule["command"].lower())))
        head = " ".join([program, *map(_word, match["command_path"])])
        own = [each for each in fixtures if rule["command"] in re.split(r"[\s/]", each["command"])]
        draft.add_rule(
            {
                "id": f"custom.{rulebook.get('name', 'rules')}/{rule['name']}",
                "reason": rule["reason"],
                "advice": _ADVICE.get(rule.get("intent"), _ADVICE["manual_only"]),
                "run": [f"{head} +{_word(arg)}" for arg in match.get("any_args", ())] or [head],
                "unless": [_word(arg) for arg in match.get("exclude_args", ())],
                "stops": [
                    each["command"]
                    for each in fixtures
                    if each["expect"] == "blocked" and each.get("rule") == rule["name"]
                ],
                "passes": [each["command"] for each in own if each["expect"] == "allowed"],
            }
        )
