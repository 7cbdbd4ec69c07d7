import json
from pathlib import Path

import pytest

from handrail import Decision, Delete, Finding, Read, Registry, Script, Send, Write, decide
from handrail.hosts import Request

PAYLOADS = Path(__file__).parents[2] / "hostspecs/claude/payloads"


@pytest.fixture
def claude(project):
    return Registry(project.context()).hosts["claude"]


def read(claude, name, **changes):
    payload = json.loads((PAYLOADS / f"{name}.json").read_text()) | changes
    return claude.parse(payload, Request("claude", "", b"", Path("/"), {}))


@pytest.mark.parametrize(
    ("tool", "kind", "name"),
    [
        ("Read", Read, "a.txt"),
        ("Grep", Read, "project"),
        ("Write", Write, "b.txt"),
        ("Edit", Write, "a.txt"),
        ("NotebookEdit", Write, "n.ipynb"),
        ("WebFetch", Send, None),
    ],
)
def test_tools_become_effects(claude, tool, kind, name):
    (effect,) = read(claude, f"PreToolUse-{tool}").tool.effects
    assert type(effect) is kind
    assert name is None or effect.path.name == name


@pytest.mark.parametrize(
    ("tool", "arguments", "kinds"),
    [
        ("mcp__fs__read_multiple_files", {"paths": ["a", "b"]}, [Read, Read]),
        ("mcp__fs__write_file", {"path": "a", "content": "x"}, [Write]),
        ("mcp__fs__move_file", {"source": "a", "destination": "b"}, [Write, Delete]),
        ("mcp__box__execute_command", {"command": "ls"}, [Script]),
        ("mcp__postgres__query", {"query": "SELECT 1"}, [Script]),
        ("mcp__docs__search", {"query": "drop table"}, []),
        ("Monitor", {"command": "tail -f log"}, [Script]),
    ],
)
def test_unknown_tools_are_read_from_their_arguments(claude, tool, arguments, kinds):
    event = read(claude, "PreToolUse-Bash", tool_name=tool, tool_input=arguments)
    assert [type(effect) for effect in event.tool.effects] == kinds


def test_exit_codes_are_given_only_where_they_are_known(claude):
    names = ("PostToolUse-Bash", "PostToolUse-Bash-nomatch", "PostToolUseFailure-Bash")
    assert [read(claude, name).result.exit_code for name in names] == [0, None, 3]


def test_a_pass_is_silence_and_an_ask_prompts(claude):
    event = read(claude, "PreToolUse-Bash")
    assert claude.render(event, Decision()).stdout == ""
    reply = json.loads(claude.render(event, Decision((Finding("a", "ask", "Sure?"),))).stdout)
    assert reply["hookSpecificOutput"]["permissionDecision"] == "ask"


def test_masked_output_keeps_its_shape(claude):
    event = read(claude, "PostToolUse-Bash")
    mask = Finding("mask", "pass", mask=lambda text: text.replace("ok", "**"))
    reply = json.loads(claude.render(event, Decision((mask,))).stdout)
    assert reply["hookSpecificOutput"]["updatedToolOutput"] == event.result.raw | {"stdout": "**"}


def test_removing_a_worktree_is_stopped_only_when_it_loses_work(claude, project):
    worktree = project.root / ".claude/worktrees/idea"
    project.git("worktree", "add", "-q", "-b", "worktree-idea", str(worktree))

    def verdict(cwd=worktree, **arguments):
        call = {"tool_name": "ExitWorktree", "tool_input": arguments, "cwd": str(cwd)}
        return decide(
            project.context(read(claude, "PreToolUse-Bash", **call), dry_run=True)
        ).verdict

    discard = {"action": "remove", "discard_changes": True}
    assert verdict(**discard) == "pass"
    project.write(worktree / "src/precious.py")
    assert verdict(action="keep") == "pass"
    assert verdict(action="remove") == "pass"  # Claude Code itself refuses this one.
    for cwd in (worktree, worktree / "src", project.root):
        assert verdict(cwd, **discard) == "deny"
    project.git("-C", str(worktree), "add", ".")
    project.git("-C", str(worktree), "commit", "-qm", "Work")
    assert verdict(**discard).stops
