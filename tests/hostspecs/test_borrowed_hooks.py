"""One call that fires several of our hooks, some of them Claude Code's."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from handrail import EventKind, Finding, Gate, Registry, _duplicates, hookimpl
from handrail._hook import respond
from handrail.hosts import VIA, Request
from handrail.state import Store

ROOT = Path(__file__).parents[2]
HOSTS = ["claude", "copilot", "cursor", "devin"]
PROJECT = {VIA: "project"}


def recorded(host, name):
    return (ROOT / f"hostspecs/{host}/payloads/{name}.json").read_bytes()


class Bench:
    """Its gate stops the first call that it judges, like a rule that blocks once."""

    def __init__(self, project, recent):
        self.seen, self.recent, self.delay = [], recent, 0
        gates = hookimpl(lambda: [Gate("once", self.check, tuple(EventKind))])
        self.project = project.use(SimpleNamespace(handrail_gates=gates), only=HOSTS)
        self.hosts = Registry(project.context()).hosts

    def check(self, context):
        self.seen.append(context.event)
        time.sleep(self.delay)
        verdict = "deny" if len(self.seen) == 1 else "pass"
        yield Finding("demo.once", verdict, "Think again.", guidance="A hint.")

    def fire(self, host, payload, event="PreToolUse", **env):
        request = Request(host, event, payload, self.project.root, env)
        return respond(self.project.plugins, request, recent=self.recent)

    def stops(self, sender, *hook, **env):
        return bool(self.hosts[sender].stop_reason(self.fire(*hook, **env)))


@pytest.fixture(params=[_duplicates.RecentEvents, _duplicates.RecentEventsOnDisk])
def bench(request, project):
    return Bench(project, request.param())


@pytest.mark.parametrize(
    ("sender", "own", "event", "borrowed"),
    [
        ("copilot", "preToolUse-bash", "preToolUse", "borrowed/PreToolUse-Bash"),
        ("copilot", "preToolUse-apply_patch", "preToolUse", "borrowed/PreToolUse-Edit-patch"),
        ("copilot", "preToolUse-create", "preToolUse", "borrowed/PreToolUse-Write"),
        ("cursor", "preToolUse-Shell", "preToolUse", "preToolUse-Shell"),
        ("devin", "PreToolUse-exec", "PreToolUse", "PreToolUse-exec"),
    ],
)
def test_a_call_is_judged_once_and_its_retry_anew(bench, sender, own, event, borrowed):
    def call():
        return [
            bench.stops(sender, "claude", recorded(sender, borrowed), **PROJECT),
            bench.stops(sender, sender, recorded(sender, own), event),
            bench.stops(sender, sender, recorded(sender, own), event, **PROJECT),
        ]

    assert (call(), len(bench.seen)) == ([True] * 3, 1)
    assert (call(), len(bench.seen)) == ([False] * 3, 2)
    assert bench.seen[0].host == sender
    assert bench.seen[0].tool.effects


def test_cursors_two_events_for_one_read_share_one_answer(bench):
    assert bench.stops("cursor", "cursor", recorded("cursor", "preToolUse-Read"), "preToolUse")
    path = json.loads(recorded("cursor", "preToolUse-Read"))["tool_input"]["file_path"]
    same_read = json.dumps(json.loads(recorded("cursor", "beforeReadFile")) | {"file_path": path})
    assert bench.stops("cursor", "cursor", same_read.encode(), "beforeReadFile")
    assert len(bench.seen) == 1


def test_hooks_that_run_at_the_same_moment_share_one_answer(bench):
    payload, bench.delay = recorded("claude", "PreToolUse-Bash"), 0.1
    with ThreadPoolExecutor() as pool:
        for expected in (True, False):
            envs = ({}, PROJECT, {VIA: "plugin"})
            stops = pool.map(lambda env: bench.stops("claude", "claude", payload, **env), envs)
            assert list(stops) == [expected] * 3
    assert len(bench.seen) == 2


def test_only_one_of_many_racing_hooks_is_first(bench):
    with ThreadPoolExecutor(4) as pool:
        for key in map(str, range(10)):
            calls = [_duplicates.HookCall(bench.recent, key, hook) for hook in "abcd"]
            assert list(pool.map(_duplicates.HookCall._register, calls)).count(None) == 1


def test_a_hook_that_was_skipped_after_a_stop_does_not_repeat_it_at_the_retry(bench):
    payload = recorded("claude", "PreToolUse-Bash")
    stops = [bench.stops("claude", "claude", payload, **env) for env in ({}, {}, PROJECT)]
    assert (stops, len(bench.seen)) == ([True, False, False], 2)


def test_an_old_answer_and_another_calls_answer_are_not_shared(bench, monkeypatch):
    payload = recorded("claude", "PreToolUse-Bash")
    bench.fire("claude", payload)
    bench.fire("claude", payload.replace(b"toolu_01", b"toolu_02"), **PROJECT)
    monkeypatch.setattr(_duplicates, "SHARED_SECONDS", 0)
    bench.fire("claude", payload, **PROJECT)
    assert len(bench.seen) == 3


def test_guidance_is_given_once(bench):
    payload = recorded("claude", "SessionStart")
    replies = [bench.fire("claude", payload, "SessionStart", **env) for env in ({}, PROJECT)]
    assert ["A hint." in reply.stdout for reply in replies] == [True, False]


def test_every_borrowed_payload_is_read_as_its_senders(project):
    bench = Bench(project, _duplicates.RecentEvents())
    files = [(f, "copilot") for f in (ROOT / "hostspecs/copilot/payloads/borrowed").iterdir()]
    for host in ("cursor", "devin", "claude"):
        files += [(f, host) for f in (ROOT / f"hostspecs/{host}/payloads").glob("*.json")]
    for file, sender in files:
        name = file.stem.split("-")[0]
        if name in ("beforeReadFile", "beforeMCPExecution"):
            continue  # Claude Code has no such events.
        name = "UserPromptSubmit" if name == "beforeSubmitPrompt" else name[0].upper() + name[1:]
        # Claude Code itself may have been started by Devin, and inherit this.
        bench.fire("claude", file.read_bytes(), name, DEVIN_PROJECT_DIR=str(project.root))
        kind = bench.hosts["claude"].events.get(name, EventKind.OTHER)
        assert (bench.seen.pop().host, bench.seen) == (sender, []), file
        bench.fire("claude", file.read_bytes(), name, DEVIN_PROJECT_DIR=str(project.root))
        assert bench.seen.pop().kind == kind, file


def test_a_broken_record_changes_no_verdict(project):
    bench = Bench(project, _duplicates.RecentEventsOnDisk())
    project.write(Store("recent-events").path, "{")
    assert bench.stops("claude", "claude", recorded("claude", "PreToolUse-Bash"))


def test_the_stored_record_is_read(project, monkeypatch):
    bench = Bench(project, _duplicates.RecentEventsOnDisk())
    stored = (ROOT / "tests/formats/recent-events-1.json").read_text()
    project.write(Store("recent-events").path, stored)
    monkeypatch.setattr(_duplicates.time, "time", lambda: 1001.0)
    monkeypatch.setattr("handrail._hook.digest", lambda *_: "abc")
    assert bench.stops("claude", "claude", recorded("claude", "PreToolUse-Bash"), **PROJECT)
    assert bench.seen == []


def test_separate_processes_log_one_call(project):
    payload = Registry(project.context()).hosts["claude"].sample_payload("ls", project.root)
    argv = [sys.executable, "-m", "handrail._hook", "claude", "PreToolUse"]

    def fire(env):
        env = dict(project.context().env) | env
        subprocess.run(argv, input=json.dumps(payload).encode(), env=env, capture_output=True)

    with ThreadPoolExecutor() as pool:
        list(pool.map(fire, ({}, PROJECT)))
    assert len(project.cli("log", "--json").data["entries"]) == 1
