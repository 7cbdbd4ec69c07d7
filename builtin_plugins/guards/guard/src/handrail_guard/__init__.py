"""Stops git and file operations that would really lose work."""

from pathlib import Path
from typing import TYPE_CHECKING

from handrail import Gate, hookimpl, lazy

if TYPE_CHECKING:
    from handrail.settings import Section

requires = ("shell",)


@hookimpl
def handrail_gates() -> list[Gate]:
    rules = lazy("handrail_guard.stops:list_rules")
    return [Gate("guard", lazy("handrail_guard.gate:check"), timeout=10, rules=rules)]


@hookimpl
def handrail_programs() -> list[Path]:
    return [Path(__file__).with_name("programs.toml")]


@hookimpl
def handrail_settings() -> "list[type[Section]]":
    from handrail_guard.settings import GuardSettings

    return [GuardSettings]
