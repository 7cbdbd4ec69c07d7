"""The `[guard]` table."""

from typing import Annotated

from pydantic import Field

from handrail.settings import Section, Tighter


class GuardSettings(Section):
    """Exceptions to the command guard."""

    section = "guard"
    enabled: Annotated[bool, Tighter.HIGHER] = Field(
        True,
        description="Whether git and file operations are judged. Deleting the root, the home or "
        "`.git` is denied either way.",
    )
    allow_paths: Annotated[list[str], Tighter.FEWER] = Field(
        [], description="Paths that may be deleted or overwritten freely, as `.gitignore` patterns."
    )
    relax_worktrees: Annotated[bool, Tighter.LOWER] = Field(
        False, description="Whether git may discard uncommitted work in a linked worktree."
    )
