"""Warns at the start of a session if the policy needs a plugin or a version that is missing."""

from collections.abc import Iterator

from handrail import Context, Finding, Verdict
from handrail_kit.requirements import requirement_checks


def check(context: Context) -> Iterator[Finding]:
    for unmet in requirement_checks(context):
        yield Finding(
            "policy.requirements", Verdict.WARN, unmet.message, unmet.next_step, final=True
        )
