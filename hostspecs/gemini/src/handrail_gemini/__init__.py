"""The hostspec for Gemini CLI."""

from handrail import hookimpl


@hookimpl
def handrail_hosts() -> list[object]:
    from handrail_gemini.host import Gemini

    return [Gemini()]
