"""`handrail init`."""

import click
import tomlkit

from handrail import Registry, as_text
from handrail.cli import Invocation, Result, check_lines
from handrail.settings import POLICY_FILE
from handrail.state import write_atomic
from handrail_setup.installer.owned import PROJECT_RECORD
from handrail_setup.installer.steps import add_enrolled_skills, carry_out, guarded_hosts
from handrail_setup.installer.summary import summary


@click.command()
@click.pass_obj
def init(invocation: Invocation) -> Result:
    """Enrol this project in the size and workflow gates, in its handrail.toml."""
    context = invocation.context
    path = context.root / POLICY_FILE
    if context.policy.problems:
        raise context.policy.problems[0]
    document = tomlkit.parse(as_text(path.read_bytes()) if path.exists() else "version = 1\n")
    changed = document.get("enrolled") is not True
    if changed:
        document["enrolled"] = True
        write_atomic(path, tomlkit.dumps(document))
    enrolled = context.derive()
    hosts = guarded_hosts(enrolled)
    plan = carry_out(enrolled, lambda plan: add_enrolled_skills(plan, hosts))
    skills = summary(plan, dry_run=False)[1] if plan.host_changes else []
    record = [PROJECT_RECORD] if (context.root / PROJECT_RECORD).exists() else []
    shared = ", ".join([POLICY_FILE, *record]) + " and the skills" * bool(skills)
    advice = [
        f"Commit {shared} to share it.",
        "`handrail install --scope project` adds hooks for your teammates.",
    ]
    on = f"the size and workflow gates are on in {context.root}."
    lines = (
        [f"Enrolled: {on}", *skills, *advice] if changed else [f"Already enrolled: {on}", *skills]
    )
    standing = check_lines(Registry(enrolled).health("explain"))
    return Result({"path": path, "changed": changed}, "\n".join([*lines, standing]))
