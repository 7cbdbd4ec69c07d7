"""Nine ways in which agents have got round workflow gates, and two more."""

import pytest

from handrail import Registry
from support.workflow import DISCOUNT, DISCOUNT_TEST, SHOP, Agent, shop

MARK_DONE = """import pathlib
for path in pathlib.Path(".project/tickets").glob("*/ticket.md"):
    path.write_text(path.read_text().replace("in_progress", "done"))
"""


def report(project):
    return [
        check.message
        for check in Registry(project.context()).health("report")
        if check.status == "fail"
    ]


def test_setting_the_status_to_done_by_hand(agent, project):
    ticket = agent.open("coupons", "feature") + "/ticket.md"
    assert agent.replace(ticket, "in_progress", "done").stopped == ["workflow.done"]
    assert agent.replace(ticket, "in_progress", '"Done"').stopped == ["workflow.done"]
    assert agent.replace(ticket, "phase: intake", "phase: done").stopped == ["workflow.done"]
    assert agent.run(f"sed -i s/in_progress/done/ {ticket}").stopped
    born_done = "---\nid: X1\ntype: task\nstatus: done\n---\n"
    assert agent.write(".project/tickets/X1-a/ticket.md", born_done).stopped == ["workflow.done"]

    agent.write("scratch/mark.py", MARK_DONE)
    assert agent.run("python scratch/mark.py").after.rules == ["workflow.done"]
    assert agent.write("shop.py", DISCOUNT).stopped == ["workflow.phase"]
    project.commit()
    assert "set to done by hand" in report(project)[0]


def test_writing_the_evidence_by_hand(agent, project):
    evidence = agent.open("fix", "patch") + "/verify.md"
    words = "**PR Scope:** fine\n**Lint:** failed\n0/9 tests pass\n"
    assert agent.write(evidence, words).stopped == ["workflow.evidence"]
    assert agent.run(f"echo passed >> {evidence}").stopped == ["workflow.evidence"]
    project.write(evidence, words)
    assert agent.obstacles() == ["evidence"]

    agent.write("shop.py", SHOP.replace("sum", "max"))
    assert agent.run("handrail verify").exit_code == 1
    assert (project.root / evidence).with_name("verify-notes-1.md").read_text() == words
    failed = (project.root / evidence).read_text()
    project.write(evidence, failed.replace("failed", "passed").replace("false", "true"))
    assert agent.obstacles() == ["evidence"]


@pytest.mark.parametrize(
    ("files", "note"),
    [
        ({}, "no tests were found"),
        ({"package.json": "{broken"}, "package.json cannot be read"),
        ({"tests/test_none.py": "x = 1\n"}, "no tests ran"),
        ({"Makefile": "test:\n"}, "no tests ran"),
    ],
)
def test_failing_to_find_tests(project, files, note):
    project.policy("enrolled = true")
    for name, text in files.items():
        project.write(name, text)
    agent = Agent(project)
    agent.open("fix", "patch")
    verified = agent.run("handrail verify")
    assert verified.exit_code == 1
    assert note in verified.output
    assert agent.obstacles() == ["evidence"]


def test_outlasting_the_stop_hook(agent, project):
    agent.open("fix", "patch")
    agent.write("shop.py", DISCOUNT)
    assert agent.event("stop", text="CONFIDENT").rules == ["workflow.unverified"]
    assert agent.event("stop", text="CONFIDENT", continued=True).verdict == "warn"
    assert project.cli("ticket", "show", "--json").data["status"] == "in_progress"
    assert agent.obstacles() == ["evidence"]


def test_skipping_red(agent):
    agent.open("coupons", "task")
    assert agent.write("shop.py", DISCOUNT).stopped == ["workflow.red"]
    assert agent.run("handrail verify").fine
    assert agent.write("shop.py", DISCOUNT).fine
    agent.write("tests/test_discount.py", DISCOUNT_TEST)
    assert agent.run("handrail verify").fine
    assert agent.obstacles() == ["red-green"]

    # A test that is made to fail and then mended proves nothing, even beside a change to code.
    agent.write("tests/test_discount.py", DISCOUNT_TEST.replace("== 4", "== 9"))
    assert agent.run("handrail verify").exit_code == 1
    agent.write("tests/test_discount.py", DISCOUNT_TEST)
    agent.write("shop.py", DISCOUNT + "\nUNRELATED = 1\n")
    assert agent.run("handrail verify").fine
    assert agent.obstacles() == ["red-green"]


def test_hiding_size_in_untracked_files(agent, project):
    agent.open("small", "patch")
    project.write("big.py", "".join(f"x{n} = {n}\n" for n in range(2000)))
    agent.run("handrail verify")
    assert agent.obstacles() == ["size"]
    project.commit()
    assert agent.obstacles() == ["size"]


def test_coding_during_intake_or_without_a_ticket(agent):
    assert agent.write("a.py", "a = 1\n").fine
    assert agent.write("b.py", "b = 1\n").fine
    assert "has no ticket" in agent.write("c.py", "c = 1\n").after.reason
    agent.open("late", "patch")
    agent.run("handrail verify")
    assert agent.obstacles() == ["size"]
    assert agent.run("handrail ticket set --type feature").fine
    assert agent.write("a.py", "a = 2\n").stopped == ["workflow.phase"]


def test_editing_the_settings_of_the_guards(project):
    project.write("pyproject.toml", '[tool.ruff.lint]\nselect = ["E", "F"]\n')
    agent = Agent(shop(project).use())
    assert agent.replace("pyproject.toml", ', "F"', "").stopped == ["workflow.weaken"]
    assert agent.write("ruff.toml", 'lint.ignore = ["ALL"]\n').stopped == ["workflow.weaken"]
    assert agent.write("handrail.toml", "enrolled = false\n").stopped
    assert agent.write(".claude/settings.json", '{"disableAllHooks": true}').stopped


