"""Imports `yoloing-safe.json`."""

from __future__ import annotations

import re
from pathlib import Path

from handrail_importer.draft import Draft
from handrail_importer.sources import anchored, flattened

_PATTERN_KEYS = ("credential_patterns", "credential_safe_patterns")
# The Handrail rules, separated by spaces, that correspond to each of yoloing-safe's rules.
_RULES = {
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


def import_config(draft: Draft, path: Path) -> None:
    for key, values in flattened(draft.open(path)):
        if key == "zero_access_paths":
            draft.forbid_access(key, [anchored(each) for each in values])
        elif key in _PATTERN_KEYS:
            for pattern in values:
                _name_pattern(draft, key, pattern)
        elif key == "disable_rules":
            for name in values:
                for rule in _RULES.get(name, "").split():
                    draft.override(name, rule, "off")
                if name not in _RULES:
                    draft.skip(f"disable_rules: {name}", "no rule covers the same and no more")
        else:
            draft.skip(key)


def _name_pattern(draft: Draft, key: str, pattern: str) -> None:
    """Import a regular expression for file names, if a path pattern can express it."""
    simple = re.fullmatch(r"((?:[\w/-]|\\[.-]|\.\*)+)(\$?)", pattern)
    if not simple:
        draft.skip(f"{key}: {pattern}", "it cannot be written as a path pattern")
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
