"""Imports Groundwork's policy files, with their plugins and includes."""

from __future__ import annotations

import fnmatch
import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from handrail_importer.draft import Draft
from handrail_importer.sources import anchored, as_list, bad_source, rule_id

_EDIT_TOOLS = {"edit", "write", "patch", "apply_patch", "edit_file", "morph-mcp_edit_file"}
# From mildest to strictest.
_VERDICTS = {
    "block_tool": "deny",
    "require_human_override": "require-override",
    "stop_session": "end-session",
}
_SCOPES = {"changed_lines": "added", "full_file": "file"}
_DELETED_LINES = "Groundwork's content rules also fire on deleted lines. Handrail's do not."
_REFINEMENTS = ("strictness", "severity", "include_rule_ids", "exclude_rule_ids", "timeout_s")


def import_policy(draft: Draft, path: Path, including: tuple[Path, ...] = ()) -> None:
    if path in including:
        raise bad_source(path, "it includes itself")
    data = draft.open(path)
    for key in ("plugins", "plugin", "includes", "include"):
        for name in as_list(data.get(key)):
            is_plugin = key.startswith("plugin")
            found = _plugin(draft, name, path) if is_plugin else _files(name, path.parent)
            if not found:
                draft.source = path
                draft.skip(f"{key}: {name}", "there is no such file")
            for file in found:
                import_policy(draft, file, (*including, path))
    draft.source = path
    for rule in data.get("rules", ()):
        _rule(draft, rule)


def _files(name: str, folder: Path) -> list[Path]:
    names = glob.glob(str(Path(name).expanduser()), root_dir=folder, recursive=True)
    return sorted((folder / each).resolve() for each in names if (folder / each).is_file())


def _plugin(draft: Draft, name: str, path: Path) -> list[Path]:
    candidates = [
        root / ".groundwork" / folder / f"{dot}{name}.toml"
        for root in (draft.context.root, draft.context.home)
        for folder in ("", "plugins", "policies")
        for dot in (".", "")
    ]
    return _files(name, path.parent) or [file for file in candidates if file.is_file()][:1]


def _rule(draft: Draft, rule: dict[str, Any]) -> None:
    name = rule_id(rule["id"])
    for earlier in draft.groundwork_ids.pop(rule["id"], ()):
        draft.rules.pop(earlier, None)  # A repeated id replaces the whole earlier rule.
    access = _access(draft, rule, name)
    common = {
        "paths": [anchored(pattern) for pattern in as_list(rule["match"])],
        "access": access,
        "except_tools": as_list(rule.get("tools_exclude")),
    }
    contents, actions = _contents(draft, rule), _actions(draft, rule)
    parts = [common | content | action for content in contents for action in actions]
    draft.groundwork_ids[rule["id"]] = [draft.add_rule({"id": name, **part}) for part in parts]
    if any(part.get("scope") == "added" and part["expect"] == "present" for part in parts):
        draft.differences.append(_DELETED_LINES)


def _access(draft: Draft, rule: dict[str, Any], name: str) -> list[str]:
    """The kinds of access that the rule's tools stand for. Empty means writes and deletes."""
    included = [tool.lower() for tool in as_list(rule.get("tools_include"))] or _EDIT_TOOLS
    known = {each: fnmatch.filter({*_EDIT_TOOLS, "read"}, each) for each in included}
    if others := sorted(each for each in included if not known[each]):
        draft.skip(f"{name}: the tools {', '.join(others)}", "paths are guarded in every tool")
    tools = set().union(*known.values())
    if tools == {"read"}:
        return ["read"]
    return ["read", "write", "delete"] if "read" in tools else []


def _contents(draft: Draft, rule: dict[str, Any]) -> list[dict[str, Any]]:
    """Matchers that differ in language or expectation become rules of their own."""
    groups: dict[tuple[str, str], dict[str, Any]] = {}
    combine = "all" if rule.get("content_mode") == "all" else ""
    for matcher in as_list(rule.get("content")):
        if "selector" in matcher:
            draft.skip(f"the rule {rule['id']}", "ast-grep selectors are not supported")
            return []
        for key in (key for key in _REFINEMENTS if key in matcher):
            draft.skip(f"{rule['id']}: {key}", "the rule is carried without it")
        language, expect = matcher.get("language", ""), matcher.get("expect", "present")
        scope = _SCOPES[rule.get("scope", "changed_lines")]
        shared = {"language": language, "expect": expect, "scope": scope, "combine": combine}
        group = groups.setdefault((language, expect), shared)
        if matcher.get("type") == "semgrep":
            group.setdefault("semgrep", []).extend(_configs(draft, matcher))
        else:
            group.setdefault("ast", []).append(matcher["pattern"])
    if combine and len(groups) > 1:
        draft.skip(f"the rule {rule['id']}", "`all` cannot mix languages or expectations")
        return []
    return list(groups.values()) or [{}]


def _configs(draft: Draft, matcher: dict[str, Any]) -> Iterator[str]:
    for config in as_list(matcher["configs"]):
        found = _files(config, draft.source.parent) or _files(config, draft.context.root)
        if not found:
            draft.skip(f"the Semgrep config {config}", "hooks can use only local rule files")
        yield from (str(file) if draft.for_user else draft.context.name(file) for file in found)


def _actions(draft: Draft, rule: dict[str, Any]) -> list[dict[str, Any]]:
    """The fields of one Handrail rule for each kind of action that the rule has."""
    by_type: dict[str, list[dict[str, Any]]] = {}
    for action in rule["actions"]:
        by_type.setdefault(action["type"], []).append(action)
    only_warns = rule.get("severity") in ("advisory", "warn")
    converted: list[dict[str, Any]] = []
    if enforcing := [kind for kind in _VERDICTS if kind in by_type]:
        strictest = enforcing[-1]
        verdict = "warn" if only_warns and strictest != "stop_session" else _VERDICTS[strictest]
        fallback = rule.get("description") or "The project's policy does not allow this change."
        reason = by_type[strictest][-1].get("message", fallback)
        converted.append({"verdict": verdict, "reason": reason})
    if skills := by_type.pop("ensure_skill_loaded", None):
        converted.append(_skill_action(skills, rule.get("description"), only_warns))
    converted += [
        {"verdict": "pass", "guide": action["text"], "guide_once": action.get("once_per_session")}
        for action in by_type.pop("inject_prompt", ())
    ]
    for kind in sorted(by_type.keys() - _VERDICTS.keys()):
        draft.skip(f"{rule['id']}: the action {kind}", "Handrail has no such action")
    return converted


def _skill_action(
    actions: list[dict[str, Any]], description: str | None, only_warns: bool
) -> dict[str, Any]:
    blocks = any(action.get("mode") == "block" for action in actions) and not only_warns
    return {
        "verdict": "deny" if blocks else "warn",
        "reason": actions[0].get("message") or description or "This work needs a skill.",
        "skills": [name for action in actions for name in as_list(action["skills"])],
    }
