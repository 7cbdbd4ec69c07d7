"""The hostspec for Codex."""

from handrail import hookimpl


@hookimpl
def handrail_hosts() -> list[object]:
    from handrail_codex.host import Codex

    return [Codex()]
