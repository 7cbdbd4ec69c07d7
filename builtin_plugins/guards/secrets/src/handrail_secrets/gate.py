"""The two gates: one judges a tool call before it runs, and one checks its output."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import islice

from handrail import Context, Finding, Read, Registry, Verdict
from handrail_kit.rule_ids import SECRET_EXPOSED
from handrail_secrets import (
    commits,
    detect,
    heuristics,
    known_values,
    reads,
    redactor,
    variables,
    writes,
)
from handrail_secrets.scanner import Scanner

MOST_FINDINGS = 20


def before_tool(context: Context) -> list[Finding]:
    checks = (writes.check_changes, writes.check_call, reads.check, variables.check, commits.check)
    return [found for check in checks for found in islice(check(context), MOST_FINDINGS)]


def _known_values(text: str, context: Context) -> list[str]:
    """The values of secret variables and env files that occur in the text, and are no words."""
    values = context.once(known_values.nearby)
    return [value for value in values if value in text and _is_unmistakable(value)]


def _is_unmistakable(value: str) -> bool:
    """A value such as `shop_dev2` also names other things, which the agent has to see."""
    is_strong = len(value) >= 8 and not value.islower() and heuristics.is_chosen(value)
    return is_strong or heuristics.is_random(value, 10)


def after_tool(context: Context) -> Iterator[Finding]:
    tool, result = context.event.tool, context.event.result
    # A writing tool's result repeats the file for the host's display, not for the model.
    if not (tool and result and result.text) or tool.kind in ("write", "internal"):
        return
    values = _known_values(result.text, context)
    kinds = {secret.kind for secret in detect.find(result.text.encode("utf-8", "replace"))}
    if not (kinds or values):
        return
    read = [effect.path for effect in context.effects_of(Read)]
    if tool.kind == "read" and read and all(p and context.once(Scanner).exempts(p) for p in read):
        return
    host = Registry(context).hosts.get(context.event.host)
    described = ", ".join(sorted(kinds)) or "a secret variable's value"
    if host and tool.kind in host.capabilities.replaces_output and result.raw is not None:
        message = f"A credential in the output ({described}) was replaced with [redacted]."
        advice = "The real value is unchanged. Do not write the mask back."
    else:
        message = f"The output exposed a credential ({described}) to the model."
        advice = "Do not repeat it. Tell the user, who should revoke it if it is real."
        yield Finding(SECRET_EXPOSED, Verdict.PASS)
    mask = partial(redactor.redact_output, values=values)
    yield Finding("secrets.output", Verdict.WARN, message, advice, mask=mask)
