"""The hostspec for Claude Code."""

from handrail import hookimpl


@hookimpl
def handrail_hosts() -> list[object]:
    from handrail_claude.host import Claude

    return [Claude()]
