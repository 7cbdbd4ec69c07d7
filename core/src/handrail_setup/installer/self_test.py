"""Gives an installed hook a discard over edits in a scratch repository. The discard is not run."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from handrail import Check, Context, Gate, as_text
from handrail.hosts import SELF_TEST, Host, Reply, Setup
from handrail_kit import processes

PROBE = "git reset --hard"


def _shell() -> list[str]:
    if os.name == "nt":
        return ["powershell", "-NoProfile", "-Command"]
    return [shutil.which("sh") or "/bin/sh", "-c"]


def self_test(host: Host, setup: Setup, command: str, reinstall: str) -> Check:
    name = f"{host.name} hook"
    env = {k: v for k, v in setup.context.env.items() if not k.startswith("GIT_")}
    env[SELF_TEST] = "1"
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        project = Path(scratch).resolve()

        def run(*argv: str, stdin: str = "") -> Reply:
            done = processes.run(argv, cwd=project, env=env, timeout=60, stdin=stdin.encode())
            return Reply(as_text(done.stdout), as_text(done.stderr), done.returncode)

        try:
            (project / "app.py").write_text("an afternoon of work\n")
            run("git", "init", "--template=")
            run("git", "add", "--force", "app.py")
            reply = run(*_shell(), command, stdin=json.dumps(host.sample_payload(PROBE, project)))
            reason = host.stop_reason(reply)
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            return Check(name, "fail", f"It could not be tried: {error}", reinstall)
    if reply.exit_code or (reason and not is_judgement(reason)):
        return Check(name, "fail", f"It fails: {(reason or reply.stderr).strip()}", reinstall)
    if reason:
        told = f"It stopped `{PROBE}` over edits ({setup.scope} scope)."
        return Check(name, "ok", told, data={"denial": reason})
    why = "no installed gate stops it" if has_gates(setup.context) else "no gate is installed"
    return Check(name, "warn", f"It runs, and let `{PROBE}` pass: {why}.")


def has_gates(context: Context) -> bool:
    return any(isinstance(gate, Gate) for gate in context.offers("handrail_gates"))


def is_judgement(reason: str) -> bool:
    """Whether a gate stopped the call, rather than a fault."""
    return reason.startswith("Handrail: ") and "[handrail." not in reason.partition("\n")[0]
