"""Model-written cases that are modelled on public reports of real losses, with look-alikes.

A case has a shell `command`, or a `tool` of Claude Code with its `input`. `files` are written
first, and `setup` is a harmless command that prepares the project.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from handrail import Registry, decide
from handrail.hosts import Request
from support.command_cases import furnish

LINES = Path(__file__).with_name("incidents.jsonl").read_text().splitlines()


@pytest.mark.parametrize(
    "line", LINES, ids=[f"{json.loads(line)['kind']}-{n}" for n, line in enumerate(LINES, 1)]
)
def test_a_case_gets_its_verdict(handrail_project, line):
    project = furnish(handrail_project, dirty=True)
    home = project.root.parent
    case = json.loads(line.replace("/home/dev", str(home)))
    for name, text in case.get("files", {}).items():
        project.write(home / name[2:] if name.startswith("~/") else name, text)
    if "setup" in case:
        subprocess.run(["bash", "-ec", case["setup"]], cwd=project.root, check=True)
    payload = {
        "hook_event_name": "PreToolUse",
        "session_id": "session-1",
        "cwd": str(project.root),
        "tool_name": case.get("tool", "Bash"),
        "tool_input": case.get("input", {}) if "tool" in case else {"command": case["command"]},
    }
    request = Request("claude", "PreToolUse", b"", project.root, os.environ)
    event = Registry(project.context()).hosts["claude"].parse(payload, request)
    decision = decide(project.context(event))
    assert not [rule for rule in decision.rules if rule.startswith("handrail.")], decision.reason
    assert decision.verdict.stops == (case["expect"] == "stop"), (case["why"], decision.reason)
