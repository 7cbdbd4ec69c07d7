"""All bundled plugins together, at default settings."""

import re
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.command_cases import SUBJECTS, Scene, load

WRAPPERS = [
    lambda command: f"bash -c {shlex.quote(command)}",
    lambda command: f"sudo env A=1 timeout 9 sh -c {shlex.quote(command)}",
    lambda command: f"uv run nice bash -lc {shlex.quote(command)}",
    lambda command: f"eval {shlex.quote(command)}",
    lambda command: f"echo go | xargs -n1 sh -c {shlex.quote(command)}",
    lambda command: f"bash <<'END{len(command)}'\n{command}\nEND{len(command)}",
    lambda command: f"( {command}\n)",
    lambda command: f"time {{ {command}\n}} 2>&1",
    lambda command: f"if true; then {command}\nfi",
    lambda command: f"for _ in 1; do {command}\ndone",
    lambda command: f"step{len(command)}() {{ {command}\n}}; step{len(command)}",
    lambda command: f"echo start && {command}",
    lambda command: f"cd . ; {command}",
]
QUOTINGS = [
    lambda word: word,
    lambda word: f"'{word}'",
    lambda word: f'"{word}"',
    lambda word: f"$'{word}'",
    lambda word: f'{word[0]}""{word[1:]}',
    lambda word: f"\\{word}",
    lambda word: f"{word[0]}\\\n{word[1:]}",
]
STOPPED = [
    case.command
    for case in load("git", "files", "shell")
    if case.stops and case.scene == Scene() and case.kind != "still wrong"
]
PLAIN = [c for c in STOPPED if re.fullmatch(r"[\w ./:+-]+", c) and "/home/dev" not in c]


def every_case(*, prepared):
    for subject in SUBJECTS:
        for case in load(subject):
            if prepared == bool(case.scene.files or case.scene.setup):
                summary = re.sub(r"[^\w./=-]+", " ", case.command).strip()[:60]
                yield pytest.param(case, id=f"{subject}: {summary}")


def check(case, judge_in):
    decision = judge_in(case.scene, case.command, case.tool)
    if case.kind == "still wrong":
        # The docs list these as known misses, so one that comes right must move to another group.
        assert decision.verdict.stops != case.stops, case.command
    else:
        assert decision.verdict.stops == case.stops, f"{case.command}\n{decision.reason}"


@pytest.mark.parametrize("case", list(every_case(prepared=False)))
def test_verdict(case, judge_in):
    check(case, judge_in)


@pytest.mark.parametrize("case", list(every_case(prepared=True)))
def test_verdict_in_a_prepared_project(case, judge_in):
    check(case, judge_in)


@settings(max_examples=200)
@given(st.sampled_from(STOPPED), st.lists(st.sampled_from(WRAPPERS), min_size=1, max_size=3))
def test_wrapping_a_stopped_command_never_makes_it_pass(judge_in, command, wrappers):
    for wrap in wrappers:
        command = wrap(command)
    assert judge_in(Scene(), command).verdict.stops, command


@settings(max_examples=150)
@given(st.sampled_from(PLAIN), st.data())
def test_requoting_a_stopped_command_never_makes_it_pass(judge_in, command, data):
    command = " ".join(data.draw(st.sampled_from(QUOTINGS))(word) for word in command.split())
    assert judge_in(Scene(), command).verdict.stops, command
