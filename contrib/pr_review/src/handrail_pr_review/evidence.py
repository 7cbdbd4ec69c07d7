"""A change as data: what Handrail's scan finds in it, and the masked text that a model may see."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from handrail import Context, FileGate, HandrailError, Registry, SourceFile, Verdict, amend
from handrail_kit.redaction import reason_to_withhold, redact_lines
from handrail_pr_review.receipt import Remark

MEDIA = re.compile(r"(?i)\.(png|jpe?g|gif|webp|avif|ico|woff2?|ttf|otf|mp[34]|webm)$")
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d{1,7})(?:,\d+)? @@")


class File(NamedTuple):
    name: str
    status: str
    patch: str | None
    """None if it is binary, or was not given whole."""
    old_name: str = ""


@dataclass
class Evidence:
    text: str = ""
    findings: list[Remark] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def files_in(diff: str) -> list[File]:
    """The files of a patch in git's format."""
    files = []
    for part in re.split("^diff --git ", diff, flags=re.MULTILINE)[1:]:
        header, at, hunks = part.partition("\n@@ ")
        first, *facts = header.strip("\n").split("\n")
        moved = re.search("^(?:rename|copy) to (.*)", header, re.MULTILINE)
        name = moved[1] if moved else first[len(first) // 2 + 1 :].strip('"').removeprefix("b/")
        binary = re.search("^(Binary files|GIT binary patch)", header, re.MULTILINE)
        status = ", ".join(f for f in facts if f.startswith(("new ", "deleted "))) or "modified"
        old_name = "".join(re.findall("^(?:rename|copy) from (.*)", header, re.MULTILINE)[:1])
        patch = None if binary else at[1:] + hunks
        files.append(File(name.strip('"'), status, patch, old_name.strip('"')))
    return files


def _source(file: File) -> SourceFile:
    """The patch's lines at their real numbers, with blank lines for all that it leaves out."""
    new: list[str] = []
    old, added = [], set()
    # A change cannot waive its own findings.
    for line in (file.patch or "").replace("gitleaks:allow", "gitleaks allow").split("\n"):
        if hunk := _HUNK.match(line):
            new += [""] * (int(hunk[1]) - 1 - len(new))
        elif line[:1] in ("+", "-", " "):
            old += [line[1:]] if line[0] != "+" else []
            new += [line[1:]] if line[0] != "-" else []
            added |= {len(new)} if line[0] == "+" else set()
    before, after = ("\n".join(side).encode(errors="replace") for side in (old, new))
    return SourceFile(name=file.name, data=after, before=before, added=frozenset(added))


def _scan(context: Context, files: list[File]) -> list[Remark]:
    """Gates that are only for enrolled projects need whole files, so they are left out."""
    offered = context.offers("handrail_gates")
    gates = [gate for gate in offered if isinstance(gate, FileGate) and not gate.enrolled_only]
    if broken := [plugin.error for plugin in context.plugins.broken() if plugin.error]:
        raise broken[0]
    if not (gates and Registry(context).can_redact):
        raise HandrailError("no_redactor", "Secrets could not be masked.", "Install `secrets`.")
    sources = [_source(file) for file in files if file.patch]
    found = [finding for gate in gates for finding in gate.check_files(sources, context)]
    return [
        Remark(message=f"{finding.message} [{finding.rule}]", path=finding.path, line=finding.line)
        for finding in amend(context, found)
        if finding.verdict is not Verdict.PASS
    ]


def gather(context: Context, files: list[File], max_bytes: int) -> Evidence:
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
