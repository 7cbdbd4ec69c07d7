"""Runs installed hooks as a host would, in a scratch home."""

import json
import os
import subprocess
import sys
from pathlib import Path

from handrail.hosts import Reply

HOOK_FILES = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}


class Installation:
    """The `handrail` of one Python environment, for one project."""

    def __init__(self, project, python=sys.executable):
        self.project, self.home = project, Path(os.environ["HOME"])
        self.python = str(python)

    def run(self, *argv, stdin=b"", **env):
        done = subprocess.run(
            list(map(str, argv)),
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            cwd=self.project.root,
            env=os.environ | env,
            capture_output=True,
            timeout=300,
        )
        return Reply(done.stdout.decode(), done.stderr.decode(), done.returncode)

    def cli(self, *args, **options):
        return self.run(self.python, "-m", "handrail", *args, **options)

    def data(self, *args):
        envelope = json.loads(self.cli(*args, "--json").stdout)
        assert envelope["ok"], envelope
        return envelope["data"]

    def hook(self, payload, event="PreToolUse", host="claude", **env):
        groups = json.loads((self.home / HOOK_FILES[host]).read_text())["hooks"][event]
        stdin = payload if isinstance(payload, bytes) else json.dumps(payload)
        return self.run("/bin/sh", "-c", groups[-1]["hooks"][0]["command"], stdin=stdin, **env)

    def stop_reason(self, command, host="claude", **env):
        """Why the installed hook stops a shell command; None if it lets it pass."""
        adapter = self.project.context().hosts[host]
        reply = self.hook(adapter.sample_payload(command, self.project.root), host=host, **env)
        assert reply.exit_code in (0, 2), reply
        return adapter.stop_reason(reply)
