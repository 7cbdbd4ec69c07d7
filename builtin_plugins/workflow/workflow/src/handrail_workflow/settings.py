"""The `[workflow]`, `[verify]`, `[paths]` and `[docs]` sections."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from handrail.settings import Section, Tighter
from handrail_kit.file_classes import TESTS

# `verify` also runs in the agent's sandbox and in CI, where the trust store cannot be read. Its
# commands and the tickets' location must be the same there as in the hook, so they need no trust.
Commands = Annotated[tuple[str, ...] | None, Tighter.NEUTRAL]
Place = Annotated[str | None, Tighter.NEUTRAL]


class Review(StrEnum):
    OFF = "off"
    SELF = "self"
    ANY = "any"
    INDEPENDENT = "independent"


class Workflow(Section):
    section = "workflow"
    fields_needing_trust = ()  # The project turned these gates on itself.
    patch_files: Annotated[int, Tighter.LOWER] = Field(
        2, ge=1, description="The most code files in a patch, or in a change without a ticket."
    )
    patch_lines: Annotated[int, Tighter.LOWER] = Field(
        50, ge=1, description="The most changed lines of code in a patch."
    )
    task_files: Annotated[int, Tighter.LOWER] = Field(
        4, ge=1, description="The most code files in a task. Beyond it, the work is a feature."
    )
    checkpoint_files: Annotated[int | None, Tighter.LOWER] = Field(
        None, ge=1, description="A person is asked once when the work goes past this many files."
    )
    exempt: Annotated[tuple[str, ...], Tighter.FEWER] = Field(
        ("/docs/", "/scripts/", "/scratch/", "/tmp/", ".scratch/", "scratch_*", "tmp_*"),
        description="Paths outside the blast radius: they need no scope, plan or failing test.",
    )
    tests: Annotated[tuple[str, ...], Tighter.FEWER] = Field(
        tuple(TESTS.patterns),
        description="Paths that hold tests.",
    )
    test_first: Annotated[tuple[str, ...], Tighter.NEUTRAL] = Field(
        ("*",), description="The code for which tasks and features need a test that failed first."
    )
    require_review: Annotated[Review, Tighter.HIGHER] = Field(
        Review.OFF, description="The passing `handrail review` that closes a task or a feature."
    )
    require_ticket: Annotated[bool, Tighter.HIGHER] = Field(
        False, description="Whether work larger than a patch is stopped until it has a ticket."
    )
    require_audit: Annotated[bool, Tighter.HIGHER] = Field(
        False, description="Whether a task or a feature closes only after an audit has passed."
    )
    verdict: Annotated[bool, Tighter.HIGHER] = Field(
        True, description="Whether a turn that changed code must end with CONFIDENT or BLOCKED."
    )


class Verify(Section):
    section = "verify"
    test: Commands = Field(None, description="Test commands, in place of those found.")
    scenarios: Commands = Field(None, description="Gherkin commands, in place of those found.")
    lint: Commands = Field(None, description="Lint commands. An empty list runs none.")
    types: Commands = Field(None, description="Type checks. An empty list runs none.")
    build: Commands = Field(None, description="Build commands. An empty list runs none.")
    deps: Commands = Field(None, description="Dependency drift checks. An empty list runs none.")
    audit: Commands = Field(
        None, description="Audits, such as of dependencies. An empty list runs none."
    )
    coverage_seconds: Annotated[float, Tighter.NEUTRAL] = Field(
        60, ge=0, description="Tests faster than this run again to measure coverage. 0 is off."
    )
    timeout: Annotated[float, Tighter.NEUTRAL] = Field(
        1800, gt=0, description="The seconds after which one command counts as failed."
    )


class Paths(Section):
    section = "paths"
    project_root: Place = Field(
        None,
        validation_alias=AliasChoices("project_root", "projectRoot"),
        description="Holds tickets and learnings; `.project` if unset. Also spelt `projectRoot`.",
    )
    principles: Place = Field(None, description="The file of the project's principles.")
    personas: Place = Field(None, description="The file that says who the product is for.")
    glossary: Place = Field(None, description="The file of the project's terms.")
    surfaces: Place = Field(None, description="The file that lists where users meet the product.")
    architecture: Place = Field(None, description="The file or folder of architecture decisions.")
    features: Place = Field(None, description="One more folder of Gherkin features.")
    steps: Place = Field(None, description="One more folder of step definitions.")


class Source(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    type: Literal["local", "url", "git"]
    path: str = ""
    url: str = ""
    repo: str = ""


class Docs(Section):
    section = "docs"
    sources: Annotated[tuple[Source, ...] | None, Tighter.NEUTRAL] = Field(
        None, description="Where the documentation lives, for audits: `local`, `url` or `git`."
    )


class Provider(BaseModel):
    """An outside source of evidence, such as a code scanner."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    category: str = Field(
        default="", description="The kind of evidence, such as `static-analysis`."
    )
    required: bool = Field(
        default=False, description="Whether a task or a feature needs it to close."
    )
    artifact: str = Field(default="", description="The file or URL in which its report usually is.")
    limits: str = Field(default="", description="What its evidence cannot show.")


class OutsideEvidence(Section):
    section = "evidence"
    fields_needing_trust = ()
    providers: dict[str, Provider] = Field(
        {}, description="The providers that `handrail receipt attach` knows, by name."
    )
