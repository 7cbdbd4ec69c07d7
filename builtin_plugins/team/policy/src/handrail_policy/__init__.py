"""Team policy: overrides, protected paths, trial mode, trust, and checks of proposed changes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from handrail import (
    Check,
    Command,
    Context,
    EventKind,
    Finding,
    Gate,
    Occasion,
    RuleInfo,
    Service,
    Verdict,
    hookimpl,
    lazy,
)
from handrail_kit.services.policy_report import PolicyReport

if TYPE_CHECKING:
    from handrail.settings import Section

_PROTECTED_PATH = RuleInfo(
    "policy.protected-path", Verdict.DENY, "A change to a path that the policy protects."
)
_REQUIREMENTS = RuleInfo(
    "policy.requirements", Verdict.WARN, "The policy needs a missing plugin or version.", final=True
)

requires = ("shell",)


@hookimpl
def handrail_settings() -> list[type[Section]]:
    from handrail_policy.settings import PolicySettings

    return [PolicySettings]


@hookimpl
def handrail_gates() -> list[Gate]:
    return [
        Gate(
            "protected paths",
            lazy("handrail_policy.protected:check"),
            rules=lambda _: [_PROTECTED_PATH],
        ),
        Gate(
            "requirements",
            lazy("handrail_policy.requirements:check"),
            (EventKind.SESSION_START,),
            rules=lambda _: [_REQUIREMENTS],
        ),
    ]


@hookimpl
def handrail_amend(
    findings: Sequence[Finding], context: Context
) -> Iterable[tuple[Finding, Finding]]:
    from handrail_policy.overrides import amend

    return amend(findings, context)


@hookimpl
def handrail_health(occasion: Occasion, context: Context) -> Iterable[Check] | None:
    if occasion not in ("status", "doctor", "explain"):
        return None
    from handrail_policy.health import checks

    return checks(context)


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "policy",
            "handrail_policy.cli:policy",
            "Show, check or apply the policy.",
            (
                "handrail policy show --changed",
                "handrail policy check proposal.toml",
                "handrail policy apply proposal.toml",
                "handrail policy schema",
            ),
            area="Policy and rules",
            people_only=("policy apply",),
        ),
        Command(
            "trust",
            "handrail_policy.trust:trust",
            "Let this project's policy loosen yours.",
            ("handrail trust", "handrail trust --list", "handrail trust --revoke"),
            area="Policy and rules",
            people_only=("trust",),
        ),
    ]


def _policy_report(context: Context) -> PolicyReport:
    from handrail_policy.service import Report

    return Report(context)


@hookimpl
def handrail_services() -> list[Service[Any]]:
    return [Service(PolicyReport, _policy_report)]
