import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from handrail import Event, Registry, decide
from handrail.state import state_dir
from support.demo_gates import DemoGate, DemoRedactor


@pytest.fixture
def project(project):
    return project.use(
        DemoGate(), DemoRedactor(), only=["approvals", "audit", "policy", "claude", "codex"]
    )


def approve(project, decision, *options, answer="y\n"):
    return project.cli("approve", decision.id, *options, stdin=answer, person=True)


def skip(monkeypatch, seconds, now=time.time):
    monkeypatch.setattr(time, "time", lambda: now() + seconds)


def test_a_stop_tells_its_id_in_one_line(project):
    def reason(command, host):
        decision = decide(project.context(Event.for_command(command, project.root, host=host)))
        return decision.reason.replace(decision.id, "ID").splitlines()[-1]

    how = "A person can allow this one call by running `handrail approve ID` in their own terminal."
    assert reason("deny a; deny b", "claude") == reason("ask a", "codex") == how
    assert reason("ask a", "claude") == (
        "If there is no prompt, a person can allow `ask a` "
        "by running `handrail approve ID` in their own terminal."
    )
    assert reason("warn a", "codex") == reason("deny a; final b", "codex") == "Do better."


def test_once_means_that_exact_call_one_time(project):
    project.write("sub/file")
    shown = approve(project, project.shell("deny a hush-abcdefgh"))
    assert "deny a <redacted>" in shown.stderr and "Found a." in shown.stderr
    assert project.shell("deny a hush-ABCDEFGH").verdict == "deny"
    assert project.shell("deny a hush-abcdefgh", cwd="sub").verdict == "deny"
    assert project.cli("check", "deny a hush-abcdefgh").exit_code == 0
    tool = Event.for_command("deny a hush-abcdefgh", project.root).tool
    retry = replace(tool, input={**tool.input, "description": "Again"}, id="call-2")
    assert project.event("before_tool", tool=retry).verdict == "pass"
    assert project.shell("deny a hush-abcdefgh").verdict == "deny"
    assert not any(b"hush-" in p.read_bytes() for p in state_dir().rglob("*") if p.is_file())
    suspect = project.cli("log", "--suspect", "--json").data["entries"][0]
    assert "a person approved it" in suspect["signs"]


def test_a_write_is_approved_with_its_content(project):
    project.policy('[policy]\nprotected_paths = ["LICENSE"]')
    approve(project, project.propose("LICENSE", "one"))
    assert project.propose("LICENSE", "two").verdict == "deny"
    assert project.propose("LICENSE", "one").verdict == "pass"


def test_a_raised_rule_can_be_approved_but_a_new_one_is_not_covered(project):
    project.policy('[policy.overrides]\na = "deny"')
    approve(project, project.shell("warn a; warn b"), "--for", "1h")
    assert project.shell("warn a; warn b").rules == ["b"]
    project.policy('[policy.overrides]\n"*" = "deny"')
    assert project.shell("warn a; warn b").rules == ["a", "b"]


def test_timed_approvals_expire_and_can_be_listed_and_revoked(project, monkeypatch):
    first, second = project.shell("deny a"), project.shell("deny b")
    approve(project, first, "--for", "10m")
    approve(project, second, "--for", "2h")
    assert [project.shell("deny a").verdict for _ in range(3)] == ["pass"] * 3
    skip(monkeypatch, 601)
    assert project.shell("deny a").verdict == "deny"
    listed = project.cli("approve", "--list", "--json").data["approvals"]
    assert [grant["id"] for grant in listed] == [second.id]
    assert [second.id] in [check.data for check in Registry(project.context()).health("status")]
    assert project.cli("approve", "--revoke", second.id).exit_code == 0
    assert project.shell("deny b").verdict == "deny"
    skip(monkeypatch, 90_000)
    assert "No stop of the last day" in approve(project, first).stderr


def test_racing_calls_use_up_one_approval_once(project):
    approve(project, project.shell("deny a"))
    with ThreadPoolExecutor(8) as pool:
        verdicts = list(pool.map(lambda _: project.shell("deny a").verdict, range(16)))
    assert verdicts.count("pass") == 1


def test_nothing_is_approved_without_a_person_who_says_yes(project):
    stop = project.shell("deny a")
    assert project.cli("approve", stop.id, "--json", stdin="y\n").error["code"] == "needs_person"
    for options, answer in ((), "n\n"), ((), "\n"), (("--no-input",), "y\n"), (("--list",), "y\n"):
        assert approve(project, stop, *options, answer=answer).exit_code == 2
    for duration in ("0m", "soon", "31d"):
        assert "such as 30m" in approve(project, stop, "--for", duration).stderr
    assert project.shell("deny a").verdict == "deny"
    for unknown in (project.shell("final a"), SimpleNamespace(id="../granted")):
        assert "No stop of the last day" in approve(project, unknown).stderr


def test_without_state_the_stop_stands_and_offers_no_id(project):
    project.write(state_dir() / "approvals", "a file in the folder's place")
    decision = project.shell("ask a")
    assert decision.verdict == "ask" and not re.search("approve", decision.reason)


def test_the_stored_format_opens(project):
    (state_dir() / "approvals").mkdir(parents=True)
    sample = Path(__file__).parents[3] / "formats/approvals-1.json"
    shutil.copy(sample, state_dir() / "approvals/granted.json")
    assert "git reset --hard" in project.cli("approve", "--list").stdout
