"""The steps of an install or an uninstall, each of which adds changes to a plan."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path

from handrail import Context, HandrailError, Registry
from handrail.hosts import Host, Scope, Setup
from handrail.state import locked, state_dir
from handrail_kit.git import tracked_files
from handrail_kit.hosts import SHARED_SKILLS, skill_files
from handrail_kit.hosts.facts import hosts_with
from handrail_kit.hosts.roles import Marketplace
from handrail_kit.hosts.setups import setup_for
from handrail_setup.installer import transaction
from handrail_setup.installer.mcp_servers import known_servers, require_runnable
from handrail_setup.installer.owned import PROJECT_RECORD
from handrail_setup.installer.plan import Plan, manifest

ANY_AGENT = "any"
MANAGED_HOOKS = "managed hooks"
"""The purpose of a whole file in managed scope. Such files are recorded with the user's."""


def carry_out(context: Context, fill: Callable[[Plan], None], *, dry_run: bool = False) -> Plan:
    """Have `fill` make a plan, and apply it. A lock keeps two installs from running at once."""
    if dry_run:
        fill(plan := Plan(context))
        return plan
    try:
        with locked(state_dir() / "installer"):
            transaction.roll_back()
            fill(plan := Plan(context))
            transaction.apply(plan.changes())
            transaction.remove_empty(plan.emptied_folders())
    except OSError as error:
        message = f"Handrail's record of what it installs cannot be written: {error}"
        hint = "Free some space, or run this in your own terminal."
        raise HandrailError("cannot_write", message, hint) from error
    return plan


def scopes_of(context: Context) -> tuple[Scope, ...]:
    """The scopes that exist here. The home folder does not count as a project."""
    if context.root == context.home:
        return ("user", "managed")
    return ("user", "project", "managed")


def came_from_teammate(context: Context) -> bool:
    """Whether Handrail's files in the project are committed, and came from another machine."""
    done = manifest().read()
    written = (Path(name) for name in (*done.get("files", ()), *done.get("folders", ())))
    if not context.repo or "project" not in scopes_of(context):
        return False
    if any(path.is_relative_to(context.root) for path in written):
        return False
    return bool(tracked_files(context.repo, PROJECT_RECORD, tolerant=True))


def _key(setup: Setup) -> str:
    return f"{setup.host}:{setup.context.root if setup.scope == 'project' else setup.scope}"


def installed_setups(context: Context) -> Iterator[tuple[Host, Setup]]:
    """The setups that apply here, whether they were recorded or are found in a host's files."""
    recorded = manifest().read().get("setups", {})
    for host in hosts_with(context, Host).values():
        for scope in scopes_of(context):
            if scope not in host.scopes:
                continue
            setup = setup_for(context, host, scope)
            record = recorded.get(_key(setup))
            if record or host.hook_commands(setup):
                yield host, replace(setup, trust_hooks=bool(record and record["trust_hooks"]))


def has_plugin(context: Context, host: Host) -> bool:
    """Whether the host has Handrail installed in its own plugin format."""
    return isinstance(host, Marketplace) and host.has_plugin(context)


def guarded_hosts(context: Context) -> list[Host]:
    """The hosts that have Handrail's hooks or its plugin."""
    hooked = dict(installed_setups(context))
    hosts = hosts_with(context, Host).values()
    return [host for host in hosts if host in hooked or has_plugin(context, host)]


def add_hooks(plan: Plan, host: Host, setup: Setup) -> None:
    """Plan a host's hooks."""
    plan.changes_hooks = True
    for edit in host.edits(setup):
        plan.add(edit, _key(setup))
    purpose = MANAGED_HOOKS if setup.scope == "managed" else "hooks"
    plan.own(setup.scope, f"{host.name}:{purpose}", host.hook_files(setup))
    plan.manifest["setups"].setdefault(_key(setup), {})["trust_hooks"] = setup.trust_hooks


