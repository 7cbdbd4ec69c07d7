"""Whether each host is really protected."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from handrail import Check, Context, EventKind, HandrailError, Occasion, Registry
from handrail.hosts import Host, Setup
from handrail_setup.installer import steps, transaction
from handrail_setup.installer.client import client_files
from handrail_setup.installer.machine import machine_checks
from handrail_setup.installer.owned import PROJECT_RECORD
from handrail_setup.installer.plan import Plan
from handrail_setup.installer.self_test import has_gates, self_test

LONGEST_PEER_COMMAND = 100
SKIPPED = {"skipped": True}


def installation_checks(context: Context, occasion: Occasion) -> Iterator[Check]:
    yield from _plugin_checks(context)
    if occasion != "report":
        yield from machine_checks()
    for problem in context.policy.problems:
        yield Check("policy", "fail", problem.message, problem.hint)
    if transaction.is_unfinished():
        yield Check("install", "warn", "An install was cut short.", "Run `handrail install` again.")
    setups = list(steps.installed_setups(context))
    for host, setup in setups:
        is_absent = setup.scope == "project" and not host.detect(context)
        checks = host_checks(host, setup, probe=occasion == "doctor" and not is_absent)
        if is_absent:
            checks = _for_absent(host, checks)
        yield from (_with_last_firing(check, context, occasion) for check in checks)
    if occasion == "doctor":
        yield from dict.fromkeys(_skill_checks(context, setups))
        for host, setup in dict(setups).items():
            yield from _peer_checks(host, setup)
    unhooked = [host for host in Registry(context).hosts.values() if host not in dict(setups)]
    as_plugin = [host for host in unhooked if host.has_plugin(context)]
    for host in unhooked:
        if host in as_plugin:
            if obstacles := list(host.obstacles(Setup.of(context, host, "plugin"))):
                yield from obstacles
                continue
            message, facts = f"{host.title} has Handrail's plugin.", {"host": host.name}
            check = Check(host.name, "ok", message, data=facts | {"scope": "plugin"})
            yield _with_last_firing(check, context, occasion)
        elif host.detect(context):
            step = f"Run `handrail install --host {host.name}`."
            yield Check(host.name, "warn", f"{host.title} was found and is not protected.", step)
    if not setups and not as_plugin:
        # CI has no agent to guard, so a report only notes it.
        yield Check(
            "hosts",
            "info" if occasion == "report" else "fail",
            "No agent is protected.",
            "Run `handrail install`.",
        )


def _for_absent(host: Host, checks: list[Check]) -> list[Check]:
    """In CI, or for a teammate who uses another agent, nobody is there to trust the hooks."""
    absent = Check(host.name, "info", f"The project has hooks for {host.title}, which is not here.")
    return [check for check in checks if "needs_trust" not in (check.data or {})] or [absent]


def _with_last_firing(check: Check, context: Context, occasion: Occasion) -> Check:
    """The log holds real calls alone, so no hook needs to write anything for this."""
    is_logged = context.plugins.implementing("handrail_last_fired")
    if occasion == "report" or not is_logged or "scope" not in (check.data or {}):
        return check
    try:
        time = max(context.ask("handrail_last_fired", host=check.name), default=None)
    except HandrailError:
        return check
    told = "Its hook has not fired yet, or not for 30 days."
    if time:
        local = datetime.fromisoformat(time).astimezone()
        told = f"Its hook last fired on {local:%Y-%m-%d at %H:%M}."
    return replace(check, message=f"{check.message} {told}", data=check.data | {"last_fired": time})


def _plugin_checks(context: Context) -> Iterator[Check]:
    broken = context.plugins.broken()
    for plugin in broken:
        assert plugin.error
        effect = " Every tool call is stopped until it is mended." if plugin.judges else ""
        yield Check("plugins", "fail", plugin.error.message + effect, plugin.error.hint)
    if not broken:
        yield Check("plugins", "ok", f"{len(context.plugins.found)} loaded.")
    yield from unmet_needs(context)
    if not has_gates(context):
        step = "Add one with `handrail plugins add`, or install the bundle."
        yield Check("gates", "warn", "No gate is installed, so nothing is stopped.", step)


def unmet_needs(context: Context) -> Iterator[Check]:
    for plugin, needed in Registry(context).unmet_requirements:
        message = f"'{plugin}' does only part of its job, or none, without '{needed}'."
        yield Check("plugins", "warn", message, f"Add '{needed}' with `handrail plugins add`.")


def _reinstall(setup: Setup) -> str:
    scope = " --scope project" if setup.scope == "project" else ""
    return f"Run `handrail install --host {setup.host}{scope}`."


def host_checks(host: Host, setup: Setup, *, probe: bool) -> list[Check]:
    """One check that says it is protected, or each reason why it is not."""
    flaws = list(_file_checks(host, setup))
    obstacles = _obstacles(host, setup)
    checks = [*flaws, *obstacles]
    commands = host.hook_commands(setup)
    command = next(
        (commands[e] for e in commands if host.events.get(e) is EventKind.BEFORE_TOOL), ""
    )
    # A project's file may come from anyone, so its command is run only if it is as we write it.
    if probe and command and (setup.scope == "user" or not flaws):
        tried = self_test(host, setup, command, _reinstall(setup))
        # That the hook works would mislead while the host is set never to run it.
        if tried.status != "ok" or not any(map(is_blocking, obstacles)):
            checks.append(tried)
    if any(check.status == "fail" or check.data == SKIPPED for check in checks):
        return checks
    state = "is protected" if has_gates(setup.context) else "has its hooks"
    facts = {"host": host.name, "scope": setup.scope, "events": list(commands)}
    return [
        Check(host.name, "ok", f"{host.title} {state} ({setup.scope} scope).", data=facts),
        *checks,
    ]


def is_blocking(check: Check) -> bool:
    """Whether a check failed for another reason than trust, which the host asks for by itself."""
    return check.status == "fail" and "needs_trust" not in (check.data or {})


def _obstacles(host: Host, setup: Setup) -> list[Check]:
    """Someone whose own hooks run is protected, even where the project's are skipped."""
    found, own = list(host.obstacles(setup)), Setup.of(setup.context, host, "user")
    if not found or setup.scope == "user" or not host.hook_commands(own):
        return found
    if any(check.status == "fail" for check in host_checks(host, own, probe=False)):
        return found
    told = f"{host.title} runs your own hooks, but not the project's"
    return [
        replace(c, status="warn", message=f"{told}: {c.message.partition(': ')[2]}", data=SKIPPED)
        if c.status == "fail"
        else c
        for c in found
    ]


