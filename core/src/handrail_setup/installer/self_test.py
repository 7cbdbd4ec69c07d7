"""Asks an installed hook about `git reset --hard` in a scratch repository, without running it."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from handrail import Check, Registry, as_text
from handrail.hosts import SELF_TEST, Host, Reply, Setup
from handrail_kit import processes
from handrail_kit.records.host_prover import Proof

PROBE = "git reset --hard"
_PLAIN_COMMIT = (
    *("-c", "user.name=Handrail", "-c", "user.email=handrail@example.invalid"),
    *("-c", f"core.hooksPath={os.devnull}"),
)


def _shell() -> list[str]:
    if os.name == "nt":
        return ["powershell", "-NoProfile", "-Command"]
    return [shutil.which("sh") or "/bin/sh", "-c"]


def check_name(host: Host) -> str:
    """The name of the check that holds the outcome of a host's self-test."""
    return f"{host.name} hook"


def self_test(host: Host, setup: Setup, command: str, reinstall: str) -> Proof:
    """Run the hook `command` as the host would. `reinstall` is the advice for a failure."""
    name = check_name(host)
    env = {k: v for k, v in setup.context.env.items() if not k.startswith("GIT_")}
    env[SELF_TEST] = "1"
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        project = Path(scratch).resolve()

        def run(*argv: str, stdin: str = "") -> Reply:
            done = processes.run(argv, cwd=project, env=env, timeout=60, stdin=stdin.encode())
            return Reply(as_text(done.stdout), as_text(done.stderr), done.returncode)

        try:
            (project / "app.py").write_text("a first version\n")
            run("git", "init", "--template=")
            run("git", "add", "--force", "app.py")
            run("git", *_PLAIN_COMMIT, "commit", "--no-gpg-sign", "--message=First")
            (project / "app.py").write_text("an afternoon of work\n")
            reply = run(*_shell(), command, stdin=json.dumps(host.sample_payload(PROBE, project)))
            reason = host.stop_reason(reply)
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            return Proof(Check(name, "fail", f"It could not be tried: {error}", reinstall))
    if reply.exit_code or (reason and not _is_from_a_gate(reason)):
        problem = (reason or reply.stderr).strip()
        return Proof(Check(name, "fail", f"It fails: {problem}", reinstall))
    if reason:
        message = f"It stopped `{PROBE}` over edits ({setup.scope} scope)."
        return Proof(Check(name, "ok", message, data={"denial": reason}), reason)
    why = "no installed gate stops it" if Registry(setup.context).gates else "no gate is installed"
    return Proof(Check(name, "warn", f"It runs, and let `{PROBE}` pass: {why}."))


def _is_from_a_gate(reason: str) -> bool:
    """Whether a gate stopped the call, rather than a fault in Handrail.

    The hook runs in another process, so the reply's text is all that there is to go by.
    """
    return reason.startswith("Handrail: ") and "[handrail." not in reason.partition("\n")[0]
