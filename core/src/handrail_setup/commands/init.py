"""`handrail init`."""

import click
import tomlkit

from handrail import Context, Registry, as_text
from handrail.cli import Invocation, Result, check_lines, printable, table
from handrail.settings import POLICY_FILE
from handrail.state import write_atomic
from handrail_kit.records.verifier import Verification
from handrail_kit.services.verifier import Verifier
from handrail_setup.installer.owned import PROJECT_RECORD
from handrail_setup.installer.steps import add_enrolled_skills, carry_out, guarded_hosts
from handrail_setup.installer.summary import summary


@click.command()
@click.option("--skills", is_flag=True, help="Copy every workflow skill into the project.")
@click.option(
    "--verify/--no-verify",
    default=None,
    help="Run the project's checks once. By default, a person at a terminal is asked.",
)
@click.pass_obj
def init(invocation: Invocation, skills: bool, verify: bool | None) -> Result:
    """Turn on the size and workflow gates for this project, and show the checks that were found."""
    context = invocation.context
    if context.policy.problems:
        raise context.policy.problems[0]
    changed = _enrol(context)
    enrolled = context.derive()
    hosts = guarded_hosts(enrolled)
    plan = carry_out(enrolled, lambda plan: add_enrolled_skills(plan, hosts, every=skills))
    written = summary(plan, dry_run=False)[1] if plan.host_changes else []
    heading = "Enrolled" if changed else "Already enrolled"
    lines = [f"{heading}: the size and workflow gates are on in {context.root}.", *written]
    if changed:
        lines += _sharing_advice(context, has_skills=bool(written))
    verifier = enrolled.service(Verifier) if enrolled.repo else None
    checks = verifier.plan() if verifier else []
    data = {"path": context.root / POLICY_FILE, "changed": changed, "checks": checks}
    if verifier and checks:
        rows = [
            ("", c.kind, c.folder, c.command or "(built in)", f"({c.source})", c.obstacle)
            for c in checks
        ]
        listing = f"`handrail verify` will run:\n{table(rows)}"
        lines += [listing, f"To run other commands, name them under `[verify]` in {POLICY_FILE}."]
        if verify is None:
            verify = invocation.confirm(f"{listing}\nRun them once now?", default=True)
        if verify:
            trial = verifier.verify(offline=invocation.offline)
            data["trial"] = trial
            lines += _trial_lines(trial)
    lines.append(check_lines(Registry(enrolled).health("explain")))
    return Result(data, "\n".join(lines))


def _enrol(context: Context) -> bool:
    """Set `enrolled = true` in the project's policy file, and return whether that changed it."""
    path = context.root / POLICY_FILE
    document = tomlkit.parse(as_text(path.read_bytes()) if path.exists() else "version = 1\n")
    if document.get("enrolled") is True:
        return False
    document["enrolled"] = True
    write_atomic(path, tomlkit.dumps(document))
    return True


def _sharing_advice(context: Context, *, has_skills: bool) -> list[str]:
    files = POLICY_FILE
    if (context.root / PROJECT_RECORD).exists():
        files += f", {PROJECT_RECORD}"
    if has_skills:
        files += " and the skills"
    return [
        f"Commit {files} to share it.",
        "`handrail install --scope project` adds hooks for your teammates.",
    ]


def _trial_lines(trial: Verification) -> list[str]:
    lines = [printable(f"{c.kind} {c.status}: {c.command or c.note}") for c in trial.checks]
    if not trial.passed:
        lines.append("Some checks fail already. `handrail verify` shows their output.")
    return lines
