"""The `[secrets]` table."""

from typing import Annotated

from pydantic import Field

from handrail.settings import Section, Tighter


class Secrets(Section):
    """Credentials in files, commands and output."""

    section = "secrets"
    allow_paths: Annotated[tuple[str, ...], Tighter.FEWER] = Field(
        (), description="Files that may hold credentials and may be read, such as test fixtures."
    )
    secret_paths: Annotated[tuple[str, ...], Tighter.MORE] = Field(
        (), description="More files to keep from the model and the network."
    )
    allow_variables: Annotated[tuple[str, ...], Tighter.FEWER] = Field(
        (), description="Variables that are named like secrets but may be printed."
    )
