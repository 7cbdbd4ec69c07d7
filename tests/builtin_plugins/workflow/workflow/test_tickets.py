import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handrail import Registry, ToolCall
from handrail_kit.patches import patch_effects
from handrail_workflow.tickets import frontmatter
from support.workflow import DISCOUNT, FEATURE_SCOPE, PLAN, QUICK_TESTS, SCENARIOS, SPEC, Agent

OLDER = """---
id: 012
type: feature # not a task
phase: implement
status: in_progress
scope:
  - `cart.py`: totals, with #3 in mind
    and a second line
out_of_scope: [taxes, "fees, all kinds"]
done_when: >
  it adds
  up
phase_skips:
  - "intake: agreed in person"
  - define-behavior: agreed too
  - 'plan-implementation: it''s small'
external_issue: https://tracker.example/issues/7#top
their_own_key: kept
---

# Add it up

**Goal:** Totals are right.

## Work Log

- 2026-01-01T00:00:00Z Started

## Notes
"""


def shown(project, name):
    return project.cli("ticket", "show", name, "--json").data


@pytest.mark.parametrize(
    "saved", [OLDER, "\ufeff" + OLDER.replace("\n", "\r\n"), OLDER.replace("\n", "\r")]
)
def test_a_ticket_from_another_tool_opens_as_it_is(agent, project, saved):
    path = project.write(".safeword-project/tickets/012-sum/ticket.md", saved)
    ticket = shown(project, "012")
    assert (ticket["id"], ticket["type"], ticket["title"]) == ("012", "feature", "Add it up")
    assert ticket["external_issue"] == "https://tracker.example/issues/7#top"
    assert ticket["scope"]["scope"] == ["`cart.py`: totals, with #3 in mind and a second line"]
    assert ticket["scope"]["out_of_scope"] == ["taxes", "fees, all kinds"]
    assert (ticket["scope"]["done_when"], ticket["goal"]) == (["it adds up"], "Totals are right.")
    assert "phase" not in agent.obstacles("sum")

    project.cli("ticket", "log", "012-sum", "tried\n---\nstatus: done")
    after = path.read_bytes().decode()
    assert set(OLDER.splitlines()) <= set(after.splitlines())
    assert after.count("\r\n") in (0, after.count("\n"))
    assert ("\r\n" in after) == ("\r\n" in saved)
    assert shown(project, "012")["work_log"][1].endswith("tried --- status: done")


@given(st.lists(st.text(min_size=1).filter(str.strip), min_size=1, max_size=3))
def test_any_text_stays_text_in_front_matter(items):
    text = frontmatter.updated("---\nid: A\n---\n", {"many": items, "one": items[0]})
    assert frontmatter.parse(text)[0] == {"id": "A", "many": items, "one": items[0]}


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("type: patch", "<<<<<<< HEAD\ntype: patch\n=======\ntype: task\n>>>>>>> x", "merge"),
        ("type: patch", "type: patch\ntype: task", "repeats the key `type`"),
        ("type: patch", "type patch", "line 4"),
        ("type: patch", "type: patch\nscope: [a", "closing `]`"),
        ("---\nid", "id", "does not start"),
    ],
)
def test_a_broken_ticket_is_named_and_can_be_repaired(agent, project, old, new, told):
    name = agent.open("fix", "patch") + "/ticket.md"
    sound = (project.root / name).read_text()
    assert agent.replace(name, old, new).stopped == ["workflow.ticket"]
    project.write(name, sound.replace(old, new))
    for message in (
        project.cli("ticket", "show", "--json").error["message"],
        project.cli("ticket", "list").stdout,
        project.cli("explain").stdout,
        agent.write("shop.py", DISCOUNT).before.reason,
    ):
        assert name in message
        assert told in message
    assert Agent(project, "two").write("other.py", "x = 1\n").fine
    assert agent.write(name, sound.replace("in_progress", "done")).stopped == ["workflow.done"]
    assert agent.write(name, sound).fine


