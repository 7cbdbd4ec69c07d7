"""The hostspec for Devin."""

from handrail import hookimpl


@hookimpl
def handrail_hosts() -> list[object]:
    from handrail_devin.host import Devin

    return [Devin()]
