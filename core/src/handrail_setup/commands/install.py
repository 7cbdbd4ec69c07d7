"""`handrail install`, `handrail plan` and `handrail uninstall`."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import Any

import click

from handrail import Context, HandrailError, Registry, read_text
from handrail.cli import Invocation, Result, check_lines, printable
from handrail.engine import ask_engine
from handrail.hosts import Host, Scope, Setup, is_ours
from handrail_kit.hosts.facts import host_named, hosts_with
from handrail_kit.hosts.setups import setup_for
from handrail_setup.installer import steps, team_source
from handrail_setup.installer.health import unmet_needs
from handrail_setup.installer.mcp_servers import known_servers
from handrail_setup.installer.plan import Plan
from handrail_setup.installer.protection import examine
from handrail_setup.installer.steps import carry_out, installed_setups
from handrail_setup.installer.summary import summary

host_option = click.option("--host", "names", multiple=True, metavar="NAME", help="Only this host.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes and make none.")
SCOPES = click.Choice(["user", "project", "managed"])


def named_hosts(context: Context, names: Sequence[str]) -> list[Host]:
    """The hosts given with `--host`."""
    return [host_named(context, name) for name in dict.fromkeys(names)]


def _found_hosts(context: Context, installed: Collection[str], scope: Scope) -> list[Host]:
    hosts = {name: host for name, host in hosts_with(context, Host).items() if scope in host.scopes}
    found = [host for name, host in hosts.items() if name in installed or host.detect(context)]
    if found:
        return found
    hint = "Add a hostspec plugin first."
    if hosts:
        known = ", ".join(sorted(hosts))
        hint = f"Run `handrail install` once you have one, or name it with --host: {known}."
    raise HandrailError("no_host", "No agent was found on this machine.", hint)


def _choose(hosts: list[Host]) -> list[Host]:
    """Let the person at the terminal pick some of the hosts that were found."""
    by_word = {str(number): host for number, host in enumerate(hosts, 1)}
    click.echo("Found these agents:", err=True)
    for number, host in by_word.items():
        click.echo(f"  {number}. {host.title} ({host.name})", err=True)
    by_word |= {host.name: host for host in hosts}

    def parse(answer: str) -> list[Host]:
        words = answer.lower().replace(",", " ").split()
        if words in ([], ["all"]):
            return hosts
        if unknown := [word for word in words if word not in by_word]:
            raise click.UsageError(f"'{printable(unknown[0])}' is not in the list.")
        return list(dict.fromkeys(by_word[word] for word in words))

    question = "Which should Handrail guard? Give numbers or names"
    chosen: list[Host] = click.prompt(question, default="all", value_proc=parse, err=True)
    return chosen


def _setups(
    invocation: Invocation, names: Sequence[str], scope: Scope, trust_hooks: bool, dry_run: bool
) -> list[tuple[Host, Setup]]:
    """What to install. The user is asked for trust where a host needs it."""
    context = invocation.context
    installed = {
        setup.host: setup for _, setup in installed_setups(context) if setup.scope == scope
    }
    setups = []
    hosts = named_hosts(context, names)
    if not hosts:
        hosts = _found_hosts(context, installed, scope)
        has_choice = len(hosts) > 1 and any(host.name not in installed for host in hosts)
        if has_choice and invocation.interactive and not (trust_hooks or dry_run):
            hosts = _choose(hosts)
    for host in hosts:
        if scope not in host.scopes:
            hint = f"Run `handrail install --host {host.name}` to guard it for yourself."
            raise HandrailError("no_scope", f"{host.title} reads no hooks in {scope} scope.", hint)
        trusted = trust_hooks or (host.name in installed and installed[host.name].trust_hooks)
        if host.capabilities.needs_trust and scope != "managed" and not (trusted or dry_run):
            question = f"{host.title} skips hooks until you trust them. Trust Handrail's now?"
            trusted = invocation.confirm(question, default=True)
        setups.append((host, setup_for(context, host, scope, trust_hooks=trusted)))
    return setups


def _add_everything(
    plan: Plan,
    setups: Sequence[tuple[Host, Setup]],
    hosts: Sequence[Host],
    scope: Scope,
    servers: Sequence[str],
) -> None:
    new_source = None
    if setups and scope == "project" and not plan.context.policy.general.install_from:
        new_source = team_source.own_git_url(plan.context)
    if new_source and not plan.context.policy.problems:
        plan.add(team_source.policy_edit(plan.context, new_source), team_source.OWNER)
        setups = [(host, replace(setup, install_from=new_source)) for host, setup in setups]
    for host, setup in setups:
        steps.add_hooks(plan, host, setup)
        for name in servers:
            steps.add_server(plan, host, setup, name)
    for host_or_any in hosts or (None,):
        steps.add_skills(plan, host_or_any, scope)
    if scope == "project" or (scope == "user" and plan.context.enrolled):
        steps.add_enrolled_skills(plan, hosts, renew=scope == "project")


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
    type=click.Choice(list(known_servers())),
    help="Also give the hosts this MCP server.",
)
@click.option("--skills-only", is_flag=True, help="Only the skills, for agents without hooks.")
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
    if scope == "managed" and (skills_only or servers):
        raise click.UsageError("Managed scope holds only hooks, and no skills or MCP servers.")
    for plugin in Registry(context).plugins.values():
        if plugin.error and plugin.judges:
            raise plugin.error
    setups = [] if skills_only else _setups(invocation, names, scope, trust_hooks, dry_run)
    hosts = [host for host, _ in setups] or named_hosts(context, names)
    fill = partial(_add_everything, setups=setups, hosts=hosts, scope=scope, servers=servers)
    done = carry_out(context, fill, dry_run=dry_run)
    data, lines = summary(done, dry_run=dry_run)
    data |= {"hosts": [host.name for host in hosts], "scope": scope}
    if not dry_run:
        lines += _next_steps(done, scope)
    if skills_only and not context.enrolled:
        lines.append("The workflow's skills come with an enrolled project: run `handrail init`.")
    after = context.derive()  # The install may have changed the project's policy.
    installed = [(host, setup_for(after, host, scope)) for host, _ in setups]
    return _with_checks(after, [] if dry_run else installed, data, lines)


def _next_steps(done: Plan, scope: Scope) -> list[str]:
    if all(change.path in done.guidance for change in done.host_changes):
        return []
    sharing = {
        "project": "Commit these files to guard your team. ",
        "managed": "Each user needs their own Handrail, or a `handrail` on their PATH. ",
    }
    return [f"{sharing.get(scope, '')}Restart any agent that is running."]


def _with_checks(
    context: Context, setups: Sequence[tuple[Host, Setup]], data: dict[str, Any], lines: list[str]
) -> Result:
    """Try the new hooks, and add the outcome to the command's result."""
    found = [examine(host, setup, try_hook=True) for host, setup in setups]
    checks = [check for each in found for check in each.checks()] + list(unmet_needs(context))
    denied = [each.trial for each in found if each.trial and each.trial.denial]
    # One sample of a denial is shown in place of a line for each successful self-test.
    hidden = [trial.check for trial in denied]
    lines = lines + check_lines(check for check in checks if check not in hidden).splitlines()
    if denied:
        lines += ["", "Tried a discard in a scratch project. This is what the agent is told:"]
        lines.append(indent(denied[0].denial, "  "))
    failed = any(each.is_broken for each in found)
    return Result(data | {"checks": checks}, "\n".join(lines), failed)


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

    Files that a teammate committed stay too, unless you give `--scope project`. Machine-wide
    hooks stay unless you give `--scope managed`.
    """
    context = invocation.context
    spares_team = scope is None and steps.came_from_teammate(context)
    wanted = [scope] if scope else ["user", "project"]
    if spares_team:
        wanted = ["user"]
    scopes = [each for each in steps.scopes_of(context) if each in wanted]
    fill = partial(_remove_everything, names=names, scopes=scopes)
    done = carry_out(context, fill, dry_run=True)
    if not dry_run:
        _confirm_removal(invocation, done, yes)
        done = carry_out(context, fill)
        ask_engine("stop")
    data, lines = summary(done, dry_run=dry_run)
    # These are hooks in other projects, or in a host's folder that a variable had moved.
    left = [path for path in map(Path, done.manifest["files"]) if is_ours(read_text(path))]
    lines += [printable(f"Handrail's hooks remain in {context.name(path)}") for path in left]
    if spares_team:
        lines.append("Your team's files in this project stay. `--scope project` takes them out.")
    leftovers = [] if names or scope else Registry(context).health("uninstall")
    if leftovers:
        lines += ["", "These stay on disk:", check_lines(leftovers)]
    return Result(data | {"remaining": left, "leftovers": leftovers}, "\n".join(lines))


def _remove_everything(plan: Plan, names: Sequence[str], scopes: Sequence[Scope]) -> None:
    context = plan.context
    hosts = named_hosts(context, names) or list(hosts_with(context, Host).values())
    for host, setup in installed_setups(context):
        if host in hosts and setup.scope in scopes:
            steps.uninstall_host(plan, host, setup)
    for scope in scopes:
        steps.remove_files(plan, scope, names)
    source = team_source.policy_edit(context, context.policy.general.install_from)
    if "project" in scopes and not names and str(source.path) in plan.manifest["files"]:
        plan.remove(source, team_source.OWNER)


def _confirm_removal(invocation: Invocation, planned: Plan, yes: bool) -> None:
    preview = "\n".join(summary(planned, dry_run=True, diffs=False)[1])
    if planned.host_changes and not invocation.confirm(f"{preview}\nGo ahead?", yes=yes):
        hint = "" if invocation.interactive else f"{preview}\nAdd --yes to go ahead."
        raise HandrailError("not_confirmed", "Nothing was changed.", hint)
