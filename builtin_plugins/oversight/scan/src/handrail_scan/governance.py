"""The sections that a report adds to a scan: tests, install health and the risk policy."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from handrail import Check, Context, Finding, HandrailError, Registry, Report, Verdict, amend
from handrail_kit.records.verifier import CheckResult
from handrail_kit.services.rules import RISK_PACK, Rules
from handrail_kit.services.verifier import EXISTING_TESTS, Verifier


def facts(context: Context) -> dict[str, Any]:
    """Return the facts that a report adds to those of a scan."""
    found: dict[str, Any] = {"handrail": version("handrail")}
    if context.repo:
        status = context.repo.status
        changed = sum(entry.staged != "!" for entry in status.entries)
        found |= {"branch": status.branch, "uncommitted_files": changed}
    return found


def sections(context: Context, scanned: Report, tests: list[Check]) -> Iterator[Check]:
    for check in (_scan(scanned), *tests, *Registry(context).health("report"), _risk(context)):
        yield replace(check, message=context.redact(check.message))


def _scan(scanned: Report) -> Check:
    rules = Counter(finding.rule for finding in scanned.shown)
    found = ", ".join(f"{rule} ({count})" for rule, count in rules.most_common(5)) or "none"
    message = f"Gates: {', '.join(scanned.facts['gates'])}. Findings: {found}."
    if scanned.failed:
        return Check("scan", "fail", message, data=rules)
    return Check("scan", "warn" if rules else "ok", message, data=rules)


def _missing(name: str, plugin: str) -> Check:
    return Check(name, "warn", f"Not checked: the `{plugin}` plugin is not installed.")


def run_tests(
    context: Context, *, offline: bool, base: str | None, accept_tests: bool
) -> list[Check]:
    """Run the project's checks again, because a stored result could be forged."""
    if not (verifier := context.service(Verifier)):
        return [_missing("tests", "workflow")]
    try:
        verification = verifier.verify(offline=offline, base=base, accept_tests=accept_tests)
        return [_as_check(result) for result in verification.checks]
    except HandrailError as error:
        return [Check("tests", "fail", error.message, error.hint)]


def _as_check(result: CheckResult) -> Check:
    name = "tests" if result.kind == "test" else result.kind
    if name == "tests" and not result.command:
        step = "Add one, or name the command as `test` under `[verify]`."
        return Check(name, "warn", "No tests were found, so none ran.", step, result)
    counts = [f"{number} {word}" for word, number in (result.counts or {}).items() if number]
    message = f"`{result.command}` {result.status}" if result.command else result.status
    if details := ", ".join(filter(None, [*counts, result.note])):
        message += f" ({details})"
    if result.status == "failed":
        step = "Run the command yourself to see its output." if result.command else ""
        if result.kind == EXISTING_TESTS:
            step = (
                "Restore these tests, or ask a maintainer to accept the change, with the "
                "Action's label `tests-accepted` or with --accept-tests."
            )
        return Check(name, "fail", f"{message}.", step, result)
    return Check(name, "ok" if result.status == "passed" else "warn", f"{message}.", data=result)


def _risk(context: Context) -> Check:
    if not (rules := context.service(Rules)):
        return _missing("risk policy", "rules")
    risks, problems = (
        [rule for rule in rules.in_force() if rule.pack == RISK_PACK],
        rules.problems(),
    )
    given = [Finding(rule.id, _verdict(rule.verdict), rule.reason) for rule in risks]
    verdicts = defaultdict(list)
    for rule, finding in zip(risks, amend(context, given), strict=True):
        applies = context.level.at_least(rule.level)
        verdicts[finding.verdict if applies else "pass"].append(rule.id)
    parts = [
        f"{'off' if verdict == 'pass' else verdict}: {', '.join(ids)}"
        for verdict, ids in verdicts.items()
    ]
    message = "; ".join([f"Level {context.level}", *parts, *problems]) + "."
    data = {"level": context.level, "verdicts": verdicts}
    return Check("risk policy", "fail" if problems else "ok", message, data=data)


def _verdict(action: str) -> Verdict:
    """Actions such as `block-once` are kinds of denial."""
    return next((verdict for verdict in Verdict if verdict == action), Verdict.DENY)
