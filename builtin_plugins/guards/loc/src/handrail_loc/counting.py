"""Decides which files the size gates count, and measures their length."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from functools import cache

from handrail import Change, Context, Write, lazy_pattern
from handrail_kit.globs import name_matches
from handrail_loc.settings import Loc

_UNCOUNTED = lazy_pattern(
    r"""(^|/)(
        # Handrail's own, and the agents' settings
        \.(git|handrail|claude|codex|cursor|gemini|opencode|agents|devin)/
      | \.github/(hooks|skills)/ | handrail\.toml$
        # Built or brought in
      | (node_modules|vendor|third_party|dist|generated|__generated__|__snapshots__|\.venv)/
      | (go\.sum|(LICEN[CS]E|COPYING|NOTICE|CHANGELOG|CHANGES|HISTORY)(\.(md|txt|rst))?)$
    )
      | (\.lock|\.lockfile|-lock\.yaml|\.lock\.hcl|\.min\.(js|css)|\.map|\.snap|\.pbxproj)$
      | (_pb2(_grpc)?\.pyi?|\.pb\.(go|cc|h)|\.(g|gen|generated|freezed)\.\w+)$
        # Data, which cannot be split like code
      | \.(jsonl?|ndjson|geojson|sarif|csv|tsv|svg|ipynb|log|pot?|patch|diff)$
    """,
    re.VERBOSE,
)
_GENERATED = lazy_pattern(
    r"^\W*(?:@generated|(?:code |(?:this )?file (?:is |was )?)?(?:auto(?:matically)?[- ]?)?"
    r"generated\b.*do not (?:edit|modify)|(?:this )?(?:file|code) (?:is|was|has been) "
    r"(?:auto(?:matically)?[- ]?)?generated|auto-?generated (?:file|code|by))",
    re.IGNORECASE | re.MULTILINE,
)
HEAD_CHARS = 1000


def length(text: str) -> int:
    """Count a text's lines, without the blank lines at its end."""
    text = text.rstrip()
    return text.count("\n") + 1 if text else 0


def counts_name(name: str, context: Context) -> bool:
    return not (_UNCOUNTED.search(name) or name_matches(name, context.settings(Loc).exclude))


def counts_content(text: str) -> bool:
    head = text[:HEAD_CHARS]
    return "\0" not in head and not _GENERATED.search(head)


def marked_generated(names: Collection[str], context: Context) -> set[str]:
    """Return the names that `.gitattributes` marks as generated or vendored."""
    if not (context.repo and names):
        return set()
    asked = os.fsencode("\0".join(names))
    marks = ("linguist-generated", "linguist-vendored")
    fields = context.repo.run("check-attr", "-z", "--stdin", *marks, stdin=asked).split(b"\0")
    answers = zip(fields[::3], fields[2::3], strict=False)
    return {os.fsdecode(name) for name, value in answers if value in (b"set", b"true")}


def left_out_by_git(names: Collection[str], context: Context) -> set[str]:
    """Return the names that git ignores or marks as generated.

    This starts git, so call it only for files that are about to be reported.
    """
    if not (context.repo and names):
        return set()
    # Git gives up at the first path that lies in a submodule.
    is_own = cache(lambda folder: context.repository_at(context.root / folder) is context.repo)
    own = (name for name in names if is_own(name.rpartition("/")[0]))
    asked = os.fsencode("\0".join(f"./{name}" for name in own))
    listed = context.repo.run("check-ignore", "-z", "--stdin", stdin=asked, ok=(0, 1, 128))
    ignored = {name[2:] for name in os.fsdecode(listed).split("\0") if name}
    return ignored | marked_generated(names, context)


def authored(context: Context) -> dict[str, Change]:
    """Return the counted files that the call writes, by name.

    Writes by git and Handrail are left out, because they only move existing work.
    """
    changes = {}
    for change in context.changes:
        last = change.effects[-1]
        by_tool = last.origin and last.origin.program in ("git", "handrail")
        if isinstance(last, Write) and not by_tool and change.path.is_relative_to(context.root):
            name = context.name(change.path)
            if counts_name(name, context) and counts_content(change.after or change.before):
                changes[name] = change
    return changes


def merging(context: Context) -> bool:
    return bool(context.repo and context.repo.operation)
