"""`handrail status` and `handrail doctor`."""

import click

from handrail import Check, Context, Occasion
from handrail.cli import Invocation, Result, check_lines


def _result(context: Context, occasion: Occasion) -> Result:
    checks = context.health(occasion)
    failed = any(check.status == "fail" for check in checks)
    enrolled = "enrolled" if context.enrolled else "not enrolled"
    level = Check("level", "info", f"{context.level}; this project is {enrolled}.")
    data = {"healthy": not failed, "level": context.level, "enrolled": context.enrolled}
    text = check_lines([level, *checks])
    return Result(data | {"checks": checks}, text, failed and occasion == "doctor")


@click.command()
@click.pass_obj
def status(invocation: Invocation) -> Result:
    """Show what is protected, at which level."""
    return _result(invocation.context, "status")


@click.command()
@click.pass_obj
def doctor(invocation: Invocation) -> Result:
    """Run each installed hook, and report whatever would make a host skip it."""
    return _result(invocation.context, "doctor")
