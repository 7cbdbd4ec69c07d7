"""The `[checkpoints]` table."""

from typing import Annotated

from pydantic import Field

from handrail.settings import Section, Tighter

MIB = 1 << 20


class CheckpointSettings(Section):
    """How much is kept for `handrail undo`."""

    section = "checkpoints"
    enabled: Annotated[bool, Tighter.HIGHER] = Field(
        True, description="Whether they are taken. Without them, deleting uncommitted work stops."
    )
    keep_days: Annotated[int, Tighter.USER_ONLY] = Field(
        14, ge=1, description="The age at which a checkpoint is removed."
    )
    max_size_mb: Annotated[int, Tighter.USER_ONLY] = Field(
        500, ge=1, description="The most that one worktree's checkpoints take up, in MiB."
    )
    max_file_mb: Annotated[int, Tighter.USER_ONLY] = Field(
        20, ge=1, description="The largest file that is kept, in MiB."
    )
