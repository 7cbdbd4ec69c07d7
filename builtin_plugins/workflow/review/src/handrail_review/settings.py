"""The `[review]` section."""

from typing import Annotated

from pydantic import Field

from handrail.settings import Section, Tighter

_WORKFLOW_FOLDERS = ("tickets", "learnings")


class Review(Section):
    """How `handrail review` chooses and runs its reviewer."""

    section = "review"
    cross_agent_only: Annotated[bool, Tighter.HIGHER] = Field(
        False,
        description="Count a review only if the reviewer is known not to be an author.",
    )
    ignore: Annotated[list[str], Tighter.FEWER] = Field(
        [
            *(
                f"{home}/{folder}/**"
                for home in (".project", ".safeword-project")
                for folder in _WORKFLOW_FOLDERS
            ),
            *(f"**/{cache}/**" for cache in ("__pycache__", ".pytest_cache", "node_modules")),
        ],
        description="Git globs for files that are not reviewed, and may change after a review.",
    )
    models: dict[str, str] = Field({}, description="The model that each host reviews with.")
    max_bytes: Annotated[int, Tighter.LOWER] = Field(
        400_000,
        gt=0,
        description="The maximum size of one review, in bytes. A larger one is refused.",
    )
    timeout_seconds: Annotated[int, Tighter.NEUTRAL] = Field(
        600, gt=0, description="The time limit for each reviewer, in seconds."
    )
