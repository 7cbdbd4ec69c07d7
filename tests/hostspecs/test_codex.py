import json
from pathlib import Path

import pytest

from handrail import Decision, EventKind, Finding, Registry
from handrail.hosts import Request, Setup

PAYLOADS = Path(__file__).parents[2] / "hostspecs/codex/payloads"


@pytest.fixture
def codex(project):
    return Registry(project.context()).hosts["codex"]


def read(codex, name, **changes):
    payload = json.loads((PAYLOADS / f"{name}.json").read_text()) | changes
    return codex.parse(payload, Request("codex", "", b"", Path("/"), {}))


def test_a_patch_writes_each_of_its_files(codex):
    effects = read(codex, "PreToolUse-apply_patch").tool.effects
    assert [(e.path.name, e.text) for e in effects] == [("b.txt", "new\n"), ("a.txt", "bye\n")]


def test_an_ask_is_a_denial_with_no_extra_key(codex):
    decision = Decision((Finding("a", "ask", "Sure?", ends_session=True),))
    assert json.loads(codex.render(read(codex, "PreToolUse-Bash"), decision).stdout) == {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": "Handrail: Sure? [a]",
        }
    }


def test_the_directory_is_known_only_from_the_transcript(codex, project):
    assert not read(codex, "PreToolUse-Bash").tool.effects[0].cwd_known
    arguments = json.dumps({"cmd": "touch marker && echo ok", "workdir": "sub"})
    record = json.dumps({"payload": {"call_id": "call_1", "arguments": arguments}})
    transcript = project.write("rollout.jsonl", f'{record}\n{{"payload": "call_1"}}\n{{"call_1"')
    (script,) = read(codex, "PreToolUse-Bash", transcript_path=str(transcript)).tool.effects
    assert (script.cwd_known, script.cwd.name) == (True, "sub")


def test_only_the_hook_before_a_tool_blocks_on_failure(codex, project):
    setup = Setup(project.context(), "codex", "user", codex.events)
    blocking = [event for event in codex.events if "onFailure" in codex.handler(setup, event)]
    assert [codex.events[event] for event in blocking] == [EventKind.BEFORE_TOOL]
