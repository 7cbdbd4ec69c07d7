from typing import Annotated, Literal

from pydantic import Field

from handrail.settings import Section, Tighter


class TrackerSettings(Section):
    """Where `handrail tracker sync` sends tickets."""

    section = "tracker"
    provider: Literal["github", "linear"] = Field("github", description="The tracker.")
    target: str = Field(
        "",
        pattern=r"^(\w[\w.-]*(/[\w.-]+)?)?$",
        description="GitHub's OWNER/REPO, or the Linear team's key.",
    )
    body: Literal["minimal", "full"] = Field(
        "minimal", description="Whether an issue holds only the ticket's goal, or all of its text."
    )
    api_url: Annotated[str, Tighter.USER_ONLY] = Field(
        "", description="Another address for the API, as for GitHub Enterprise. It gets the token."
    )
