"""Rules about what a file holds, for a proposed write and for a scan alike."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from handrail import Change, Context, Finding, HandrailError, Verdict
from handrail_kit.globs import path_matches
from handrail_kit.services.content_matcher import ContentMatcher
from handrail_rules.index import Entry, RuleIndex
from handrail_rules.patterns import line_spans

Spans = list[tuple[int, int]] | None
"""The first and last line of each match; None if the pattern does not apply to the file."""


class Subject(NamedTuple):
    """A file to be checked, with the content that it has or would have."""

    name: str
    text: str
    added: list[int] | None
    """The numbers of the new lines, in order; None for all."""
    whole: bool = True
    """False if only the added text is known."""


def unchecked(_context: Context) -> list[Finding]:
    """Makes the request's list of warnings about unchecked rules. Use with `Context.once`."""
    return []


def change_hits(index: RuleIndex, context: Context) -> dict[Entry, list[str]]:
    hits: dict[Entry, list[str]] = {}
    covered: dict[Entry, list[Subject]] = {}
    for change in (change for change in context.changes if not change.deleted):
        candidates = index.for_path("content", change.path)
        entries = [entry for entry in candidates if covers(entry, change.path, context)]
        if entries:
            subject = _subject(change, context)
            for entry in entries:
                covered.setdefault(entry, []).append(subject)
    for entry, subjects in covered.items():
        for subject, line in violations(entry, subjects, context):
            place = f"{subject.name}:{line}" if line and subject.whole else subject.name
            hits.setdefault(entry, []).append(place)
    return hits


def covers(entry: Entry, path: Path, context: Context) -> bool:
    """A rule without paths applies to the whole project, except to the file that defines it."""
    patterns = entry.rule.paths or ["*"]
    return path != entry.pack.path and path_matches(path, patterns, context)


def _subject(change: Change, context: Context) -> Subject:
    name = context.name(change.path)
    if change.after is None:
        return Subject(name, "\n".join(line for _, line in change.added), None, whole=False)
    text = change.after.removeprefix("\ufeff").replace("\r\n", "\n")
    return Subject(name, text, [number for number, _ in change.added if number])


def violations(
    entry: Entry, subjects: Sequence[Subject], context: Context
) -> Iterator[tuple[Subject, int | None]]:
    """Each line that breaks the rule. The line is None for a file that lacks what it must have."""
    rule = entry.rule
    absent = rule.expect == "absent"
    whole_file = rule.scope == "file" or (absent and not rule.scope)
    subjects = [s for s in subjects if (s.whole or not absent) and (whole_file or s.added != [])]
    by_semgrep = _semgrep(entry, subjects, context) if rule.semgrep and subjects else {}
    for number, subject in enumerate(subjects):
        matches = [*_spans(entry, subject), by_semgrep.get(number)]
        added = None if whole_file else subject.added
        for line in _broken_lines(entry, matches, added):
            yield subject, line


def _broken_lines(entry: Entry, matches: list[Spans], added: list[int] | None) -> list[int | None]:
    """Combine the matches of each of a rule's patterns in one file."""
    absent = entry.rule.expect == "absent"
    found = [
        [line for span in spans if (line := _first_added(span, added))]
        for spans in matches
        if spans is not None
    ]
    fired = [bool(lines) != absent for lines in found]
    if not any(fired) or (entry.rule.combine == "all" and not all(fired)):
        return []
    return [None] if absent else [*sorted({line for lines in found for line in lines})]


def _spans(entry: Entry, subject: Subject) -> Iterator[Spans]:
    rule = entry.rule
    for pattern in rule.regex:
        yield list(line_spans(pattern, subject.text))
    for pattern in rule.ast:
        from handrail_rules.syntax import node_spans

        yield node_spans(pattern, rule.language, subject.name, subject.text)


def _first_added(span: tuple[int, int], added: list[int] | None) -> int | None:
    if added is None:
        return span[0]
    place = bisect_left(added, span[0])
    return added[place] if place < len(added) and added[place] <= span[1] else None


def semgrep_files(entry: Entry) -> list[Path]:
    return [(entry.pack.path.parent / name).resolve() for name in entry.rule.semgrep]


def _semgrep(entry: Entry, subjects: Sequence[Subject], context: Context) -> dict[int, Spans]:
    try:
        return _run_semgrep(entry, subjects, context)
    except HandrailError as error:
        message = f"The rule {entry.rule.id} was not checked. {error.message}"
        warning = Finding("rules.unchecked", Verdict.WARN, message, error.hint)
        context.once(unchecked).append(warning)
        return {}


def _run_semgrep(entry: Entry, subjects: Sequence[Subject], context: Context) -> dict[int, Spans]:
    pack, rule_files = entry.pack, semgrep_files(entry)
    if pack.origin == "project" and not all(map(context.trusts, [pack.path, *rule_files])):
        advice = "A person can allow it with `handrail trust`."
        raise HandrailError("untrusted", "It runs Semgrep, which needs trust.", advice)
    matcher = context.require(ContentMatcher)
    with TemporaryDirectory(prefix="handrail-") as folder:
        # Each file gets a numbered folder, because a history can hold one name many times.
        for number, subject in enumerate(subjects):
            parts = [part for part in subject.name.split("/") if part not in ("", "..")]
            copy = Path(folder, str(number), *parts)
            copy.parent.mkdir(parents=True)
            copy.write_bytes(subject.text.encode(errors="replace"))
        matches = matcher.match(rule_files, Path(folder))
    found: dict[int, list[tuple[int, int]]] = {number: [] for number in range(len(subjects))}
    for match in matches:
        found[int(match.path.partition("/")[0])].append((match.line, match.end_line))
    return dict(found)
