"""The real SDKs, against a scripted model in a namespace that has only loopback."""

import asyncio
import sys
from pathlib import Path

import pytest

from handrail_agents import Guard
from handrail_kit.hosts import tools
from support.real_hosts import run_isolated, tool

PROGRAMS = Path(__file__).with_name("programs.py")
WORK = "an afternoon of work\n"
TOKEN = "ghp" + "_" + "u8Kq2LmZ7xRv4TnB9cYw1HdJ6fGs3PeA5oXi"


def run(sdk, project, home, commands):
    steps = [tool("Bash" if sdk == "claude_sdk" else "bash", {"command": c}) for c in commands]
    session = run_isolated([sys.executable, PROGRAMS, sdk], home, project.root, steps)
    assert session.exit_code == 0, session.output
    return session


def verdicts(project):
    entries = project.cli("log", "--event", "before_tool", "--json").data["entries"]
    return [entry["verdict"] for entry in entries]


@pytest.mark.parametrize(
    "sdk", ["claude_sdk", "openai_agents", "langchain", "langchain_async", "pydantic_ai"]
)
def test_an_agent_gets_the_policy_checkpoints_and_log(project, home, sdk):
    project.write("README.md", WORK)
    project.write("notes.md", WORK)
    project.write("show.sh", f"printf %s {TOKEN[:9]}; echo {TOKEN[9:]}")
    session = run(
        sdk, project, home, ["git status", "git reset --hard", "sh show.sh", "rm notes.md"]
    )
    status, reset, shown, _ = session.results
    assert "README.md" in status
    assert "git.discard" in reset
    assert "git.discard" in session.output  # The user is told too, through `logging`.
    assert (project.root / "README.md").read_text() == WORK
    assert "[redacted]" in shown
    assert TOKEN not in session.requests[-1]
    assert verdicts(project) == ["pass", "deny", "pass", "pass"]
    assert not (project.root / "notes.md").exists()
    project.cli("undo", "--yes")
    assert (project.root / "notes.md").read_text() == WORK


def test_a_claude_agent_that_loads_the_installed_hooks_is_judged_once(project, home, untried_hooks):
    project.write("README.md", WORK)
    project.cli("install", "--host", "claude")
    assert "git.discard" in run("claude_sdk", project, home, ["git reset --hard"]).results[0]
    assert verdicts(project) == ["deny"]


def test_openais_own_shell_and_patch_tools_are_guarded_after_a_handoff(project):
    import agents

    from handrail_agents.openai_agents import guard

    ran = []

    class Editor:
        create_file = update_file = delete_file = staticmethod(ran.append)

    project.write("README.md", WORK)
    own_tools = [agents.ShellTool(executor=ran.append), agents.ApplyPatchTool(editor=Editor())]
    coder = agents.Agent(name="Coder", tools=own_tools)
    guard(agents.Agent(name="Front", handoffs=[coder]), Guard(project.root))
    shell, patch = coder.tools

    def shell_request(*commands):
        action = agents.ShellActionRequest(commands=list(commands))
        return agents.ShellCommandRequest(None, agents.ShellCallData("1", action))

    refusal = asyncio.run(shell.executor(shell_request("cd /", "git reset --hard")))
    leak = agents.ApplyPatchOperation("create_file", "keys.py", f"+KEY = '{TOKEN}'")
    assert "git.discard" in refusal
    assert asyncio.run(patch.editor.create_file(leak)).status == "failed"
    assert ran == []
    asyncio.run(shell.executor(shell_request("ls")))
    assert len(ran) == 1


def test_a_tool_with_unusual_names_can_be_described(project):
    project.write("README.md", WORK)
    call = ("do", {"what": "git reset --hard"})
    assert Guard(project.root).before_tool(*call) == ""
    assert "git.discard" in Guard(project.root, tools={"do": tools.Shell("what")}).before_tool(
        *call
    )


def test_a_call_that_cannot_be_read_is_stopped(project):
    assert "could not judge" in Guard(project.root).before_tool("bash", {"command": 4})


def test_structured_output_is_replaced_only_when_it_must_be(project):
    guard = Guard(project.root)
    assert guard.after_tool("lookup", {}, {"rows": [1, 2]}) is None
    masked = guard.after_tool("bash", {"command": "./a"}, {"rows": [f"key {TOKEN}"]})
    assert masked.startswith('{"rows": ["key ')
    assert TOKEN not in masked
