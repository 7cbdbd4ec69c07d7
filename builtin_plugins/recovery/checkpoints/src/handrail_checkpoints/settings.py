"""The `[checkpoints]` table."""

from typing import Annotated

from pydantic import Field

from handrail.settings import Section, Tighter

MIB = 1 << 20


class CheckpointSettings(Section):
    """How much is kept for `handrail undo`."""

    section = "checkpoints"
    enabled: Annotated[bool, Tighter.HIGHER] = Field(
        True,
        description="Whether checkpoints are taken. Without them, deleting uncommitted work stops.",
    )
    keep_days: Annotated[int, Tighter.USER_ONLY] = Field(
        14, ge=1, description="The number of days for which a replaced version is kept."
    )
    max_size_mb: Annotated[int, Tighter.USER_ONLY] = Field(
        500,
        ge=1,
        description="The size, in MiB, past which one project's copies are thinned out. "
        "It is also the largest file that is copied before a call rewrites it.",
    )
    max_file_mb: Annotated[int, Tighter.USER_ONLY] = Field(
        20,
        ge=1,
        description="The largest file that is always copied, in MiB. A larger file is kept by a "
        "reflink or a hard link.",
    )
