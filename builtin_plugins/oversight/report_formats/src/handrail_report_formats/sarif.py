"""SARIF 2.1.0, for code scanning."""

import json
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from handrail import Finding, Report
from handrail.cli import plain, printable

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {"fail": "error", "warn": "warning"}


def _message(*parts: str) -> dict[str, str]:
    """Viewers read `[text](target)` as a link, so brackets are escaped."""
    text = printable(" ".join(filter(None, parts)))
    return {"text": text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")}


def _location(name: str, line: int | None = None, column: int | None = None) -> dict[str, Any]:
    place: dict[str, Any] = {"artifactLocation": {"uri": quote(name, errors="surrogateescape")}}
    if line:
        place["region"] = {"startLine": line} | ({"startColumn": column} if column else {})
    return {"physicalLocation": place}


def _result(finding: Finding) -> dict[str, Any]:
    result: dict[str, Any] = {
        "ruleId": finding.rule,
        "level": "error" if finding.verdict.stops else "warning",
        "message": _message(finding.message, *finding.details, finding.advice),
    }
    if finding.path:
        result["locations"] = [_location(finding.path, finding.line, finding.column)]
    if finding.fingerprint:
        result["partialFingerprints"] = {"handrail/v1": finding.fingerprint}
    if finding.commit:
        result["properties"] = {"commit": finding.commit}
    return result


def render(report: Report) -> str:
    advice = {finding.rule: finding.advice for finding in report.shown}
    rules = [
        {"id": rule, "shortDescription": {"text": rule}, "help": _message(advice[rule] or rule)}
        for rule in sorted(advice)
    ]
    notes: list[dict[str, Any]] = [
        {"level": "note", "message": _message(f"Skipped: {why}."), "locations": [_location(name)]}
        for name, why in report.skipped.items()
    ]
    notes += [
        {"level": _LEVELS.get(c.status, "note"), "message": _message(f"{c.name}:", c.message)}
        for c in report.checks
    ]
    run = {
        "tool": {"driver": {"name": "Handrail", "version": version("handrail"), "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding) for finding in report.shown],
        "properties": plain(report.facts),
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)
