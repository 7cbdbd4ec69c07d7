"""The sections that a report adds to a scan: tests, install health and the risk policy."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Literal

from handrail import Check, Context, Finding, HandrailError, Registry, Report, amend


def facts(context: Context) -> dict[str, Any]:
    parts: dict[str, Any] = {"project": context.root.name}
    if context.repo:
        status = context.repo.status
        changed = sum(entry.staged != "!" for entry in status.entries)
        parts |= {"commit": status.head, "branch": status.branch, "uncommitted_files": changed}
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return parts | {"time": now, "handrail": version("handrail")}


def checks(context: Context, scanned: Report, run_tests: bool, offline: bool) -> Iterator[Check]:
    not_run = Check("tests", "info", "Not run: --no-tests.")
    tests = _tests(context, offline) if run_tests else [not_run]
    for check in (_scan(scanned), *tests, *Registry(context).health("report"), _risk(context)):
        yield replace(check, message=context.redact(check.message))


def _scan(scanned: Report) -> Check:
    rules = Counter(finding.rule for finding in scanned.shown)
    found = ", ".join(f"{rule} ({count})" for rule, count in rules.most_common(5)) or "none"
    message = f"Gates: {', '.join(scanned.facts['gates'])}. Findings: {found}."
    if scanned.failed:
        return Check("scan", "fail", message, data=rules)
    return Check("scan", "warn" if rules else "ok", message, data=rules)


def _unavailable(name: str, plugin: str, error: HandrailError) -> Check:
    if error.code == "unknown_command":
        return Check(name, "warn", f"Not checked: the `{plugin}` plugin is not installed.")
    return Check(name, "fail", error.message, error.hint)


def _tests(context: Context, offline: bool) -> list[Check]:
    """The checks are rerun. No stored result is believed."""
    try:
        evidence = context.call("verify", "--no-write", *["--offline"] * offline)
    except HandrailError as error:
        return [_unavailable("tests", "workflow", error)]
    return [_outcome(outcome) for outcome in evidence["checks"]]


def _outcome(outcome: dict[str, Any]) -> Check:
    name = "tests" if outcome["kind"] == "test" else outcome["kind"]
    if name == "tests" and not outcome["command"]:
        step = "Add one, or name the command as `test` under `[verify]`."
        return Check(name, "warn", "No tests were found, so none ran.", step, outcome)
    counts = [f"{number} {word}" for word, number in (outcome["counts"] or {}).items() if number]
    details = ", ".join(filter(None, [*counts, outcome["note"]]))
    command = outcome["command"] and f"`{outcome['command']}` "
    message = f"{command}{outcome['status']}{details and f' ({details})'}."
    statuses: dict[str, Literal["ok", "fail"]] = {"passed": "ok", "failed": "fail"}
    step = "`handrail verify` shows its output." if outcome["status"] == "failed" else ""
    return Check(name, statuses.get(outcome["status"], "warn"), message, step, outcome)


def _risk(context: Context) -> Check:
    try:
        listed = context.call("rules", "list")
    except HandrailError as error:
        return _unavailable("risk policy", "rules", error)
    risks = [rule for rule in listed["rules"] if rule["id"].startswith("risk.")]
    given = [Finding(rule["id"], rule["verdict"], rule["reason"]) for rule in risks]
    verdicts = defaultdict(list)
    for rule, finding in zip(risks, amend(context, given), strict=True):
        applies = context.level.at_least(rule["level"])
        verdicts[finding.verdict if applies else "pass"].append(rule["id"])
    parts = [
        f"{'off' if verdict == 'pass' else verdict}: {', '.join(ids)}"
        for verdict, ids in verdicts.items()
    ]
    message = "; ".join([f"Level {context.level}", *parts, *listed["problems"]]) + "."
    data = {"level": context.level, "verdicts": verdicts}
    return Check("risk policy", "fail" if listed["problems"] else "ok", message, data=data)
