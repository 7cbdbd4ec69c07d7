"""The installer, the hook client with its engine, checkpoints and undo, as whole processes."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from handrail.hosts import client_argv
from support.installed import Installation


class WithoutShell(Installation):
    """Wine has neither Git Bash nor PowerShell, so the client is started as they would start it."""

    def send(self, event, command, call="1", **env):
        payload = {"hook_event_name": event, "cwd": str(self.project.root), "session_id": "s"}
        payload |= {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": call}
        payload |= {"tool_response": {"stdout": "", "stderr": ""}}
        reply = self.run(*client_argv(), "claude", event, stdin=json.dumps(payload), **env)
        assert reply.exit_code == 0, reply.stderr
        return reply.stdout


@pytest.fixture
def installed(project):
    installation = WithoutShell(project)
    installation.cli("install", "--host", "claude")
    yield installation
    installation.cli("engine", "stop")


def test_install_and_uninstall_keep_the_users_settings(project, home):
    settings = project.write(home / ".claude/settings.json", '{\r\n  "model": "opus"\r\n}\r\n')
    before = settings.read_bytes()
    project.cli("install", "--host", "claude")
    hook = json.loads(settings.read_text())["hooks"]["PreToolUse"][0]["hooks"][0]
    assert client_argv()[-1] in hook["command"]
    assert project.cli("uninstall", "--yes").exit_code == 0
    assert settings.read_bytes() == before


def test_racing_clients_start_an_engine_whose_death_changes_no_verdict(installed, project):
    project.write("README.md", "édité\n")

    def is_stopped(number, **env):
        return "git.discard" in installed.send("PreToolUse", "git reset --hard", str(number), **env)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_stopped, range(4)))
    # On a slow machine, the racing clients may all have decided before the engine was ready.
    assert is_stopped(7)
    engine = installed.data("engine", "status")
    assert is_stopped(6)
    assert installed.data("engine", "status")["requests"] == engine["requests"] + 1
    os.kill(engine["pid"], signal.SIGTERM)
    assert is_stopped(4)
    assert installed.data("engine", "status")["pid"] != engine["pid"]
    assert is_stopped(5, HANDRAIL_ENGINE="off")
    assert installed.send("PreToolUse", "git status") == ""


def test_a_loss_is_reported_and_undone_byte_for_byte(installed, project):
    notes = project.write("notes/Zoë.md", b"the only copy\r\n")
    readme = project.write("README.md", b"edited\nby a person\n")
    assert installed.send("PreToolUse", "./tidy") == ""
    notes.unlink()
    readme.write_bytes(b"")
    assert "handrail undo" in installed.send("PostToolUse", "./tidy")
    assert installed.cli("undo", "--yes").exit_code == 0
    assert (notes.read_bytes(), readme.read_bytes()) == (
        b"the only copy\r\n",
        b"edited\nby a person\n",
    )
    assert installed.cli("log", "--verify").exit_code == 0
