from typing import Annotated

from pydantic import Field

from handrail.settings import Section, Tighter

_KEPT = ("tickets", "learnings")


class Review(Section):
    """How `handrail review` chooses and runs its reviewer."""

    section = "review"
    cross_agent_only: Annotated[bool, Tighter.HIGHER] = Field(
        False,
        description="Count a review only if its reviewer is known to have written none of it.",
    )
    ignore: Annotated[list[str], Tighter.FEWER] = Field(
        [
            *(f"{home}/{part}/**" for home in (".project", ".safeword-project") for part in _KEPT),
            *(f"**/{cache}/**" for cache in ("__pycache__", ".pytest_cache", "node_modules")),
        ],
        description="Git globs for what changes after a review without changing the work.",
    )
    models: dict[str, str] = Field({}, description="The model that each host reviews with.")
    max_bytes: Annotated[int, Tighter.LOWER] = Field(
        400_000, gt=0, description="The most text sent for one review. More is refused, never cut."
    )
    timeout_seconds: Annotated[int, Tighter.NEUTRAL] = Field(
        600, gt=0, description="How long each reviewer may take."
    )
