"""`handrail install`, `handrail plan` and `handrail uninstall`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from textwrap import indent

import click

from handrail import Check, Context, HandrailError, Registry
from handrail._engine import ask_engine
from handrail._text import read_text
from handrail.cli import Invocation, Result, check_lines, printable
from handrail.hosts import Host, Scope, Setup
from handrail.hosts._commands import is_ours
from handrail_setup.installer import steps
from handrail_setup.installer.health import host_checks, is_blocking, unmet_needs
from handrail_setup.installer.plan import Plan
from handrail_setup.installer.steps import carry_out, installed_setups
from handrail_setup.installer.summary import summary

host_option = click.option("--host", "names", multiple=True, metavar="NAME", help="Only this host.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes and make none.")
SCOPES = click.Choice(["user", "project"])


def named_hosts(context: Context, names: Sequence[str]) -> list[Host]:
    if unknown := [name for name in names if name not in Registry(context).hosts]:
        hint = (
            f"Installed hostspecs: {', '.join(sorted(Registry(context).hosts)) or 'none'}. "
            "For an agent without hooks, run `handrail install --skills-only`."
        )
        raise HandrailError("unknown_host", f"There is no host '{unknown[0]}'.", hint)
    return [Registry(context).hosts[name] for name in dict.fromkeys(names)]


def _setups(
    invocation: Invocation, names: Sequence[str], scope: Scope, trust_hooks: bool, dry_run: bool
) -> list[tuple[Host, Setup]]:
    context = invocation.context
    present = {s.host: s.trust_hooks for _, s in installed_setups(context) if s.scope == scope}
    found = (h for h in Registry(context).hosts.values() if h.name in present or h.detect(context))
    if not (hosts := named_hosts(context, names) or list(found)):
        known = ", ".join(sorted(Registry(context).hosts))
        hint = f"Run `handrail install` once you have one, or name it with --host: {known}."
        hint = hint if known else "Add a hostspec plugin first."
        raise HandrailError("no_host", "No agent was found on this machine.", hint)
    setups = []
    for host in hosts:
        trusted = trust_hooks or present.get(host.name, False)
        setup = Setup.of(context, host, scope, trust_hooks=trusted)
        if host.capabilities.needs_trust and not (trusted or dry_run):
            question = f"{host.title} skips hooks until you trust them. Trust Handrail's now?"
            setup = replace(setup, trust_hooks=invocation.confirm(question, default=True))
        setups.append((host, setup))
    return setups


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
@click.option(
    "--mcp",
    "servers",
    multiple=True,
    type=click.Choice(list(steps.MCP_SERVERS)),
    help="Also give the hosts this MCP server.",
)
@click.option("--skills-only", is_flag=True, help="No hooks: for Warp and other agents.")
@dry_run_option
@click.pass_obj
def install(
    invocation: Invocation,
    names: tuple[str, ...],
    scope: Scope,
    trust_hooks: bool,
    servers: tuple[str, ...],
    skills_only: bool,
    dry_run: bool = True,
) -> Result:
    """Add the hooks and skills to the agents that are found, or to those named. Safe to repeat."""
    context = invocation.context
    if scope not in steps.scopes_of(context):
        raise HandrailError("no_project", "Your home is not a project.", "Run this in a project.")
    if skills_only and servers:
        raise click.UsageError("--skills-only cannot be combined with --mcp.")
    if broken := [p.error for p in context.plugins.found.values() if p.error and p.judges]:
        raise broken[0]
    setups = [] if skills_only else _setups(invocation, names, scope, trust_hooks, dry_run)
    hosts = [host for host, _ in setups] or named_hosts(context, names)

    def fill(plan: Plan) -> None:
        for host, setup in setups:
            steps.add_hooks(plan, host, setup)
            for name in servers:
                steps.add_server(plan, host, setup, name)
        for guided in hosts or (None,):
            steps.add_skills(plan, guided, scope)
        if context.enrolled or scope == "project":
            steps.add_enrolled_skills(plan, hosts, renew=scope == "project")

    done = carry_out(context, fill, dry_run=dry_run)
    data, lines = summary(done, dry_run=dry_run)
    if not dry_run and any(change.path not in done.guidance for change in done.host_changes):
        sharing = "Commit these files to guard your team. " if scope == "project" else ""
        lines.append(f"{sharing}Restart any agent that is running.")
    if skills_only and not context.enrolled:
        lines.append("The workflow's skills come with an enrolled project: run `handrail init`.")
    checks = [] if dry_run else [c for each in setups for c in host_checks(*each, probe=True)]
    checks += unmet_needs(context)
    data |= {"hosts": [host.name for host in hosts], "scope": scope, "checks": checks}
    failed = any(map(is_blocking, checks))
    return Result(data, "\n".join([*lines, *_outcome(checks)]), failed)


def _outcome(checks: Sequence[Check]) -> list[str]:
    denials = {c.name: c.data["denial"] for c in checks if "denial" in (c.data or {})}
    lines = check_lines(check for check in checks if check.name not in denials).splitlines()
    if denials:
        lines += ["", "Tried a discard in a scratch project. This is what the agent is told:"]
        lines.append(indent(next(iter(denials.values())), "  "))
    return lines


plan = click.Command(
    "plan",
    callback=install.callback,
    params=[parameter for parameter in install.params if parameter.name != "dry_run"],
    help="Show what `handrail install` would change, and change nothing.",
)


@click.command()
@host_option
@click.option("--scope", type=SCOPES, help="Only this scope.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@dry_run_option
@click.pass_obj
def uninstall(
    invocation: Invocation, names: tuple[str, ...], scope: Scope | None, yes: bool, dry_run: bool
) -> Result:
    """Take the hooks and skills out of your home and this project. Logs and checkpoints stay.

    Files that a teammate committed stay too, unless you give `--scope project`.
    """
    context = invocation.context
    hosts = named_hosts(context, names) or list(Registry(context).hosts.values())
    spares_team = scope is None and steps.came_from_teammate(context)
    wanted = "user" if spares_team else scope
    scopes = [each for each in steps.scopes_of(context) if wanted in (None, each)]

    def fill(plan: Plan) -> None:
        for host, setup in installed_setups(context):
            if host in hosts and setup.scope in scopes:
                steps.uninstall_host(plan, host, setup)
        for each in scopes:
            steps.remove_files(plan, each, names)

    done = carry_out(context, fill, dry_run=True)
    if not dry_run:
        preview = "\n".join(summary(done, dry_run=True, diffs=False)[1])
        if done.host_changes and not invocation.confirm(f"{preview}\nGo ahead?", yes=yes):
            hint = "" if invocation.interactive else f"{preview}\nAdd --yes to go ahead."
            raise HandrailError("not_confirmed", "Nothing was changed.", hint)
        done = carry_out(context, fill)
        ask_engine("stop")
    data, lines = summary(done, dry_run=dry_run)
    # Such as another project's, or those of a host whose folder a variable had moved.
    left = [path for path in map(Path, done.manifest["files"]) if is_ours(read_text(path))]
    lines += [printable(f"Handrail's hooks remain in {context.name(path)}") for path in left]
    if spares_team:
        lines.append("Your team's files in this project stay. `--scope project` takes them out.")
    return Result(data | {"remaining": left}, "\n".join(lines))
