"""Scans a change, and prepares the masked text that the model is given."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from handrail import Context, HandrailError, Registry, SourceFile, Verdict, amend
from handrail_kit.diffs import FileDiff, read_diff
from handrail_kit.redaction import reason_to_withhold, redact_lines
from handrail_pr_review.receipt import Remark

MEDIA = re.compile(r"(?i)\.(png|jpe?g|gif|webp|avif|ico|woff2?|ttf|otf|mp[34]|webm)$")


class ChangedFile(NamedTuple):
    name: str
    status: str
    patch: str | None
    """None if the file is binary, or if its patch is incomplete."""
    old_name: str = ""


@dataclass
class Evidence:
    text: str = ""
    findings: list[Remark] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def files_in(diff: str) -> list[ChangedFile]:
    """The files of a patch in git's format."""
    files = []
    for file in read_diff(diff):
        status = f"{file.status}, mode {file.new_mode}" if file.new_mode else file.status
        patch = None if file.binary else file.patch
        files.append(ChangedFile(file.name, status, patch, file.old_name or ""))
    return files


def _source(file: ChangedFile) -> SourceFile:
    """The patch's lines at their real numbers, with blank lines for all that it leaves out."""
    # A change must not be able to waive its own findings.
    diff = FileDiff(file.name, (file.patch or "").replace("gitleaks:allow", "gitleaks allow"))
    return SourceFile(
        name=file.name,
        data=diff.new_text.encode(errors="replace"),
        before=diff.old_text.encode(errors="replace"),
        added=frozenset(line.number for line in diff.added),
    )


def _scan(context: Context, files: list[ChangedFile]) -> list[Remark]:
    """Gates that are only for enrolled projects need whole files, so they are left out."""
    gates = [gate for _, gate in Registry(context).file_gates() if not gate.enrolled_only]
    if not (gates and Registry(context).can_redact):
        raise HandrailError("no_redactor", "Secrets could not be masked.", "Install `secrets`.")
    sources = [_source(file) for file in files if file.patch]
    found = [finding for gate in gates for finding in gate.check_files(sources, context)]
    return [
        Remark(message=f"{finding.message} [{finding.rule}]", path=finding.path, line=finding.line)
        for finding in amend(context, found)
        if finding.verdict is not Verdict.PASS
    ]


def gather(context: Context, files: list[ChangedFile], max_bytes: int) -> Evidence:
    evidence, parts = Evidence(findings=_scan(context, files)), []
    places = [[context.root / name for name in (f.name, f.old_name) if name] for f in files]
    some_secret = reason_to_withhold(context, *chain(*places))
    for file, paths in zip(files, places, strict=True):
        origin = file.old_name and f", from {file.old_name!r}"
        part = f"=== {file.name!r} ({file.status}{origin})\n{file.patch}\n"
        size = len(part.encode(errors="replace"))
        if file.patch is None and MEDIA.search(file.name):
            evidence.skipped.append(file.name)
        elif file.patch is None:
            evidence.gaps.append(f"{file.name}: binary, or its patch is missing")
        elif some_secret and reason_to_withhold(context, *paths):
            evidence.gaps.append(f"{file.name}: a secret file, kept from the model")
        elif size > max_bytes:
            evidence.gaps.append(f"{file.name}: past the byte budget")
        else:
            max_bytes -= size
            parts.append(redact_lines(context, part, margin=1))
    if not parts:
        evidence.gaps.append("The change has no text that could be reviewed.")
    evidence.text = "".join(parts)
    return evidence
