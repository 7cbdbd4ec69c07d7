"""The `[notifications]` section."""

from typing import Annotated

from pydantic import Field, SecretStr

from handrail.settings import Section, Tighter


class Notifications(Section):
    """Where losses, exposed secrets and stuck agents are reported. Only the user can set it."""

    section = "notifications"
    desktop: Annotated[bool, Tighter.USER_ONLY] = Field(
        default=True, description="Whether to show notifications on the desktop, if there is one."
    )
    # These URLs hold tokens, so they are never printed.
    urls: Annotated[tuple[SecretStr, ...], Tighter.USER_ONLY] = Field(
        default=(),
        description="Apprise URLs of other destinations, such as `ntfys://ntfy.sh/TOPIC`.",
    )
    min_interval_seconds: Annotated[int, Tighter.USER_ONLY] = Field(
        default=60,
        ge=1,
        le=3600,
        description="The shortest time between two messages. What happens between is combined.",
    )
    stuck_after_seconds: Annotated[int, Tighter.USER_ONLY] = Field(
        default=120,
        ge=1,
        le=3600,
        description="How long an agent may do nothing after a stop before it counts as stuck.",
    )