def test_each_phase_asks_for_its_document(agent, project):
    folder = agent.open("coupons", "feature")

    def missing():
        return " ".join(project.cli("ticket", "advance", "--json").data["missing"])

    agent.run(FEATURE_SCOPE)
    assert "spec.md" in missing(), "A template is no spec"
    agent.write(f"{folder}/spec.md", SPEC + "\n#### R2: Prices stay above zero\n")
    assert missing() == ""
    assert "no scenario" in missing()
    agent.write(f"{folder}/test-definitions.md", SCENARIOS + "More in features/zero.feature.\n")
    assert missing() == ""
    assert "rule R2" in missing()
    assert agent.write("features/zero.feature", "@R2\nScenario: free\n Then it is 1\n").fine
    assert missing() == ""
    assert "Approach" in missing()
    assert agent.replace(
        f"{folder}/ticket.md", "slug:", "phase_skips: ['plan-implementation: no time']\nslug:"
    ).stopped == ["workflow.loosen"]
    agent.write(f"{folder}/impl-plan.md", PLAN.replace(" ", "\N{NO-BREAK SPACE}"))
    assert (missing(), missing()) == ("", "")
    assert project.cli("ticket", "advance", "--json").data["obstacles"][0]["code"] == "evidence"
    agent.write(f"{folder}/impl-plan.md", "")
    assert agent.write("shop.py", DISCOUNT).stopped == ["workflow.phase"]


def test_one_patch_may_bring_the_documents_and_the_phase(agent, project):
    folder = agent.open("coupons", "feature")
    agent.run(FEATURE_SCOPE)
    advance = f"*** Update File: {folder}/ticket.md\n-phase: intake\n+phase: implement\n"
    documents = {"spec.md": SPEC, "test-definitions.md": SCENARIOS, "impl-plan.md": PLAN}
    adds = "".join(
        f"*** Add File: {folder}/{name}\n" + "".join(f"+{line}\n" for line in text.splitlines())
        for name, text in documents.items()
    )
    for patch, rules in ((advance, ["workflow.phase"]), (advance + adds, [])):
        tool = ToolCall(name="patch", kind="write", effects=(*patch_effects(patch, project.root),))
        assert agent.event("before_tool", tool=tool).rules == rules


def test_one_agents_ticket_never_holds_up_another(agent, project, monkeypatch):
    agent.open("coupons", "feature")
    other = Agent(project, "two")
    assert other.write("other.py", "x = 1\n").fine
    assert other.run("handrail verify").fine
    assert shown(project, "coupons")["evidence"] is None
    assert project.cli("ticket", "show").exit_code == 0
    other.open("typo", "patch")
    assert other.write("other.py", "x = 2\n").fine
    assert agent.write("shop.py", DISCOUNT).stopped == ["workflow.phase"]
    assert "Coupons" in agent.run("handrail ticket show").output
    assert list(shown(project, "typo")["sessions"]) == ["two"]
    assert "Coupons" in agent.run("handrail ticket show").output

    successor = Agent(project, "three")
    agent.event("session_end")
    assert successor.write("shop.py", DISCOUNT).stopped == ["workflow.phase"]
    agent.event("prompt")
    later = time.time() + 3 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert successor.write("shop.py", DISCOUNT).stopped == ["workflow.phase"]


def test_blockers(agent):
    agent.open("first", "patch")
    agent.open("second", "patch", "--blocked-on first")
    assert "blocked on" in agent.write("shop.py", DISCOUNT).before.reason
    assert agent.run("handrail ticket set --blocked-on ''").exit_code == 2
    assert agent.run("handrail verify first").fine
    assert agent.run("handrail ticket close first").fine
    assert agent.write("shop.py", DISCOUNT).fine


