"""The handbook that an agent gets at the start of a session, and the skills that it refers to."""

from pathlib import Path

from handrail import Context, EventKind, Finding, Gate, Skill, Verdict, hookimpl
from handrail_kit.yaml_text import split_front_matter

SKILLS = Path(__file__).parent / "skills"
"""The folder of skills. Its `references` folder is no skill, and is not copied into projects."""
EVERYWHERE = "handrail-stops"  # The others are for the workflow.

requires = ("workflow",)


def _handbook(context: Context) -> list[Finding]:
    _, text = split_front_matter((SKILLS / "handrail" / "SKILL.md").read_text("utf-8"))
    return [Finding("skills.handbook", Verdict.PASS, guidance=text.strip())]


@hookimpl
def handrail_gates() -> list[Gate]:
    return [Gate("handbook", _handbook, (EventKind.SESSION_START,), enrolled_only=True)]


@hookimpl
def handrail_skills() -> list[Skill]:
    folders = [file.parent for file in sorted(SKILLS.glob("*/SKILL.md"))]
    return [Skill(folder, enrolled_only=folder.name != EVERYWHERE) for folder in folders]
