from pathlib import Path

import pytest

from handrail import Registry, hookimpl
from handrail.settings import user_policy_file
from handrail.state import state_dir
from support.demo_gates import DemoGate, DemoRedactor

LOOSE = '[policy.overrides]\n"a.b" = "off"\n'


class Linter:
    @hookimpl
    def handrail_trust(self, context):
        return [context.root / "lint.cfg", context.root / "absent.cfg"]


@pytest.fixture
def project(project):
    return project.use(DemoGate(), DemoRedactor(), Linter(), only=["policy", "audit"])


def as_person(project, *args, answer="y\n"):
    return project.cli(*args, stdin=answer, person=True)


def test_show_gives_each_values_origin(project, monkeypatch):
    user = project.user_policy('[policy]\nprotected_paths = ["a"]')
    own = project.policy(
        '[policy]\nprotected_paths = ["hush-abcdefgh"]\n[audit]\nretention_days = 1'
    )
    monkeypatch.setenv("HANDRAIL_LEVEL", "strict")
    data = project.cli("policy", "show", "--json").data
    rows = {row["key"]: (row["value"], row["origins"]) for row in data["values"]}
    assert rows["policy.protected_paths"] == (["a", "<redacted>"], [str(user), str(own)])
    assert rows["level"] == ("strict", ["HANDRAIL_LEVEL"])
    assert rows["audit.retention_days"] == (30, [])
    text = project.cli("policy").stdout
    assert "audit.retention_days = 1 (ignored" in text and "hush-" not in text


def test_trust_shows_what_it_grants_and_pins_every_file(project):
    project.policy(LOOSE)
    lint = project.write("lint.cfg", "run = ./tool \x1b[2J")
    assert project.cli("trust", "--json", stdin="y\n").error["code"] == "needs_person"
    assert as_person(project, "trust", answer="n\n").exit_code == 2
    assert project.shell("deny a.b").verdict == "deny"
    shown = as_person(project, "trust").stderr
    assert 'policy.overrides = {"a.b": "off"}' in shown and "./tool \\x1b[2J" in shown
    assert project.shell("deny a.b").verdict == "pass" and project.context().trusts(lint)
    project.write("lint.cfg", "run = ./other")
    listed = project.cli("trust", "--list", "--json").data["files"]
    assert [file["state"] for file in listed] == ["trusted", "changed since trusted"]
    assert "lint.cfg" in Registry(project.context()).health("status")[-1].message
    assert project.cli("trust", "--revoke").exit_code == 0
    assert project.shell("deny a.b").verdict == "deny"


def test_a_broken_policy_cannot_be_trusted(project):
    project.policy("levle = 1")
    assert "nearest valid key" in as_person(project, "trust").stderr


def test_check_diffs_and_replays_without_changing_anything(project, home):
    for command in ("ls", "warn c.d", "warn c.d", "deny a.b", "x" * 10_001):
        project.shell(command)
    project.propose("db/1.sql", "x")
    project.shell("warn c.d", cwd=home)
    project.write("new.toml", '[policy]\nprotected_paths = ["db/"]\n' + LOOSE + '"c.d" = "deny"')
    stored = {path: path.read_bytes() for path in state_dir().rglob("*") if path.is_file()}
    data = project.cli("policy", "check", "new.toml", "--json").data
    assert [(c["key"], c["needs_trust"]) for c in data["changes"]] == [
        ("policy.overrides", True),
        ("policy.protected_paths", False),
    ]
    replay = data["replay"]
    assert (replay["calls"], replay["skipped"]) == (6, 1)
    assert {c["call"]: c["count"] for c in replay["stopped"]} == {
        "warn c.d": 2,
        "Write db/1.sql": 1,
    }
    assert [c["call"] for c in replay["freed"]] == ["deny a.b"]
    assert "3 of the 6 calls of the last 30d would now stop:" in (
        project.cli("policy", "check", "new.toml").stdout
    )
    assert "4 of the 7 calls" in project.cli("policy", "check", "new.toml", "--user").stdout
    assert stored == {path: path.read_bytes() for path in state_dir().rglob("*") if path.is_file()}


