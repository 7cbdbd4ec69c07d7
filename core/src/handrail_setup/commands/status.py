"""`handrail status` and `handrail doctor`."""

from textwrap import indent

import click

from handrail import Check, Context, HandrailError, Occasion, Registry
from handrail.cli import Invocation, Result, check_lines
from handrail_setup.commands.install import host_option, named_hosts


def _result(context: Context, occasion: Occasion, checks: list[Check], after: str = "") -> Result:
    failed = any(check.status == "fail" for check in checks)
    enrolled = "enrolled" if context.enrolled else "not enrolled"
    level = Check("level", "info", f"{context.level}; this project is {enrolled}.")
    data = {"healthy": not failed, "level": context.level, "enrolled": context.enrolled}
    text = check_lines([level, *checks]) + after
    return Result(data | {"checks": checks}, text, failed and occasion == "doctor")


@click.command()
@click.pass_obj
def status(invocation: Invocation) -> Result:
    """Show what is protected, at which level, and when each hook last fired."""
    return _result(invocation.context, "status", Registry(invocation.context).health("status"))


@click.command()
@click.option("--live", is_flag=True, help="Also run each real host against a scripted model.")
@host_option
@click.pass_obj
def doctor(invocation: Invocation, live: bool, names: tuple[str, ...]) -> Result:
    """Run each installed hook, and report whatever would make a host skip it."""
    context = invocation.context
    named = {host.name for host in named_hosts(context, names)} or set(Registry(context).hosts)
    others = Registry(context).hosts.keys() - named
    checks = [
        c for c in Registry(context).health("doctor") if c.name.partition(" ")[0] not in others
    ]
    if not live:
        return _result(context, "doctor", checks)
    if not context.plugins.implementing("handrail_prove"):
        message = "--live needs a plugin that runs the real hosts, such as the bundle's."
        raise HandrailError("needs_plugin", message, "Add one with `handrail plugins add`.")
    scopes = {c.name: c.data["scope"] for c in reversed(checks) if "scope" in _facts(c)}
    hooked = {check.name for check in checks if check.status != "warn"}
    proofs = [
        proof
        for name, host in Registry(context).hosts.items()
        if name in (names or hooked)
        for proof in context.ask("handrail_prove", host=host, scope=scopes.get(name, "user"))
    ]
    denials = [_facts(proof)["denial"] for proof in proofs if "denial" in _facts(proof)]
    after = f"\n\nThis is what the model was told:\n{indent(denials[0], '  ')}" if denials else ""
    return _result(context, "doctor", checks + proofs, after)


def _facts(check: Check) -> dict[str, str]:
    return check.data if isinstance(check.data, dict) else {}
