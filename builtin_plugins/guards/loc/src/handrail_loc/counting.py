"""Decides which files the size gates count, and measures their length."""

from __future__ import annotations

import os
import re
from collections.abc import Collection

from handrail import Change, Context, Write, lazy_pattern
from handrail_kit.file_classes import GENERATED_SOURCE, LOCK_FILES, PROSE, THIRD_PARTY
from handrail_kit.git import ignored_files, operation_under_way
from handrail_kit.globs import name_matches
from handrail_kit.hosts.facts import project_folders
from handrail_loc.settings import Loc

_UNCOUNTED_CLASSES = (THIRD_PARTY, GENERATED_SOURCE, LOCK_FILES, PROSE)
_UNCOUNTED = lazy_pattern(
    r"""(^|/)(
        \.(git|handrail)/ | handrail\.toml$
      | (LICEN[CS]E|COPYING|NOTICE|CHANGELOG|CHANGES|HISTORY)$
    )
        # Data, which cannot be split like code
      | \.(jsonl?|ndjson|geojson|sarif|txt|csv|tsv|svg|ipynb|log|pot?|patch|diff)$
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
    if _UNCOUNTED.search(name) or any(kind.matches(name) for kind in _UNCOUNTED_CLASSES):
        return False
    if any(f"/{folder}/" in f"/{name}" for folder in context.once(project_folders)):
        return False
    return not name_matches(name, context.settings(Loc).exclude)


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
    return ignored_files(context.repo, names) | marked_generated(names, context)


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
    return bool(context.repo and operation_under_way(context.repo))
