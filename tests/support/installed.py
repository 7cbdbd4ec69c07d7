"""Runs installed hooks as a host would, in a scratch home."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from textwrap import dedent, indent

from handrail import Registry
from handrail.hosts import Reply

HOOK_FILES = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}


class Installation:
    """The `handrail` of one Python environment, for one project."""

    def __init__(self, project, python=sys.executable, seconds=300):
        self.project, self.home = project, Path(os.environ["HOME"])
        self.python, self.seconds = str(python), seconds

    def run(self, *argv, stdin=b"", **env):
        done = subprocess.run(
            list(map(str, argv)),
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            cwd=self.project.root,
            env=os.environ | env,
            capture_output=True,
            timeout=self.seconds,
        )
        return Reply(done.stdout.decode(), done.stderr.decode(), done.returncode)

    def cli(self, *args, **options):
        return self.run(self.python, "-P", "-m", "handrail", *args, **options)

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
        adapter = Registry(self.project.context()).hosts[host]
        reply = self.hook(adapter.sample_payload(command, self.project.root), host=host, **env)
        assert reply.exit_code in (0, 2), reply
        return adapter.stop_reason(reply)


class Environment(Installation):
    """A Python environment of its own, over the tests' one, into which plugins can be dropped."""

    def __init__(self, project, folder):
        venv.create(folder, symlinks=True)
        super().__init__(project, folder / "bin/python")
        (self.site,) = folder.glob("lib/python*/site-packages")
        self.link = self.site / "outer.pth"
        self.link.write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")

    def add_plugin(self, name, source):
        (self.site / f"{name}.py").write_text("from handrail import *\n" + dedent(source))
        info = self.site / f"{name}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[handrail]\n{name} = {name}\n")

    def add_gate(self, name, body):
        """A plugin whose gate has this body, with `command` at hand."""
        head = (
            "import os, re, time\ndef check(context):\n    command = context.event.tool.command\n"
        )
        tail = (
            f"\n@hookimpl\ndef handrail_gates():\n    return [Gate({name!r}, check, timeout=20)]\n"
        )
        self.add_plugin(name, head + indent(dedent(body), "    ") + tail)

    def remove_plugin(self, name):
        (self.site / f"{name}.py").unlink()
        shutil.rmtree(self.site / f"{name}-1.dist-info")
