"""Types a page's `handrail` examples, in order, at a real terminal in a scratch project.

An example in an `sh` block must succeed, and one in a `console` block must print what is shown.
No host is on PATH, and no index or remote can be reached. Hosts run in the loopback namespace.

Every example of Handrail's own runs. These lines of other programs do not run here:
- `install.py` and pip need a package index. test_install_paths.py covers those ways to install.
- tox and pytest would run the tests within the tests. `.ci/run` uses the README's line.
- The benchmarks and their peers take minutes, and speed is never tested.
"""

import json
import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import pexpect
import pytest

from support import real_hosts
from support.installed import Environment
from support.loopback import Service

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS = {
    "hosts": r"^(claude|codex) |^handrail (doctor --live|live|review(?! status))",
    "tools": r"^handrail plugins add",  # pip and hatchling
    "contrib": r"contrib/|^handrail (mcp|otel|pr-review|tracker)",
}
RUNS_UNTIL_INTERRUPTED = r"^handrail (dashboard|log .*--follow)"
MAY_STOP = r"^handrail (check|judge) "
OFFLINE = {
    "no_proxy": "127.0.0.1",
    "GIT_ALLOW_PROTOCOL": "file",
    "PIP_NO_INDEX": "1",
    "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards.
}
APPROVAL = json.dumps({"verdict": "approve", "summary": "Fine.", "findings": []})
_COMMAND = r"(?:.*\\\n)*(?:.*<<-?'?(?P<end>\w+)'?.*\n(?s:.*?)^(?P=end)$|.+)"


class Example(NamedTuple):
    command: str
    shown: str | None

    @property
    def needs(self):
        return {need for need, pattern in NEEDS.items() if re.search(pattern, self.command)}


def blocks(page, *languages):
    fence = rf"^```(?:{'|'.join(languages)})\n(.*?)^```"
    return re.findall(fence, page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def examples_in(block):
    if block.startswith("import handrail\n"):
        return [Example(f"python - <<'END'\n{block}END", None)]
    if block.startswith("$ "):
        found = re.finditer(rf"(?m)^\$ (?P<line>{_COMMAND})\n(?P<shown>(?:(?!\$ ).*\n)*)", block)
        examples = [Example(each["line"], each["shown"]) for each in found]
    else:
        examples = [Example(each[0], None) for each in re.finditer(f"(?m){_COMMAND}", block)]
    ours = r"^(claude|codex) |(?:^|^[^#]*[|&;] |^(?:\w+=\S* )+)handrail\b"
    return [example for example in examples if re.search(ours, example.command)]


def examples_of(page, *, basic=False):
    """`basic` leaves out each block in which an example needs more than Python and git."""
    found = map(examples_in, blocks(page, "sh", "bash", "shell", "console", "python"))
    return [e for block in found if not (basic and any(e.needs for e in block)) for e in block]


def pages_that_need(*, contrib):
    """Parameters for the pages that need more than Python and git, marked with what."""
    for page in PAGES:
        needs = {need for example in examples_of(page) for need in example.needs}
        if needs and ("contrib" in needs) == contrib:
            marks = [getattr(pytest.mark, need) for need in needs - {"contrib"}]
            yield pytest.param(page, marks=marks, id=page.name)


def _timeless(text):
    varying = r"\b[0-9a-f]{8,12}\b|\d{4}-\d\d-\d\d [\d:]+|[\d,]+(?= calls)"
    return [line.split() for line in re.sub(varying, "#", text).strip().splitlines()]


class _RefusingProxy(Service):
    def answer(self, call):
        return 403, {}


class Reader:
    """Someone who follows one page, with Claude Code and Codex set up and work under way."""

    def __init__(self, project, page):
        self.project, self.page = project, page
        self.stand_ins = {}
        """What a placeholder in an example, as a pattern, stands for."""
        self.home = Path(os.environ["HOME"])
        self.bin = self.home / "bin"
        python = Environment(project, self.home / "environment").python  # It takes added plugins.
        launcher = f'#!/bin/sh\nexec "{python}" -P -m handrail "$@"\n'
        project.write(self.bin / "handrail", launcher).chmod(0o755)
        project.write(self.bin / "python", f'#!/bin/sh\nexec "{python}" "$@"\n').chmod(0o755)
        for program in ("git", "sh", "cat", "echo", "true"):
            (self.bin / program).symlink_to(shutil.which(program))
        project.write(self.home / ".claude/settings.json", "{}\n")
        project.write(self.home / ".codex/config.toml", "\n".join(real_hosts.CODEX_SETTINGS))
        project.write("src/app.py", "".join(f"line_{n} = {n}\n" for n in range(30)))
        project.commit()

    def follow(self, *, basic=False):
        for example in examples_of(self.page, basic=basic):
            command = example.command
            for placeholder, value in self.stand_ins.items():
                command = re.sub(placeholder, value, command)
            run = self._beside_hosts if "hosts" in example.needs else self._at_a_terminal
            output, status = run(command)
            told = f"{self.page.name}: `{command}` ended with {status}:\n{output}"
            if example.shown is not None:
                assert _timeless(output) == _timeless(example.shown), told
            else:
                assert status in ((0, 1) if re.search(MAY_STOP, command) else (0,)), told

    def _at_a_terminal(self, command):
        keys = {r"\[[yY]/[nN]\]: ": "y\n", r"\[all\]: ": "\n"}
        if re.search(RUNS_UNTIL_INTERRUPTED, command):
            keys["\n"] = _interrupt
        env = {"PATH": str(self.bin), "NO_COLOR": "1", "BROWSER": "true", "HANDRAIL_ENGINE": "off"}
        script = self.project.write(self.home / "example.sh", f"trap : INT\n{command}\n")
        with _RefusingProxy() as refusing:
            env |= {"http_proxy": refusing.url, "https_proxy": refusing.url}
            return pexpect.run(
                f"{shutil.which('bash')} -o pipefail {script}",
                events=keys,
                cwd=self.project.root,
                env=os.environ | OFFLINE | env,
                timeout=120,
                withexitstatus=True,
                encoding="utf-8",
            )

    def _beside_hosts(self, command):
        argv = ["sh", "-c", f'PATH="{self.bin}:$PATH"\n{command}']
        steps = [real_hosts.say(APPROVAL)] * 3
        session = real_hosts.run_isolated(argv, self.home, self.project.root, steps)
        return session.output, session.exit_code


def _interrupt(state):
    """Ctrl-C, once the program has said its first line and gone quiet."""
    child = state["child"]
    if not state["event_count"] and child.expect([pexpect.EOF, pexpect.TIMEOUT], timeout=1):
        child.sendintr()
