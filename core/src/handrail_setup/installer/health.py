"""The lines that `status`, `doctor` and reports show about the installation."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from handrail import Check, Context, HandrailError, Occasion, Registry
from handrail.hosts import Host, Setup
from handrail_kit.hosts.facts import hosts_with
from handrail_kit.hosts.setups import setup_for
from handrail_kit.records.audit_log import log_time
from handrail_kit.requirements import requirement_checks
from handrail_kit.services.audit_log import AuditLog
from handrail_setup.installer import steps, transaction
from handrail_setup.installer.machine import machine_checks
from handrail_setup.installer.plan import Plan
from handrail_setup.installer.protection import Protection, examine, reinstall_step
from handrail_setup.sources import newer_source_checks

LONGEST_PEER_COMMAND = 100


def installation_checks(context: Context, occasion: Occasion) -> Iterator[Check]:
    """Every line about the plugins, the machine, the policy files and the hosts."""
    yield from _plugin_checks(context)
    if occasion != "report":
        yield from machine_checks()
        yield from newer_source_checks()
    yield from requirement_checks(context)
    for problem in context.policy.problems:
        yield Check("policy", "fail", problem.message, problem.hint)
    if transaction.is_unfinished():
        yield Check("install", "warn", "An install was cut short.", "Run `handrail install` again.")
    setups = list(steps.installed_setups(context))
    for host, setup in setups:
        yield from _setup_checks(host, setup, occasion)
    if occasion == "doctor":
        yield from dict.fromkeys(_skill_checks(context, setups))
        for host, setup in dict(setups).items():
            yield from _peer_checks(host, setup)
    for host in hosts_with(context, Host).values():
        if host not in dict(setups):
            yield from _unhooked_checks(context, host, occasion)
    if not setups and not steps.guarded_hosts(context):
        message, step = "No agent is protected.", "Run `handrail install`."
        # CI has no agent to guard, so a report only mentions it.
        yield Check("hosts", "info" if occasion == "report" else "fail", message, step)


def _setup_checks(host: Host, setup: Setup, occasion: Occasion) -> list[Check]:
    is_absent = setup.scope == "project" and not host.detect(setup.context)
    found = examine(host, setup, try_hook=occasion == "doctor" and not is_absent)
    if is_absent and not found.is_protected and not found.covered_by:
        # In CI, or for a teammate who uses another agent, nobody is there to trust the hooks.
        others = [obstacle for obstacle in found.obstacles if not obstacle.needs_trust]
        note = Check(
            host.name, "info", f"The project has hooks for {host.title}, which is not here."
        )
        return replace(found, obstacles=others).problems() or [note]
    checks = found.checks()
    if found.is_protected:
        checks[0] = _with_last_firing(checks[0], setup, occasion)
    return checks


def _unhooked_checks(context: Context, host: Host, occasion: Occasion) -> Iterator[Check]:
    """The lines for a host without installed hooks. It may still have Handrail's plugin."""
    if steps.has_plugin(context, host):
        setup = setup_for(context, host, "plugin")
        found = Protection(host, setup, None, list(host.obstacles(setup)))
        if found.is_protected:
            facts = {"host": host.name, "scope": "plugin"}
            check = Check(host.name, "ok", f"{host.title} has Handrail's plugin.", data=facts)
            yield _with_last_firing(check, setup, occasion)
        yield from found.problems()
    elif host.detect(context):
        step = f"Run `handrail install --host {host.name}`."
        yield Check(host.name, "warn", f"{host.title} was found and is not protected.", step)


def _with_last_firing(check: Check, setup: Setup, occasion: Occasion) -> Check:
    """Add when the host last called its hook. The audit log knows, as it holds only real calls."""
    log = setup.context.service(AuditLog)
    if occasion == "report" or log is None:
        return check
    try:
        time = log.last_fired(setup.host)
    except HandrailError:
        return check
    sentence, stamp = "Its hook has not fired yet, or not for 30 days.", None
    if time:
        sentence = f"Its hook last fired on {time.astimezone():%Y-%m-%d at %H:%M}."
        stamp = log_time(time)
    facts = check.data | {"last_fired": stamp}
    return replace(check, message=f"{check.message} {sentence}", data=facts)


def _plugin_checks(context: Context) -> Iterator[Check]:
    registry = Registry(context)
    broken = registry.broken_plugins
    for plugin in broken:
        assert plugin.error
        effect = " Every tool call is stopped until it is mended." if plugin.judges else ""
        yield Check("plugins", "fail", plugin.error.message + effect, plugin.error.hint)
    if not broken:
        yield Check("plugins", "ok", f"{len(registry.plugins)} loaded.")
    yield from unmet_needs(context)
    if not registry.gates:
        step = "Add one with `handrail plugins add`, or install the bundle."
        yield Check("gates", "warn", "No gate is installed, so nothing is stopped.", step)


def unmet_needs(context: Context) -> Iterator[Check]:
    """A warning for each plugin that requires another which is not installed."""
    for plugin, needed in Registry(context).unmet_requirements:
        message = f"'{plugin}' does only part of its job, or none, without '{needed}'."
        yield Check("plugins", "warn", message, f"Add '{needed}' with `handrail plugins add`.")


def _skill_checks(context: Context, setups: list[tuple[Host, Setup]]) -> Iterator[Check]:
    def check(step: str, add: Callable[[Plan], None]) -> Iterator[Check]:
        with suppress(HandrailError):
            add(plan := Plan(context))
            if plan.host_changes:
                yield Check("skills", "warn", "Some are missing or outdated.", step)
            for path in sorted(plan.kept):
                yield Check("skills", "info", f"{context.name(path)} is your version, and stays.")

    for host, setup in setups:
        yield from check(
            reinstall_step(setup), partial(steps.add_skills, host=host, scope=setup.scope)
        )
    if context.enrolled:
        hosts = steps.guarded_hosts(context)
        yield from check("Run `handrail init`.", partial(steps.add_enrolled_skills, hosts=hosts))


def _peer_checks(host: Host, setup: Setup) -> Iterator[Check]:
    for command in dict.fromkeys(host.other_hooks(setup)):
        shown = setup.context.redact(command)[:LONGEST_PEER_COMMAND]
        message = f"Another hook also sees its tool calls, and is left alone: {shown}"
        yield Check(host.name, "info", message, data={"peer": shown})
