"""The `[lint]` section."""

from typing import Annotated

from pydantic import Field

from handrail.settings import Section, Tighter


class Lint(Section):
    section = "lint"
    on_edit: Annotated[bool, Tighter.NEUTRAL] = Field(
        True, description="Whether to lint each edited file. The project must be trusted."
    )
    fix: Annotated[bool, Tighter.LOWER] = Field(
        True, description="Whether linters and formatters may rewrite the edited file."
    )
    fix_sql: Annotated[bool, Tighter.LOWER] = Field(
        False,
        description="Whether SQLFluff may rewrite files, which changes a migration's checksum.",
    )
    exclude: Annotated[tuple[str, ...], Tighter.NEUTRAL] = Field(
        (), description="Paths that are never linted."
    )
    install_dependencies: Annotated[bool, Tighter.LOWER] = Field(
        False,
        description="Whether to install missing or outdated dependencies when a session starts.",
    )
