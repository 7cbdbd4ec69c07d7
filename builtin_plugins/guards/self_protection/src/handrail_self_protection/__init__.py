"""Keeps an agent from changing Handrail's policy, state, code or hooks."""

from handrail import EventKind, Gate, hookimpl, lazy

requires = ("shell",)


@hookimpl
def handrail_gates() -> list[Gate]:
    rules = lazy("handrail_self_protection.stops:list_rules")
    around_tools = (EventKind.BEFORE_TOOL, EventKind.AFTER_TOOL)
    return [
        Gate("own files", lazy("handrail_self_protection.files:check"), rules=rules),
        Gate("own commands", lazy("handrail_self_protection.commands:check")),
        Gate("policy drift", lazy("handrail_self_protection.drift:check"), around_tools),
    ]
