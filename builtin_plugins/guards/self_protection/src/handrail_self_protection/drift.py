"""Warns once after git has brought in a weaker policy.

What a pull will fetch cannot be known beforehand, so this gate compares the policy with the last
version that it saw.
"""

from __future__ import annotations

import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from handrail import Context, Finding, HandrailError, as_text
from handrail.git import Repository
from handrail.settings import Layer
from handrail_kit.git import literal_pathspec, operation_under_way
from handrail_self_protection.history import weakened_keys
from handrail_self_protection.stops import Violation, findings

# A local commit cannot bring in a weaker policy, because only a person may edit the file.
_LOCAL_COMMITS = ("commit:", "commit (amend)", "commit (initial)")


@lru_cache(maxsize=64)
def _last_seen(root: Path) -> list[tuple[Layer, ...]]:
    """A one-item cache for each project, which avoids reading the store at every call."""
    return []


def check(context: Context) -> list[Finding]:
    seen, layers = _last_seen(context.root), context.policy.layers
    if seen == [layers] or context.dry_run or not context.repo:
        return []
    seen[:] = [layers]
    with suppress(OSError, HandrailError):
        return findings(
            Violation("policy-weakened", key) for key in _weakened(context.repo, context)
        )
    return []


def _weakened(repo: Repository, context: Context) -> list[str]:
    """Stores the project's policy files, and returns the settings that git has weakened since."""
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
    """Whether git changed these files since that time, as opposed to a person's edit."""
    inside = [literal_pathspec(path) for path in paths if Path(path).is_relative_to(repo.root)]
    if not inside or operation_under_way(repo):
        return bool(inside)
    steps = repo.text("log", "--walk-reflogs", "--format=%gs", f"--since=@{since}").splitlines()
    moved = any(not step.startswith(_LOCAL_COMMITS) for step in steps)
    return moved and not repo.text("status", "--porcelain", "--", *inside)
