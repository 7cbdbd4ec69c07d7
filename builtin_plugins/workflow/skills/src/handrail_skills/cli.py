"""`handrail skills`."""

from __future__ import annotations

import click

from handrail import HandrailError, Registry, read_text
from handrail.cli import Invocation, Result, table
from handrail_kit.yaml_text import read_front_matter, split_front_matter


@click.command()
@click.argument("name", required=False)
@click.pass_obj
def skills(invocation: Invocation, name: str | None) -> Result:
    """List the skills for agents, or print the skill NAME from the installation."""
    installed = Registry(invocation.context).skills
    texts = {skill.path.name: read_text(skill.path / "SKILL.md") or "" for skill in installed}
    if name is None:
        about = {key: read_front_matter(text).get("description", "") for key, text in texts.items()}
        listed = [{"name": key, "description": text} for key, text in about.items()]
        return Result({"skills": listed}, table(about.items()))
    if name not in texts:
        hint = f"The skills are: {', '.join(texts)}."
        raise HandrailError("unknown_skill", f"There is no skill '{name}'.", hint)
    body = split_front_matter(texts[name])[1].strip()
    return Result({"name": name, "text": body}, body)
