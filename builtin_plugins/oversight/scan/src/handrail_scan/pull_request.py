"""`handrail report --base`: judges a branch by the rules of the commit that it started from."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from handrail import Check, Context, Event, EventKind, Registry, read_text
from handrail_kit import git
from handrail_kit.locations import require_repo
from handrail_scan.scanning import listing_for

_RULE_FILES = (".handrail/", ".gitleaks.toml", ".gitleaksignore")
MAX_CHANGES = 30


class Base(NamedTuple):
    """A temporary checkout of the base."""

    context: Context
    commit: str
    baseline: Path | None


@contextmanager
def checked_out(
    branch: Context, ref: str, config: Path | None, baseline: Path | None
) -> Iterator[Base]:
    """Check out the base. A `config` or `baseline` inside the project is taken from it too."""
    commit = git.fork_point(require_repo(branch), ref)
    with git.temporary_checkout(require_repo(branch), commit) as root:

        def at_base(path: Path | None) -> Path | None:
            if not path or not path.is_relative_to(branch.root):
                return path
            earlier = root / path.relative_to(branch.root)
            return None if path.exists() and not earlier.exists() else earlier

        there = branch.derive(Event(kind=EventKind.OTHER, cwd=root), dry_run=False)
        policy = at_base(config)
        context = listing_for(there, config=str(policy) if policy else None).context
        yield Base(context, commit, at_base(baseline))


def policy_changes(branch: Context, base: Base, baseline: Path | None) -> Check:
    """List what the branch changes in the policy. None of it applies until the branch is merged."""
    repo = require_repo(branch)
    names = {branch.name(baseline)} if baseline else set()
    for context in (branch, base.context):
        layers = [layer.path for layer in context.policy.layers]
        names |= {
            context.name(path) for path in (*layers, *Registry(context).files_needing_trust())
        }
    changed = git.changed_names(repo, base.commit, timeout=None)
    changed += git.untracked_files(repo, timeout=None)
    changes = [
        change
        for name in changed
        if name in names or name.startswith(_RULE_FILES)
        for change in _describe(name, base.context.root / name, branch.root / name)
    ]
    if not changes:
        return Check("policy changes", "ok", "The branch leaves the policy as it is.", data=[])
    changes = [branch.redact(change) for change in changes]
    more = f"; and {len(changes) - MAX_CHANGES} more" if len(changes) > MAX_CHANGES else ""
    message = "; ".join(changes[:MAX_CHANGES]) + more + "."
    step = "Review them. This report used the base's policy, but later ones will use the new one."
    return Check("policy changes", "warn", message, step, changes)


def _describe(name: str, old: Path, new: Path) -> list[str]:
    """Describe a TOML file's changes setting by setting, and any other file's as a whole."""
    if not name.endswith(".toml"):
        return [f"{name} changes"]
    try:
        before, after = (dict(_settings("", tomllib.loads(read_text(p) or ""))) for p in (old, new))
    except ValueError:
        return [f"{name} changes"]
    return [
        f"{name}: `{key}` goes from {before.get(key, 'unset')[:200]} "
        f"to {after.get(key, 'unset')[:200]}"
        for key in sorted(before.keys() | after.keys())
        if before.get(key) != after.get(key)
    ]


def _settings(key: str, value: object) -> Iterator[tuple[str, str]]:
    if not isinstance(value, dict):
        yield key, json.dumps(value, default=str)
        return
    for inner, item in value.items():
        yield from _settings(f"{key}.{inner}" if key else inner, item)