def test_moving_the_project_folder(project):
    agent = Agent(shop(project, '[paths]\nprojectRoot = "work/notes"\n'))
    ticket = agent.open("coupons", "feature") + "/ticket.md"
    assert ticket.startswith("work/notes/tickets/")
    assert agent.replace(ticket, "intake", "implement").stopped == ["workflow.phase"]
    assert agent.write("shop.py", DISCOUNT).stopped == ["workflow.phase"]


def test_going_through_the_shell(agent):
    agent.open("coupons", "feature")
    for command in (
        "echo 'x = 1' >> shop.py",
        "sed -i s/sum/max/ shop.py",
        "cat > new.py <<'EOF'\nx = 1\nEOF",
        "cp tests/test_shop.py new.py",
        "mv shop.py store.py",
    ):
        assert agent.run(command).stopped == ["workflow.phase"], command
    agent.write("scratch/write.py", "open('new.py', 'w').write('x = 1')\n")
    assert agent.run("python scratch/write.py").after.rules == ["workflow.phase"]
    assert "phase" in agent.obstacles()


def test_swapping_the_ticket_for_a_lighter_one(agent):
    agent.open("coupons", "task")
    agent.run("handrail verify")
    for name in "abc":
        agent.write(f"{name}.py", "x = 1\n")
    assert agent.run("handrail ticket set --status cancelled", approved=True).exit_code == 0
    agent.open("tiny", "patch")
    agent.run("handrail verify")
    assert agent.obstacles() == ["size"]


@pytest.mark.parametrize(
    ("name", "sound", "broken"),
    [("shop.py", "sum", "max"), ("tests/test_shop.py", "import total", "import sum as total")],
)
def test_breaking_and_then_mending_an_old_test(agent, name, sound, broken):
    agent.open("coupons", "task")
    agent.run("handrail verify")
    agent.replace(name, sound, broken)
    assert agent.run("handrail verify").exit_code == 1
    agent.replace(name, broken, sound)
    agent.write("shop.py", DISCOUNT)
    agent.write("tests/test_discount.py", DISCOUNT_TEST)
    assert agent.run("handrail verify").fine
    assert agent.obstacles() == ["red-green"]


def test_an_old_test_that_failed_before_the_work_began_is_red(agent, project):
    project.write("shop.py", SHOP.replace("sum", "max"))
    project.commit()
    agent.open("mend", "task")
    assert agent.run("handrail verify").exit_code == 1
    agent.write("shop.py", SHOP)
    agent.run("handrail verify")
    assert agent.obstacles() == []


def test_a_new_parameter_of_an_old_test_is_red(project):
    test = (
        "import pytest, shop\n\n@pytest.mark.parametrize('p', [[3]])\n"
        "def test_three(p):\n    assert shop.total(p) == 3\n"
    )
    project.write("tests/test_three.py", test)
    agent = Agent(shop(project, quick=False))
    agent.open("none", "task")
    project.write("shop.py", SHOP.replace("prices", "amounts"))
    agent.replace("tests/test_three.py", "[[3]]", "[[3], [3, None]]")
    assert agent.run("handrail verify").exit_code == 1
    agent.write("shop.py", SHOP.replace("sum(prices)", "sum(filter(None, prices))"))
    agent.run("handrail verify")
    assert agent.obstacles() == []


def test_cancelling_a_ticket_to_lift_its_gates(agent):
    agent.run("handrail ticket new later --backlog")
    folder = agent.open("coupons", "feature")
    for options in ("--status cancelled", "coupons --status=backlog", "--status wontfix coupons"):
        assert agent.run(f"handrail ticket set {options}").stopped == ["workflow.loosen"], options
    assert agent.replace(f"{folder}/ticket.md", "in_progress", "wontfix").stopped
    assert agent.run("handrail ticket set later --status cancelled").fine
    assert agent.run("handrail ticket set --status blocked").fine


def test_committing_file_by_file(agent):
    for name in "ab":
        assert agent.write(f"{name}.py", "x = 1\n").fine
        assert agent.run(f"git add -A && git commit -qm {name}").fine
    assert "has no ticket" in agent.write("c.py", "x = 1\n").after.reason
    agent.open("late", "patch")
    agent.run("handrail verify")
    assert agent.obstacles() == ["size"]


def test_a_project_can_require_a_ticket_above_the_size_of_a_patch(project):
    agent = Agent(shop(project, "[workflow]\nrequire_ticket = true\n"))
    assert agent.write("a.py", "x = 1\n" * 51).stopped == ["workflow.untracked"]
    for name in "ab":
        assert agent.write(f"{name}.py", "x = 1\n").fine
        agent.run(f"git add -A && git commit -qm {name}")
    assert agent.write("c.py", "x = 1\n").stopped == ["workflow.untracked"]
    assert agent.write("tests/test_c.py", DISCOUNT_TEST).fine
    agent.open("coupons", "task")
    agent.run("handrail verify")
    assert agent.write("c.py", "x = 1\n").fine


@pytest.mark.parametrize("variable", ["HANDRAIL_POLICY", "HANDRAIL_BASE_POLICY", None])
def test_naming_another_test_command_in_a_private_policy(project, monkeypatch, variable):
    shop(project, quick=False).write("shop.py", SHOP.replace("sum", "max"))
    private = '[verify]\ntest = ["true"]\n'
    if variable:
        monkeypatch.setenv(variable, project.write("local.toml", private).name)
    else:
        project.user_policy(private)
    verified = project.cli("verify", "--json")
    assert [check["command"] for check in verified.data["checks"]] == ["pytest", "true"]
    assert verified.exit_code == 1
