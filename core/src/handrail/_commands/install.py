"""`handrail install` and `handrail uninstall`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import unified_diff
from textwrap import indent
from typing import Any

import click

from handrail import Context, HandrailError
from handrail._engine import ask_engine
from handrail._install import transaction
from handrail._install.health import host_checks
from handrail._install.plan import Plan, installed_setups, make_setup, manifest
from handrail._install.transaction import FileChange
from handrail.cli import Invocation, Result, check_lines
from handrail.hosts import Host, Scope, Setup
from handrail.state import locked, state_dir

host_option = click.option("--host", "names", multiple=True, metavar="NAME", help="Only this host.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes and make none.")
SCOPES = click.Choice(["user", "project"])


def _named(context: Context, names: Sequence[str]) -> list[Host]:
    if unknown := [name for name in names if name not in context.hosts]:
        known = f"Installed hostspecs: {', '.join(sorted(context.hosts)) or 'none'}."
        raise HandrailError("unknown_host", f"There is no host '{unknown[0]}'.", known)
    return [context.hosts[name] for name in dict.fromkeys(names)]


def carry_out(context: Context, fill: Callable[[Plan], None], *, dry_run: bool = False) -> Plan:
    """Make a plan and apply it, one installer at a time."""
    if dry_run:
        fill(plan := Plan())
        return plan
    with locked(state_dir() / "installer"):
        transaction.roll_back()
        fill(plan := Plan())
        transaction.apply(plan.changes(context))
    return plan


def install_all(setups: Sequence[tuple[Host, Setup]]) -> Callable[[Plan], None]:
    def fill(plan: Plan) -> None:
        for host, setup in setups:
            plan.install(host, setup)

    return fill


def _described(plan: Plan, context: Context, *, dry_run: bool) -> tuple[dict[str, Any], list[str]]:
    def action(change: FileChange) -> str:
        return "create" if change.before is None else "remove" if change.after is None else "change"

    def diff(change: FileChange) -> str:
        old, new = ((text or "").splitlines() for text in (change.before, change.after))
        return context.redact("\n".join(list(unified_diff(old, new, lineterm="", n=0))[2:]))

    changes = [
        {"path": change.path, "action": action(change)}
        | ({"diff": diff(change)} if dry_run else {})
        for change in plan.host_changes
    ]
    lines = [
        f"Would {each['action']} {each['path']}\n{each['diff']}"
        if dry_run
        else f"{str(each['action']).title()}d {each['path']}"
        for each in changes
    ]
    return {"dry_run": dry_run, "changes": changes}, lines or ["Nothing to change."]


@click.command()
@host_option
@click.option("--scope", type=SCOPES, default="user", help="Whose settings get the hooks.")
@click.option(
    "--trust-hooks",
    "--yes",
    "trust_hooks",
    is_flag=True,
    help="Record your trust in the hooks, for hosts that skip untrusted ones.",
)
@dry_run_option
@click.pass_obj
def install(
    invocation: Invocation, names: tuple[str, ...], scope: Scope, trust_hooks: bool, dry_run: bool
) -> Result:
    """Add the hooks to the agents that are found, or to those named. Safe to repeat."""
    context = invocation.context
    hosts = _named(context, names) or [h for h in context.hosts.values() if h.detect(context)]
    if not hosts:
        known = ", ".join(sorted(context.hosts))
        hint = f"Name one with --host: {known}." if known else "Add a hostspec plugin first."
        raise HandrailError("no_host", "No agent was found on this machine.", hint)
    if broken := [p.error for p in context.plugins.found.values() if p.error and p.judges]:
        raise broken[0]
    trusted = {s.host for _, s in installed_setups(context) if s.trust_hooks and s.scope == scope}
    setups = []
    for host in hosts:
        setup = make_setup(context, host, scope, trust_hooks=trust_hooks or host.name in trusted)
        if host.capabilities.needs_trust and not (setup.trust_hooks or dry_run):
            question = f"{host.title} skips hooks until you trust them. Trust Handrail's now?"
            setup = replace(setup, trust_hooks=invocation.confirm(question, default=True))
        setups.append((host, setup))
    plan = carry_out(context, install_all(setups), dry_run=dry_run)
    data, lines = _described(plan, context, dry_run=dry_run)
    checks = [] if dry_run else [c for each in setups for c in host_checks(*each, probe=True)]
    denials = [check.data["denial"] for check in checks if "denial" in (check.data or {})]
    lines += check_lines(checks).splitlines()
    if denials:
        lines += ["", "This is what the agent is told:", indent(denials[0], "  ")]
    data |= {"hosts": [host.name for host in hosts], "scope": scope, "checks": checks}
    # A host's own obstacle, such as missing trust, is told above but is no failure of ours.
    failed = any(check.status == "fail" and check.name.endswith(" hook") for check in checks)
    return Result(data, "\n".join(lines), failed)


@click.command()
@host_option
@click.option("--scope", type=SCOPES, help="Only this scope.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@dry_run_option
@click.pass_obj
def uninstall(
    invocation: Invocation, names: tuple[str, ...], scope: Scope | None, yes: bool, dry_run: bool
) -> Result:
    """Take the hooks out of your settings and this project's. Logs and checkpoints stay."""
    context = invocation.context
    hosts = _named(context, names) or list(context.hosts.values())

    def fill(plan: Plan) -> None:
        for host, setup in installed_setups(context):
            if host in hosts and scope in (None, setup.scope):
                plan.uninstall(host, setup)

    plan = carry_out(context, fill, dry_run=True)
    if not dry_run:
        paths = ", ".join(str(change.path) for change in plan.host_changes[:6])
        if paths and not invocation.confirm(f"Take Handrail's hooks out of {paths}?", yes=yes):
            raise HandrailError("not_confirmed", "Nothing was changed.", "Add --yes to go ahead.")
        plan = carry_out(context, fill)
        transaction.remove_empty(manifest().read().get("folders", ()))
        ask_engine("stop")
    data, lines = _described(plan, context, dry_run=dry_run)
    return Result(data, "\n".join(lines))
