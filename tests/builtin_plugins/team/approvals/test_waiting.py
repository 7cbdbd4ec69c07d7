"""The list of waiting stops, and pauses."""

import json
import time
from dataclasses import replace
from pathlib import Path

import pytest

from handrail import Event
from handrail.state import state_dir
from handrail.testing import Project
from support.demo_gates import DemoGate, DemoRedactor

PLUGINS = ["approvals", "audit", "policy", "inspection", "statusline", "setup"]


@pytest.fixture
def project(project):
    return project.use(DemoGate(), DemoRedactor(), only=PLUGINS)


def waiting(project):
    listed = project.cli("approve", "--json").data["waiting"]
    return [(stop["call"], stop["attempts"]) for stop in listed]


def test_repeated_stops_are_one_entry_that_a_person_can_pick(project):
    assert project.cli("approve").stdout == "No stop is waiting for approval.\n"
    for command in ["deny a"] * 13 + ["final b", "warn c", "ask d"]:
        project.shell(command)
    assert waiting(project) == [("ask d", 1), ("deny a", 13)]
    assert "`deny a` was stopped 13 times" in project.cli("explain").stdout
    assert "2 waiting" in project.cli("statusline").stdout
    assert project.cli("approve", stdin="0\n", person=True).exit_code == 2
    picked = project.cli("approve", stdin="2\ny\n", person=True)
    assert "tried 13 times" in picked.stderr and "Approved once" in picked.stdout
    assert waiting(project) == [("ask d", 1)]
    assert [project.shell("deny a").verdict for _ in range(2)] == ["pass", "deny"]
    assert waiting(project) == [("deny a", 1), ("ask d", 1)]
    assert "you       handrail approve" in project.cli("log").stdout


def test_a_call_that_ran_after_all_or_is_a_day_old_no_longer_waits(project, monkeypatch):
    tool = replace(Event.for_command("ask prompted", project.root).tool, id="call-1")
    project.event("before_tool", tool=tool)
    project.shell("deny later")
    project.shell("deny old")
    project.event("after_tool", tool=tool)
    project.user_policy('[policy.overrides]\nlater = "off"')
    project.shell("deny later")
    assert waiting(project) == [("deny old", 1)]
    tomorrow = time.time() + 25 * 3600
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert waiting(project) == []


def test_a_pause_turns_stops_into_warnings_in_this_project_for_a_while(project, home, monkeypatch):
    other = Project.create(home / "other").use(DemoGate(), only=PLUGINS)
    assert project.cli("pause", "30m", "--json").error["code"] == "needs_person"
    for wrong in ((), ("0m",), ("25h",), ("soon",), ("5m", "--end")):
        assert project.cli("pause", *wrong, person=True).exit_code == 2
    assert project.shell("deny a").verdict == "deny"

    assert project.cli("pause", "30m", person=True).exit_code == 0
    decision = project.shell("deny a; ask b")
    assert decision.verdict == "warn" and "paused stops until" in decision.reason
    assert project.shell("final a").verdict == other.shell("deny a").verdict == "deny"
    assert "pause: Stops only warn" in project.cli("status").stdout
    assert "paused until" in project.cli("statusline").stdout
    assert "handrail pause 30m" in project.cli("log").stdout
    later = time.time() + 1801
    monkeypatch.setattr(time, "time", lambda: later)
    assert project.shell("deny a").verdict == "deny"


def test_a_pause_of_every_project_can_be_ended(project, home):
    other = Project.create(home / "other").use(DemoGate(), only=PLUGINS)
    project.cli("pause", "1h", "--all", person=True)
    assert other.shell("deny a").verdict == "warn"
    assert "has ended" in project.cli("pause", "--end").stdout
    assert other.shell("deny a").verdict == "deny"


def test_a_pause_does_not_hide_what_a_proposal_would_stop(project):
    project.shell("warn a")
    project.cli("pause", "1h", person=True)
    checked = project.cli("policy", "check", "-", stdin='[policy.overrides]\na = "deny"')
    assert "1 of the 1 calls" in checked.stdout


def test_a_pause_keeps_checkpoints_on_and_agents_cannot_extend_it(project):
    project.use()
    notes = project.write("README.md", "an afternoon of work\n")
    project.cli("pause", "1h", person=True)
    assert project.shell("git reset --hard").verdict == "warn"
    project.git("reset", "--hard")
    project.cli("undo", "--yes")
    assert notes.read_text() == "an afternoon of work\n"
    for command in ("pause 24h", "allow 0123abcd", "approve"):
        assert project.shell(f"handrail {command}").rules == ["self.people-only"]


def test_the_stored_formats_open(project, monkeypatch):
    formats = Path(__file__).parents[3] / "formats"
    stop = json.loads((formats / "state-1/stop.json").read_text())
    project.write(state_dir() / f"approvals/stops/{stop['data']['id']}.json", json.dumps(stop))
    project.write(
        state_dir() / "approvals/paused.json", (formats / "approvals-paused-1.json").read_text()
    )
    monkeypatch.setattr(time, "time", lambda: stop["data"]["time"] + 60)
    assert waiting(project) == [(stop["data"]["text"], 1)]
    assert project.shell("deny a").verdict == "warn"
