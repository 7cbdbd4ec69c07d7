"""The `report_formats` entry point: reports for CI systems and browsers."""

from handrail import Format, hookimpl, lazy


@hookimpl
def handrail_reporters() -> list[Format]:
    names = ("markdown", "sarif", "junit", "github", "html")
    return [Format(name, lazy(f"handrail_report_formats.{name}:render")) for name in names]
