"""shfmt has its own parser for bash. We must find the commands that it finds."""

import json
import subprocess
from collections import Counter

import pytest
from hypothesis import given, settings

from handrail_shell import syntax
from handrail_shell.grammar import parse
from support.command_cases import load
from support.scripts import scripts

pytestmark = pytest.mark.tools
# shfmt has nodes of their own for these.
NOT_CALLS = {"export", "local", "declare", "typeset", "readonly", "let", "[[", "time"}


def theirs(node):
    if isinstance(node, dict):
        if node.get("Type") == "CallExpr" and node.get("Args"):
            parts = node["Args"][0]["Parts"]
            literal = all(part["Type"] == "Lit" for part in parts)
            yield "".join(p["Value"] for p in parts) if literal else "?", len(node["Args"])
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from theirs(child)


def ours(node):
    if isinstance(node, syntax.Simple):
        words = list(node.words)
        while (
            words
            and words[0].text.partition("=")[0].partition("[")[0].rstrip("+").isidentifier()
            and "=" in words[0].text
        ):
            del words[0]
        if words:
            yield "?" if set(words[0].text) & set("$`'\"") else words[0].text, len(words)
    if isinstance(node, list | tuple):
        for child in node:
            yield from ours(child)
    elif hasattr(node, "__dict__") and not isinstance(node, str):
        yield from ours(list(vars(node).values()))


def difference(source):
    """None if shfmt cannot parse it."""
    argv = ["shfmt", "--to-json", "-ln", "bash"]
    done = subprocess.run(argv, input=source, capture_output=True, text=True)
    if done.returncode:
        return None
    tree = parse(source)
    found, expected = (
        Counter(call for call in calls if call[0] not in NOT_CALLS)
        for calls in (ours(tree), theirs(json.loads(done.stdout)))
    )
    return [
        *(found - expected),
        *(expected - found),
        *["unparsed"] * isinstance(tree, syntax.Unparsed),
    ]


def test_the_labelled_commands():
    cases = load("git", "files", "shell", "ordinary-work")
    differences = {case.command: difference(case.command) for case in cases}
    assert {command: found for command, found in differences.items() if found} == {}
    assert sum(found is None for found in differences.values()) < len(cases) / 100


@settings(max_examples=300)
@given(scripts())
def test_generated_scripts(source):
    assert difference(source) == []
