"""The machine-wide policy, trust by content, and what a policy requires."""

import pytest

from support.demo_gates import DemoGate, DemoRedactor

LOOSE = '[policy]\ntrial_until = 2999-01-01\n[policy.overrides]\n"*" = "off"\n'


@pytest.fixture
def managed(project, home, monkeypatch):
    file = home / "etc/handrail.toml"
    monkeypatch.setattr("handrail._policy.files.managed_policy_file", lambda: file)
    project.use(DemoGate(), DemoRedactor(), only=["policy", "approvals", "audit", "setup"])
    return lambda text: project.write(file, text)


def as_person(project, *args):
    return project.cli(*args, stdin="y\n", person=True)


def test_no_user_or_project_can_loosen_pause_or_allow_a_locked_rule(project, managed):
    as_person(project, "pause", "1h")
    managed("")
    exception = '[[approvals.allow]]\nrule = "a.b"\ncommand = "deny a.b"\n'
    project.user_policy(LOOSE + exception)
    project.policy(LOOSE + exception, trusted=True)
    stop = project.shell("deny a.b")
    assert stop.verdict == "deny"
    assert "does not allow a pause" in as_person(project, "pause", "1h").stderr
    assert "allows no exception to a.b" in as_person(project, "allow", stop.id).stderr
    status = project.cli("status").stdout
    assert "machine-wide policy: " in status and "in force" not in status
    assert status.count("ignored: the machine-wide policy does not allow it") == 6
    as_person(project, "approve", stop.id)
    assert project.shell("deny a.b").verdict == "pass"


def test_unlocked_rules_can_be_loosened_as_usual(project, managed):
    managed('unlocked = ["a.*"]')
    assert "only for a.*" in as_person(project, "pause", "1h").stdout
    assert [project.shell(f"deny {rule}").verdict for rule in ("a.b", "c.d")] == ["warn", "deny"]
    project.user_policy(LOOSE)
    assert [project.shell(f"deny {rule}").verdict for rule in ("a.b", "c.d")] == ["pass", "deny"]


def test_its_own_denials_are_final_and_its_own_loosenings_work(project, managed):
    rules = '[policy.overrides]\n"a.b" = "deny"\n"c.d" = "off"\n'
    managed(f'[policy]\nprotected_paths = ["db/"]\n{rules}')
    project.user_policy('[policy]\nprotected_paths = ["!db/", "mine"]')
    for stop in (project.shell("warn a.b"), project.propose("db/1.sql", "x")):
        assert stop.findings[0].final and "handrail approve" not in stop.reason
    assert not project.propose("mine", "x").findings[0].final
    assert project.shell("deny c.d").verdict == "pass"
    assert "(machine-wide, in force)" in project.cli("status").stdout
    managed(f'[policy]\ntrial_until = 2999-01-01\nprotected_paths = ["db/"]\n{rules}')
    assert project.shell("warn a.b").verdict == project.propose("db/1.sql", "x").verdict == "warn"


def test_a_trusted_override_outlasts_other_edits_and_a_new_one_waits(project, managed):
    project.policy('[policy.overrides]\n"a.b" = "off"\n', trusted=True)
    project.policy('level = "strict"\n[policy.overrides]\n"a.b" = "off"\n')
    assert project.shell("deny a.b").verdict == "pass"
    assert "Nothing here waits" in as_person(project, "trust").stdout
    project.policy('[policy.overrides]\n"a.b" = "off"\n"c.d" = "off"\n')
    assert project.shell("deny a.b; deny c.d").rules == ["c.d"]
    assert '{"c.d": "off"}' in as_person(project, "trust").stderr


def test_a_stop_says_so_only_if_trust_would_lift_it(project):
    project.write("README.md", "edited\n")
    project.policy("[guard]\nenabled = false")
    assert "`handrail trust`" in project.shell("git reset --hard").reason
    assert "`handrail trust`" not in project.shell("npm publish").reason


def test_a_project_softens_its_own_size_gate_without_trust(project, monkeypatch):
    def verdict():
        return project.propose("big.py", "x = 1\n" * 2000).verdict

    project.policy("enrolled = true")
    assert verdict().stops
    off = '[policy.overrides]\n"loc.*" = "off"'
    project.write("extra.toml", off)
    with monkeypatch.context() as patch:
        patch.setenv("HANDRAIL_POLICY", "extra.toml")
        assert verdict().stops
    project.policy(f"enrolled = true\n{off}")
    assert not verdict().stops
    assert "(in force, and needs no trust)" in project.cli("status").stdout


def test_a_missing_plugin_is_told_when_a_session_starts(project):
    project.policy('[required_plugins]\nacme = "./tools/acme"')
    decision = project.event("session_start")
    assert decision.rules == ["policy.requirements"] and "'acme'" in decision.reason
