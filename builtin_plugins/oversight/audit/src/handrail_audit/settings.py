"""The `[audit]` section."""

from typing import Annotated

from pydantic import Field

from handrail.settings import Section, Tighter


class Audit(Section):
    """The log of decisions. Only the user's own policy can set it."""

    section = "audit"
    retention_days: Annotated[int, Tighter.USER_ONLY] = Field(
        30, ge=1, le=3650, description="How many days an entry is kept."
    )
