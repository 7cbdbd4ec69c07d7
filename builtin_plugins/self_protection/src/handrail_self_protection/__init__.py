"""Keeps an agent from changing Handrail's policy, state, code or hooks."""

from handrail import Gate, hookimpl, lazy


@hookimpl
def handrail_gates() -> list[Gate]:
    rules = lazy("handrail_self_protection.stops:listed")
    return [
        Gate("own files", lazy("handrail_self_protection.files:check"), rules=rules),
        Gate("own commands", lazy("handrail_self_protection.commands:check")),
    ]


@hookimpl
def handrail_needs() -> list[str]:
    return ["shell"]
