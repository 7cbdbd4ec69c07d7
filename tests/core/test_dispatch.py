"""How gates' answers and plugins' failures add up."""

import itertools
import re
import sys
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from handrail import Event, EventKind, Finding, Gate, Recorder, Run, Script, Verdict, hookimpl
from handrail._deadlines import perform
from handrail._dispatch import judge
from handrail.state import state_dir


def plugin(name, **hooks):
    marked = {f"handrail_{hook}": hookimpl(function) for hook, function in hooks.items()}
    return SimpleNamespace(__name__=name, **marked)


def gate(name, check, **options):
    options = {"events": tuple(EventKind), **options}
    return plugin(name, gates=lambda: [Gate(name, check, **options)])


def saying(verdict, **fields):
    return gate(verdict, lambda _: [Finding(f"demo.{verdict}", verdict, "Said.", **fields)])


def crash():
    raise RuntimeError("boom")


def test_the_strictest_answer_wins_in_any_order(project):
    orders = itertools.permutations([saying("warn"), saying("deny"), saying("ask")])
    decisions = [project.use(*order, only=()).shell("ls") for order in orders]
    assert {(d.verdict, *d.rules) for d in decisions} == {("deny", "demo.deny")}
    assert len({d.reason for d in decisions}) == 1


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (gate("bad", lambda _: crash()), "failed (RuntimeError: boom)"),
        (gate("bad", lambda _: sys.exit(0)), "failed (SystemExit: 0)"),
        (gate("bad", lambda _: ["deny"]), "gave str where a Finding belongs"),
        (gate("bad", lambda _: threading.Event().wait(9), timeout=0.1), "took over 0.1 seconds"),
        (plugin("bad", gates=lambda: crash()), "boom"),
        (plugin("bad", effects=lambda effect: crash()), "boom"),
        (plugin("bad", amend=lambda findings: crash()), "boom"),
        (plugin("bad", gatse=lambda: None), "unknown hook handrail_gatse"),
        (plugin("bad", gates=lambda surprise: []), "surprise"),
    ],
)
def test_a_broken_judge_stops_the_call_and_hides_no_finding(project, broken, cause):
    decision = project.use(broken, saying("warn"), only=()).shell("ls")
    assert decision.verdict == "deny"
    assert all(part in decision.reason for part in ("'bad'", cause, "handrail doctor", "demo.warn"))


@pytest.mark.parametrize("kind", ["after_tool", "stop", "prompt", "session_start"])
def test_a_broken_gate_only_warns_at_other_events(project, kind):
    assert project.use(gate("bad", lambda _: crash()), only=()).event(kind).verdict == "warn"


def test_a_broken_recorder_changes_nothing_and_others_still_record(project):
    seen = []
    recorders = [Recorder("bad", lambda *_: crash()), Recorder("good", lambda _, d: seen.append(d))]
    decision = project.use(plugin("log", reporters=lambda: recorders), only=()).shell("ls")
    assert (decision.verdict, seen) == ("pass", [decision])
    project.cli("check", "ls")
    assert len(seen) == 1


def test_a_turn_is_never_made_to_go_on_twice(project):
    project.use(saying("deny"), only=())
    assert project.event("stop").verdict == "deny"
    assert project.event("stop", continued=True).verdict == "warn"


@pytest.mark.parametrize(("final", "verdict"), [(False, "pass"), (True, "deny")])
def test_an_amendment_softens_all_but_a_final_finding(project, final, verdict):
    waive = plugin(
        "waive", amend=lambda findings: [(f, replace(f, verdict="pass")) for f in findings]
    )
    assert project.use(waive, saying("deny", final=final), only=()).shell("ls").verdict == verdict


def test_a_gate_for_enrolled_projects_waits_for_init(project):
    project.use(
        gate("size", lambda _: [Finding("size", Verdict.DENY)], enrolled_only=True), only=()
    )
    assert project.shell("ls").verdict == "pass"
    assert project.cli("init", "--json").data["changed"]
    assert project.shell("ls").verdict == "deny"
    assert not project.cli("init", "--json").data["changed"]


def test_effects_are_expanded_depth_first_across_plugins(project):
    def words(effect):
        return (
            [Run(program=w) for w in effect.source.split()] if isinstance(effect, Script) else None
        )

    def wrappers(effect):
        return [Run(program="inner")] if getattr(effect, "program", "") == "outer" else None

    project.use(plugin("a", effects=wrappers), plugin("b", effects=words), only=())
    assert [e.program for e in project.effects("outer last")[1:]] == ["outer", "inner", "last"]


def test_limits_are_refusals(project):
    project.use(plugin("endless", effects=lambda effect: [effect]), only=())
    assert "limit of 64 levels" in project.shell("ls").reason
    assert "limit of 1 MiB" in project.shell("x" * (2**20 + 1)).reason


def test_messages_are_redacted_or_withheld(project):
    mask = plugin("mask", redact=lambda text: text.replace("Said", "***"))
    assert "***. [demo.deny]" in project.use(mask, saying("deny"), only=()).shell("ls").reason
    decision = project.use(
        plugin("mask", redact=lambda text: crash()), saying("deny"), only=()
    ).shell("ls")
    assert decision.verdict == "deny"
    assert "Said" not in decision.reason


def test_one_requests_slow_effects_hold_up_no_other(project):
    entered, release = threading.Event(), threading.Event()

    def effects(effect):
        if effect.source == "slow":
            entered.set()
            release.wait()

    project.use(plugin("reader", effects=effects), only=())
    slow = threading.Thread(target=project.shell, args=["slow"])
    slow.start()
    entered.wait()
    assert project.shell("quick").verdict == "pass"
    release.set()
    slow.join()


def test_late_gates_share_one_budget_and_hide_no_denial(project):
    release = threading.Event()
    late = [gate(name, lambda _: release.wait(), timeout=600) for name in ("one", "two")]
    project.use(late[0], saying("deny"), late[1], only=())
    decision = perform(judge(project.context(Event.for_command("ls", project.root))), seconds=0)
    release.set()
    assert sorted(finding.message for finding in decision.findings) == [
        "Said.",
        "The plugin 'one' took over 0.5 seconds.",
        "The plugin 'two' took over 0.5 seconds.",
    ]


def test_a_lost_record_is_told_in_the_same_reply(project):
    def record(context, decision):
        raise OSError("No space left on device")

    class Diary:
        @hookimpl
        def handrail_reporters(self):
            return [Recorder("diary", record, failure_warning="The diary lacks this call.")]

    decision = project.use(Diary(), only=[]).shell("ls")
    assert decision.verdict == "warn"
    assert "The diary lacks this call." in decision.reason
    assert "No space left on device" in decision.reason


def test_a_crash_leaves_its_whole_traceback_without_secrets(project):
    project.write(".env", "DB_PASSWORD=tangerine-48-harbour\n")

    def look_deeper():
        raise ValueError("x" * 400 + " could not log in with tangerine-48-harbour")

    gate = Gate("broken", lambda context: look_deeper())
    decision = project.use(plugin("broken", gates=lambda: [gate])).shell("ls")
    saved = Path(re.search(r"The traceback is in (\S+\.log)", decision.reason)[1])
    assert saved.is_relative_to(state_dir())
    assert "in look_deeper" in saved.read_text()
    assert "could not log in with" in saved.read_text()
    assert "tangerine" not in saved.read_text()
