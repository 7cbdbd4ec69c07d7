"""The `[architecture]` section."""

from typing import Annotated

from pydantic import Field

from handrail.settings import Section, Tighter


class Architecture(Section):
    """The map that `handrail architecture` keeps."""

    section = "architecture"
    file: Annotated[str, Tighter.NEUTRAL] = Field(
        "ARCHITECTURE.md", pattern=r"\.md$", description="The Markdown file that holds the map."
    )
    depth: Annotated[int | None, Tighter.NEUTRAL] = Field(
        None,
        ge=0,
        description="How many levels below a package a module lies. By default 1, or 0 in a "
        "repository of several packages.",
    )
    exclude: Annotated[list[str], Tighter.NEUTRAL] = Field(
        [], description="Globs to leave off the map, in addition to tests and vendored code."
    )
    layers: Annotated[list[str], Tighter.NEUTRAL] = Field(
        [], description="A glob for each layer, top first. No module may depend on a higher layer."
    )
