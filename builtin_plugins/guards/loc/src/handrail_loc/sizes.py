"""The file-length limit and the large-change threshold."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from handrail import Change, Context, Delete, Finding, SourceFile, Verdict, Write, as_text
from handrail.git import GitError
from handrail_kit.git import read_blob
from handrail_loc import counting
from handrail_loc.counting import length
from handrail_loc.settings import Loc

SPLIT = "Move a part of it into a file of its own."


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
        lines = length(change.after or "")
        if lines > limits.max_file_lines and lines > length(_earlier(change, context)):
            long[name] = lines
        elif not change.is_copy:
            added[name] = len(change.added)
    for name in sorted(long.keys() - counting.left_out_by_git(long, context)):
        yield _too_long(name, "would have", long[name], limits.max_file_lines, Verdict.DENY)
    if sum(added.values()) > limits.large_change_lines:
        total = sum(added[name] for name in added.keys() - counting.left_out_by_git(added, context))
        if total > limits.large_change_lines:
            yield Finding(
                "loc.large-change",
                Verdict.ASK if limits.confirm_large_changes else Verdict.WARN,
                f"This one change adds {total} lines; over {limits.large_change_lines} is hard "
                "to review.",
                "Work in smaller steps, and check each.",
            )


def after_tool(context: Context) -> Iterator[Finding]:
    """Measure files whose new content could not be predicted, such as a program's output."""
    tool, repo = context.event.tool, context.repo
    if not (tool and tool.kind == "shell" and context.changes) or counting.merging(context):
        return
    limit = context.settings(Loc).max_file_lines
    for name, change in counting.authored(context).items():
        lines = length(change.before)
        if change.after is None and lines > limit:
            with suppress(GitError):
                committed = as_text(read_blob(repo, f"HEAD:{name}") or b"") if repo else ""
                if lines > length(committed) and not counting.left_out_by_git([name], context):
                    yield _too_long(name, "now has", lines, limit, Verdict.WARN)


def check_files(files: Iterable[SourceFile], context: Context) -> Iterator[Finding]:
    limit = context.settings(Loc).max_file_lines
    long = {}
    # A file's length in an old commit is not reported, and neither are files that a merge brings
    # in.
    for file in files:
        diffed = file.before is not None
        if file.commit or file.data.count(b"\n") < limit or (diffed and counting.merging(context)):
            continue
        lines, before = length(file.text), length((file.before or b"").decode("utf-8", "replace"))
        counted = counting.counts_name(file.name, context) and counting.counts_content(file.text)
        if counted and lines > max(limit, before):
            long[file.name] = lines
    for name in long.keys() - counting.marked_generated(long, context):
        yield _too_long(name, "has", long[name], limit, Verdict.DENY)
