"""Reviewers here are small programs; the tests marked `hosts` use the real CLIs."""

import json
import shutil
import sys
from hashlib import sha256
from pathlib import Path

import pytest

from handrail import ToolCall, Write
from support import real_hosts

APPROVE = json.dumps({"verdict": "approve", "summary": "Fine.", "findings": []})
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" + "kLmNoPqRsTuVwXyZ"


@pytest.fixture
def work(project):
    project.git("switch", "-qc", "topic")
    project.write("a.py", "committed = 1\n")
    project.commit()
    project.write("new.py", f"untracked = '{TOKEN}'\n")
    return project


@pytest.fixture
def cli(work, home, monkeypatch):
    """Puts a stand-in for a host's program on a PATH that holds no real one."""
    (home / "bin").mkdir()
    for tool in ("git", "sh", "cat", "sleep"):
        (home / "bin" / tool).symlink_to(shutil.which(tool))
    monkeypatch.setenv("PATH", str(home / "bin"))

    def install(name, answer=APPROVE, then=""):
        script = f"#!/bin/sh\ncat > {home}/{name}.prompt\necho '{answer}'\n{then}\n"
        work.write(home / "bin" / name, script).chmod(0o755)

    return install


def review(project, *args):
    return project.cli("review", *args, "--json")


def test_a_verdict_survives_a_commit_but_not_an_edit(work, cli, home, monkeypatch):
    cli("claude"), cli("codex")
    monkeypatch.setenv("CLAUDECODE", "1")
    assert review(work, "status").data["state"] == "missing"
    before = work.git("status", "--porcelain"), work.git("count-objects")
    done = review(work, "run").data
    assert (done["passing"], done["independence"]) == (True, "cross-agent")
    assert (work.git("status", "--porcelain"), work.git("count-objects")) == before
    prompt = (home / "codex.prompt").read_text()
    assert "+committed" in prompt and "+untracked" in prompt and TOKEN not in prompt
    work.write(".project/tickets/T/verify.md")
    work.commit()
    assert review(work, "status").exit_code == 0
    work.write("a.py", "committed = 2\n")
    stale = review(work, "status")
    assert (stale.exit_code, stale.data["state"]) == (1, "stale")


def test_the_label_says_what_really_happened(work, cli):
    cli("claude"), cli("codex")
    assert review(work).data["independence"] == "unknown"
    tool = ToolCall(name="Write", kind="write", effects=(Write(path=work.root / "a.py"),))
    work.event("before_tool", tool=tool, host="claude")
    cli("codex", then="exit 3")
    done = review(work, "run", "--author", "claude").data
    assert (done["independence"], done["review"]["reviewer"]) == ("same-agent", "claude")
    assert "codex exited with 3" in done["review"]["failures"][0]
    assert review(work, "run", "--author", "codex").data["independence"] == "same-agent"
    work.user_policy("[review]\ncross_agent_only = true\n")
    assert review(work, "status").data["state"] == "not_independent"
    assert review(work, "run").error["code"] == "no_reviewer"


def test_only_a_clean_approval_of_all_the_work_passes(work, cli):
    blocking = {"verdict": "approve", "findings": [{"severity": "blocking", "message": "Lost."}]}
    cli("codex", json.dumps(blocking))
    assert review(work, "run").data["state"] == "changes_requested"
    cli("codex", "Looks good, approve")
    assert "gave no verdict" in review(work, "run").error["message"]
    cli("codex", then=f"echo more >> {work.root}/a.py")
    assert review(work, "run").data["state"] == "stale"
    cli("codex")
    assert review(work, "run", "--base", "HEAD").data["passing"]
    assert not review(work, "status").data["passing"]


def test_plans_are_bound_to_their_text(work, cli):
    cli("claude")
    work.write("plan.md", "One.\nTwo.\n")
    assert review(work, "run", "plan", "--file", "plan.md").data["passing"]
    work.write("plan.md", "\ufeffOne.\r\nTwo.\r\n")
    assert review(work, "status", "plan", "--file", "plan.md").data["passing"]
    assert not review(work, "status", "scenarios", "--file", "plan.md").data["passing"]
    work.write("plan.md", "Three.\n")
    assert not review(work, "status", "plan", "--file", "plan.md").data["passing"]


def test_the_workflow_can_require_a_review_of_all_of_a_tickets_work(work, cli, home, monkeypatch):
    def obstacles():
        return [each["code"] for each in work.cli("ticket", "show", "--json").data["obstacles"]]

    cli("codex")
    monkeypatch.setenv("PATH", f"{home / 'bin'}:{Path(sys.executable).parent}")
    settings = '[workflow]\nrequire_review = "independent"\n[paths]\nproject_root = "notes"\n'
    work.policy(f"enrolled = true\n{settings}", trusted=True)
    work.write("test_it.py", "def test_it():\n    assert 1 + 1 == 2\n")
    work.commit()
    work.git("branch", "-M", "main")
    ticket = work.cli("ticket", "new", "export", "--goal", "Export it all.", "--json").data
    work.write("export.py", "exported = 1\n")
    work.commit()
    work.cli("ticket", "waive", ticket["id"], "red-green", "Nothing to test.")
    assert work.cli("verify").exit_code == 0
    assert review(work).data["passing"] and "review" in obstacles()
    assert review(work, "run", "--author", "claude").data["independent"]
    prompt = (home / "codex.prompt").read_text()
    assert "+exported" in prompt and "Export it all." in prompt
    work.write(f"{ticket['path']}/impl-plan.md", "Steps.\n")
    assert obstacles() == []
    assert review(work, "run", "plan").data["passing"]


