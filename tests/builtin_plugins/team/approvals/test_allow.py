import tomllib

import pytest

from handrail.settings import user_policy_file
from handrail.testing import Project
from support.demo_gates import DemoGate, DemoRedactor

RULE = '[[rules.rule]]\nid = "team.db"\nreason = "No."\ntools = "mcp__db__*"\n'


def allow(project, stop, *options, answer="y\n"):
    assert stop.verdict.stops
    return project.cli("allow", stop.id, *options, stdin=answer, person=True)


def test_the_exception_covers_this_rule_and_this_command_in_this_folder(project, home):
    project.user_policy('# Mine\r\nlevel = "standard"\r\n[guard]\r\nenabled = true\r\n')
    stop = project.shell("npm publish")
    run = allow(project, stop)
    assert '  rule = "package.publish"\n  command = "npm publish"' in run.stderr
    written = user_policy_file().read_bytes()
    assert written.startswith(b"# Mine\r\n") and written.count(b"\n") == written.count(b"\r\n")
    for command in ("npm publish", "npm publish", "npm publish && echo done"):
        assert project.shell(command).verdict == "pass"
    assert project.cli("approve", "--json").data["waiting"] == []
    for command in ("npm publish --tag beta", "cargo publish", "npm publish; cargo publish"):
        assert project.shell(command).verdict.stops
    assert Project.create(home / "other").shell("npm publish").verdict.stops
    assert "approvals.allow" in project.cli("status").stdout
    assert f"handrail allow {stop.id}" in project.cli("log").stdout
    allow(project, stop)
    assert user_policy_file().read_bytes() == written


def test_a_file_tool_is_allowed_for_that_file_alone(project):
    project.policy('[policy]\nprotected_paths = ["db/"]')
    allow(project, project.propose("db/[1]*.sql", "one"))
    assert project.propose("db/[1]*.sql", "two").verdict == "pass"
    assert project.shell("echo three > 'db/[1]*.sql'").verdict == "pass"
    assert project.propose("db/1a.sql", "one").verdict == "deny"
    assert project.shell("touch 'db/[1]*.sql' db/2.sql").verdict == "deny"


def test_another_tool_is_allowed_with_its_exact_input(project):
    def query(sql):
        return project.tool("mcp__db__run", kind="mcp", input={"text": sql})

    project.policy(RULE)
    allow(project, query("select 1"))
    assert (query("select 1").verdict, query("select 2").verdict) == ("pass", "deny")


@pytest.mark.parametrize(
    "present",
    [
        "",
        'level = "standard"',
        '[approvals]\nallow = [{ rule = "a", command = "b" }]',
        '[[approvals.allow]]\nrule = "a"\ncommand = "b"\n[guard]\nenabled = true',
    ],
)
def test_a_projects_exception_is_trusted_and_portable(project, present):
    file = project.policy(present, trusted="approvals" in present)
    project.write("web/package.json", "{}")
    allow(project, project.shell("npm publish", cwd="web"), "--project")
    exception = tomllib.loads(file.read_text())["approvals"]["allow"][-1]
    assert exception == {"rule": "package.publish", "command": "npm publish", "folder": "web"}
    assert project.shell("cd web && npm publish").verdict == "pass"
    project.cli("trust", "--revoke")
    assert project.shell("npm publish", cwd="web").verdict.stops


def test_allowing_does_not_trust_the_rest_of_a_projects_file(project):
    project.policy("[guard]\nenabled = false")
    allow(project, project.shell("npm publish"), "--project")
    assert project.shell("npm publish").verdict == "pass"
    project.write("README.md", "edited\n")
    assert project.shell("git reset --hard").verdict.stops


def test_nothing_is_written_without_a_person_or_with_a_secret(project):
    project.use(DemoGate(), DemoRedactor(), only=["approvals", "policy"])
    stop = project.shell("deny a")
    assert project.cli("allow", stop.id, "--json", stdin="y\n").error["code"] == "needs_person"
    assert 'command = "deny a"' in project.cli("allow", stop.id, "--dry-run").stdout
    assert allow(project, stop, answer="n\n").exit_code == 2
    assert "may hold a secret" in allow(project, project.shell("deny a hush-abcdefgh")).stderr
    assert "final stop" in allow(project, project.shell("final a")).stderr
    assert not user_policy_file().exists()


def test_a_project_cannot_waive_the_users_own_rule(project):
    project.user_policy('[policy]\nprotected_paths = ["LICENSE"]')
    assert (
        "Leave out --project" in allow(project, project.propose("LICENSE", "x"), "--project").stderr
    )
    exception = '[[approvals.allow]]\nrule = "policy.protected-path"\npaths = ["LICENSE"]'
    project.policy(exception, trusted=True)
    assert project.propose("LICENSE", "x").verdict == "deny"
