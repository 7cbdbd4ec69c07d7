"""What changed after a checkpoint, with secrets masked."""

from __future__ import annotations

import difflib
from dataclasses import dataclass

from handrail import lazy_pattern
from handrail_checkpoints.restore import versions
from handrail_checkpoints.timeline import Timeline
from handrail_checkpoints.vault import Checkpoint, Kept
from handrail_kit.redaction import reason_to_withhold

MOST_DIFFED = 200
LARGEST_DIFFED = 200_000
_SECRET_NAME = lazy_pattern(
    r"(?i)(^|/)(\.env(?!\.(example|sample|template))[^/]*|\.(npmrc|pypirc|netrc)|credentials[^/]*)$"
    r"|\.(env|pem|key|p12|pfx|tfvars|tfstate)$|_(rsa|dsa|ecdsa|ed25519)$"
)


@dataclass
class FileChange:
    path: str
    change: str
    """`added`, `deleted` or `modified`."""
    diff: str = ""
    withheld: str = ""
    """Why there is no diff."""


def changes_after(
    timeline: Timeline, checkpoint: Checkpoint, *, until_now: bool
) -> list[FileChange]:
    before = timeline.vault.tree(checkpoint)
    after = timeline.now if until_now else timeline.after(checkpoint)
    names = {*before.files, *after.files, *before.deleted, *after.deleted}
    names = {n for n in names if n not in before.files or before.files[n] != after.files.get(n)}
    names |= timeline.vault.lost(checkpoint).keys()
    names -= {*before.skipped, *after.skipped, *(f"{f}.git" for f in before.inner | after.inner)}
    old, new = versions(timeline, before, names), versions(timeline, after, names)
    changes: list[FileChange] = []
    for name in sorted(names):
        was, now = old.get(name), new.get(name)
        if (was and was[:2]) != (now and now[:2]):
            change = FileChange(name, "modified" if was and now else "deleted" if was else "added")
            if len(changes) >= MOST_DIFFED:
                change.withheld = "too many files"
            else:
                _fill(timeline, change, was, now)
            changes.append(change)
    return changes


def _fill(timeline: Timeline, change: FileChange, was: Kept | None, now: Kept | None) -> None:
    context = timeline.context
    sides = [timeline.vault.get(kept.content) if kept else b"" for kept in (was, now)]
    # A file that an agent may not read is not shown here either.
    is_secret = _SECRET_NAME.search(change.path) or reason_to_withhold(
        context, context.root / change.path
    )
    if is_secret or any(kept and kept.ignored for kept in (was, now)):
        change.withheld = "masked: it may hold secrets"
    elif any(b"\0" in side or len(side) > LARGEST_DIFFED for side in sides):
        change.withheld = "binary or large"
    elif sides[0] == sides[1]:
        change.withheld = "same content"
    else:
        old, new = (context.redact(side.decode(errors="replace")).splitlines() for side in sides)
        lines = difflib.unified_diff(old, new, f"a/{change.path}", f"b/{change.path}", lineterm="")
        change.diff = "\n".join(lines)
