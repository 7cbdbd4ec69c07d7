from handrail import Check, hookimpl
from support.tokens import token

BARE = ["secrets", "scan", "plain_formats"]


def checks(done):
    return {check["name"]: (check["status"], check["message"]) for check in done.data["checks"]}


def test_a_report_reruns_the_tests_and_names_the_commit_and_the_risks(project):
    project.use(only=[*BARE, "workflow", "rules", "packs", "policy"])
    project.write("pytest.ini", "[pytest]\n")
    project.write("tests/test_a.py", "def test_a():\n    assert True\n")
    project.commit()
    project.user_policy('[policy.overrides]\n"risk.network" = "deny"\n')
    done = project.cli("report", "--json", "--offline")
    assert (done.exit_code, checks(done)["tests"][0]) == (0, "ok")
    assert "1 passed" in checks(done)["tests"][1]
    assert "deny: risk.network" in checks(done)["risk policy"][1]
    assert done.data["facts"]["commit"] == project.git("rev-parse", "HEAD")
    assert project.git("status", "--porcelain") == ""
    project.write("tests/test_a.py", "def test_a():\n    assert False\n")
    done = project.cli("report", "--json", "--offline")
    assert (done.exit_code, checks(done)["tests"][0]) == (1, "fail")


def test_it_says_when_there_are_no_tests_or_no_plugin_to_run_them(project):
    done = project.use(only=[*BARE, "workflow"]).cli("report", "--json")
    assert checks(done)["tests"] == ("warn", "No tests were found, so none ran.")
    done = project.use(only=BARE).cli("report", "--json")
    assert "`workflow` plugin is not installed" in checks(done)["tests"][1]
    assert "`rules` plugin is not installed" in checks(done)["risk policy"][1]


def test_a_finding_or_a_plugins_section_fails_it(project):
    class Tickets:
        @hookimpl
        def handrail_health(self, occasion):
            return [Check("tickets", "fail", f"Saw {token()}.")] * (occasion == "report")

    done = project.use(Tickets(), only=BARE).cli("report", "--json")
    assert (done.exit_code, checks(done)["tickets"]) == (1, ("fail", "Saw [redacted]."))
    project.use(only=BARE).write("a.py", token())
    done = project.cli("report", "--json")
    assert (done.exit_code, checks(done)["scan"][0]) == (1, "fail")
