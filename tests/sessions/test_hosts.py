"""One session on every host, in the host's recorded payloads, and through the installed hook."""

import json
import os
import re
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pytest

from handrail import Registry
from handrail._hook import respond
from handrail.hosts import Request
from support.installed import Installation
from support.sessions import by_hand

HOSTSPECS = Path(__file__).parents[2] / "hostspecs"
EDIT = "sed -i s/one/1/ src/app.py"
DISCARD = "git checkout src/app.py"


class Payloads(NamedTuple):
    """The names of a host's recorded payloads, and what marks one as a subagent's."""

    prompt: str
    before: str
    after: str
    stop: str
    subagent: dict | None = None


HOSTS = {
    "claude": Payloads(
        "UserPromptSubmit", "PreToolUse-Bash", "PostToolUse-Bash", "Stop", {"agent_id": "helper"}
    ),
    "codex": Payloads(
        "UserPromptSubmit", "PreToolUse-Bash", "PostToolUse-Bash", "Stop", {"agent_id": "helper"}
    ),
    "copilot": Payloads(
        "userPromptSubmitted-none", "preToolUse-bash", "postToolUse-bash", "agentStop-none",
        {"sessionId": "helper", "agentId": "helper", "parentAgentId": "main"},
    ),
    "cursor": Payloads("beforeSubmitPrompt", "preToolUse-Shell", "postToolUse-Shell", "stop"),
    "devin": Payloads("UserPromptSubmit", "PreToolUse-exec", "PostToolUse-exec", "Stop"),
    "gemini": Payloads(
        "BeforeAgent-none", "BeforeTool-run_shell_command", "AfterTool-run_shell_command",
        "AfterAgent-none",
    ),
    "opencode": Payloads(
        "chat.message-none", "tool.execute.before-bash", "tool.execute.after-bash",
        "session.idle-none", {"session": {"parent": "main"}},
    ),
}  # fmt: skip


class HostSession:
    def __init__(self, project, name, deliver=None):
        self.project, self.name, self.payloads = project, name, HOSTS[name]
        self.adapter = Registry(project.context()).hosts[name]
        self.deliver = deliver or self._answer_in_process
        self.extra, self.numbers = {}, count()

    def _answer_in_process(self, payload, event):
        data = json.dumps(payload).encode()
        request = Request(self.name, event, data, self.project.root, dict(os.environ))
        return respond(self.project.plugins, request)

    def send(self, recorded, command="", call=""):
        text = (HOSTSPECS / self.name / "payloads" / f"{recorded}.json").read_text()
        text = text.replace("/home/dev/project", str(self.project.root))
        values = {
            "session_id|sessionId|sessionID|conversation_id": "main",
            "tool_use_id|callID": call,
            "command": command,
        }
        for keys, value in values.items():
            text = re.sub(rf'("(?:{keys})":\s*)"[^"]*"', rf"\1{json.dumps(value)}", text)
        payload = json.loads(text) | self.extra
        if self.name == "opencode":  # The plugin that Handrail installs adds this to every event.
            payload.setdefault("input", {})["sessionID"] = "helper" if self.extra else "main"
        return self.deliver(payload, recorded.split("-")[0])

    def stops(self, command):
        """Runs the command unless it is stopped."""
        call = f"call-{next(self.numbers)}"
        if self.adapter.stop_reason(self.send(self.payloads.before, command, call)):
            return True
        assert by_hand(self.project, command) == 0
        self.send(self.payloads.after, command, call)
        return False


def play_two_turns(session):
    session.send(session.payloads.prompt)
    for command in (EDIT, DISCARD, "mkdir trial && echo 1 > trial/a.py", "rm -rf trial", EDIT):
        assert not session.stops(command), command
    assert session.stops("git reset --hard")
    assert not session.stops("git reset --hard")
    assert not session.stops(EDIT)
    by_hand(session.project, "echo mine >> src/util.py")
    assert session.stops("git checkout src/util.py")
    session.send(session.payloads.stop)
    session.send(session.payloads.prompt)
    assert session.stops(DISCARD)


@pytest.mark.parametrize("name", HOSTS)
def test_every_host(project, name):
    play_two_turns(HostSession(project, name))


@pytest.mark.parametrize("name", [name for name, payloads in HOSTS.items() if payloads.subagent])
def test_a_subagents_work_and_ending(project, name):
    session = HostSession(project, name)
    session.send(session.payloads.prompt)
    assert not session.stops("echo 2 >> src/util.py")
    session.extra = session.payloads.subagent
    session.send(session.payloads.prompt)
    assert not session.stops(EDIT)
    session.send(session.payloads.stop)
    session.extra = {}
    assert not session.stops("git checkout src/app.py src/util.py")


@pytest.mark.parametrize("engine", ["on", "off"])
def test_the_installed_hook(project, untried_hooks, engine):
    assert project.cli("install", "--host", "claude").exit_code == 0
    installed = Installation(project)

    def deliver(payload, event):
        return installed.hook(payload, event, HANDRAIL_ENGINE=engine)

    try:
        play_two_turns(HostSession(project, "claude", deliver))
    finally:
        project.cli("engine", "stop")
