import json
import os

from handrail import Registry
from handrail.state import state_dir
from support.workflow import DISCOUNT, Agent, shop


def test_one_reminder_and_never_a_loop(agent):
    agent.write("shop.py", DISCOUNT)
    first = agent.event("stop", text="I am not CONFIDENT yet.")
    assert first.rules == ["workflow.unverified", "workflow.verdict"]
    # This host says nothing of a continuation, and delivers the reminder as a prompt.
    agent.event("prompt", text=first.reason)
    agent.write("shop.py", DISCOUNT + "\n")
    assert not agent.event("stop", text="Done.").verdict.stops
    assert agent.event("stop", text="Done.").findings == ()


def test_blocked_needs_no_evidence_and_prose_no_tests(agent):
    agent.write("shop.py", DISCOUNT)
    assert agent.event("stop", text="**BLOCKED** Which currency?").findings == ()
    agent.write("README.md", "# Shop\n")
    agent.write("docs/guide.md", "# Guide\n")
    assert agent.event("stop", text="Reworded.").findings == ()


def test_an_edit_that_is_taken_back_needs_nothing(agent, project):
    agent.write("shop.py", DISCOUNT)
    assert agent.run("git checkout -q shop.py").fine
    assert agent.event("stop", text="That was no help, so I undid it.").findings == ()


def test_committing_does_not_stand_in_for_verifying(agent):
    agent.write("shop.py", DISCOUNT)
    agent.run("git commit -qam Discount")
    assert agent.event("stop", text="CONFIDENT").rules == ["workflow.unverified"]


def test_small_fixes_in_separate_turns_do_not_add_up(agent):
    for name in "abcd":
        agent.event("prompt", text="Another fix, please.")
        assert agent.write(f"{name}.py", "x = 1\n").fine
        assert agent.run(f"git add -A && git commit -qm {name}").fine


def test_verdicts_hold_when_nothing_can_be_stored(agent, project):
    project.cli("ticket", "new", "coupons", "--type", "feature")
    project.write(state_dir() / "sessions", "a file where a folder belongs")
    assert agent.write("shop.py", DISCOUNT).stopped == ["workflow.phase"]
    assert agent.run("python -V").fine


def test_explain_speaks_plainly_at_each_step(agent, project):
    def told():
        return project.cli("explain").stdout

    assert "No work is under way" in told()
    agent.write("shop.py", DISCOUNT)
    assert "belong to no ticket" in told()
    agent.open("fix-totals", "patch")
    assert '"Fix totals"' in told()
    assert "Next: Run `handrail verify" in told()
    agent.run("handrail verify")
    assert "only needs to be closed" in told()


def test_the_boundary_check_only_warns(agent, project):
    assert Registry(project.context()).health("commit") == []
    project.cli("ticket", "new", "coupons", "--type", "feature")
    project.write("shop.py", DISCOUNT)
    project.write(".project/tickets/9-x/ticket.md", "---\nstatus: done\n---\n")
    project.git("add", "-A")
    checks = Registry(project.context()).health("commit")
    assert {check.status for check in checks} == {"warn"}
    assert "by hand" in checks[0].message
    assert len(checks) == 2


def test_a_required_review(project, home, monkeypatch):
    answer = json.dumps({"verdict": "approve", "summary": "Fine.", "findings": []})
    for name in ("claude", "codex"):
        script = f"#!/bin/sh\ncat >/dev/null\necho '{answer}'\n"
        project.write(home / "bin" / name, script).chmod(0o755)
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    agent = Agent(shop(project, "[workflow]\nrequire_review = 'independent'\n"))
    agent.open("docs", "task")
    agent.write("README.md", "# Shop\n")
    agent.run("handrail verify")
    assert agent.obstacles() == ["review"]
    project.use(only=["workflow", "review", "secrets", "claude", "codex"])
    suggested = project.cli("ticket", "close", "--json").data["next_step"].split("`")[1].split()
    assert project.cli(*suggested[1:]).exit_code == 0
    assert "no passing independent review" in project.cli("ticket", "close").stdout
    project.cli(*suggested[1:], "--author", "claude")
    project.commit()
    assert agent.obstacles() == []


def test_knowledge(project):
    paths = (
        '[paths]\npersonas = "docs/people.md"\n[docs]\nsources = [{type="local", path="gone"}]\n'
    )
    agent = Agent(shop(project, paths))
    glossary = project.write(".project/glossary.md", "mine")
    created = project.cli("knowledge", "init", "--json").data["created"]
    assert created == [".project/principles.md", ".project/surfaces.md"]
    assert glossary.read_text() == "mine"
    failed = [
        check.name
        for check in Registry(project.context()).health("doctor")
        if check.status == "fail"
    ]
    assert {"paths.personas", "docs.sources"} <= set(failed)

    project.cli("knowledge", "learn", "Dates are UTC", "--covers", "exports")
    assert project.cli("knowledge", "learn", "dates are utc", "--covers", "x").exit_code == 2
    agent.write(".project/learnings/seeds.md", "# Seeds need Docker\r\n\r\nCovers: set-up\r\n")
    index = project.root / ".project/learnings/INDEX.md"
    assert index.read_text().splitlines()[-2:] == [
        "- [Dates are UTC](dates-are-utc.md): exports",
        "- [Seeds need Docker](seeds.md): set-up",
    ]
    index.write_text("My own index")
    project.cli("knowledge", "index")
    assert index.read_text() == "My own index"


def test_a_required_audit(project):
    agent = Agent(shop(project, "[workflow]\nrequire_audit = true\n"))
    agent.open("docs", "task")
    agent.run("handrail verify")
    assert agent.obstacles() == ["audit"]
    policy = project.root / "handrail.toml"
    policy.write_text(policy.read_text() + "audit = ['true']\n")
    agent.run("handrail verify --offline")
    assert agent.obstacles() == ["audit"]
    agent.run("handrail verify")
    assert agent.obstacles() == []
