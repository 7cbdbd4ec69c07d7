"""Lets a person allow one call that was stopped."""

from collections.abc import Iterable, Sequence

from handrail import Check, Command, Context, Finding, Occasion, hookimpl


@hookimpl
def handrail_approve(
    findings: Sequence[Finding], context: Context
) -> Iterable[tuple[Finding, Finding]]:
    from handrail_approvals.stops import approve_or_offer

    return approve_or_offer(findings, context)


@hookimpl
def handrail_health(occasion: Occasion) -> list[Check] | None:
    if occasion not in ("status", "doctor"):
        return None
    from handrail_approvals.grants import in_force

    ids = [grant["id"] for grant in in_force()]
    step = "`handrail approve --list` shows them."
    return [Check("approvals", "info", f"In force: {', '.join(ids)}.", step, ids)] if ids else None


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "approve",
            "handrail_approvals.cli:approve",
            "Allow one call that was stopped.",
            (
                "handrail approve 3f9a01c2",
                "handrail approve 3f9a01c2 --for 30m",
                "handrail approve --list",
                "handrail approve --revoke 3f9a01c2",
            ),
            area="Every day",
            people_only=("approve",),
        )
    ]
