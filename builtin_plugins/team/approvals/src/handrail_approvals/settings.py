"""The `[approvals]` section."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from handrail.settings import Section, Tighter


class Allowance(BaseModel):
    """An exception to one rule. It names a command, a kind of command, paths, or a tool call."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    rule: str = Field(min_length=1, description="The exact id of the rule that is waived.")
    command: str = Field("", description="Waive it for shell calls with this command's effects.")
    run: str = Field(
        "",
        pattern=r"^$|^\S",
        description="Waive it for a program with these first operands and these options, whatever "
        "its other arguments, as in `git reset --hard`.",
    )
    paths: tuple[str, ...] = Field(
        (), description="Waive it for calls that touch only these files. They are not patterns."
    )
    tool: str = Field("", description="Waive it for this tool, when it is called with `input`.")
    input: str = Field("", description="The tool's whole input, as JSON.")
    folder: str = Field(
        ".",
        description="Where the command runs, and where relative paths start. "
        "It is absolute, or relative to the project's root.",
    )

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if sum(map(bool, (self.command, self.run, self.paths, self.tool))) != 1:
            raise ValueError("give exactly one of command, run, paths and tool")
        return self


class ApprovalSettings(Section):
    """Exceptions that `handrail allow` writes."""

    section = "approvals"
    allow: Annotated[tuple[Allowance, ...], Tighter.FEWER] = Field(
        (), description="Each entry waives one rule for one command, or for some files."
    )