def test_a_policy_already_in_place_is_compared_with_the_log(project):
    project.shell("warn c.d")
    project.policy('[policy.overrides]\n"c.d" = "deny"')
    assert "1 of the 1 calls" in project.cli("policy", "check").stdout
    project.use(only=["policy"])
    assert "audit plugin is not installed" in project.cli("policy", "check").stdout


def test_a_stop_that_the_policy_in_place_does_not_cause_is_not_counted(project):
    assert project.use().shell("git reset --hard").verdict == "pass"
    project.shell("rm LICENSE")
    project.write("README.md", "Edited since\n")
    project.policy('[policy]\nprotected_paths = ["LICENSE"]')
    stopped = project.cli("policy", "check", "--json").data["replay"]["stopped"]
    assert [call["call"] for call in stopped] == ["rm LICENSE"]
    assert project.cli("policy", "check").stdout.startswith("Valid, and in force.\n")


def test_a_long_list_is_compared_entry_by_entry(project):
    paths = [f"folder{number}/" for number in range(30)]
    project.policy(f"[policy]\nprotected_paths = {paths}")
    proposal = f"[policy]\nprotected_paths = {[*paths[1:], 'new/']}"
    lines = project.cli("policy", "check", "-", stdin=proposal).stdout.splitlines()
    assert lines[1:4] == ["  policy.protected_paths:", '    - "folder0/"', '    + "new/"']


def test_an_included_file_is_checked_where_it_lies_and_a_missing_pack_is_a_fault(project):
    project.use(only=["policy", "rules"]).policy('level = "strict"\ninclude = ["team.toml"]')
    team = project.write("team.toml", "")
    data = project.cli("policy", "check", team, "--json").data
    assert (data["target"], data["changes"]) == (str(team), [])
    run = project.cli("policy", "check", "-", stdin='[rules]\npacks = ["nope.toml"]')
    assert run.exit_code == 1 and "nope.toml" in run.stdout


def test_an_invalid_proposal_fails_the_check_and_is_not_applied(project):
    for text, told in {"levle = 1": "new.toml is not valid", 'include = ["x"]': "no such"}.items():
        project.write("new.toml", text)
        for run in (as_person(project, "policy", each, "new.toml") for each in ("check", "apply")):
            assert run.exit_code == 1 and told in run.stdout
    assert project.cli("policy", "check", "-", stdin='level = "strict"').exit_code == 0
    assert project.cli("policy", "check", "nope.toml").exit_code == 2
    assert not (project.root / "handrail.toml").exists()


def test_apply_needs_a_person_and_keeps_what_it_replaces(project):
    own = project.policy("# Uncommitted\nbroken")
    project.write("new.toml", LOOSE)
    assert project.cli("policy", "apply", "new.toml", "--json").error["code"] == "needs_person"
    assert as_person(project, "policy", "apply", "new.toml", answer="n\n").exit_code == 2
    assert own.read_text().startswith("# Uncommitted")
    run = as_person(project, "policy", "apply", "new.toml")
    assert "(needs trust)" in run.stderr and own.read_text() == LOOSE
    assert Path(run.stdout.split("kept in ")[1].rstrip(".\n")).read_text().startswith("# Unc")
    assert project.shell("deny a.b").verdict == "pass"
    as_person(project, "policy", "apply", "new.toml", "--user")
    assert user_policy_file().read_text() == LOOSE


def test_apply_does_not_write_through_a_link_out_of_the_project(project, home):
    (project.root / "handrail.toml").symlink_to(project.write(home / ".profile", "# Mine"))
    run = as_person(project, "policy", "apply", project.write("new.toml", LOOSE))
    assert run.exit_code == 2 and (home / ".profile").read_text() == "# Mine"


def test_the_schema_holds_every_section(project):
    schema = project.cli("policy", "schema", "--json").data
    assert {"level", "include", "policy", "audit"} <= schema["properties"].keys()
