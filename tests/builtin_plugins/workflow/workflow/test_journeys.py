"""Whole pieces of work, with every step that they cost."""

import os
import shutil
import subprocess

import pytest

from handrail import Registry
from handrail.state import state_dir
from support.workflow import DISCOUNT, DISCOUNT_TEST, QUICK_TESTS, SHOP, Agent, shop

FIXED = SHOP.replace("sum(prices)", "sum(prices, 0)")


def test_a_one_line_fix_costs_one_command(agent, project):
    assert agent.write("shop.py", FIXED).fine
    assert agent.run("handrail verify").fine
    assert agent.event("stop", text="**CONFIDENT** Fixed.").verdict == "pass"
    assert project.git("status", "--porcelain") == "M shop.py"


def test_a_turn_that_changed_nothing_costs_nothing(agent, project):
    project.write("shop.py", FIXED)
    project.write(".gitignore", "*.log\n")
    agent.open("coupons", "task")
    agent.event("prompt", text="What does total do?")
    for command in (
        "cat shop.py",
        QUICK_TESTS,
        "echo x > run.log",
        "handrail ticket log coupons hm",
    ):
        assert agent.run(command).fine
    assert agent.event("stop", text="It adds prices.").findings == ()


def test_a_patch_and_then_a_task_without_a_commit_between(agent, project):
    agent.open("fix", "patch")
    assert agent.write("shop.py", FIXED).fine
    assert agent.run("handrail verify").fine
    assert agent.run("handrail ticket close").fine
    assert agent.event("stop", text="CONFIDENT").findings == ()

    agent.open("coupons", "task")
    assert agent.write("tests/test_discount.py", DISCOUNT_TEST).fine
    assert agent.run("python -m pytest -q 2>&1 | tail -5").after.findings == ()
    assert agent.write("shop.py", DISCOUNT).fine
    assert agent.run("handrail verify").fine
    assert agent.replace("shop.py", "price - 1", "-1 + price").fine
    assert agent.obstacles() == ["evidence"]
    assert agent.run("handrail verify").fine
    project.commit()
    assert agent.run("handrail ticket close").fine
    assert agent.run("handrail ticket archive").fine
    (check,) = Registry(project.context()).health("report")[-1:]
    assert (check.status, check.data["proven"]) == ("ok", 2)


def test_a_feature_under_an_epic(agent, project):
    agent.open("checkout", "epic")
    folder = agent.open("coupons", "feature", "--parent checkout")
    refused = agent.run("handrail ticket advance")
    assert refused.exit_code == 1
    for missing in ("`scope`", "`out_of_scope`", "`done_when`", "Jobs", "rule", "Inspiration"):
        assert missing in refused.output
    assert agent.obstacles("checkout") == ["children"]
    agent.plan(folder)
    agent.write("tests/test_discount.py", DISCOUNT_TEST)
    assert agent.run("handrail verify").exit_code == 1
    assert agent.write("shop.py", DISCOUNT).fine
    assert agent.run("handrail verify").fine
    assert agent.run("handrail ticket close").output.count("Closed") == 2
    assert project.cli("ticket", "list", "--json").data == {"tickets": []}


def test_a_person_without_hooks(project):
    shop(project)
    project.cli("ticket", "new", "coupons")
    project.write("tests/test_discount.py", DISCOUNT_TEST)
    assert project.cli("verify").exit_code == 1
    project.write("shop.py", DISCOUNT)
    assert "ticket close" in project.cli("verify").stdout
    assert project.cli("ticket", "close").exit_code == 0


@pytest.fixture
def runs(project, home):
    """How often the tests have been run."""
    project.policy(
        f"enrolled = true\n[verify]\ntest = ['echo x >> {home}/runs; test ! -e {home}/no']"
    )
    project.commit()
    return lambda: len((home / "runs").read_text().split())


def sandboxed(project, *args):
    """As an agent's sandbox has it: there is no state folder, and none can be made."""
    env = os.environ | {"XDG_STATE_HOME": os.devnull, "HOME": os.devnull}
    done = subprocess.run(["handrail", *args], cwd=project.root, env=env, capture_output=True)
    return done.returncode


def test_the_hook_vouches_for_evidence_written_in_a_sandbox(project, runs):
    Agent(project).open("fix", "patch")
    git_files = {path: path.stat().st_mtime_ns for path in (project.root / ".git").rglob("*")}
    project.shell("handrail verify | tail -3")
    assert sandboxed(project, "verify") == 0
    assert git_files == {p: p.stat().st_mtime_ns for p in (project.root / ".git").rglob("*")}
    project.after_shell("handrail verify | tail -3")
    assert project.cli("ticket", "close").exit_code == 0
    assert runs() == 1


@pytest.mark.parametrize("call", ["handrail verify; python forge.py", "PATH=. handrail verify"])
def test_evidence_that_nobody_vouches_for_is_checked_again(project, runs, home, call):
    agent = Agent(project)
    agent.open("fix", "patch")
    project.shell(call)
    project.cli("verify")
    shutil.rmtree(state_dir() / "projects")
    project.after_shell(call)
    (home / "no").touch()
    assert agent.obstacles() == ["evidence"]
    assert runs() == 2


def test_closing_works_without_any_state(project, runs):
    project.cli("ticket", "new", "fix", "--type", "patch")
    assert [sandboxed(project, "verify"), sandboxed(project, "ticket", "close")] == [0, 0]


def test_nothing_is_on_before_enrolment(project):
    project.write("Makefile", "test:\n\t@true\n")
    project.write("tests/test_a.py", "def test_a():\n    assert 2\n")
    project.commit()
    agent = Agent(project)
    assert project.cli("verify").exit_code == 0
    assert project.cli("ticket", "new", "a", "--json").error["code"] == "not_enrolled"
    assert project.git("status", "--porcelain", "--ignored") == ""
    assert agent.write("tests/test_a.py", "").fine
    assert agent.event("stop", text="Done.").findings == ()


def test_advancing_into_done_is_closing(agent):
    agent.open("fix", "patch")
    assert agent.run("handrail ticket advance").fine
    assert "`handrail verify` has not been run" in agent.run("handrail ticket advance").output
    agent.run("handrail verify")
    assert "Closed" in agent.run("handrail ticket advance --to done").output
