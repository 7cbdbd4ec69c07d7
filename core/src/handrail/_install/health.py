"""Whether each host is really protected."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from handrail import Check, Context, EventKind, Gate, HandrailError, Occasion
from handrail._install.plan import Plan, client_files, installed_setups
from handrail.hosts import Host, Reply, Setup

PROBE = "git reset --hard"


def installation_checks(context: Context, occasion: Occasion) -> Iterator[Check]:
    yield from _plugin_checks(context)
    for problem in context.policy.problems:
        yield Check("policy", "fail", problem.message, problem.hint)
    setups = list(installed_setups(context))
    for host, setup in setups:
        yield from host_checks(host, setup, probe=occasion == "doctor")
    hooked = {host.name for host, _ in setups}
    for host in context.hosts.values():
        if host.name not in hooked and host.detect(context):
            step = f"Run `handrail install --host {host.name}`."
            yield Check(host.name, "warn", f"{host.title} was found and is not protected.", step)
    if not setups:
        # CI has no agent to guard, so a report only notes it.
        yield Check(
            "hosts",
            "info" if occasion == "report" else "fail",
            "No agent is protected.",
            "Run `handrail install`.",
        )


def _plugin_checks(context: Context) -> Iterator[Check]:
    broken = context.plugins.broken()
    for plugin in broken:
        assert plugin.error
        effect = " Every tool call is stopped until it is mended." if plugin.judges else ""
        yield Check("plugins", "fail", plugin.error.message + effect, plugin.error.hint)
    if not broken:
        yield Check("plugins", "ok", f"{len(context.plugins.found)} loaded.")
    if not _has_gates(context):
        step = "Add one with `handrail plugins add`, or install the bundle."
        yield Check("gates", "warn", "No gate is installed, so nothing is stopped.", step)


def _has_gates(context: Context) -> bool:
    return any(isinstance(gate, Gate) for gate in context.offers("handrail_gates"))


def host_checks(host: Host, setup: Setup, *, probe: bool) -> list[Check]:
    """One check that says it is protected, or each reason why it is not."""
    scope = " --scope project" if setup.scope == "project" else ""
    reinstall = f"Run `handrail install --host {host.name}{scope}`."
    checks = [*_file_checks(host, setup, reinstall), *host.obstacles(setup)]
    commands = host.hook_commands(setup)
    command = next(
        (commands[e] for e in commands if host.events.get(e) is EventKind.BEFORE_TOOL), ""
    )
    if probe and command:
        checks.append(_self_test(host, setup, command, reinstall))
    if any(check.status == "fail" for check in checks):
        return checks
    state = "is protected" if _has_gates(setup.context) else "has its hooks"
    facts = {"host": host.name, "scope": setup.scope, "events": list(commands)}
    return [
        Check(host.name, "ok", f"{host.title} {state} ({setup.scope} scope).", data=facts),
        *checks,
    ]


def _file_checks(host: Host, setup: Setup, reinstall: str) -> Iterator[Check]:
    plan = Plan()
    try:
        plan.install(host, replace(setup, trust_hooks=False))
    except HandrailError as error:
        message = error.message.removesuffix(" Nothing was changed.")
        yield Check(host.name, "fail", f"{message} {host.title} skips it.", "Mend that file.")
        return
    commands = host.hook_commands(setup)
    if missing := [event for event in setup.events if event not in commands]:
        yield Check(
            host.name, "fail", f"{host.title} has no hook for {', '.join(missing)}.", reinstall
        )
    elif changes := plan.host_changes:
        message = f"{changes[0].path} is outdated, was edited, or names another interpreter."
        yield Check(host.name, "fail", message, reinstall)
    elif setup.scope == "user" and not all(map(_holds, client_files().items())):
        message = "The hook client is missing, outdated, or names a moved interpreter."
        yield Check(host.name, "fail", message, reinstall)


def _holds(expected: tuple[Path, str]) -> bool:
    path, text = expected
    return path.is_file() and path.read_bytes() == text.encode()


def _self_test(host: Host, setup: Setup, command: str, reinstall: str) -> Check:
    """Give the installed hook a discard over edits in a scratch repository. It is not run."""
    import subprocess
    from tempfile import TemporaryDirectory

    from handrail._hook import SELF_TEST

    name = f"{host.name} hook"
    env = {k: v for k, v in setup.context.env.items() if not k.startswith("GIT_")} | {
        SELF_TEST: "1"
    }
    with TemporaryDirectory() as scratch:
        project = Path(scratch).resolve()

        def run(*argv: str, stdin: str = "") -> Reply:
            done = subprocess.run(
                argv,
                input=stdin,
                cwd=project,
                env=env,
                capture_output=True,
                encoding="utf-8",
                timeout=60,
            )
            return Reply(done.stdout, done.stderr, done.returncode)

        try:
            (project / "app.py").write_text("an afternoon of work\n")
            run("git", "init", "--template=")
            run("git", "add", "--force", "app.py")
            payload = json.dumps(host.sample_payload(PROBE, project))
            reply = run(shutil.which("sh") or "/bin/sh", "-c", command, stdin=payload)
            reason = host.stop_reason(reply)
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            return Check(name, "fail", f"It could not be tried: {error}", reinstall)
    if reply.exit_code or (reason and "[handrail." in reason.partition("\n")[0]):
        return Check(name, "fail", f"It fails: {(reason or reply.stderr).strip()}", reinstall)
    if reason:
        return Check(name, "ok", f"It stopped `{PROBE}` over edits.", data={"denial": reason})
    why = "no installed gate stops it" if _has_gates(setup.context) else "no gate is installed"
    return Check(name, "warn", f"It runs, and let `{PROBE}` pass: {why}.")