def test_without_another_agent_the_author_gives_a_labelled_self_review(work, cli):
    asked = review(work, "run")
    assert asked.exit_code == 1
    assert "+untracked" in asked.data["self_review"] and TOKEN not in asked.stdout
    assert review(work, "run", "--answer", "fine").error["code"] == "usage"
    done = review(work, "run", "--answer", APPROVE).data
    assert (done["passing"], done["independent"]) == (True, False)
    assert done["independence"] == "self-review"
    cli("codex")
    assert review(work, "run", "--answer", APPROVE).error["code"] == "usage"


@pytest.mark.parametrize(("required", "closes"), [("self", True), ("any", False)])
def test_a_self_review_closes_a_ticket_only_if_the_project_says_so(work, cli, required, closes):
    work.policy(
        f"enrolled = true\n[workflow]\nrequire_review = '{required}'\n[verify]\ntest = ['true']"
    )
    work.cli("ticket", "new", "docs")
    work.write("README.md", "# Changed\n")
    work.cli("verify")
    review(work, "run", "--answer", APPROVE)
    assert (work.cli("ticket", "close").exit_code == 0) is closes


def test_refusals(work, cli):
    assert review(work, "run", "--offline").error["code"] == "offline"
    cli("codex", then="sleep 30")
    work.policy("[review]\ntimeout_seconds = 1\n")
    assert "took over 1 seconds" in review(work, "run").error["message"]
    work.policy("[review]\nmax_bytes = 10\n")
    assert review(work, "run").error["code"] == "over_limit"
    work.commit()
    assert review(work, "run", "--base", "HEAD").error["code"] == "nothing_to_review"


def test_the_stored_format_opens(work):
    store = work.context().project_store("review")
    work.write(store.path, (Path(__file__).parents[3] / "formats/review-v1.json").read_bytes())
    work.write("plan.md", "One.\n")
    assert review(work, "status", "plan", "--file", "plan.md").data["independence"] == "cross-agent"


@pytest.mark.hosts
@pytest.mark.parametrize(("author", "reviewer"), [("claude", "codex"), ("codex", "claude")])
def test_the_real_clis_review_each_other(work, home, author, reviewer):
    work.write(home / ".codex/config.toml", "\n".join(real_hosts.CODEX_SETTINGS))
    argv = [sys.executable, "-m", "handrail", "review", "run", "--author", author, "--json"]
    steps = [real_hosts.say(f"```json\n{APPROVE}\n```")] * 3
    session = real_hosts.run_isolated(argv, home, work.root, steps)
    done = json.loads(session.output)["data"]
    assert (done["passing"], done["review"]["reviewer"]) == (True, reviewer), done
    (request,) = (json.loads(each) for each in session.requests if "+committed" in each)
    assert TOKEN not in json.dumps(request)
    assert not {"Bash", "Write", "exec_command"} & {t.get("name") for t in request.get("tools", [])}


def test_the_plan_is_that_of_the_checkouts_ticket(work, cli, home):
    cli("claude")
    work.policy("enrolled = true")
    for slug in ("mine", "later"):
        folder = work.cli("ticket", "new", slug, "--json").data["path"]
        work.write(f"{folder}/impl-plan.md", f"The plan of {slug}\n")
    ticket = work.root / folder / "ticket.md"
    ticket.write_text(ticket.read_text().replace("last_modified: 20", "last_modified: 30"))
    work.cli("ticket", "start", "mine")
    assert review(work, "run", "plan").exit_code == 0
    assert "The plan of mine" in (home / "claude.prompt").read_text()


def test_a_default_branch_named_trunk_is_the_base(project, cli, home):
    cli("claude")
    project.git("branch", "-M", "trunk")
    project.git("switch", "-qc", "feature")
    project.write("app.py", "committed on the branch\n")
    project.commit()
    assert review(project, "run").exit_code == 0
    assert "+committed on the branch" in (home / "claude.prompt").read_text()


def test_an_edit_that_git_does_not_look_at_is_reviewed(work, cli, home):
    cli("claude")
    work.git("update-index", "--assume-unchanged", "README.md")
    assert review(work, "run").exit_code == 0
    work.write("README.md", "hidden edit\n")
    assert review(work, "status").data["state"] == "stale"
    assert review(work, "run").exit_code == 0
    assert "+hidden edit" in (home / "claude.prompt").read_text()


def test_the_hash_of_a_diff_stays_as_stored_verdicts_have_it(work):
    for name in ("a-b", "a/b", "ü"):
        work.write(name)
    reported = review(work, "status").data["hash"]
    work.git("add", "-A")
    assert reported == sha256(work.git("ls-files", "--stage", "-z").encode()).hexdigest()
