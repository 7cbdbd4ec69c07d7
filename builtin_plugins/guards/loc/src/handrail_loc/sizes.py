"""The file-length limit and the large-change threshold."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from handrail import (
    Change,
    Context,
    Delete,
    Finding,
    HandrailError,
    SourceFile,
    Verdict,
    Write,
    as_text,
)
from handrail.git import GitError
from handrail_kit.file_classes import TESTS
from handrail_kit.git import blob_sizes, read_blob
from handrail_loc import counting
from handrail_loc.counting import length
from handrail_loc.settings import Loc

SPLIT = "Move a part of it into a file of its own."


def _exceeds(name: str, before: int, after: int, limits: Loc) -> bool:
    """Return whether a file may not go from `before` lines to `after`. A new file has 0 before."""
    if after <= limits.max_file_lines:
        return False
    if before == 0:
        return True
    # New test cases belong beside the existing ones for the same module.
    return after - before > limits.max_growth_lines and not TESTS.matches(name)


def _too_long(name: str, verb: str, lines: int, limit: int, verdict: Verdict) -> Finding:
    message = f"{name} {verb} {lines} lines; the limit is {limit}."
    return Finding(
        "loc.file-length",
        verdict,
        message,
        SPLIT,
        path=name,
        line=limit + 1,
        fingerprint="length",
        size=lines,
    )


def _earlier(change: Change, context: Context) -> str:
    """Return the file's old text. For a move or a copy, that is the text of the source."""
    first = change.effects[0]
    if isinstance(first, Write) and first.source:
        moved = any(delete.moved_to == change.path for delete in context.effects_of(Delete))
        if moved or first.source.is_relative_to(context.root):
            return Change(first.source).before
    return change.before


def before_tool(context: Context) -> Iterator[Finding]:
    if not context.changes or counting.merging(context):
        return
    limits = context.settings(Loc)
    added, long = {}, {}
    for name, change in context.once(counting.authored).items():
        after = length(change.after or "")
        before = length(_earlier(change, context)) if after > limits.max_file_lines else after
        if after > before:
            long[name] = before, after
        if not change.is_copy and not _exceeds(name, before, after, limits):
            added[name] = len(change.added)
    for name in sorted(long.keys() - counting.left_out_by_git(long, context)):
        before, after = long[name]
        if _exceeds(name, before, after, limits):
            finding = _too_long(name, "would have", after, limits.max_file_lines, Verdict.DENY)
            yield replace(finding, advice=_advice(before, limits))
        elif _is_first_warning(name, context):
            finding = _too_long(name, "will have", after, limits.max_file_lines, Verdict.WARN)
            yield replace(finding, advice="Small changes are fine. Put larger ones in a new file.")
    yield from _large_change(added, context)


def _advice(before: int, limits: Loc) -> str:
    if not before:
        return SPLIT
    return f"A long file may grow by {limits.max_growth_lines} lines. Put this code in a new file."


def _is_first_warning(name: str, context: Context) -> bool:
    """Each long file is mentioned once in a session."""
    store, path = context.session_store("loc"), str(context.root / name)
    with suppress(OSError, HandrailError):
        if path in store.read().get("warned", ()):
            return False
        if not context.dry_run:
            with store.edit() as state:
                state.setdefault("warned", []).append(path)
    return True


def _large_change(added: dict[str, int], context: Context) -> Iterator[Finding]:
    limits = context.settings(Loc)
    if sum(added.values()) <= limits.large_change_lines:
        return
    total = sum(added[name] for name in added.keys() - counting.left_out_by_git(added, context))
    if total > limits.large_change_lines:
        yield Finding(
            "loc.large-change",
            Verdict.ASK if limits.confirm_large_changes else Verdict.WARN,
            f"This change adds {total} lines; over {limits.large_change_lines} is hard to review.",
            "Work in smaller steps, and check each.",
        )


def after_tool(context: Context) -> Iterator[Finding]:
    """Measure files whose new content could not be predicted, such as a program's output."""
    tool, repo = context.event.tool, context.repo
    if not (tool and tool.kind == "shell" and context.changes) or counting.merging(context):
        return
    limits = context.settings(Loc)
    limit = limits.max_file_lines
    for name, change in counting.authored(context).items():
        lines = length(change.before)
        if change.after is None and lines > limit:
            with suppress(GitError):
                committed = as_text(read_blob(repo, f"HEAD:{name}") or b"") if repo else ""
                exceeds = _exceeds(name, length(committed), lines, limits)
                if exceeds and not counting.left_out_by_git([name], context):
                    yield _too_long(name, "now has", lines, limit, Verdict.WARN)


def check_files(files: Iterable[SourceFile], context: Context) -> Iterator[Finding]:
    """Report long files in a scan. Only those that an agent could not have written fail it."""
    limits = context.settings(Loc)
    long = {file.name: file for file in files if _is_long(file, context)}
    whole = [f"HEAD:{name}" for name, file in long.items() if file.before is None]
    committed = blob_sizes(context.repo, whole, timeout=None) if context.repo else {}
    for name in long.keys() - counting.marked_generated(long, context):
        before, after = length(as_text(long[name].before or b"")), length(long[name].text)
        if after > before:
            fails = f"HEAD:{name}" not in committed and _exceeds(name, before, after, limits)
            verdict = Verdict.DENY if fails else Verdict.WARN
            yield _too_long(name, "has", after, limits.max_file_lines, verdict)


def _is_long(file: SourceFile, context: Context) -> bool:
    limit = context.settings(Loc).max_file_lines
    # A file's length in an old commit is not reported, and neither are files that a merge brings.
    if file.commit or file.data.count(b"\n") < limit:
        return False
    if file.before is not None and counting.merging(context):
        return False
    counted = counting.counts_name(file.name, context) and counting.counts_content(file.text)
    return counted and length(file.text) > limit
