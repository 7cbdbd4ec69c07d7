"""The handbook that an agent always gets, and the skills and guides to which it points."""

from pathlib import Path

from handrail import Context, EventKind, Finding, Gate, Skill, Verdict, hookimpl

SKILLS = Path(__file__).parent / "skills"
"""Its `references` lie in no skill's folder, so they are read here and copied into no project."""
EVERYWHERE = "handrail-stops"  # The others are for the workflow.

requires = ("workflow",)


def _handbook(context: Context) -> list[Finding]:
    text = (SKILLS / "handrail" / "SKILL.md").read_text("utf-8").split("---", 2)[2]
    return [Finding("skills.handbook", Verdict.PASS, guidance=text.strip())]


@hookimpl
def handrail_gates() -> list[Gate]:
    return [Gate("handbook", _handbook, (EventKind.SESSION_START,), enrolled_only=True)]


@hookimpl
def handrail_skills() -> list[Skill]:
    folders = [file.parent for file in sorted(SKILLS.glob("*/SKILL.md"))]
    return [Skill(folder, enrolled_only=folder.name != EVERYWHERE) for folder in folders]
