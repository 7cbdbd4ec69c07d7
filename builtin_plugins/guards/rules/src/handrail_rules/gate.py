"""Turns matched rules into findings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from handrail import Context, Delete, Finding, RuleInfo, SourceFile, Verdict, Write
from handrail.state import digest
from handrail_rules.discovery import rule_index
from handrail_rules.index import Entry, RuleIndex
from handrail_rules.matching import find_hits
from handrail_rules.session import finding_for, held_by_lock, in_session, verdict_of

_RULES = (
    RuleInfo("rules.pack-edit", Verdict.DENY, "A change to a rule pack that is in force."),
    RuleInfo("rules.broken-pack", Verdict.DENY, "A pack cannot be read.", final=True),
    RuleInfo("rules.unchecked", Verdict.WARN, "A content rule could not be checked."),
    RuleInfo("rules.ran-after-retry", Verdict.WARN, "A `block-once` call ran on its second try."),
    RuleInfo("rules.skill", Verdict.WARN, "The user confirmed that skills are loaded."),
    RuleInfo("rules.override", Verdict.WARN, "The user lifted a session's locks."),
)


def listed(context: Context) -> Iterator[RuleInfo]:
    for name, entry in rule_index(context).by_id.items():
        yield RuleInfo(name, verdict_of(entry), entry.rule.reason)
    yield from _RULES


def check_call(context: Context) -> list[Finding]:
    index = rule_index(context)
    findings = _problems(index) if index.problems else []
    hits = find_hits(index, context)
    for entry, details in hits.items():
        context.looked_at.append(f"the rule {entry.rule.id}, from the pack '{entry.pack.name}'")
        findings += in_session(entry, tuple(dict.fromkeys(details)), context)
    if "stateful" in index.kinds:
        findings += held_by_lock(index, {finding.rule for finding in findings}, context)
    if index.packs and index.packs[-1].origin != "installed":
        findings += _pack_edits(index, context)
    if "content" in index.kinds:
        from handrail_rules.content import unchecked

        findings += context.once(unchecked)
    return findings


def _problems(index: RuleIndex) -> list[Finding]:
    """An installed pack that never loaded is a missing guard, so it stops calls. Others warn."""
    return [
        Finding(
            "rules.broken-pack",
            Verdict.DENY if pack.origin == "installed" and not pack.compiled else Verdict.WARN,
            error.message,
            error.hint,
            final=True,
        )
        for pack, error in index.problems
    ]


def _pack_edits(index: RuleIndex, context: Context) -> Iterator[Finding]:
    """A pack in force is part of the policy. `handrail.toml` has its own protection."""
    own = [p.path for p in index.packs if p.origin != "installed" and p.compiled and not p.inline]
    changing = [e for e in context.effects if isinstance(e, Write | Delete) and not e.remote]
    files = {*own, *(path.resolve() for path in own)} if changing else set()
    for effect in changing:
        below = isinstance(effect, Delete) and any(effect.path in file.parents for file in files)
        if effect.path and (below or effect.path in files):
            yield Finding(
                "rules.pack-edit",
                Verdict.DENY,
                "This changes a rule pack that is in force, which is for a person to do.",
                "Draft the change in another file and test it with `handrail rules verify FILE`.",
                (context.name(effect.path),),
            )


def check_files(files: Iterable[SourceFile], context: Context) -> Iterator[Finding]:
    from handrail_rules.content import unchecked

    index = rule_index(context)
    yield from _problems(index)
    entries = [entry for entry in index.kinds.get("content", ()) if not entry.rule.skills]
    batch = list(files) if entries else []
    for entry in entries:
        yield from _scan(entry, batch, context)
    yield from context.once(unchecked)


def _scan(entry: Entry, files: list[SourceFile], context: Context) -> Iterator[Finding]:
    from handrail_rules.content import Subject, covers, violations

    template = replace(finding_for(entry, (), context), guidance="", ends_session=False)
    for commit in dict.fromkeys(file.commit for file in files):
        subjects = [
            Subject(
                f.name, f.text.replace("\r\n", "\n"), None if f.added is None else sorted(f.added)
            )
            for f in files
            if f.commit == commit and covers(entry, context.root / f.name, context)
        ]
        lines: dict[str, list[str]] = {}
        for subject, line in violations(entry, subjects, context):
            if subject.name not in lines:
                lines[subject.name] = subject.text.split("\n")
            text = lines[subject.name][line - 1].strip() if line else ""
            fingerprint = digest(f"{template.rule}\0{subject.name}\0{text}")
            yield replace(
                template, path=subject.name, line=line, commit=commit, fingerprint=fingerprint
            )
