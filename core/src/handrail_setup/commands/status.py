"""`handrail status` and `handrail doctor`."""

from textwrap import indent

import click

from handrail import Check, Context, Occasion, Registry
from handrail.cli import Invocation, Result, check_lines
from handrail.hosts import Host, Scope
from handrail_kit.hosts.facts import hosts_with
from handrail_kit.services.host_prover import HostProver
from handrail_setup.commands.install import host_option, named_hosts
from handrail_setup.installer import steps
from handrail_setup.installer.protection import examine
from handrail_setup.installer.self_test import check_name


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
    named = named_hosts(context, names)
    unwanted = [host for host in hosts_with(context, Host).values() if named and host not in named]
    hidden = {name for host in unwanted for name in (host.name, check_name(host))}
    checks = [check for check in Registry(context).health("doctor") if check.name not in hidden]
    if not live:
        return _result(context, "doctor", checks)
    prover = context.require(HostProver)
    hosts = named or steps.guarded_hosts(context)
    proofs = [prover.prove(host, _scope_to_prove(context, host)) for host in hosts]
    denial = next((proof.denial for proof in proofs if proof.denial), "")
    after = f"\n\nThis is what the model was told:\n{indent(denial, '  ')}" if denial else ""
    return _result(context, "doctor", checks + [proof.check for proof in proofs], after)


def _scope_to_prove(context: Context, host: Host) -> Scope:
    """The first scope that protects the host. If none does, the host is run as it is set up."""
    for installed, setup in steps.installed_setups(context):
        if installed is host and examine(host, setup, try_hook=False).is_protected:
            return setup.scope
    return "user"
