"""The hostspec for OpenCode."""

from handrail import hookimpl


@hookimpl
def handrail_hosts() -> list[object]:
    from handrail_opencode.host import OpenCode

    return [OpenCode()]
