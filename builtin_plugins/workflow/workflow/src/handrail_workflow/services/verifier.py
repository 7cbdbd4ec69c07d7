"""The `Verifier` service."""

from __future__ import annotations

from handrail import Context
from handrail.cli import plain
from handrail_kit import test_output
from handrail_kit.records.verifier import CheckResult, PlannedCheck, Verification
from handrail_workflow.evidence import verifying
from handrail_workflow.evidence.running import Outcome
from handrail_workflow.layout import Layout

TAIL_LINES, TAIL_CHARACTERS, MAX_NAMED = 40, 4000, 10


class ProjectVerifier:
    def __init__(self, context: Context) -> None:
        self._layout = context.once(Layout)

    def plan(self) -> list[PlannedCheck]:
        return [
            PlannedCheck(step.kind, step.command, step.folder, step.source, step.obstacle)
            for step in verifying.VerifyRun(self._layout).steps
        ]

    def verify(
        self, *, offline: bool = False, base: str | None = None, accept_tests: bool = False
    ) -> Verification:
        evidence = verifying.VerifyRun(
            self._layout,
            offline=offline,
            base=base,
            compare=bool(base),
            accept_tests="accepted by a maintainer" if accept_tests else "",
        ).run()
        checks = tuple(check_result(self._layout, check) for check in evidence.checks)
        return Verification(evidence.passed, checks)


def check_result(layout: Layout, check: Outcome) -> CheckResult:
    output = _tail(layout, check.output) if check.status == "failed" else ""
    return CheckResult(**plain(check), output=output)


def _tail(layout: Layout, output: str) -> str:
    """Return the end of a command's output, after the lines that name earlier failures."""
    # The text is masked before it is cut, so that no half of a secret is left.
    text = layout.context.redact(output[-16 * TAIL_CHARACTERS :])
    tail = "\n".join(text.rstrip().splitlines()[-TAIL_LINES:])[-TAIL_CHARACTERS:]
    earlier = [line for line in test_output.read_run(text, None).failures if line not in tail]
    return "\n".join([*earlier[:MAX_NAMED], tail])
