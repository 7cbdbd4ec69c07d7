"""Tells once that git has brought in a weaker policy: what a pull fetches cannot be foreseen."""

from __future__ import annotations

import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from handrail import Context, Finding, HandrailError, as_text
from handrail.git import Repository
from handrail.settings import Layer
from handrail_self_protection.history import weakened_keys
from handrail_self_protection.stops import findings

# Only a person can have written what is committed here.
_OWN_STEPS = ("commit:", "commit (amend)", "commit (initial)")


@lru_cache(maxsize=64)
def _last_seen(root: Path) -> list[tuple[Layer, ...]]:
    """Spares a look at the store for as long as the policy stays the same."""
    return []


def check(context: Context) -> list[Finding]:
    seen, layers = _last_seen(context.root), context.policy.layers
    if seen == [layers] or context.dry_run or not context.repo:
        return []
    seen[:] = [layers]
    with suppress(OSError, HandrailError):
        return findings(("policy-weakened", key) for key in _dropped(context.repo, context))
    return []


def _dropped(repo: Repository, context: Context) -> list[str]:
    policy, store = context.policy, context.project_store("policy-seen")
    files = {str(each.path): as_text(each.content) for each in policy.layers if each.from_project}
    if store.read().get("files", {}) == files:
        return []
    with store.edit() as stored:
        earlier = dict(stored)
        stored.update(files=files, time=int(time.time()))
    if not earlier:
        return []
    users = [layer for layer in policy.layers if not layer.from_project]
    old = [Layer(Path(name), text.encode(), True) for name, text in earlier["files"].items()]
    keys = weakened_keys(context.policy.with_layers((*users, *old)), policy)
    changed = {name for name, _ in earlier["files"].items() ^ files.items()}
    return keys if keys and _came_by_git(changed, earlier["time"], repo) else []


def _came_by_git(paths: set[str], since: int, repo: Repository) -> bool:
    """Rather than by a person's edit, or from other files that the environment names."""
    inside = [f":(literal){path}" for path in paths if Path(path).is_relative_to(repo.root)]
    if not inside or repo.operation:
        return bool(inside)
    steps = repo.text("log", "--walk-reflogs", "--format=%gs", f"--since=@{since}").splitlines()
    moved = any(not step.startswith(_OWN_STEPS) for step in steps)
    return moved and not repo.text("status", "--porcelain", "--", *inside)
