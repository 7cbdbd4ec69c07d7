"""The policy's lines in `status`, `doctor` and `explain`."""

from __future__ import annotations

from collections.abc import Iterator

from handrail import Check, Context
from handrail.cli import plain
from handrail_policy.loosenings import all_loosenings, describe, other_files_needing_trust
from handrail_policy.overrides import trial_end
from handrail_policy.rule_ids import override_warnings

_REVIEW = "Review it with `handrail trust`, in a terminal."


def checks(context: Context) -> Iterator[Check]:
    if managed := [layer.path for layer in context.policy.layers if layer.managed]:
        message = f"{managed[-1]} applies, and no user or project can loosen it."
        yield Check("machine-wide policy", "info", message, data=managed)
    for each in all_loosenings(context):
        waiting = each.grantable and not each.granted
        yield Check(
            "loosening",
            "warn" if each.grantable else "info",
            f"{describe(each, context)} ({each.state}).",
            _REVIEW if waiting else "",
            plain(each),
        )
    for message in override_warnings(context):
        yield Check("overrides", "warn", message)
    if untrusted := [p for p in other_files_needing_trust(context) if not context.trusts(p)]:
        names = ", ".join(map(context.name, untrusted))
        yield Check("trust", "info", f"Not trusted yet: {names}.", _REVIEW, untrusted)
    if until := trial_end(context):
        yield Check("trial mode", "warn", f"Stops only warn, through {until}.", data=until)
