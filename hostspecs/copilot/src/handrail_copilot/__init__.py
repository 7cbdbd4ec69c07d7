"""The hostspec for Copilot CLI."""

from handrail import hookimpl


@hookimpl
def handrail_hosts() -> list[object]:
    from handrail_copilot.host import Copilot

    return [Copilot()]
