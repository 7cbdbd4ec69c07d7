"""The `[loc]` table."""

from typing import Annotated

from pydantic import Field

from handrail.settings import Section, Tighter


class Loc(Section):
    """Size gates, in enrolled projects."""

    section = "loc"
    fields_needing_trust = ()  # The project turned these gates on itself.
    max_file_lines: Annotated[int, Tighter.LOWER] = Field(
        400, gt=0, description="The most lines in a new file. A longer file counts as long."
    )
    max_growth_lines: Annotated[int, Tighter.LOWER] = Field(
        100, ge=0, description="The most lines by which one change may grow a long file."
    )
    large_change_lines: Annotated[int, Tighter.LOWER] = Field(
        150, gt=0, description="A call that adds more lines than this is a large change."
    )
    confirm_large_changes: Annotated[bool, Tighter.HIGHER] = Field(
        False, description="Whether a large change needs a person's approval, not just a warning."
    )
    max_uncommitted_lines: Annotated[int, Tighter.LOWER] = Field(
        400, gt=0, description="At this many added and deleted lines, edits wait for a commit."
    )
    exclude: Annotated[tuple[str, ...], Tighter.FEWER] = Field(
        (), description="More files that no size gate counts, as `.gitignore` patterns."
    )
