"""Lets a person approve a stopped call, allow it for good, or pause stops for a while."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from handrail import Check, Command, Context, Finding, Occasion, Service, hookimpl
from handrail_kit.services.approvals import Approvals

if TYPE_CHECKING:
    from handrail.settings import Section


@hookimpl
def handrail_approve(
    findings: Sequence[Finding], context: Context
) -> Iterable[tuple[Finding, Finding]]:
    from handrail_approvals.waiving import waive_or_remember

    return waive_or_remember(findings, context)


@hookimpl
def handrail_settings() -> list[type[Section]]:
    from handrail_approvals.settings import ApprovalSettings

    return [ApprovalSettings]


def _approvals(context: Context) -> Approvals:
    from handrail_approvals.service import StoredApprovals

    return StoredApprovals(context)


@hookimpl
def handrail_services() -> list[Service[Any]]:
    return [Service(Approvals, _approvals)]


@hookimpl
def handrail_health(occasion: Occasion, context: Context) -> Iterable[Check] | None:
    if occasion not in ("status", "doctor", "explain"):
        return None
    from handrail_approvals.health import checks

    return checks(occasion, context)


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "approve",
            "handrail_approvals.commands.approve:approve",
            "Let a stopped call through.",
            (
                "handrail approve",
                "handrail approve 3f9a01c2",
                "handrail approve 3f9a01c2 --for 30m",
                "handrail approve --list",
                "handrail approve --revoke 3f9a01c2",
            ),
            area="Every day",
            people_only=("approve",),
        ),
        Command(
            "allow",
            "handrail_approvals.commands.allow:allow",
            "Stop a false alarm for good.",
            ("handrail allow 3f9a01c2", "handrail allow 3f9a01c2 --project"),
            area="Every day",
            people_only=("allow",),
        ),
        Command(
            "pause",
            "handrail_approvals.commands.pause:pause",
            "Turn stops into warnings for a while.",
            ("handrail pause 30m", "handrail pause 2h --all", "handrail pause --end"),
            area="Every day",
            people_only=("pause",),
        ),
    ]