def _file_checks(host: Host, setup: Setup) -> Iterator[Check]:
    plan, reinstall = Plan(setup.context), _reinstall(setup)
    try:
        steps.add_hooks(plan, host, replace(setup, trust_hooks=False))
    except HandrailError as error:
        message = error.message.removesuffix(" Nothing was changed.")
        skipped = "" if Path(PROJECT_RECORD).name in message else f" {host.title} skips it."
        yield Check(host.name, "fail", message + skipped, "Mend that file.")
        return
    commands = host.hook_commands(setup)
    if plan.kept:
        message = f"{min(plan.kept)} was edited, so it may not protect {host.title}."
        yield Check(host.name, "fail", message, f"Delete that file. {reinstall}")
    elif missing := [event for event in setup.events if event not in commands]:
        yield Check(
            host.name, "fail", f"{host.title} has no hook for {', '.join(missing)}.", reinstall
        )
    elif changes := [change for change in plan.host_changes if change.path not in plan.guidance]:
        message = f"{changes[0].path} is outdated, was edited, or names another interpreter."
        yield Check(host.name, "fail", message, reinstall)
    elif setup.scope == "user" and any(
        transaction.current_text(path) != text for path, text in client_files().items()
    ):
        message = "The hook client is missing, outdated, or names a moved interpreter."
        yield Check(host.name, "fail", message, reinstall)


def _skill_checks(context: Context, setups: list[tuple[Host, Setup]]) -> Iterator[Check]:
    def check(step: str, add: Callable[[Plan], None]) -> Iterator[Check]:
        with suppress(HandrailError):
            add(plan := Plan(context))
            if plan.host_changes:
                yield Check("skills", "warn", "Some are missing or outdated.", step)
            for path in sorted(plan.kept):
                yield Check("skills", "info", f"{context.name(path)} is your version, and stays.")

    for host, setup in setups:
        yield from check(_reinstall(setup), partial(steps.add_skills, host=host, scope=setup.scope))
    if context.enrolled:
        hosts = steps.guarded_hosts(context)
        yield from check("Run `handrail init`.", partial(steps.add_enrolled_skills, hosts=hosts))


def _peer_checks(host: Host, setup: Setup) -> Iterator[Check]:
    for command in dict.fromkeys(host.other_hooks(setup)):
        shown = setup.context.redact(command)[:LONGEST_PEER_COMMAND]
        message = f"Another hook also sees its tool calls, and is left alone: {shown}"
        yield Check(host.name, "info", message, data={"peer": shown})
