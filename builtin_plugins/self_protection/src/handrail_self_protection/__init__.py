"""Keeps an agent from changing Handrail's policy, state, code or hooks."""

from handrail import Gate, hookimpl, lazy


@hookimpl
def handrail_gates() -> list[Gate]:
    return [
        Gate("own files", lazy("handrail_self_protection.files:check")),
        Gate("own commands", lazy("handrail_self_protection.commands:check")),
    ]


@hookimpl
def handrail_needs() -> list[str]:
    return ["shell"]
