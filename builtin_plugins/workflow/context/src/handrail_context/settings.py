from typing import Annotated

from pydantic import Field

from handrail.settings import Section, Tighter


class ContextSettings(Section):
    """What reaches the agent as it works."""

    section = "context"
    max_files: Annotated[int, Tighter.HIGHER] = Field(
        4, ge=0, description="The most instruction files given at once; 0 for none at all."
    )
    max_bytes: Annotated[int, Tighter.NEUTRAL] = Field(
        3072, ge=512, le=100_000, description="The most instruction text given at once."
    )
    references: Annotated[dict[str, list[str]], Tighter.NEUTRAL] = Field(
        {}, description="Each guide of the project's, with the globs of the paths that call for it."
    )
