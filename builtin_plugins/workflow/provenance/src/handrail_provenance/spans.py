"""The history and the surroundings of a range of lines."""

from __future__ import annotations

import os
import re
from collections import Counter
from typing import NamedTuple

from handrail import HandrailError
from handrail.cli import counted
from handrail_kit.diffs import HunkRange, hunk_ranges, read_diff
from handrail_kit.git import tree_entries
from handrail_kit.redaction import redact_lines
from handrail_provenance import gitdata
from handrail_provenance.gitdata import Compared
from handrail_provenance.layers import content, lines_in, stored_bytes
from handrail_provenance.query import Facts, Query


class Span(NamedTuple):
    """A range of lines in a file, counted from 1, with both ends included."""

    name: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.name}:{self.start}-{self.end}"

    def within(self, lines: int) -> Span:
        if self.start > lines:
            raise HandrailError("bad_span", f"{self.name} has {counted(lines, 'line')}.")
        return self._replace(end=min(self.end, lines))


def find_span(query: Query, path: str, start: int | None, end: int | None) -> Span | None:
    """The lines that `PATH:START-END`, or the two options, name."""
    spelled = re.fullmatch(r"(?s)(.+)(?::L?|#L)(\d{1,9})(?:[-,]L?(\d{1,9}))?", path)
    if start is None and spelled and not (query.context.cwd / path).is_file():
        path, start, end = spelled[1], int(spelled[2]), int(spelled[3] or spelled[2])
    if start is None and end is None:
        return None
    start = 1 if start is None else start
    end = start if end is None else end
    if not 0 < start <= end:
        raise HandrailError(
            "bad_span", f"{start}-{end} is not a range of lines.", "Lines start at 1."
        )
    return Span(query.name(path), start, end)


def _span(query: Query, path: str, start: int | None, end: int | None) -> Span:
    if span := find_span(query, path, start, end):
        return span
    raise HandrailError("bad_span", "No lines were named.", f"Name them, as in {path}:10-20.")


def _at_head(query: Query, span: Span, layer: str) -> tuple[Span | None, list[HunkRange]]:
    """Where the lines were in HEAD, if anywhere, and the changes made to the file since."""
    if layer == "head":
        return span, []
    if not query.head:
        return None, []
    compared, name = Compared(("HEAD",), staged=layer == "index"), span.name
    patch = gitdata.unmasked_patch(query, [name], compared)
    if any(file.status == "added" for file in read_diff(patch)):  # It may have been renamed.
        files = gitdata.changed_files(query, compared)
        name = next((file["old_path"] for file in files if file["path"] == span.name), "")
        if not name:
            return None, hunk_ranges(patch)
        patch = gitdata.unmasked_patch(query, [name, span.name], compared)
    elif not patch and not tree_entries(query.repo, "HEAD", name):
        return None, []
    changes = hunk_ranges(patch)
    start, end = _old_lines(span.start, changes)[0], _old_lines(span.end, changes)[1]
    return (Span(name, start, end) if start <= end else None), changes


def _old_lines(line: int, changes: list[HunkRange]) -> tuple[int, int]:
    """The first and last old line that a new line replaces. If there is none, first > last."""
    shift = 0
    for hunk in changes:
        # For an empty side of a hunk, git gives the number of the line before it.
        first_new = hunk.new_start if hunk.new_lines else hunk.new_start + 1
        if line < first_new:
            break
        if line < first_new + hunk.new_lines:
            first_old = hunk.old_start if hunk.old_lines else hunk.old_start + 1
            return first_old, first_old + hunk.old_lines - 1
        shift += hunk.old_lines - hunk.new_lines
    return line + shift, line + shift


def _history(query: Query, span: Span | None, revision: str) -> Facts:
    found = []
    if span:
        lines = f"-L{span.start},{span.end}:{span.name}"
        found = gitdata.log(query, f"-n{query.limit + 1}", "-M", lines, revision)
    commits, lineage = [], []
    for commit, patch in query.limit_rows("commits", found, complete=False):
        commits.append(gitdata.for_output(query, commit))
        if header := re.search(r"^--- (?:a/(.*)|/dev/null)\n\+\+\+ b/(.*)", patch, re.MULTILINE):
            ranges = hunk_ranges(patch)
            place = {
                "commit": commit["commit"],
                "path": header[2],
                "start_line": ranges[0].new_start,
                "end_line": ranges[-1].new_start + ranges[-1].new_lines - 1,
                "renamed_from": header[1] if header[1] != header[2] else None,
            }
            lineage.append(place)
    people = Counter((commit["author"], commit["email"]) for commit in commits).most_common()
    contributors = [{"author": a, "email": e, "commits": count} for (a, e), count in people]
    return {"commits": commits, "contributors": contributors, "lineage": lineage}


def _touching(query: Query, changes: list[HunkRange], first: int, last: int) -> list[HunkRange]:
    near = [h for h in changes if h.new_start <= last and h.new_start + h.new_lines > first]
    return query.limit_rows("uncommitted", near)


def span_history(query: Query, path: str, start_line: int | None, end_line: int | None) -> Facts:
    span = _span(query, path, start_line, end_line)
    layer = "worktree" if os.path.lexists(query.repo.root / span.name) else "head"
    span = span.within(len(lines_in(stored_bytes(query, span.name, layer))))
    committed, changes = _at_head(query, span, layer)
    history = _history(query, committed, "HEAD")
    authors = counted(len(history["contributors"]), "author")
    counts = f"{counted(len(history['commits']), 'commit')} by {authors}"
    return {
        "summary": f"{span}: {counts if committed else 'not committed yet'}.",
        "span": span,
        "span_at_head": committed,
        **history,
        "uncommitted": _touching(query, changes, span.start, span.end),
    }


def block_read(
    query: Query,
    path: str,
    start_line: int | None,
    end_line: int | None,
    layer: str,
    radius: int,
    window_start: int | None,
    window_end: int | None,
) -> Facts:
    span = _span(query, path, start_line, end_line)
    text = content(query, span.name, layer)
    if text is None:
        raise HandrailError("binary", f"{span.name} is binary, so it has no lines.")
    lines = lines_in(text)
    span = span.within(len(lines))
    lines = redact_lines(query.context, "\n".join(lines)).split("\n")
    first = min(window_start or max(span.start - radius, 1), span.start)
    last = min(max(window_end or span.end + radius, span.end), len(lines))
    numbered = "".join(f"{n}: {lines[n - 1]}\n" for n in range(first, last + 1))
    committed, changes = (span, []) if layer == "base" else _at_head(query, span, layer)
    revision = query.fork if layer == "base" else None
    return {
        "summary": f"{span} in the {layer} layer, within lines {first}-{last}.",
        "span": span,
        "content": query.limit_text("content", numbered),
        **_history(query, committed, revision or "HEAD"),
        "uncommitted": _touching(query, changes, first, last),
    }