def add_skills(
    plan: Plan, host: Host | None, scope: Scope, *, enrolled: bool = False, every: bool = True
) -> None:
    """Plan the general skills, or with `enrolled` the skills for enrolled projects.

    Without a host, only the folder that all agents read is written. Without `every`, the skills
    that are written only on request are left out.
    """
    if scope == "managed":  # Skills are each user's own.
        return
    context = plan.context
    skills = [skill for skill in Registry(context).skills if skill.enrolled_only == enrolled]
    skills = [skill for skill in skills if every or not skill.on_request]
    if enrolled and not context.enrolled:
        skills = []
    setup = Setup(context, host.name if host else ANY_AGENT, scope, {})
    # A project's record is committed, so the shared files are not recorded under a host's name.
    files = {} if host and enrolled else skill_files(setup.base / SHARED_SKILLS, skills)
    if host:
        files |= host.guidance_files(setup, skills)
    planned_before = set(plan.after)
    plan.own(scope, f"{setup.host}:{'enrolled' if enrolled else 'skills'}", files)
    plan.guidance |= plan.after.keys() - planned_before


def add_enrolled_skills(
    plan: Plan, hosts: Collection[Host], *, renew: bool = True, every: bool = False
) -> None:
    """Plan the workflow's skills in the project.

    Without `renew`, a complete set is left as it is, because a change would make evidence stale.
    The skills that are written on request are included with `every`, or if the project has them.
    """
    if "project" not in scopes_of(plan.context):
        return
    optional = {skill.path.name for skill in Registry(plan.context).skills if skill.on_request}
    every = every or any(path.parent.name in optional for path in plan.records("project"))
    for host in (None, *hosts):
        group = f"{host.name if host else ANY_AGENT}:enrolled"
        paths = [path for path, record in plan.records("project").items() if group in record["for"]]
        if renew or not (paths and all(map(Path.exists, paths))):
            add_skills(plan, host, "project", enrolled=True, every=every)


def add_server(plan: Plan, host: Host, setup: Setup, name: str) -> None:
    """Plan one of the known MCP servers for a host."""
    server = known_servers()[name]
    require_runnable(plan.context, server)
    if edit := host.mcp_edit(setup, name, server.argv):
        before = plan.text(edit.path)
        plan.add(edit, _key(setup))
        record = plan.manifest["setups"][_key(setup)]
        if plan.text(edit.path) != before:  # An entry that the user had must survive an uninstall.
            record["mcp"] = sorted({*record.get("mcp", ()), name})


def renew(plan: Plan) -> None:
    """Bring whatever is installed up to date."""
    for host, setup in installed_setups(plan.context):
        if setup.scope != "managed":  # Only an administrator can write those files.
            add_hooks(plan, host, setup)
            add_skills(plan, host, setup.scope)


def uninstall_host(plan: Plan, host: Host, setup: Setup) -> None:
    """Plan to take Handrail's hooks and MCP servers out of a host's settings."""
    plan.changes_hooks = True
    record = plan.manifest["setups"].pop(_key(setup), {})
    servers = (
        host.mcp_edit(setup, name, known_servers()[name].argv) for name in record.get("mcp", ())
    )
    for edit in (*host.edits(setup), *filter(None, servers)):
        plan.remove(edit, _key(setup))


def remove_files(plan: Plan, scope: Scope, names: Collection[str]) -> None:
    """Plan to remove the whole files of the named hosts, or of all hosts if none is named."""
    for group in sorted({g for record in plan.records(scope).values() for g in record["for"]}):
        host, _, purpose = group.partition(":")
        is_in_scope = (purpose == MANAGED_HOOKS) == (scope == "managed")
        if is_in_scope and (not names or host in names):
            known = set(plan.after)
            plan.own(scope, group, {})
            if purpose not in ("hooks", MANAGED_HOOKS):
                plan.guidance |= plan.after.keys() - known
