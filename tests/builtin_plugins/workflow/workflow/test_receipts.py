import json

from support.workflow import DISCOUNT, Agent, shop


def failures(project, *target):
    done = project.cli("receipt", "validate", *target, "--json")
    assert done.exit_code == bool(done.data["failures"])
    return " ".join(done.data["failures"])


def test_a_receipt_claims_only_what_was_recorded(agent, project):
    path = project.root / agent.open("fix", "patch") / "receipt.json"
    agent.write("shop.py", DISCOUNT)
    project.cli("receipt", "draft")
    assert "draft" in failures(project)
    early = project.cli("receipt", "--json").data["receipt"]
    assert (early["status"], early["evidence"]) == ("incomplete", None)
    path.write_text(json.dumps(early | {"status": "complete", "unproven": []}))
    assert "`status` says" in failures(project)

    agent.run("handrail verify")
    agent.run("handrail ticket close")
    receipt = project.cli("receipt", "fill", "--json").data["receipt"]
    assert list(receipt["change"]["files"]) == ["shop.py"]
    project.commit()
    assert failures(project) == failures(project, path) == ""
    path.write_text(json.dumps(receipt | {"reviewed": True}))
    assert "`reviewed`" in failures(project)
    path.write_text(json.dumps(receipt))
    project.write("extra.py")
    assert "change.files.extra.py" in failures(project)
    path.write_text("[")
    assert project.cli("receipt", "fill", "--json").error["code"] == "bad_receipt"
    assert path.read_text() == "["


def test_outside_evidence_carries_its_provider_commit_and_limits(agent, project):
    agent.open("fix", "patch")
    scan = project.write("../scan.sarif", "{}")
    agent.run("handrail verify")
    attach = ("receipt", "attach", "--provider", "scanner", "--commit", "HEAD", "--artifact", scan)
    assert project.cli(*attach).exit_code == 2
    project.cli(*attach, "--limits", "Python only", "--path", ".", "--time", "today")
    assert project.cli("receipt", "validate", "--json").data["advisory"] == []
    agent.write("shop.py", DISCOUNT)
    agent.run("handrail verify")
    (kept,) = project.cli("receipt", "--json").data["receipt"]["outside_evidence"]
    assert kept["commit"] == project.git("rev-parse", "HEAD")
    assert "other content" in project.cli("receipt", "validate", "--json").data["advisory"][0]
    scan.write_text("edited")
    assert "artifact" in failures(project)


def test_later_work_stays_out_of_a_closed_tickets_receipt(agent, project):
    path = project.root / agent.open("fix", "patch") / "receipt.json"
    for command in ("verify", "ticket close", "receipt"):
        assert agent.run(f"handrail {command}").fine
    closed_on = path.read_text()
    project.write("later.py")
    assert project.cli("receipt", "fill", "fix").exit_code == 0
    assert path.read_text() == closed_on
    path.unlink()
    assert project.cli("receipt", "fill", "fix", "--json").error["code"] == "moved_on"


def test_a_required_provider_keeps_a_task_open_until_it_has_seen_the_content(project):
    provider = "[evidence.providers.scanner]\nrequired = true\nlimits = 'Python only'\n"
    agent = Agent(shop(project, provider))
    agent.open("docs", "task")
    attach = ("receipt", "attach", "--provider", "scanner", "--commit", "HEAD", "--json")
    agent.write("README.md", "# Shop\n")
    agent.run("handrail verify")
    (entry,) = project.cli(*attach).data["receipt"]["outside_evidence"]
    assert entry["limits"] == "Python only"
    assert agent.obstacles() == ["audit"]
    project.commit()
    project.cli(*attach)
    assert agent.obstacles() == []
