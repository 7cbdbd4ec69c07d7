"""The terminal and JSON reporters."""

from handrail import Format, hookimpl, lazy


@hookimpl
def handrail_reporters() -> list[Format]:
    return [
        Format("terminal", lazy("handrail_plain_formats.render:for_terminal")),
        Format("json", lazy("handrail_plain_formats.render:as_json")),
    ]
