"""VS Code's agent. The payloads follow its source; it was not run."""

import json
import subprocess

import pytest

from handrail import Registry
from handrail._hook import respond
from handrail.hosts import Request, client_folder
from handrail_kit.hosts.setups import setup_for

TOKEN = "ghp" + "_" + "u8Kq2LmZ7xRv4TnB9cYw1HdJ6fGs3PeA5oXi"
HOOKS = [("copilot", "preToolUse"), ("claude", "PreToolUse")]


def fire(project, hook, **fields):
    payload = {
        "timestamp": "2026-11-02T10:00:00.000Z",
        "hook_event_name": "PreToolUse",
        "session_id": "s1",
        "transcript_path": "/data/GitHub.copilot-chat/transcripts/s1.jsonl",
        "cwd": str(project.root),
        "tool_use_id": "call_1",
        **fields,
    }
    request = Request(*hook, json.dumps(payload).encode(), project.root, project.context().env)
    return json.loads(respond(project.plugins, request).stdout or "{}").get(
        "hookSpecificOutput", {}
    )


@pytest.mark.parametrize("hook", HOOKS)
@pytest.mark.parametrize(
    ("tool", "arguments", "told"),
    [
        ("run_in_terminal", {"command": "git reset --hard"}, "README.md"),
        ("send_to_terminal", {"id": "1", "command": "git reset --hard"}, "README.md"),
        (
            "create_and_run_task",
            {"task": {"command": "git", "args": ["reset", "--hard"]}},
            "README",
        ),
        ("read_file", {"filePath": ".env"}, ".env"),
        ("create_file", {"filePath": "a.py", "content": f'KEY = "{TOKEN}"'}, "a.py"),
        ("insert_edit_into_file", {"filePath": "README.md", "code": TOKEN}, "README.md"),
        ("edit_notebook_file", {"filePath": "a.ipynb", "newCode": ["x", TOKEN]}, "a.ipynb"),
        (
            "multi_replace_string_in_file",
            {"replacements": [{"filePath": "README.md", "oldString": "work", "newString": TOKEN}]},
            "README.md",
        ),
        ("apply_patch", {"input": f"*** Begin Patch\n*** Add File: a.py\n+{TOKEN}\n"}, "a.py"),
        ("mcp_postgres_query", {"sql": "DROP TABLE users"}, "users"),
        ("run_in_terminal", {}, "cannot be read"),
    ],
)
def test_a_denial_is_where_vs_code_reads_it(project, hook, tool, arguments, told):
    project.write("README.md", "work\n")
    project.write(".env", f"KEY={TOKEN}\n")
    answer = fire(project, hook, tool_name=tool, tool_input=arguments)
    assert answer["hookEventName"] == "PreToolUse"
    assert answer["permissionDecision"] in ("deny", "ask")
    assert told in answer["permissionDecisionReason"]


@pytest.mark.parametrize("hook", HOOKS)
def test_ordinary_work_passes_and_is_logged_as_vs_codes(project, hook):
    assert fire(project, hook, tool_name="run_in_terminal", tool_input={"command": "ls"}) == {}
    assert [entry["host"] for entry in project.cli("log", "--json").data["entries"]] == ["vscode"]


def test_a_broken_hook_stops_the_call_in_vs_code_too(project, untried_hooks):
    project.cli("install", "--host", "copilot")
    (client_folder() / "client.py").unlink()
    context = project.context()
    copilot = Registry(context).hosts["copilot"]
    command = copilot.hook_commands(setup_for(context, copilot, "user"))["preToolUse"]
    answer = json.loads(subprocess.run(["sh", "-c", command], capture_output=True).stdout)
    assert (
        answer["permissionDecision"] == answer["hookSpecificOutput"]["permissionDecision"] == "deny"
    )
