"""Asks before a call deletes something from a service, whether or not a rule knows the service."""

from handrail import Gate, hookimpl, lazy


@hookimpl
def handrail_gates() -> list[Gate]:
    rules = lazy("handrail_remote.gate:listed")
    return [Gate("remote", lazy("handrail_remote.gate:check"), rules=rules)]
