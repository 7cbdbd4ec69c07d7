"""The handbook that an agent gets at the start of a session, and the skills that it refers to."""

from pathlib import Path

from handrail import Command, Context, EventKind, Finding, Gate, Skill, Verdict, hookimpl
from handrail_kit.yaml_text import split_front_matter

SKILLS = Path(__file__).parent / "skills"
"""The folder of skills. Its `references` folder is no skill, and is not copied into projects."""
EVERYWHERE = "handrail-stops"
"""The one skill that also applies in projects that are not enrolled."""
HANDBOOK = "handrail"
"""The one skill that `handrail init` always writes. It says how to read the others."""

requires = ("workflow",)


def _handbook(context: Context) -> list[Finding]:
    _, text = split_front_matter((SKILLS / HANDBOOK / "SKILL.md").read_text("utf-8"))
    return [Finding("skills.handbook", Verdict.PASS, guidance=text.strip())]


@hookimpl
def handrail_gates() -> list[Gate]:
    return [Gate("handbook", _handbook, (EventKind.SESSION_START,), enrolled_only=True)]


@hookimpl
def handrail_skills() -> list[Skill]:
    folders = [file.parent for file in sorted(SKILLS.glob("*/SKILL.md"))]
    return [
        Skill(
            folder,
            enrolled_only=folder.name != EVERYWHERE,
            on_request=folder.name not in (EVERYWHERE, HANDBOOK),
        )
        for folder in folders
    ]


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "skills",
            "handrail_skills.cli:skills",
            "List the skills for agents, or print one.",
            ("handrail skills", "handrail skills debug"),
            area="Workflow",
        )
    ]
