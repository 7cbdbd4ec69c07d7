"""Works out whether one installed host is really protected."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from handrail import Check, EventKind, HandrailError, Registry
from handrail.hosts import Host, Obstacle, Scope, Setup
from handrail_kit.hosts.setups import setup_for
from handrail_kit.records.host_prover import Proof
from handrail_setup.installer import steps, transaction
from handrail_setup.installer.client import client_files
from handrail_setup.installer.owned import PROJECT_RECORD
from handrail_setup.installer.plan import Plan, UnreadableFile
from handrail_setup.installer.self_test import self_test

_WHOSE = {"user": "your own", "project": "the project's", "managed": "the managed"}
_WIDER_SCOPES: dict[Scope, tuple[Scope, ...]] = {
    "project": ("user", "managed"),
    "user": ("managed",),
}


@dataclass(frozen=True)
class Protection:
    """What was found for one host in one scope."""

    host: Host
    setup: Setup
    flaw: Check | None
    """What is wrong with the files that Handrail wrote."""
    obstacles: list[Obstacle]
    """What would make the host skip the hooks."""
    covered_by: Scope | None = None
    """If the host skips these hooks: another scope whose hooks it does run."""
    trial: Proof | None = None
    """The outcome of the self-test, if it was run."""

    @property
    def is_protected(self) -> bool:
        return not (self._has_fault or self._failing_obstacles)

    @property
    def is_broken(self) -> bool:
        """Whether more is wrong than missing trust, which the host asks for by itself."""
        blocked = any(not obstacle.needs_trust for obstacle in self._failing_obstacles)
        return self._has_fault or (blocked and not self.covered_by)

    @property
    def _has_fault(self) -> bool:
        return bool(self.flaw or (self.trial and self.trial.check.status == "fail"))

    @property
    def _failing_obstacles(self) -> list[Obstacle]:
        return [obstacle for obstacle in self.obstacles if obstacle.status == "fail"]

    def summary(self) -> Check:
        """The line that says that the host is protected."""
        host, setup = self.host, self.setup
        state = "is protected" if Registry(setup.context).gates else "has its hooks"
        events = list(host.hook_commands(setup))
        facts = {"host": host.name, "scope": setup.scope, "events": events}
        return Check(host.name, "ok", f"{host.title} {state} ({setup.scope} scope).", data=facts)

    def problems(self) -> list[Check]:
        """A line for the flaw and for each obstacle."""
        checks = [self.flaw] if self.flaw else []
        return checks + [self._describe(obstacle) for obstacle in self.obstacles]

    def checks(self) -> list[Check]:
        """Every line: the summary if the host is protected, the problems, and the self-test."""
        summary = [self.summary()] if self.is_protected else []
        trial = [self.trial.check] if self.trial else []
        return [*summary, *self.problems(), *trial]

    def _describe(self, obstacle: Obstacle) -> Check:
        name, title, step = self.host.name, self.host.title, obstacle.next_step
        if obstacle.status != "fail":
            return Check(name, obstacle.status, obstacle.reason, step)
        if self.covered_by:
            running, skipped = _WHOSE[self.covered_by], _WHOSE[self.setup.scope]
            message = f"{title} runs {running} hooks, but not {skipped}: {obstacle.reason}."
            return Check(name, "warn", message, step, {"skipped": True})
        facts = {"needs_trust": True} if obstacle.needs_trust else None
        return Check(name, "fail", f"{title} is not protected yet: {obstacle.reason}.", step, facts)


def examine(host: Host, setup: Setup, *, try_hook: bool) -> Protection:
    """Check a host's files and settings. With `try_hook`, also run its before-tool hook."""
    found = Protection(host, setup, next(_flaws(host, setup), None), list(host.obstacles(setup)))
    if found.obstacles:
        found = replace(found, covered_by=_covering_scope(host, setup))
    # A project's file may come from anyone, so its command is run only if Handrail wrote it.
    is_safe_to_run = setup.scope == "user" or not found.flaw
    command = _before_tool_command(host, setup)
    if not (try_hook and command and is_safe_to_run):
        return found
    trial = self_test(host, setup, command, reinstall_step(setup))
    if trial.check.status == "ok" and (found.is_broken or found.covered_by == "managed"):
        return found  # That the hook works would mislead, as long as the host never runs it.
    return replace(found, trial=trial)


def _covering_scope(host: Host, setup: Setup) -> Scope | None:
    for scope in _WIDER_SCOPES.get(setup.scope, ()):
        if scope in host.scopes:
            wider = setup_for(setup.context, host, scope)
            if host.hook_commands(wider) and examine(host, wider, try_hook=False).is_protected:
                return scope
    return None


def reinstall_step(setup: Setup) -> str:
    """The advice to install this setup again."""
    scope = "" if setup.scope == "user" else f" --scope {setup.scope}"
    return f"Run `handrail install --host {setup.host}{scope}`."


def _before_tool_command(host: Host, setup: Setup) -> str:
    for event, command in host.hook_commands(setup).items():
        if host.events.get(event) is EventKind.BEFORE_TOOL:
            return command
    return ""


def _flaws(host: Host, setup: Setup) -> Iterator[Check]:
    """How the installed files differ from those that an install would write, worst first."""
    plan, reinstall = Plan(setup.context), reinstall_step(setup)
    try:
        steps.add_hooks(plan, host, replace(setup, trust_hooks=False))
    except UnreadableFile as error:
        is_our_record = error.path == setup.context.root / PROJECT_RECORD
        message = error.problem if is_our_record else f"{error.problem} {host.title} skips it."
        yield Check(host.name, "fail", message, "Fix that file.")
        return
    except HandrailError as error:
        yield Check(host.name, "fail", error.message, error.hint)
        return
    if plan.kept:
        message = f"{min(plan.kept)} was edited, so it may not protect {host.title}."
        yield Check(host.name, "fail", message, f"Delete that file. {reinstall}")
    commands = host.hook_commands(setup)
    if missing := [event for event in setup.events if event not in commands]:
        message = f"{host.title} has no hook for {', '.join(missing)}."
        yield Check(host.name, "fail", message, reinstall)
    if changes := [change for change in plan.host_changes if change.path not in plan.guidance]:
        message = f"{changes[0].path} is outdated, was edited, or names another interpreter."
        yield Check(host.name, "fail", message, reinstall)
    if setup.scope == "user" and _client_is_outdated():
        message = "The hook client is missing, outdated, or names a moved interpreter."
        yield Check(host.name, "fail", message, reinstall)


def _client_is_outdated() -> bool:
    return any(transaction.current_text(path) != text for path, text in client_files().items())
