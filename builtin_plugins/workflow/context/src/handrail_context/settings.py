"""The `[context]` section."""

from typing import Annotated

from pydantic import Field

from handrail.settings import Section, Tighter


class ContextSettings(Section):
    """The instructions and guides that an agent is given as it works."""

    section = "context"
    max_files: Annotated[int, Tighter.HIGHER] = Field(
        4, ge=0, description="The maximum number of instruction files given at once. 0 gives none."
    )
    max_bytes: Annotated[int, Tighter.NEUTRAL] = Field(
        3072,
        ge=512,
        le=100_000,
        description="The maximum size of the instructions given at once, in bytes.",
    )
    references: Annotated[dict[str, list[str]], Tighter.NEUTRAL] = Field(
        {}, description="The project's own guides, each with globs for the paths that it covers."
    )
