"""The history and the surroundings of a range of lines."""

from __future__ import annotations

import os
import re
from collections import Counter
from typing import NamedTuple

from handrail import HandrailError
from handrail.cli import counted
from handrail_kit.redaction import redact_lines
from handrail_provenance import gitdata
from handrail_provenance.gitdata import Hunk
from handrail_provenance.inquiry import Facts, Inquiry
from handrail_provenance.layers import content, lines_in, stored


class Span(NamedTuple):
    name: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.name}:{self.start}-{self.end}"

    def within(self, lines: int) -> Span:
        if self.start > lines:
            raise HandrailError("bad_span", f"{self.name} has {counted(lines, 'line')}.")
        return self._replace(end=min(self.end, lines))


def find_span(inquiry: Inquiry, path: str, start: int | None, end: int | None) -> Span | None:
    """The lines that `PATH:START-END`, or the two options, name."""
    spelled = re.fullmatch(r"(?s)(.+)(?::L?|#L)(\d{1,9})(?:[-,]L?(\d{1,9}))?", path)
    if start is None and spelled and not (inquiry.context.cwd / path).is_file():
        path, start, end = spelled[1], int(spelled[2]), int(spelled[3] or spelled[2])
    if start is None and end is None:
        return None
    start = 1 if start is None else start
    end = start if end is None else end
    if not 0 < start <= end:
        raise HandrailError("bad_span", f"{start}-{end} is no range of lines.", "Lines start at 1.")
    return Span(inquiry.name(path), start, end)


def _span(inquiry: Inquiry, path: str, start: int | None, end: int | None) -> Span:
    if span := find_span(inquiry, path, start, end):
        return span
    raise HandrailError("bad_span", "No lines were named.", f"Name them, as in {path}:10-20.")


def _at_head(inquiry: Inquiry, span: Span, layer: str) -> tuple[Span | None, list[Hunk]]:
    """Where the lines were in HEAD, if anywhere, and the changes made to the file since."""
    if layer == "head":
        return span, []
    staged = ("--cached",) if layer == "index" else ()
    if not inquiry.head:
        return None, []
    patch = gitdata.bare_patch(inquiry, [span.name], *staged, "HEAD")
    name = span.name
    if re.search("^new file mode ", patch, re.MULTILINE):
        files = gitdata.changed_files(inquiry, *staged, "HEAD")
        name = next((file["old_path"] for file in files if file["path"] == span.name), "")
        if not name:
            return None, gitdata.hunks(patch)
        patch = gitdata.bare_patch(inquiry, [name, span.name], *staged, "HEAD")
    elif not patch and not inquiry.git("ls-tree", "HEAD", "--", name):
        return None, []
    changes = gitdata.hunks(patch)
    start, end = _old_lines(span.start, changes)[0], _old_lines(span.end, changes)[1]
    return (Span(name, start, end) if start <= end else None), changes


def _old_lines(line: int, changes: list[Hunk]) -> tuple[int, int]:
    """The first and last old line that a new line stands for; the wrong way round if none."""
    shift = 0
    for hunk in changes:
        first_new = hunk.new_start + (not hunk.new_lines)
        if line < first_new:
            break
        if line < first_new + hunk.new_lines:
            first_old = hunk.old_start + (not hunk.old_lines)
            return first_old, first_old + hunk.old_lines - 1
        shift += hunk.old_lines - hunk.new_lines
    return line + shift, line + shift


def _history(inquiry: Inquiry, span: Span | None, revision: str) -> Facts:
    found = []
    if span:
        lines = f"-L{span.start},{span.end}:{span.name}"
        found = gitdata.log(inquiry, f"-n{inquiry.limit + 1}", "-M", lines, revision)
    commits, lineage = [], []
    for commit, patch in inquiry.cut("commits", found, complete=False):
        commits.append(gitdata.shown(inquiry, commit))
        if header := re.search(r"^--- (?:a/(.*)|/dev/null)\n\+\+\+ b/(.*)", patch, re.MULTILINE):
            ranges = gitdata.hunks(patch)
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


def _touching(inquiry: Inquiry, changes: list[Hunk], first: int, last: int) -> list[Hunk]:
    near = [h for h in changes if h.new_start <= last and h.new_start + h.new_lines > first]
    return inquiry.cut("uncommitted", near)


def span_history(
    inquiry: Inquiry, path: str, start_line: int | None, end_line: int | None
) -> Facts:
    span = _span(inquiry, path, start_line, end_line)
    layer = "worktree" if os.path.lexists(inquiry.repo.root / span.name) else "head"
    span = span.within(len(lines_in(stored(inquiry, span.name, layer))))
    committed, changes = _at_head(inquiry, span, layer)
    history = _history(inquiry, committed, "HEAD")
    authors = counted(len(history["contributors"]), "author")
    counts = f"{counted(len(history['commits']), 'commit')} by {authors}"
    return {
        "summary": f"{span}: {counts if committed else 'not committed yet'}.",
        "span": span,
        "span_at_head": committed,
        **history,
        "uncommitted": _touching(inquiry, changes, span.start, span.end),
    }


def block_read(
    inquiry: Inquiry,
    path: str,
    start_line: int | None,
    end_line: int | None,
    layer: str,
    radius: int,
    window_start: int | None,
    window_end: int | None,
) -> Facts:
    span = _span(inquiry, path, start_line, end_line)
    text = content(inquiry, span.name, layer)
    if text is None:
        raise HandrailError("binary", f"{span.name} is binary, so it has no lines.")
    lines = lines_in(text)
    span = span.within(len(lines))
    lines = redact_lines(inquiry.context, "\n".join(lines)).split("\n")
    first = min(window_start or max(span.start - radius, 1), span.start)
    last = min(max(window_end or span.end + radius, span.end), len(lines))
    numbered = "".join(f"{n}: {lines[n - 1]}\n" for n in range(first, last + 1))
    committed, changes = (span, []) if layer == "base" else _at_head(inquiry, span, layer)
    return {
        "summary": f"{span} in the {layer} layer, within lines {first}-{last}.",
        "span": span,
        "content": inquiry.clip("content", numbered),
        **_history(inquiry, committed, (layer == "base" and inquiry.fork) or "HEAD"),
        "uncommitted": _touching(inquiry, changes, first, last),
    }