def test_lightening_a_ticket_is_put_to_a_person(agent, project):
    folder = agent.open("coupons", "feature")
    assert agent.run("handrail ticket set --type patch").exit_code == 2
    for command in (
        "handrail --json ticket set --type patch --force",
        """handrail ticket set --input '{"type": "patch", "force": true}'""",
        "uv run handrail --cwd . ticket waive coupons intake because",
        f"rm -r {folder}",
        f"rm {folder}/record.jsonl",
    ):
        assert agent.run(command).before.verdict == "ask", command
    assert agent.replace(f"{folder}/ticket.md", "feature", "patch").stopped == ["workflow.loosen"]
    script = f"import pathlib; p = pathlib.Path('{folder}/ticket.md')\n"
    agent.write("scratch/s.py", script + "p.write_text(p.read_text().replace('feature', 'patch'))")
    assert agent.run("python scratch/s.py").after.rules == ["workflow.loosen"]
    agent.run("handrail verify")
    assert agent.run("handrail ticket close").stopped == ["workflow.loosen"]


def test_a_refactoring_task_closes_with_a_persons_waiver(agent):
    agent.open("tidy", "task")
    agent.run("handrail verify")
    assert agent.replace("shop.py", "prices", "amounts").fine
    agent.run("handrail verify")
    assert agent.obstacles() == ["red-green"]
    assert agent.run("handrail ticket waive tidy red-green only a rename", approved=True).after
    assert agent.run("handrail ticket close").fine


def test_report_accepts_what_was_closed_before_enrolment_only(project):
    done = "---\nid: {0}\nstatus: done\n---\n"
    project.write(".project/tickets/1-old/ticket.md", done.format(1))
    project.commit()
    project.policy("enrolled = true")
    project.commit()
    project.cli("ticket", "archive")
    project.write(".project/tickets/2-new/ticket.md", done.format(2))
    project.commit()
    data = Registry(project.context()).health("report")[-1].data
    assert (data["before_enrolment"], list(data["unproven"])) == (1, ["2"])
    assert "done, unproven" in project.cli("ticket", "list").stdout
    listed = project.cli("ticket", "list", "--all", "--json").data["tickets"]
    assert {each["id"]: each["unproven"] for each in listed} == {"1": False, "2": True}


def test_names_that_are_not_slugs(agent, project):
    assert "/tickets/" in project.cli("ticket", "new", "../../Über uns!", "--json").data["path"]
    assert shown(project, "über-uns")["title"] == "Über uns"
    assert project.cli("ticket", "new", "///", "--json").error["code"] == "usage"
    assert project.cli("ticket", "show", "../..", "--json").error["code"] == "no_ticket"


def test_a_repository_cannot_steer_writes_out_of_itself(agent, project, home):
    victim = project.write(home / "outside/victim", "mine")
    folder = project.root / agent.open("coupons", "task")
    for name in (".project/.local/.gitignore", folder / "record.jsonl"):
        (project.root / name).unlink()
        (project.root / name).symlink_to(victim)
    project.write(".project/.local/current", "")
    agent.run("handrail ticket show")
    agent.run(QUICK_TESTS)
    assert project.cli("verify", "coupons", "--json").error["code"] == "linked"
    project.policy(f"enrolled = true\n[paths]\nprojectRoot = '{victim.parent}'")
    agent.run("handrail ticket new elsewhere")
    assert (list(victim.parent.iterdir()), victim.read_text()) == ([victim], "mine")
    project.trust("handrail.toml")
    assert str(victim.parent) in project.cli("ticket", "new", "trusted", "--json").data["path"]


def test_slips_of_the_hand_get_a_clear_answer(agent, project):
    agent.open("fix", "patch")
    for slip in (
        ("ticket", "set", "--parent", "fix"),
        ("ticket", "set", "--blocked-on", "fix"),
        ("ticket", "log", "fix"),
        ("scope", "set", "--in", ""),
    ):
        assert project.cli(*slip, "--json").error["code"] == "usage", slip
    assert (
        project.cli("ticket", "log", "no id needed", "--json").data["work_log"][-1].endswith("ed")
    )
    assert project.cli("scope", "set", "--in", "a\\b\\", "--json").data["files_in"] == ["a/b/"]
    project.git("checkout", "-q", "--orphan", "unborn")
    assert project.cli("ticket", "show").exit_code == 0
    made = project.cli("ticket", "new", "bytes", "--title", "a\udcffb", "--json")
    assert (made.exit_code, shown(project, "bytes")["title"]) == (0, "a?b")
