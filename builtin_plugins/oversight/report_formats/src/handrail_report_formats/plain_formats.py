"""The `plain_formats` entry point: reports for a terminal, and as JSON."""

from handrail import Format, hookimpl, lazy


@hookimpl
def handrail_reporters() -> list[Format]:
    names = ("terminal", "json")
    return [Format(name, lazy(f"handrail_report_formats.{name}:render")) for name in names]
