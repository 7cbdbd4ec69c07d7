"""What installing or uninstalling one host adds to a plan."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path

from handrail import Context, HandrailError, Registry, Skill
from handrail.hosts import SHARED_SKILLS, Host, Scope, Setup, skill_files
from handrail.state import locked, state_dir
from handrail_setup.installer import transaction
from handrail_setup.installer.owned import PROJECT_RECORD
from handrail_setup.installer.plan import Plan, manifest

MCP_SERVERS = {
    "context7": ("npx", "-y", "@upstash/context7-mcp"),
    "playwright": ("npx", "-y", "@playwright/mcp"),
    "handrail": ("handrail", "mcp"),
}
ANY_AGENT = "any"


def carry_out(context: Context, fill: Callable[[Plan], None], *, dry_run: bool = False) -> Plan:
    """Make a plan and apply it, one installer at a time."""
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
    return ("user",) if context.root == context.home else ("user", "project")


def came_from_teammate(context: Context) -> bool:
    """Whether the project's files of ours are committed, and were not written on this machine."""
    done = manifest().read()
    written = (Path(name) for name in (*done.get("files", ()), *done.get("folders", ())))
    if not context.repo or "project" not in scopes_of(context):
        return False
    if any(path.is_relative_to(context.root) for path in written):
        return False
    return bool(context.repo.text("ls-files", "--", PROJECT_RECORD, ok=(0, 128)))


def _key(setup: Setup) -> str:
    return f"{setup.host}:{setup.context.root if setup.scope == 'project' else 'user'}"


def installed_setups(context: Context) -> Iterator[tuple[Host, Setup]]:
    """The user's and this project's: recorded here, or found in a host's files."""
    recorded = manifest().read().get("setups", {})
    for host in Registry(context).hosts.values():
        for scope in scopes_of(context):
            setup = Setup.of(context, host, scope)
            record = recorded.get(_key(setup))
            if record or host.hook_commands(setup):
                yield host, replace(setup, trust_hooks=bool(record and record["trust_hooks"]))


def guarded_hosts(context: Context) -> list[Host]:
    hooked = dict(installed_setups(context))
    return [
        host
        for host in Registry(context).hosts.values()
        if host in hooked or host.has_plugin(context)
    ]


def add_hooks(plan: Plan, host: Host, setup: Setup) -> None:
    plan.changes_hooks = True
    for edit in host.edits(setup):
        plan.add(edit, _key(setup))
    plan.own(setup.scope, f"{host.name}:hooks", host.hook_files(setup))
    plan.manifest["setups"].setdefault(_key(setup), {})["trust_hooks"] = setup.trust_hooks


def add_skills(plan: Plan, host: Host | None, scope: Scope, *, enrolled: bool = False) -> None:
    """Either the skills for everywhere, or those for an enrolled project. No host means any."""
    context = plan.context
    offered: list[Skill] = Registry(context).skills
    skills = [
        s for s in offered if s.enrolled_only == enrolled and (context.enrolled or not enrolled)
    ]
    setup = Setup(context, host.name if host else ANY_AGENT, scope, {})
    # A project's record is committed, so it names a host only for files that are that host's.
    files = {} if host and enrolled else skill_files(setup.base / SHARED_SKILLS, skills)
    files |= host.guidance_files(setup, skills) if host else {}
    known = set(plan.after)
    plan.own(scope, f"{setup.host}:{'enrolled' if enrolled else 'skills'}", files)
    plan.guidance |= plan.after.keys() - known


def add_enrolled_skills(plan: Plan, hosts: Collection[Host], *, renew: bool = True) -> None:
    """Without `renew`, a whole set stays as it is: any change would make evidence stale."""
    for host in (None, *hosts) if "project" in scopes_of(plan.context) else ():
        group = f"{host.name if host else ANY_AGENT}:enrolled"
        paths = [path for path, record in plan.records("project").items() if group in record["for"]]
        if renew or not (paths and all(map(Path.exists, paths))):
            add_skills(plan, host, "project", enrolled=True)


def add_server(plan: Plan, host: Host, setup: Setup, name: str) -> None:
    if name == "handrail" and not plan.context.has_command("mcp"):
        hint = "Add it with `handrail plugins add ./contrib/mcp`."
        raise HandrailError("no_mcp", "Handrail's MCP server is not installed.", hint)
    if edit := host.mcp_edit(setup, name, MCP_SERVERS[name]):
        before = plan.text(edit.path)
        plan.add(edit, _key(setup))
        record = plan.manifest["setups"][_key(setup)]
        if plan.text(edit.path) != before:  # An entry that the user had is not ours to remove.
            record["mcp"] = sorted({*record.get("mcp", ()), name})


def renew(plan: Plan) -> None:
    """Bring whatever is installed up to date."""
    for host, setup in installed_setups(plan.context):
        add_hooks(plan, host, setup)
        add_skills(plan, host, setup.scope)


def uninstall_host(plan: Plan, host: Host, setup: Setup) -> None:
    plan.changes_hooks = True
    record = plan.manifest["setups"].pop(_key(setup), {})
    servers = (host.mcp_edit(setup, name, MCP_SERVERS[name]) for name in record.get("mcp", ()))
    for edit in (*host.edits(setup), *filter(None, servers)):
        plan.remove(edit, _key(setup))


def remove_files(plan: Plan, scope: Scope, names: Collection[str]) -> None:
    """The whole files that were written for these hosts; with no names, for all."""
    for group in sorted({g for record in plan.records(scope).values() for g in record["for"]}):
        host, _, purpose = group.partition(":")
        if not names or host in names:
            known = set(plan.after)
            plan.own(scope, group, {})
            plan.guidance |= set() if purpose == "hooks" else plan.after.keys() - known
