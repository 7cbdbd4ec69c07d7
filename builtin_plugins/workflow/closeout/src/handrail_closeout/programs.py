"""Runs `gh` and git commands that change things, with the user's own settings and hooks."""

from __future__ import annotations

import subprocess
from pathlib import Path

from handrail import Context, HandrailError

TIMEOUT_SECONDS = 300


def run(context: Context, cwd: Path, *argv: str, stdin: str = "") -> str:
    env = {k: v for k, v in context.env.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}
    try:
        done = subprocess.run(
            argv,
            cwd=cwd,
            env=env,
            input=stdin.encode(),
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
        if not done.returncode:
            return done.stdout.decode("utf-8", "replace").strip()
        problem = done.stderr.decode("utf-8", "replace").strip()
    except FileNotFoundError:
        problem = f"{argv[0]} is not installed"
    except subprocess.TimeoutExpired:
        problem = f"it took over {TIMEOUT_SECONDS} seconds"
    message = f"`{' '.join(argv[:3])}` failed: {context.redact(problem)[:500]}"
    raise HandrailError(f"{argv[0]}_failed", message, "Nothing is lost. Fix that and run it again.")
